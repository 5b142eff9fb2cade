"""What has no vector yet is found by its words, ahead of rows that are only similar."""

import pytest

from tests.support.service import running_service

SIMILAR = [f"Ticket PAY{number}: the payment page times out" for number in range(202, 210)]
NEW = "Ticket PAY201: the refund is rounded down"


@pytest.fixture
async def idle(new_database):
    """A dataset whose similar rows are indexed, and a client of it while no worker runs."""
    url = await new_database()
    async with running_service(url) as service:
        api = await service.project()
        for text in SIMILAR:
            await api.note(text)
            await api.write_fact("owns", text)
            await api.tell(text)
    async with running_service(url, workers=False) as api.service:
        yield api


async def test_a_note_a_message_a_fact_and_an_episode_come_first(idle):
    await idle.note(NEW)
    found = await idle.call("POST", idle.path("notes", "/search"), {"query": "PAY201"})
    assert found["notes"][0]["content"] == NEW

    await idle.service.sql(
        "UPDATE episodes SET summary = :new, embedding = NULL, embedding_model = NULL "
        "WHERE id = (SELECT id FROM episodes ORDER BY created_at LIMIT 1)",
        new=NEW,
    )
    found = await idle.get(idle.path("episodic", "/episodes/search"), q="PAY201", limit=1)
    assert found["episodes"][0]["summary"] == NEW

    await idle.add(await idle.thread(), NEW)
    await idle.write_fact("owns", NEW)
    reply = await idle.recall("PAY201", include=["messages", "raw"])
    assert max(reply["messages"], key=lambda m: m["relevanceScore"])["content"] == NEW
    assert max(reply["facts"], key=lambda f: f["relevanceScore"])["object"] == NEW
