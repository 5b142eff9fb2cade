"""Finds out whether a database is Memshelf's, without changing it."""

import asyncio
import hashlib
from contextlib import suppress

import asyncpg
import platformdirs
from sqlalchemy import make_url, text
from sqlalchemy.exc import SQLAlchemyError

from app.config.ownership import Contents
from app.config.settings import build_settings
from app.database.opening import open_database
from app.kit.errors import MemshelfError

_PATIENCE_SECONDS = 3
# Every release has had these.
_OUR_TABLES = {"message_passages", "note_passages", "fact_versions"}
_TABLES = text("""
    SELECT c.relname, n.nspname = current_schema AS is_here
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p') AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
    AND NOT EXISTS (
        SELECT FROM pg_depend d
        WHERE d.classid = 'pg_class'::regclass AND d.objid = c.oid AND d.deptype = 'e'
    )
""")


def inspect_database(url: str) -> Contents:
    """One that was ours when it last answered is still ours while it is down."""
    address = make_url(url)
    if address.database == "memshelf":
        return Contents.OURS
    contents = asyncio.run(_contents(url))
    name = hashlib.sha256(address.render_as_string(hide_password=True).encode()).hexdigest()
    mark = platformdirs.user_state_path("memshelf-databases") / name
    with suppress(OSError):  # without a home folder, we do without
        if contents is Contents.UNKNOWN:
            return Contents.OURS if mark.exists() else contents
        if contents is Contents.OURS:
            mark.parent.mkdir(parents=True, exist_ok=True)
            mark.touch()
        else:
            mark.unlink(missing_ok=True)
    return contents


async def _contents(url: str) -> Contents:
    try:
        async with (
            asyncio.timeout(_PATIENCE_SECONDS),
            open_database(build_settings({"DATABASE_URL": url})) as database,
            database.autocommit() as connection,
        ):
            tables = (await connection.execute(_TABLES)).all()
    except (MemshelfError, OSError, SQLAlchemyError, asyncpg.PostgresError):
        return Contents.UNKNOWN
    # Ours may be in a schema of their own, beside those that this URL is for.
    if {table.relname for table in tables if table.is_here} >= _OUR_TABLES:
        return Contents.OURS
    return Contents.OTHERS if tables else Contents.EMPTY
