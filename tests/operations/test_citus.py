"""Most of these need a running cluster, whose coordinator MEMSHELF_TEST_CITUS_URL names."""

import asyncio
import math
import re
from contextlib import asynccontextmanager
from uuid import UUID

import pytest
from sqlalchemy import event, make_url, text

from app.config.settings import Settings
from app.database.distribution import is_distributed
from app.database.migrate import prepare_database
from app.database.models import Base
from app.jobs import queue
from app.jobs.service import watch_backlogs
from app.jobs.webhooks.events import job_failed
from app.jobs.worker import Worker
from app.kit.errors import SetupError
from app.operations.citus import distribute, obstacles
from app.operations.doctor import examine
from app.server.background import HANDLERS
from app.tenancy.datasets import service as datasets
from benchmarks import cluster
from tests.operations.test_backup import assert_whole, packed
from tests.support.citus import distribute_at, on_citus
from tests.support.handbook import EDITED, passages, put
from tests.support.outage import assert_outage_is_contained
from tests.support.service import running_service, working


@pytest.fixture
async def session(database):
    await prepare_database(database, migrate=True)
    async with database.write() as opened:
        yield opened


async def test_every_key_and_constraint_allows_it_and_one_that_does_not_is_found(session):
    connection = await session.connection()
    assert await connection.run_sync(obstacles) == []
    for change in (
        "CREATE UNIQUE INDEX bad_unique ON threads (id)",
        "ALTER TABLE notes ADD CONSTRAINT bad_link FOREIGN KEY (copy_of) REFERENCES threads (id)",
        "ALTER TABLE notes ADD CONSTRAINT bad_local FOREIGN KEY (copy_of) REFERENCES users (id)",
        "ALTER TABLE notes ADD CONSTRAINT bad_rewrite FOREIGN KEY (dataset_id, copy_of) "
        "REFERENCES notes (dataset_id, id) ON DELETE SET NULL",
    ):
        await session.execute(text(change))
    found = sorted(problem.split()[1] for problem in await connection.run_sync(obstacles))
    assert found == ["bad_link", "bad_local", "bad_rewrite", "bad_unique"]


async def test_without_citus_it_says_what_to_do(session):
    with pytest.raises(SetupError, match="CREATE EXTENSION citus"):
        await distribute(session)


@on_citus
async def test_a_database_with_data_is_distributed_whole_and_erased_whole(shell):
    async with cluster.scratch_database(cluster.COORDINATOR) as url:

        async def run(*arguments, **options):
            return await asyncio.to_thread(shell.run, *arguments, DATABASE_URL=url, **options)

        await run("restore", packed(shell.folder))
        assert "now distributed" in await run("distribute")
        assert "already distributed" in await run("distribute")
        await run("backup", "all.zip")
        assert "distribute` again" in await run("restore", "all.zip", "--replace")
        assert "now distributed" in await run("distribute")
        async with running_service(url, workers=False, embedder="none") as service:
            api = await assert_whole(service)
            assert (await api.note("A second note"))["docId"] == 2
            await api.call("DELETE", api.path("recall"))
            assert await service.tables_containing("Oslo") == []
        assert (
            await cluster.run(
                url, "SELECT FROM pg_class WHERE relname = 'messages' AND pg_relation_size(oid) > 0"
            )
            == []
        )


@on_citus
async def test_a_migration_distributes_the_tables_that_it_makes():
    async with cluster.scratch_database(cluster.COORDINATOR) as url:
        await distribute_at(url, "0004")
        async with running_service(url) as service:
            groups = "SELECT table_name::text, colocation_id FROM citus_tables"
            placed = dict(await service.sql(groups))
            assert set(placed) == {t.name for t in Base.metadata.sorted_tables if is_distributed(t)}
            assert len(set(placed.values())) == 1
            api = await service.project()
            await put(api)
            await api.flush()
            await api.call("DELETE", api.path("recall"))
            assert await service.tables_containing("Zanzibar") == []


