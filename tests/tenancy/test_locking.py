"""A locked dataset holds up no other, and its own locks are granted in the order asked."""

import asyncio
from contextlib import asynccontextmanager
from uuid import UUID

import pytest

from app.jobs import queue
from app.jobs.webhooks.events import job_failed
from app.jobs.worker import Worker
from app.memory.episodes.windows import open_due
from app.server.background import HANDLERS
from app.tenancy.datasets.periodic import for_each_dataset
from app.tenancy.datasets.service import Lock, dataset_by_id, try_dataset
from tests.support.service import eventually, running_service


@pytest.fixture(scope="module")
async def idle(new_database):
    async with running_service(await new_database(), workers=False, embedder="none") as running:
        yield running


@pytest.fixture
async def pair(idle):
    """Two projects' clients, each with its dataset's id, in the order that the queue takes them."""
    clients = sorted([await idle.project(), await idle.project()], key=lambda api: api.project_id)
    for api in clients:
        await api.add(await api.thread(), "hello")
        [(api.id,)] = await idle.sql("SELECT id FROM datasets WHERE name = :n", n=api.dataset)
    yield clients
    for api in clients:
        await idle.operator("DELETE", api.dashboard, status=204)


@asynccontextmanager
async def holding(service, *statements):
    connection = await service.runtime.db.connect()
    async with connection.transaction():
        for statement in statements:
            await connection.execute(statement)
        yield
    await connection.close()


def erasing(api):
    """The rows that erasing its project locks."""
    return holding(
        api.service,
        f"SELECT FROM projects WHERE id = '{api.project_id}' FOR UPDATE",
        f"SELECT FROM datasets WHERE id = '{api.id}' FOR UPDATE",
        f"SELECT FROM jobs WHERE dataset_id = '{api.id}' FOR UPDATE",
    )


async def test_periodic_work_passes_a_locked_dataset_and_comes_back_to_it(idle, pair):
    runtime, worker = idle.runtime, Worker(idle.runtime, HANDLERS, job_failed)
    for api in pair:
        for _ in range(22):  # more than one turn's worth
            await api.add(thread := await api.thread(), "hello")
        await api.call("POST", f"/v1/threads/{thread}/end")
        await api.recall("hello", include=["notes"])
    await idle.sql("UPDATE threads SET episode_due_at = now() WHERE episode_due_at IS NOT NULL")
    await idle.sql("UPDATE jobs SET status = 'running', lease_expires_at = now()")

    async def after_a_tick():
        for tick in (open_due(runtime), worker.tick(), runtime.flush_logs()):
            await tick
        counts = """SELECT (SELECT count(*) FROM episodes WHERE dataset_id = :id),
            (SELECT count(*) FROM jobs WHERE dataset_id = :id AND interrupted),
            (SELECT count(*) FROM recall_logs WHERE dataset_id = :id)"""
        usage = "SELECT count(*) > 0 FROM usage_logs WHERE dataset_id = :id"
        return [
            (*(await idle.sql(counts, id=api.id))[0], *(await idle.sql(usage, id=api.id))[0])
            for api in pair
        ]

    async with erasing(pair[0]):
        assert await after_a_tick() == [(1, 0, 0, False), (23, 1, 1, True)]
    assert await after_a_tick() == [(23, 1, 1, True)] * 2


async def test_locked_jobs_do_not_hide_those_behind_them(idle, pair):
    locked, free = pair
    for api in pair:
        await idle.sql(
            "INSERT INTO jobs (dataset_id, id, created_at, project_id, kind, lane, status, "
            "attempts, max_attempts, deferrals) SELECT :id, gen_random_uuid(), now(), :project, "
            "'thread.compact', lane, 'pending', 0, 1, 0 FROM generate_series(1, 5) lane",
            id=api.id,
            project=api.project_id,
        )
    async with erasing(locked):
        job = await queue.claim(idle.runtime.db, lease_seconds=60, after=UUID(int=0))
    assert job.dataset_id == free.id


async def test_a_locked_row_or_a_fault_in_one_dataset_does_not_stop_the_next(idle, pair):
    ids, done, first_is_done = [api.id for api in pair], [], asyncio.Event()

    async def work(session, dataset):
        touch = f"UPDATE threads SET tags = tags WHERE dataset_id = '{dataset.id}'"
        await (await session.connection()).exec_driver_sql(touch)
        done.append(dataset.id)
        first_is_done.set()

    async with holding(idle, f"SELECT FROM threads WHERE dataset_id = '{ids[0]}' FOR UPDATE"):
        sweep = asyncio.create_task(for_each_dataset(idle.runtime.db, ids, work, retry=True))
        await eventually(first_is_done.is_set, 20)
    await sweep
    assert done == ids[::-1]

    async def faulty(_, dataset):
        done.remove(dataset.id)
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        await for_each_dataset(idle.runtime.db, ids, faulty)
    assert done == []


async def test_a_new_writer_does_not_pass_an_erasure_that_is_waiting(idle, pair):
    api, database = pair[0], idle.runtime.db
    async with database.write() as writer:
        await dataset_by_id(writer, api.id, Lock.SHARED)
        erasure = asyncio.create_task(api.call("DELETE", api.path("recall")))
        await eventually(idle.waiting_for_locks)
        async with database.write() as later:
            assert await try_dataset(later, api.id, Lock.SHARED) is None
            assert await try_dataset(later, pair[1].id, Lock.SHARED)
        assert await dataset_by_id(writer, api.id, Lock.SHARED)
    await erasure
    assert (await api.get("/v1/threads"))["threads"] == []
