"""Postgres for benchmarks: an embedded one, and statements sent straight to it."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import asyncpg

from app.config.settings import load_settings
from app.database.embedded import embedded_postgres


@contextmanager
def database_url(data_dir: Path) -> Iterator[str]:
    """Starts it, or joins the server that is using the folder."""
    postgres = embedded_postgres(load_settings(data_dir=data_dir))
    with asyncio.Runner() as runner:
        try:
            yield runner.run(postgres.__aenter__())
        finally:
            runner.run(postgres.__aexit__(None, None, None))


async def fetch(url: str, statement: str) -> list[tuple[Any, ...]]:
    connection = await asyncpg.connect(url)
    try:
        return [tuple(row) for row in await connection.fetch(statement)]
    finally:
        await connection.close()


def sql(url: str, statement: str) -> list[tuple[Any, ...]]:
    return asyncio.run(fetch(url, statement))


def multiply(url: str, table: str, copies: int, among: str = "true", **changes: str) -> None:
    """Copy the first row `among` some. Each change is SQL, in which `number` counts the copies."""
    changes["id"] = "gen_random_uuid()"
    listed = f"SELECT column_name FROM information_schema.columns WHERE table_name = '{table}'"
    names = [name for (name,) in sql(url, listed)]
    values = ", ".join(changes.get(name, f"(whole_row).{name}") for name in names)
    # The row is selected as one value, since a note has a column that is also called `number`.
    sql(
        url,
        f"""INSERT INTO {table} ({", ".join(names)}) SELECT {values}
            FROM (SELECT whole_row FROM {table} whole_row WHERE {among} LIMIT 1) chosen,
                generate_series(1, {copies}) number""",
    )
    sql(url, f"VACUUM ANALYZE {table}")
