"""One project cannot hold what the others need. `benchmarks/neighbours.py` has the timings."""

import asyncio
import re
import socket
import threading
from contextlib import ExitStack, asynccontextmanager
from urllib.parse import urlsplit

import pytest
from sqlalchemy import text

from app.database import engine
from app.jobs.service import watch_backlogs
from app.memory.messages import storing
from app.server import gate
from tests.support.service import eventually, running_service, working

MESSAGE = {"role": "user", "content": "hello"}
FULL = """CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN RAISE disk_full; END'"""


@pytest.fixture(scope="module")
async def small(new_database):
    async with running_service(await new_database(), embedder="none", pool_size=6) as running:
        yield running


@asynccontextmanager
async def being_erased(api):
    """The dataset is locked as an erasure locks it."""
    connection = await api.service.runtime.db.connect()
    async with connection.transaction():
        await connection.execute("SELECT FROM datasets WHERE name = $1 FOR UPDATE", api.dataset)
        yield
    await connection.close()


async def assert_served(api):
    await api.add(await api.thread(dataset="free"), "still served")
    assert await api.found("served", dataset="free")
    assert (await api.service.http.get("/health/ready")).status_code == 200


@pytest.mark.parametrize("keyed", [False, True])
async def test_appends_that_wait_for_an_erasure_hold_no_connection(small, keyed):
    api = await small.project()
    path = working(await api.thread(), "/messages")
    async with being_erased(api):
        waiting = [
            asyncio.create_task(
                api.send("POST", path, MESSAGE, {"Idempotency-Key": str(n)} if keyed else {})
            )
            for n in range(12)
        ]
        await asyncio.sleep(0.3)
        await assert_served(api)
        assert not any(task.done() for task in waiting)
    assert sorted(
        reply.json()["sequenceNumber"] for reply in await asyncio.gather(*waiting)
    ) == list(range(1, 13))


async def test_a_project_whose_connections_all_wait_leaves_some_for_others(small):
    noisy, quiet = await small.project(), await small.project()
    threads = [await noisy.thread() for _ in range(8)]
    async with being_erased(noisy):
        waiting = [asyncio.create_task(noisy.send("DELETE", f"/v1/threads/{t}")) for t in threads]
        await asyncio.sleep(0.6)
        await assert_served(quiet)
        assert not any(task.done() for task in waiting)
    assert {reply.is_success for reply in await asyncio.gather(*waiting)} == {True}


async def test_the_wait_for_a_dataset_has_a_limit_and_names_its_cause(small, monkeypatch):
    monkeypatch.setattr(engine, "LOCK_SECONDS", 0.1)
    api = await small.project()
    path = working(await api.thread(), "/messages")
    async with being_erased(api):
        refused = await api.send("POST", path, MESSAGE)
    assert (refused.status_code, refused.json()["code"]) == (429, "busy")
    assert "erasure" in refused.json()["error"]
    assert (await api.get(path))["total"] == 0


async def test_stalled_exports_leave_a_slot_and_are_dropped(new_database, monkeypatch):
    monkeypatch.setattr(gate, "STALL_SECONDS", 3)
    async with running_service(await new_database(), workers=False, embedder="none") as service:
        noisy, quiet = await service.project(), await service.project()
        thread = await noisy.thread()
        for _ in range(40):  # more than the sockets' buffers hold
            turns = [MESSAGE | {"content": "x" * 50_000}] * 15
            await noisy.call("POST", working(thread, "/messages/batch"), {"messages": turns}, 201)
        path, url = noisy.path("recall", "/export"), urlsplit(service.url)
        pool = service.runtime.db.engine.pool
        with ExitStack() as stack:
            for _ in range(3):
                client = stack.enter_context(socket.create_connection((url.hostname, url.port)))
                client.sendall(
                    f"GET {path} HTTP/1.1\r\nAuthorization: Bearer {noisy.key}\r\n\r\n".encode()
                )
            await asyncio.sleep(1)
            assert (await quiet.export())["threads"] == []
            assert pool.checkedout() == 2
            await eventually(lambda: pool.checkedout() == 0)
            assert len((await noisy.export())["threads"][0]["messages"]) == 600


