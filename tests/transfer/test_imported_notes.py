import json

import pytest

from app.transfer.importing.schemas import ERASED
from tests.support.files import archive
from tests.support.service import running_service
from tests.transfer.uploading import added, erase_and_restore, upload

DOSE = "Took 20 mg."
TWICE = {
    "dates": f"# 2024-05-01\n{DOSE}\n# 2024-05-02\n{DOSE}",
    "headings": f"# Ana\n{DOSE}\n# Ben\n{DOSE}",
    "headings above": f"# Ana\n## Meds\n{DOSE}\n# Ben\n## Meds\n{DOSE}",
    "files": archive({"ana.md": DOSE, "ben.md": DOSE}),
    "users": json.dumps([{"memory": DOSE, "user_id": user} for user in ("ana", "ben")]),
    "agents": json.dumps([{"memory": DOSE, "agentId": agent} for agent in ("ana", "ben")]),
}


async def notes(api):
    return (await api.export())["notes"]


@pytest.mark.parametrize("apart_by", TWICE)
async def test_the_same_text_in_another_place_is_another_note(plain, apart_by):
    assert await added(plain, TWICE[apart_by], "file") == {"notes": 2}
    assert await added(plain, TWICE[apart_by], "renamed") == {}
    await erase_and_restore(plain)
    assert await added(plain, TWICE[apart_by], "file") == {}
    assert [note["content"] for note in await notes(plain)] == [DOSE, DOSE]
    await plain.note(DOSE, status=200)


async def test_files_that_come_one_at_a_time_lose_nothing(plain):
    for name, content in (
        ("2024-05-01.md", DOSE),
        ("2024-05-02.md", DOSE),
        ("today.md", f"# 2024-05-03\n## Meds\n{DOSE}"),
        ("today.md", f"# 2024-05-04\n## Meds\n{DOSE}"),
    ):
        assert await added(plain, content, name) == {"notes": 1}


async def test_a_reworded_heading_above_adds_nothing_and_a_new_one_does(plain):
    await upload(plain, "# Plans\n## Owner\nAna", "n.md")
    assert await added(plain, "# Our plans\n## Owner\nAna", "n.md") == {}
    both = "# Trip\n## Owner\nAna\n# Plans\n## Owner\nAna"
    assert await added(plain, both, "n.md") == {"notes": 1}
    assert [note["metadata"]["headings"] for note in await notes(plain)] == [["Plans"], ["Trip"]]


@pytest.mark.parametrize(
    ("user", "created"),
    [("user_id", "created_at"), ("userId", "createdAt"), ("user_id", "createdAt")],
)
async def test_a_mem0_memory_keeps_its_user_and_date(plain, user, created):
    expected = [("ana", "2023-07-26"), ("ben", "2023-08-01")]
    memories = [{"id": who, "memory": DOSE, user: who, created: day} for who, day in expected]
    await upload(plain, {"results": memories})
    assert [(n["metadata"]["user_id"], n["createdAt"][:10]) for n in await notes(plain)] == expected


async def test_what_was_erased_or_edited_stays_so_and_what_was_pruned_returns(plain):
    file = "# Erased\none\n# Edited\ntwo\n# Pruned\ntwo"
    await upload(plain, file, "n.md")
    paths = {n["title"]: plain.path("notes", f"/notes/{n['noteId']}") for n in await notes(plain)}
    await plain.call("DELETE", paths["Erased"])
    await plain.call("PATCH", paths["Pruned"], {"metadata": {"mine": 1}})
    await plain.call("PATCH", paths["Edited"], {"content": "three", "pinned": True})
    await plain.service.sql(
        "UPDATE notes SET updated_at = '2020-01-01', last_seen_at = '2020-01-01' "
        "WHERE title = 'Pruned'"
    )
    pruned = await plain.call("POST", plain.path("notes", "/prune"), {"olderThanDays": 1})
    report = await upload(plain, file, "n.md")
    assert (pruned["count"], report["passedOver"]) == (1, {ERASED: 1})
    assert [note["content"] for note in await notes(plain)] == ["three", "two"]


async def test_an_export_s_notes_that_were_waiting_to_be_read_give_their_facts(api, new_database):
    async with running_service(await new_database(), workers=False, embedder="none") as idle:
        source = await idle.project()
        await source.note("I keep bees", extractFacts=True)
        await source.note("I like figs")
        await upload(api, await source.export())
    await api.flush()
    assert await api.triples() == ["user keeps bees"]

    exported = await api.export()
    await upload(api, exported, dataset="read")
    assert [job for job in await api.jobs(dataset="read") if "extract" in job["kind"]] == []
    edit = {"content": "I keep bees. I live in Porto.", "updatedAt": "2999-01-01T00:00:00Z"}
    exported["notes"][0] |= edit
    await upload(api, exported, dataset="edited")
    await api.flush("edited")
    assert await api.triples("edited") == ["user keeps bees", "user lives in porto"]
