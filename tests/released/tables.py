"""Reads and loads a database with plain SQL, so that no code under test has a say in it."""

import gzip
import json
from contextlib import asynccontextmanager

import asyncpg

_TABLES = """
    SELECT c.relname, array(
        SELECT a.attname FROM pg_index i
        JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = ANY(i.indkey)
        WHERE i.indrelid = c.oid AND i.indisprimary
    )
    FROM pg_class c
    WHERE c.relkind IN ('r', 'p') AND c.relnamespace = 'public'::regnamespace
        AND c.relname <> 'alembic_version'
"""


@asynccontextmanager
async def connected(url):
    connection = await asyncpg.connect(url)
    try:
        yield connection
    finally:
        await connection.close()


async def execute(url, statement, *values):
    async with connected(url) as connection:
        await connection.execute(statement, *values)


async def load_dump(url, release):
    await execute(url, gzip.decompress((release / "database.sql.gz").read_bytes()).decode())


async def rows_of(url):
    """By table, each row's primary key and all of its columns."""
    tables = {}
    async with connected(url) as connection:
        for table, key in await connection.fetch(_TABLES):
            found = await connection.fetch(f'SELECT to_jsonb(t) FROM "{table}" t')
            rows = [json.loads(row[0]) for row in found]
            tables[table] = [{"key": {k: row[k] for k in key}, "columns": row} for row in rows]
    return tables