async def test_two_hundred_clients_all_get_their_answer(small):
    api = await small.project()
    path, url = working(await api.thread(), "/messages"), urlsplit(small.url)
    request = f"GET {path} HTTP/1.0\r\nAuthorization: Bearer {api.key}\r\n\r\n".encode()

    async def status():
        reader, writer = await asyncio.open_connection(url.hostname, url.port)
        writer.write(request)
        reply = await reader.read()
        writer.close()
        return reply.split()[1]

    assert set(await asyncio.gather(*(status() for _ in range(200)))) == {b"200"}


async def test_a_stalled_event_loop_is_not_taken_for_an_outage(database, monkeypatch):
    monkeypatch.setattr(engine, "_PING_SECONDS", 0.5)
    await database.watch()
    asyncio.get_running_loop().call_soon(threading.Event().wait, 0.7)
    await database.watch()
    assert await database.is_up()


async def test_only_a_long_message_leaves_the_event_loop(small, monkeypatch):
    api, threads, columns = await small.project(), [], storing.message_columns

    def noting(role, content):
        threads.append(threading.current_thread())
        return columns(role, content)

    monkeypatch.setattr(storing, "message_columns", noting)
    thread = await api.thread()
    await api.add(thread, "short")
    await api.add(thread, "long " * 10_000)
    assert [each is threading.current_thread() for each in threads] == [True, False]


async def test_many_speakers_compile_no_pattern_each(small, monkeypatch):
    api, compiled, compile_ = await small.project(), [], re._compile
    turns = [MESSAGE | {"name": f"Speaker {n}", "content": f"I like pie {n}"} for n in range(600)]
    await api.call("POST", working(await api.thread(), "/messages/batch"), {"messages": turns}, 201)
    monkeypatch.setattr(
        re,
        "_compile",
        lambda pattern, *rest: compiled.append(str(pattern)) or compile_(pattern, *rest),
    )
    assert (await api.found("What pie does Speaker 77 like?"))[0] == "I like pie 77"
    assert sum("speaker" in pattern.lower() for pattern in compiled) < 5


async def test_lag_waits_and_cache_hits_are_exported(small):
    api = await small.project()
    await api.add(await api.thread(), "hello")
    await api.recall("hello")
    exported = (await small.http.get("/metrics")).text
    for series in (
        "memshelf_event_loop_lag_seconds_count",
        'memshelf_wait_seconds_count{resource="pool"}',
        'memshelf_search_cache_reads_total{outcome="hit"}',
    ):
        assert float(exported.partition(f"\n{series} ")[2].split()[0]) > 0


async def test_a_stored_message_is_acknowledged_again_while_the_backlog_is_full(new_database):
    settings = {"workers": False, "embedder": "none", "max_backlog": 1}
    async with running_service(await new_database(), **settings) as service:
        api = await service.project()
        thread = await api.thread()
        path, key = working(thread, "/messages"), {"Idempotency-Key": "once"}
        first = await api.call("POST", path, MESSAGE, 201, headers=key)
        await api.call("POST", f"/v1/threads/{thread}/end")
        if service.runtime.db.traits.distributed:  # there only the tick counts the jobs
            await watch_backlogs(service.runtime)
        assert await api.call("POST", path, MESSAGE, 201, headers=key) == first
        await api.call("POST", path, MESSAGE, 429, headers={"Idempotency-Key": "another"})


async def test_a_full_disk_is_named_and_the_server_is_unready_until_there_is_room(
    new_plain_database,
):
    async with running_service(
        await new_plain_database(), workers=False, embedder="none"
    ) as service:
        api, database = await service.project(), service.runtime.db
        path = working(await api.thread(), "/messages")
        async with database.write() as session:
            await session.execute(text(FULL))
            await session.execute(
                text("CREATE TRIGGER t BEFORE INSERT ON messages EXECUTE FUNCTION no_room()")
            )
        assert (await api.call("POST", path, MESSAGE, 507))["code"] == "disk_full"
        ready = await service.http.get("/health/ready")
        assert (ready.status_code, ready.json()) == (503, {"status": "disk_full"})
        await service.sql("DROP TRIGGER t ON messages")
        await database.watch()
        await assert_served(api)
