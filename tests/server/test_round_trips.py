"""The statements that a chat turn takes, with the headers that the SDKs send."""

import asyncio
from contextlib import contextmanager
from uuid import uuid4

import pytest
from sqlalchemy import event

from app.kit.slots import current_tenant
from tests.support.service import working


@contextmanager
def statements(api):
    seen, engine = [], api.service.runtime.db.engine.sync_engine

    def note(connection, _cursor, statement, *_):
        if str(current_tenant.get()) == api.project_id:
            seen.append(statement)

    event.listen(engine, "before_cursor_execute", note)
    yield seen
    event.remove(engine, "before_cursor_execute", note)


async def test_each_call_takes_three_with_its_key_s_check(api):
    if api.service.runtime.db.traits.distributed:
        pytest.skip("On Citus the dataset and its rows are on different nodes")
    await api.chat("I live in Porto", "A: Porto is lovely.", "I am allergic to peanuts")
    thread = await api.chat("Hello again")
    recall = {"include": ["profile"], "threadId": thread, "maxTokens": 1500}
    await api.recall("Where do I live?", **recall)
    with statements(api) as recalling:
        assert "user: I live in Porto" in await api.block("Where do I live?", **recall)
    with statements(api) as preparing:
        assert (await api.call("POST", working(thread, "/prepare"), {}))["messageCount"] == 1
    with statements(api) as appending:
        body, headers = {"role": "user", "content": "Hi"}, {"Idempotency-Key": "once"}
        await api.call("POST", working(thread, "/messages"), body, 201, headers=headers)
    # Its index job may have begun.
    appending = appending[: 1 + next(i for i, s in enumerate(appending) if "INTO messages" in s)]
    assert [len(recalling), len(preparing), len(appending)] == [3, 3, 3]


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
