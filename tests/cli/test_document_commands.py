import asyncio
import json

from tests.support.handbook import EDITED, HANDBOOK


async def test_a_handbook_is_imported_kept_in_step_recalled_and_deleted(shell, new_database):
    settings = {"DATABASE_URL": await new_database(), "MEMSHELF_EMBEDDER": "none"}

    async def run(*arguments, dataset="kb", code=0):
        command = (*arguments, "--dataset", dataset)
        return await asyncio.to_thread(shell.run, *command, code=code, **settings)

    (folder := shell.folder / "docs").mkdir()
    files = {"handbook.md": HANDBOOK, "old.txt": "Old", "empty.md": "", "logo.png": "?"}
    for name, text in files.items():
        (folder / name).write_text(text)
    said = await run("import", "docs", "--metadata", '{"team": "hr"}', code=1)
    assert "Passed over logo.png" in said
    assert "empty.md" in said

    for name in ("old.txt", "empty.md"):
        (folder / name).unlink()
    assert "Removed old.txt" in await run("import", "docs", "--sync")
    (folder / "handbook.md").write_text(EDITED)
    assert "Replaced handbook.md" in await run("import", "docs/handbook.md")
    assert "Imported 3 notes" in await run("import", "docs/handbook.md", dataset="ana")

    shared = ("--shared", "kb", "--where", '{"team": "hr"}')
    block = await run("recall", "money back", *shared, dataset="ana")
    assert (block.count("14 days"), block.count("30 days")) == (1, 0)

    listed = json.loads(await run("list-documents", "--where", '{"team": "hr"}', "--json"))
    assert [document["name"] for document in listed["documents"]] == ["handbook.md"]
    assert "Nothing was deleted" in await run("delete-documents", "handbook.md", "x.md", code=1)
    assert "Deleted handbook.md" in await run("delete-documents", "handbook.md")

    (folder / "t.csv").write_text("No,status,day\n007,open,2026-03-01\n007,closed,2026-03-02")
    columns = ("--record-type", "ticket", "--id-column", "No", "--date-column", "day")
    assert "Imported 2 records" in await run("import", "docs/t.csv", *columns)
