from datetime import timedelta

import pytest

from app.kit import clock


async def prune(api, status=200, **body):
    return await api.call("POST", api.path("notes", "/prune"), {"olderThanDays": 30} | body, status)


async def age(api, note, days):
    await api.service.sql(
        "UPDATE notes SET updated_at = :then, last_seen_at = :then WHERE id = :id",
        then=clock.now() - timedelta(days=days),
        id=note["noteId"],
    )


async def contents(api):
    return sorted(note["content"] for note in (await api.export())["notes"])


async def test_the_preview_shows_the_facts_that_go_and_changes_nothing(api):
    await api.tell("I live in Porto")
    note = await api.note("I keep bees. I live in Porto.", extractFacts=True)
    await api.flush()
    await age(api, note, 40)
    before = await api.export()
    preview = await prune(api, dryRun=True)
    assert (preview["factCount"], preview["facts"]) == (1, ["The user keeps bees."])
    assert await api.export() == before
    assert await prune(api, preview=preview["preview"]) == preview | {"dryRun": False}
    assert await api.triples() == ["user lives in porto"]


@pytest.mark.parametrize("change", ["unpinned", "fact"])
async def test_nothing_is_pruned_if_more_would_go_than_was_shown(api, change):
    [said] = await api.tell("I keep bees")
    notes = [await api.note("I keep bees", extractFacts=True), await api.note("Kept", pinned=True)]
    await api.flush()
    for note in notes:
        await age(api, note, 40)
    preview = await prune(api, dryRun=True)
    if change == "unpinned":
        path = api.path("notes", f"/notes/{notes[1]['noteId']}")
        await api.call("PATCH", path, {"pinned": False})
    else:
        await api.call("DELETE", f"/v1/threads/{said['threadId']}")
    assert (await prune(api, 409, preview=preview["preview"]))["code"] == "preview_outdated"
    assert (await contents(api), await api.triples()) == (
        ["I keep bees", "Kept"],
        ["user keeps bees"],
    )


async def test_a_note_that_comes_of_age_after_the_preview_stays(api, monkeypatch):
    await age(api, await api.note("Old"), 40)
    await age(api, await api.note("Nearly"), 29.99)
    preview = await prune(api, dryRun=True)
    later = clock.now() + timedelta(hours=1)
    monkeypatch.setattr(clock, "now", lambda: later)
    await prune(api, preview=preview["preview"])
    assert await contents(api) == ["Nearly"]
