"""For tests that need a running cluster, whose coordinator MEMSHELF_TEST_CITUS_URL names."""

import pytest

from app.database.distribution import distribute_tables
from app.database.engine import Database
from app.database.migrate import upgrade
from benchmarks import cluster

on_citus = pytest.mark.skipif(not cluster.COORDINATOR, reason=f"{cluster.SETTING} is not set")


async def distribute_at(url, revision):
    """Leave the database distributed, under that earlier schema."""
    database = Database(url, pool_size=1)
    for step, *arguments in ((upgrade, revision), (distribute_tables,)):
        async with database.write() as session:
            await (await session.connection()).run_sync(step, *arguments)
    await database.close()
