"""Finds out, on a first connection, how a database must be spoken to."""

import asyncio
from dataclasses import dataclass

import asyncpg

from app.database.address import Address
from app.kit.errors import SetupError

_ANSWER_SECONDS = 30
_VECTOR_SCHEMA = """
    SELECT nspname FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace
    WHERE extname = 'vector'
"""
IS_DISTRIBUTED = """
    SELECT count(*) FROM pg_dist_partition
    WHERE logicalrelid = to_regclass('messages') AND partmethod = 'h'
"""
HAS_CITUS = "SELECT to_regclass('pg_dist_partition') IS NOT NULL"


@dataclass(frozen=True)
class Traits:
    behind_pooler: bool = False
    # Whether the tables are spread over a Citus cluster.
    distributed: bool = False
    # Only if the role's own lacks a schema that is needed.
    search_path: str | None = None


async def probe(address: Address) -> Traits:
    async with asyncio.timeout(2 * address.connect_seconds):
        connection = await address.connect({}, prepare=False)
    try:
        async with asyncio.timeout(_ANSWER_SECONDS), connection.transaction():
            # A pooler such as PgBouncer greets a client with a process id that it has made up.
            pid = await connection.fetchval("SELECT pg_backend_pid()")
            behind_pooler = address.names_pooler or pid != connection.get_server_pid()
            path = await _search_path(connection, address.schema)
            if path and behind_pooler:
                role = await connection.fetchval("SELECT quote_ident(current_user)")
                raise SetupError(
                    "A connection pooler cannot pass a search path on, and the role's own lacks "
                    "the URL's schema or pgvector's. Run this, and restart the pooler:\n"
                    f"  ALTER ROLE {role} SET search_path = {path}"
                )
            if path:
                await connection.execute("SELECT set_config('search_path', $1, true)", path)
            citus = await connection.fetchval(HAS_CITUS)
            return Traits(
                behind_pooler, bool(citus and await connection.fetchval(IS_DISTRIBUTED)), path
            )
    finally:
        connection.terminate()


async def _search_path(connection: asyncpg.Connection, schema: str | None) -> str | None:
    present: list[str] = await connection.fetchval("SELECT current_schemas(false)::text[]")
    vectors = await connection.fetchval(_VECTOR_SCHEMA)
    wanted = list(dict.fromkeys(name for name in (schema, *present, vectors) if name))
    if wanted == present:
        return None
    return ", ".join('"{}"'.format(name.replace('"', '""')) for name in wanted)
