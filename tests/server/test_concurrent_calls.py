"""Calls that come thick and fast with one key."""

import asyncio
from uuid import uuid4

from tests.support.service import working


async def test_twins_of_a_batch_store_it_once_and_get_one_reply(api):
    thread = await api.chat("Hello")
    body = {"messages": [{"role": "user", "content": text} for text in ("one", "two")]}
    path, headers = working(thread, "/messages/batch"), {"Idempotency-Key": str(uuid4())}
    first, *rest = await asyncio.gather(
        *(api.call("POST", path, body, 201, headers=headers) for _ in range(8))
    )
    assert rest == [first] * 7
    assert [each["sequenceNumber"] for each in first["messages"]] == [2, 3]
    assert (await api.get(working(thread, "/messages")))["total"] == 3


async def test_a_busy_key_is_not_written_each_time_and_still_stops_at_once(api):
    own = await api.with_key()
    version = "SELECT xmin::text FROM api_keys WHERE id = :id"
    versions = set()
    for _ in range(10):
        await own.get("/v1/threads")
        versions.add((await api.service.sql(version, id=own.key_id))[0][0])
    assert len(versions) < 5
    await api.service.sql(
        "UPDATE api_keys SET revoked_at = now() WHERE id = :id RETURNING id", id=own.key_id
    )
    await own.call("GET", "/v1/threads", status=401)
