import os
from uuid import UUID

import pytest

from app.kit.errors import BadRequest
from app.runtime import Actor, Caller
from app.transfer.importing.document_files import DocumentImport
from app.transfer.importing.schemas import DocumentImportOptions
from tests.support.files import Pdf, docx
from tests.support.handbook import EDITED, HANDBOOK, names, passages, put
from tests.transfer.uploading import upload


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


async def imported(api, path, **options):
    caller, chosen = Caller(UUID(api.project_id), "api"), DocumentImportOptions(**options)
    work = DocumentImport(api.service.runtime, caller, api.dataset, path, chosen)
    report = await work.run(Actor("command"), lambda done, total: None)
    return {key: value for key, value in report if value and key not in ("dataset", "dry_run")}


async def test_a_folder_is_kept_in_step_and_removes_only_its_own(plain, tmp_path):
    files = {"hr/Handbook.MD": HANDBOOK, "old.txt": "Old", "taken.txt": "Mine", "logo.png": "?"}
    folder = fill(tmp_path / "a", files | {".git/x.md": "No", ".x.md": "No", "~$x.docx": "No"})
    assert await imported(plain, folder) == {
        "added": ["hr/Handbook.MD", "old.txt", "taken.txt"],
        "unsupported": ["logo.png"],
    }
    other = fill(tmp_path / "b", {"other.txt": "From another folder"})
    assert "old.txt" in (await imported(plain, other, sync=True))["warnings"][0]
    await put(plain, "taken.txt", "Put by hand since", 200)
    for name in ("old.txt", "taken.txt", "logo.png"):
        (folder / name).unlink()
    [warning] = (await imported(plain, folder))["warnings"]
    assert "--sync" in warning

    fill(folder, {"hr/Handbook.MD": EDITED})
    before, changes = await plain.export(), {"replaced": ["hr/Handbook.MD"], "removed": ["old.txt"]}
    assert await imported(plain, folder, sync=True, dry_run=True) == changes
    assert await plain.export() == before
    assert await imported(plain, folder / "hr" / "..", sync=True) == changes
    assert await names(plain) == ["hr/Handbook.MD", "other.txt", "taken.txt"]
    assert "14 days" in (await passages(plain, "hr/Handbook.MD"))[0]["content"]
    audited = "SELECT action FROM audit_log WHERE project_id = :id ORDER BY created_at"
    actions = [action for (action,) in await plain.service.sql(audited, id=plain.project_id)]
    assert actions[-2:] == ["put_document", "erase_document"]
    assert actions.count("erase_document") == 1


async def test_a_moved_folder_loses_what_was_deleted_or_emptied(plain, tmp_path):
    await imported(plain, fill(tmp_path / "a", {"kept.md": "A", "gone.md": "B", "blank.md": "C"}))
    moved = fill((tmp_path / "a").rename(tmp_path / "b"), {"blank.md": "\n"})
    (moved / "gone.md").unlink()
    changes = {"unchanged": ["kept.md"], "removed": ["blank.md", "gone.md"]}
    assert await imported(plain, moved, sync=True) == changes
    assert "failed" not in await imported(plain, moved, sync=True)

    await imported(plain, fill(moved, {"own.md": "D"}), sync=True)
    unsure = fill(tmp_path / "c", {"kept.md": "A", "other.md": "E"})
    with pytest.raises(BadRequest, match=r"lacks own\.md"):
        await imported(plain, unsure, sync=True)
    assert await names(plain) == ["kept.md", "own.md"]


async def test_what_cannot_be_read_erases_nothing(plain, tmp_path):
    folder = fill(tmp_path / "a", {"a.md": "A", "gone.md": "B", "drive/c.md": "C"})
    await imported(plain, folder)
    for name in ("a.md", "gone.md", "drive/c.md"):
        (folder / name).unlink()
    with pytest.raises(BadRequest, match="holds no document"):
        await imported(plain, folder, sync=True)

    (folder / "drive").rmdir()
    (folder / "drive").symlink_to(tmp_path / "not mounted")
    os.mkfifo(folder / "pipe.md")
    fill(folder, {"a.md": "%PDF-1.4 cut off", "bad\nname.md": "Text", "z.md": "Z"})
    report = await imported(plain, folder, sync=True)
    assert sorted(report["failed"]) == ["a.md", "bad\nname.md", "drive"]
    assert (report["added"], report["unsupported"]) == (["z.md"], ["pipe.md"])
    assert await names(plain) == ["a.md", "drive/c.md", "gone.md", "z.md"]
    assert (await imported(plain, folder, sync=True, skip_bad=True))["removed"] == ["gone.md"]


async def test_it_warns_of_what_else_has_the_name(plain, tmp_path):
    await upload(plain, HANDBOOK, "handbook.md")
    await put(plain)
    folder = fill(tmp_path, {"handbook.md": EDITED})
    taken, notes = (await imported(plain, folder))["warnings"]
    assert "--prefix" in taken
    assert "3 note(s)" in notes
    report = await imported(plain, folder, prefix="v2/", metadata='{"v": 2}', sync=True)
    assert (report["added"], "removed" in report) == (["v2/handbook.md"], False)
    assert await names(plain, where='{"v": 2}') == ["v2/handbook.md"]


async def test_a_named_encoding_is_used(plain, tmp_path):
    (tmp_path / "ru.txt").write_bytes("Привет, мир".encode("koi8-r"))
    await imported(plain, tmp_path / "ru.txt", encoding="koi8-r")
    assert (await passages(plain, "ru.txt"))[0]["content"] == "Привет, мир"


async def test_a_pdf_a_docx_and_a_page_are_documents_and_a_cut_off_pdf_replaces_nothing(
    plain, tmp_path
):
    pdf = Pdf()
    pdf.set_font("helvetica", size=11)
    pdf.text(72, 100, "Refunds are paid within fourteen days of the request.")
    whole = bytes(pdf.output())
    (tmp_path / "a.PDF").write_bytes(whole)
    (tmp_path / "b.docx").write_bytes(docx("<w:p><w:r><w:t>From Word.</w:t></w:r></w:p>"))
    (tmp_path / "c.html").write_text("<h1>Page</h1><p>From the web.</p>")
    assert await imported(plain, tmp_path) == {"added": ["a.PDF", "b.docx", "c.html"]}
    [passage] = await passages(plain, "a.PDF")
    assert (passage["page"], passage["content"][:7]) == (1, "Refunds")
    (tmp_path / "a.PDF").write_bytes(whole[:200])
    assert "damaged" in (await imported(plain, tmp_path))["failed"]["a.PDF"]
    assert await passages(plain, "a.PDF") == [passage]
