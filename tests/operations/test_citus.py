"""Citus itself is not run. The schema is checked against its rules, in plain Postgres."""

import pytest
from sqlalchemy import text

from app.database.migrate import prepare_database
from app.database.models import Base
from app.kit.errors import SetupError
from app.operations.citus import distribute, obstacles

# Functions with the signatures of Citus's, which only note that they were called.
STAND_IN = """
CREATE TABLE pg_dist_partition (turn serial, logicalrelid regclass, key text);
CREATE FUNCTION create_reference_table(table_name regclass) RETURNS void
    AS 'INSERT INTO pg_dist_partition (logicalrelid) VALUES ($1)' LANGUAGE sql;
CREATE FUNCTION create_distributed_table(
    table_name regclass, distribution_column text, colocate_with text DEFAULT 'default'
) RETURNS void AS 'INSERT INTO pg_dist_partition (logicalrelid, key) VALUES ($1, $2)' LANGUAGE sql
"""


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


async def test_each_table_is_distributed_once_and_after_those_that_it_refers_to(session):
    with pytest.raises(SetupError, match="CREATE EXTENSION citus"):
        await distribute(session)
    for statement in STAND_IN.split(";"):
        await session.execute(text(statement))
    assert [await distribute(session), await distribute(session)] == [True, False]
    calls = text("SELECT logicalrelid::text FROM pg_dist_partition ORDER BY turn")
    order = list(await session.scalars(calls))
    assert {"messages", "message_passages", "facts", "notes", "jobs"} < set(order)
    for place, name in enumerate(order):
        targets = {key.column.table.name for key in Base.metadata.tables[name].foreign_keys}
        assert targets <= set(order[: place + 1]), name
