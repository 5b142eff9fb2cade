"""Makes scratch databases on a running Citus cluster, whose coordinator a setting names."""

import asyncio
import os
import random
import shlex
import subprocess
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from uuid import uuid4

import asyncpg
from sqlalchemy import make_url

from app.database.engine import Database
from app.database.migrate import prepare_database
from app.operations.citus import distribute

SETTING = "MEMSHELF_TEST_CITUS_URL"
COORDINATOR = os.environ.get(SETTING)

_DROP_ATTEMPTS = 4
_NODES = "SELECT nodename, nodeport, groupid = 0 FROM pg_dist_node ORDER BY groupid"
_CUT = """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND pid <> pg_backend_pid()
    AND backend_type = 'client backend'"""
_IN_DOUBT = "SELECT quote_literal(gid) FROM pg_prepared_xacts WHERE database = current_database()"
_HOLDERS = """SELECT DISTINCT nodename, nodeport
    FROM datasets, pg_dist_placement JOIN pg_dist_node USING (groupid)
    WHERE shardid = get_shard_id_for_distribution_column('messages', id) ORDER BY 1, 2"""
_SHARDS = """SELECT count(*) FROM pg_dist_shard JOIN pg_dist_placement USING (shardid)
    WHERE logicalrelid = 'messages'::regclass GROUP BY groupid ORDER BY groupid"""


def moved(url: str, **parts: str | int) -> str:
    return make_url(url).set(**parts).render_as_string(hide_password=False)  # type: ignore[arg-type]


async def run(url: str, statement: str, *values: object) -> list[asyncpg.Record]:
    connection = await asyncpg.connect(url)
    try:
        return list(await connection.fetch(statement, *values))
    finally:
        await connection.close()


@asynccontextmanager
async def on_node(url: str, host: str, port: int) -> AsyncIterator[None]:
    """Citus keeps its nodes by database, and each must have that database before it joins."""
    name, there = make_url(url).database, moved(url, host=host, port=port)
    await run(moved(there, database="postgres"), f"CREATE DATABASE {name}")
    try:
        await run(there, "CREATE EXTENSION citus")
        yield
    finally:
        # A connection that was cut while committing leaves these, and they forbid the drop.
        for (prepared,) in await run(there, _IN_DOUBT):
            with suppress(asyncpg.UndefinedObjectError):  # Citus settled it first
                await run(there, f"ROLLBACK PREPARED {prepared}")
        await _drop(moved(there, database="postgres"), name)


async def _drop(node: str, name: str | None) -> None:
    """Citus's daemons keep connecting to it, and can be slow to leave."""
    await run(node, f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    for _ in range(_DROP_ATTEMPTS - 1):
        with suppress(asyncpg.ObjectInUseError):
            await run(node, f"DROP DATABASE {name} WITH (FORCE)")
            return
    await run(node, f"DROP DATABASE {name} WITH (FORCE)")


@asynccontextmanager
async def scratch_database(coordinator: str) -> AsyncIterator[str]:
    """Empty, with the same nodes as the database at that URL."""
    url = moved(coordinator, database=f"scratch_{uuid4().hex}")
    async with AsyncExitStack() as stack:
        for host, port, is_coordinator in await run(coordinator, _NODES):
            await stack.enter_async_context(on_node(url, host, port))
            joining = "citus_set_coordinator_host" if is_coordinator else "citus_add_node"
            await run(url, f"SELECT {joining}($1, $2)", host, port)
        yield url


async def spread(url: str) -> None:
    """What `memshelf distribute` does."""
    database = Database(url, pool_size=1)
    try:
        await prepare_database(database, migrate=True)
        async with database.write() as session:
            await distribute(session)
    finally:
        await database.close()


async def cut_connections(url: str, dice: random.Random) -> None:
    """End every session of this database on one node, whatever it is doing."""
    host, port, _ = dice.choice(await run(url, _NODES))
    await run(moved(url, host=host, port=port), _CUT)


@dataclass(frozen=True)
class NodeCommands:
    """The commands that stop and start a worker node. They may hold {host} and {port}."""

    stop: str
    start: str

    @asynccontextmanager
    async def stopped(self, url: str, dice: random.Random) -> AsyncIterator[str]:
        """Stops one of the nodes that hold a dataset, and yields its name."""
        host, port = dice.choice(await run(url, _HOLDERS))

        async def call(command: str) -> None:
            words = [word.format(host=host, port=port) for word in shlex.split(command)]
            await asyncio.to_thread(subprocess.run, words, check=True)

        await call(self.stop)
        try:
            yield f"{host}:{port}"
        finally:
            await call(self.start)


async def add_and_rebalance(url: str, host: str, port: int) -> list[int]:
    """Returns how many shards of the messages each worker then has."""
    await run(url, "SELECT citus_add_node($1, $2)", host, port)
    await run(url, "SELECT rebalance_table_shards(rebalance_strategy => 'by_shard_count')")
    return [count for (count,) in await run(url, _SHARDS)]
