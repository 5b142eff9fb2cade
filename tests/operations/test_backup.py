"""`first_format` is an unpacked backup of a database that Memshelf wrote under migration 0001."""

import asyncio
import json
from pathlib import Path
from zipfile import ZipFile

import pytest

from app.database.migrate import current_revision
from app.kit.errors import BadRequest
from app.operations.backup import back_up, restore
from tests.released.losses import lost_values
from tests.support.records import history, put_record
from tests.support.service import Client, eventually, running_service

FIRST_FORMAT = Path(__file__).with_name("first_format")
FIRST_KEY = "ms_" + "1" * 64


def packed(folder, **changed):
    with ZipFile(folder / "first.zip", "w") as archive:
        for file in FIRST_FORMAT.iterdir():
            archive.writestr(file.name, changed.get(file.stem, file.read_bytes()))
    return folder / "first.zip"


async def revision_of(database):
    async with database.autocommit() as connection:
        return await connection.run_sync(current_revision)


async def assert_whole(service):
    api = Client(service, None, FIRST_KEY)
    api.dataset = "ana"
    exported = json.loads((FIRST_FORMAT / "export-of-ana.json").read_text())
    assert lost_values(exported, await api.export(), "export") == []
    return api


async def test_data_written_under_the_first_migration_opens_under_the_last(database, tmp_path):
    await restore(database, packed(tmp_path), replace=False)
    assert await revision_of(database) == "0001"
    # Workers would read it again, and give its claims new ids.
    async with running_service(database.url, workers=False, embedder="none") as service:
        await assert_whole(service)
    async with running_service(database.url) as service:
        api = Client(service, None, FIRST_KEY)
        api.dataset = "ana"
        assert "Oslo" in (await api.found("Which Norwegian city?"))[0]
        # Its users and keys keep their full reach, and the work that it left is done.
        assert [
            u["role"] for u in (await service.operator("GET", "/dashboard/users"))["users"]
        ] == ["admin"]
        assert await api.flush("ben") == {"pending": 0, "failed": 0}
        assert await api.triples("ben") == ["user keeps bees"]
        assert (await api.note("A second note"))["docId"] == 2
        export = (FIRST_FORMAT / "export-of-ana.json").read_bytes()
        await api.call("POST", api.path("recall", "/import", "copy"), content=export)
        assert await api.triples("copy") == ["user lives in oslo"]


async def test_the_commands_move_the_embedded_postgres_to_an_outside_one(shell, new_plain_database):
    async def run(*arguments, **settings):
        return await asyncio.to_thread(shell.run, *arguments, **settings)

    await run("restore", packed(shell.folder))
    assert "messages 3" in await run("backup", "all.zip")
    assert (shell.folder / "all.zip").stat().st_mode & 0o077 == 0
    url = await new_plain_database()
    await run("restore", "all.zip", DATABASE_URL=url)
    async with running_service(url, workers=False, embedder="none") as service:
        await assert_whole(service)
    async with running_service(url, embedder="none"):
        assert "Stop them" in await run("restore", "all.zip", "--replace", DATABASE_URL=url, code=1)


async def test_records_are_restored_with_their_versions_and_embedded_by_a_new_model(
    new_plain_database, database, tmp_path
):
    versions = [("2026-01-01", {"about": "puppy"}), ("2026-01-02", {"about": "sick kitten"})]
    async with running_service(await new_plain_database(migrated=True), embedder="none") as before:
        api = await before.project()
        for at, data in versions:
            await put_record(api, "ticket 1", data, at)
        await put_record(api, "ticket 2", {"about": "invoice"})
        assert await api.block("What was wrong with my cat?") == ""
        await back_up(before.runtime.db, tmp_path / "all.zip")
    await restore(database, tmp_path / "all.zip", replace=False)
    async with running_service(database.url) as api.service:
        assert await history(api, "ticket 1") == versions
        block = await eventually(lambda: api.block("What was wrong with my cat?"))
        assert ("sick kitten" in block, "puppy" in block) == (True, False)


async def test_a_backup_taken_during_writes_is_of_one_moment(bare_service, database, tmp_path):
    api = await bare_service.project()
    thread = await api.thread()
    await api.add(thread, "first")
    backing_up = asyncio.create_task(back_up(bare_service.runtime.db, tmp_path / "busy.zip"))
    while not backing_up.done():
        await api.add(thread, "more")
    await restore(database, tmp_path / "busy.zip", replace=False)
    connection = await database.connect()
    query = """SELECT last_sequence, (SELECT count(*) FROM messages WHERE thread_id = t.id)
        FROM threads t WHERE id = $1"""
    last, count = await connection.fetchrow(query, thread)
    await connection.close()
    assert last == count > 0


async def test_nothing_is_overwritten_unasked_or_by_a_damaged_file(database, tmp_path):
    await restore(database, packed(tmp_path), replace=False)
    with pytest.raises(BadRequest, match="--replace"):
        await restore(database, packed(tmp_path), replace=False)
    with pytest.raises(BadRequest, match="already exists"):
        await back_up(database, tmp_path / "first.zip")
    (tmp_path / "cut.zip").write_bytes(packed(tmp_path).read_bytes()[:-500])
    for damaged in (tmp_path / "cut.zip", packed(tmp_path, usage_logs=b"")):
        with pytest.raises(BadRequest, match="damaged"):
            await restore(database, damaged, replace=True)
    assert (await back_up(database, tmp_path / "still.zip")).rows("messages") == 3
    assert (await restore(database, tmp_path / "still.zip", replace=True)).rows("facts") == 2


async def test_a_process_that_was_open_during_a_restore_searches_what_was_restored(
    new_plain_database, tmp_path
):
    """`memshelf mcp` is not listed among the running processes, so it does not stop a restore."""
    async with running_service(
        await new_plain_database(), workers=False, embedder="none"
    ) as service:
        api, database = await service.project(), service.runtime.db
        thread = await api.thread()
        await api.add(thread, "walnuts")
        await back_up(database, tmp_path / "one.zip")
        await api.add(thread, "hazelnuts")
        assert await api.found("hazelnuts") == ["hazelnuts"]
        await restore(database, tmp_path / "one.zip", replace=True)
        await api.add(thread, "almonds")  # the revision is again the one that was cached
        assert await api.found("almonds") == ["almonds"]


async def test_what_a_killed_backup_left_is_in_sight_and_is_replaced(bare_service, tmp_path):
    (tmp_path / "all.zip.partial").write_bytes(b"half")
    await back_up(bare_service.runtime.db, tmp_path / "all.zip")
    assert [file.name for file in tmp_path.iterdir()] == ["all.zip"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="it needs /dev/full")
def test_an_export_to_a_full_disk_says_so(shell):
    (shell.folder / "a.md").write_text("A note")
    shell.run("import", "a.md", "--dataset", "ana", "--no-wait")
    said = shell.run("export", "--dataset", "ana", "-o", "/dev/full", code=1)
    assert "No space left" in said