@on_citus
async def test_an_append_a_recall_and_a_job_s_work_each_touch_one_shard(new_database):
    async with running_service(
        url := await new_database(), workers=False, max_backlog=100
    ) as service:
        api, database, shards = await service.project(), service.runtime.db, set()
        places = "SELECT shardid, shardminvalue FROM pg_dist_shard"
        range_of = dict(map(tuple, await cluster.run(url, places)))

        await watch_backlogs(service.runtime)
        service.runtime.backlogs.valid_until = math.inf  # as if the tick were running

        def note(_, notice):
            named = map(int, re.findall(r"[a-z]_(\d{6,})\b", notice.message))
            shards.update(range_of[shard] for shard in named if shard in range_of)

        @event.listens_for(database.engine.sync_engine, "checkout")
        def log_remote_commands(connection, *_):
            connection.driver_connection.add_log_listener(note)
            connection.run_async(
                lambda driver: driver.execute("SET citus.log_remote_commands = on")
            )

        keyed, named = {"Idempotency-Key": "once"}, {"dataset": api.dataset}
        thread = (await api.call("POST", "/v1/threads", named, 201, headers=keyed))["threadId"]
        datasets._thread_datasets.clear()  # as in another process
        await api.add(thread, "I moved to Oslo")
        history = named | {"thread": "chat", "messages": [{"role": "user", "content": "Hello"}]}
        await api.call("POST", "/v1/memory/working/record", history)
        await api.get("/v1/threads", **named)
        await api.jobs(**named)
        await api.call(
            "POST",
            working(thread, "/messages"),
            {"role": "user", "content": "Hi"},
            201,
            headers=keyed,
        )
        await api.call("POST", f"/v1/threads/{thread}/end")
        await put(api)
        await put(api, body=f"Preface.\n\n{EDITED}", status=200)
        assert await passages(api)
        assert len(shards) == 1
        worker, own = Worker(service.runtime, HANDLERS, job_failed), set(shards)
        # Looking for the next job is the one step that asks every shard.
        while job := await queue.claim(database, lease_seconds=60, after=UUID(int=0)):
            shards.clear()
            await worker._handle(job)
            assert shards == own, job.kind
        shards.clear()
        assert "Oslo" in await api.block("Where do I live?", include=["profile"], threadId=thread)
        await api.note("Oslo is dark in winter")
        everything = ["raw", "messages", "notes", "episodes", "explain"]
        await api.recall("What did I say last time about Oslo?", include=everything)
        await api.recall("Oslo", asOf="2999-01-01T00:00:00Z", threadIds=[thread])
        await api.call("POST", working(thread, "/prepare"))
        assert shards == own


@on_citus
async def test_the_other_node_s_datasets_work_while_one_is_down(new_database, shell, caplog):
    url = await new_database()

    async def run(*arguments):
        options = {"code": 1, "DATABASE_URL": url, "MEMSHELF_EMBEDDER": "none"}
        return await asyncio.to_thread(shell.run, *arguments, **options)

    @asynccontextmanager
    async def stopped(port):
        """The node refuses this database, and stays up for the other tests."""
        [(host,)] = await cluster.run(
            url, "SELECT nodename FROM pg_dist_node WHERE nodeport = $1", port
        )
        there, name = (
            cluster.moved(url, host=host, port=port, database="postgres"),
            make_url(url).database,
        )
        allow = f"ALTER DATABASE {name} ALLOW_CONNECTIONS"
        await cluster.run(there, f"{allow} false")
        try:
            cut = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1"
            await cluster.run(there, cut, name)
            assert f"{host}:{port}" in await run("backup", "all.zip")
            checks = examine(Settings(_env_file=None, DATABASE_URL=url, embedder="none"))
            [citus] = [check async for check in checks if check.subject == "Citus"]
            assert (citus.level, f"{host}:{port}" in citus.text) == ("fail", True)
            caplog.clear()
            yield f"{host}:{port}", lambda: cluster.run(there, f"{allow} true")
        finally:
            await cluster.run(there, f"{allow} true")

    await assert_outage_is_contained(url, stopped, caplog)
