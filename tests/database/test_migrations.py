import asyncio
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import text

from app.database.migrate import known_revisions, prepare_database
from app.database.models import Base
from app.kit.errors import SetupError
from tests.released.releases import RELEASES
from tests.released.tables import execute, load_dump, rows_of


async def test_migrations_match_the_models_even_when_run_together(database):
    await asyncio.gather(*(prepare_database(database, migrate=True) for _ in range(3)))
    async with database.autocommit() as connection:
        differences = await connection.run_sync(
            lambda sync: compare_metadata(MigrationContext.configure(sync), Base.metadata)
        )
    assert differences == []


def test_the_files_names_give_the_order_of_the_migrations():
    scripts = ScriptDirectory(Path(__file__).parents[2] / "migrations")
    assert known_revisions() == [script.revision for script in scripts.walk_revisions()]


async def test_old_rows_keep_their_progress_and_are_to_be_masked(database):
    await load_dump(database.url, RELEASES[0])
    mark = "unfinished:openai:a-model:native:12:5"
    await execute(database.url, "UPDATE messages SET embedding_model = $1", mark)
    await execute(database.url, "UPDATE document_passages SET content = 'password: Hunter2024x'")
    await prepare_database(database, migrate=True)
    rows = await rows_of(database.url)
    assert {row["columns"]["needs_masking"] for row in rows["datasets"]} == {True}
    assert rows["document_passages"][0]["columns"]["secret_spans"] == [[10, 21]]
    [row, *_] = rows["messages"]
    assert row["columns"]["embedding_model"] is None
    progress = {"model": "openai:a-model:native", "total": 12, "done": 5}
    assert row["columns"]["embedding_progress"] == progress


def test_no_memory_row_can_point_into_another_dataset():
    scoped = [table for table in Base.metadata.tables.values() if "dataset_id" in table.primary_key]
    assert len(scoped) > 10
    assert all(
        "dataset_id" in key.columns for table in scoped for key in table.foreign_key_constraints
    )


async def test_an_unmigrated_database_is_refused_when_migration_is_off(database):
    with pytest.raises(SetupError, match="memshelf migrate"):
        await prepare_database(database, migrate=False)


async def test_a_missing_pgvector_says_what_to_do(database):
    async with database.write() as session:
        # In this one database, the catalogue lists no extensions.
        view = (
            "CREATE OR REPLACE VIEW pg_catalog.pg_available_extensions AS "
            + await session.scalar(
                text("SELECT rtrim(pg_get_viewdef('pg_available_extensions'), ';')")
            )
            + " WHERE false"
        )
        await session.execute(text("SET LOCAL allow_system_table_mods = on"))
        await session.execute(text(view))
    with pytest.raises(SetupError, match="does not have the pgvector extension"):
        await prepare_database(database, migrate=True)
