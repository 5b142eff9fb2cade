"""Checks an installation and says what to do about each fault. It migrates and mends nothing."""

import shutil
from collections.abc import AsyncIterator
from typing import Literal

from sqlalchemy import text
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncSession

from app.config.settings import Settings
from app.database import migrate
from app.database.failures import explained
from app.database.nodes import Nodes
from app.database.opening import open_database
from app.database.sessions import ReadSession
from app.jobs.service import backlog_age, backlog_by_kind
from app.operations.checks import Check, warn_if
from app.operations.model_trials import try_models
from app.operations.presence import live_processes

_LOW_DISK_BYTES = 2**30
_OLD_SECONDS = 15 * 60
_BUSY_SHARE = 0.8


async def examine(settings: Settings) -> AsyncIterator[Check]:
    for subject, part in (("Postgres", _database), ("Models", try_models)):
        try:
            async for check in part(settings):
                yield check
        except Exception as error:
            if (cause := explained(error)) is None:
                raise
            yield Check("fail", subject, str(cause))


async def _database(settings: Settings) -> AsyncIterator[Check]:
    async with open_database(settings) as database, database.autocommit() as connection:
        place = f"embedded, in {settings.data_dir}"
        if settings.database_url:
            place = "through a pooler" if database.behind_pooler else "at DATABASE_URL"
        else:
            free = shutil.disk_usage(settings.data_dir).free
            low = "Postgres stops when it is full." if free < _LOW_DISK_BYTES else None
            yield warn_if("Disk", f"{free / 2**30:.1f} GB free", low)
        async for check in _postgres(connection, place):
            yield check
        if database.traits.distributed:
            yield await _citus(database.nodes)
        yield Check("ok", "pgvector", (await connection.run_sync(migrate.usable_pgvector))[0])
        known, current = (
            migrate.known_revisions(),
            await connection.run_sync(migrate.current_revision),
        )
        if current == known[0]:
            yield Check("ok", "Schema", f"revision {current}")
            async for check in _work(AsyncSession(connection, info=connection.info)):
                yield check
        elif current is None or current in known:
            level: Literal["warn", "fail"] = "warn" if settings.migrate_on_start else "fail"
            state = f"revision {current} of {known[0]}" if current else "not created yet"
            yield Check(level, "Schema", f"{state}. Run: memshelf migrate")
        else:
            yield Check("fail", "Schema", f"revision {current} needs a newer Memshelf")


async def _postgres(connection: AsyncConnection, place: str) -> AsyncIterator[Check]:
    rows = await connection.execute(text("SELECT name, setting FROM pg_settings"))
    setting = {row.name: row.setting for row in rows}
    yield Check("ok", "Postgres", f"{setting['server_version']}, {place}")
    if setting["server_encoding"] != "UTF8":
        yield Check("fail", "Encoding", "Create the database with ENCODING 'UTF8'")
    if off := [name for name in ("fsync", "synchronous_commit") if setting[name] == "off"]:
        yield warn_if("Durability", f"{off[0]} is off", "A crash can lose acknowledged writes.")
    clients = text("SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend'")
    used, most = await connection.scalar(clients), int(setting["max_connections"])
    busy = "Lower MEMSHELF_POOL_SIZE, or use PgBouncer." if used > _BUSY_SHARE * most else None
    yield warn_if("Connections", f"{used} of {most}", busy)


async def _citus(nodes: Nodes) -> Check:
    total = len(await nodes.check())
    state = f"{total - len(nodes.down)} of {total} worker nodes answer"
    if not nodes.down:
        return Check("ok", "Citus", state)
    advice = "Its datasets are unavailable, and their jobs are not counted below."
    return Check("fail", "Citus", f"{state}. Start {', '.join(map(str, nodes.down))}. {advice}")


async def _work(session: ReadSession) -> AsyncIterator[Check]:
    processes, backlog = await live_processes(session), await backlog_by_kind(session, None)
    waiting = sum(kind.pending + kind.running for kind in backlog)
    oldest = backlog_age(backlog)
    failed = sum(kind.failed for kind in backlog)
    working = sum(process.workers > 0 for process in processes)
    state = f"{len(processes)} running, {working} taking jobs"
    if (waiting or processes) and not working:
        yield Check("fail", "Processes", f"{state}. Start `memshelf serve` or `memshelf worker`.")
    else:
        mixed = len({process.embedding_model for process in processes}) > 1
        advice = "Their embedders differ, so each undoes the others' work." if mixed else None
        yield warn_if("Processes", state, advice)
    late = "See the dashboard's Jobs page, or add workers." if oldest > _OLD_SECONDS else None
    yield warn_if("Backlog", f"{waiting} unfinished, the oldest {oldest:.0f} s old", late)
    advice = "The dashboard's Jobs page says why, and retries them." if failed else None
    yield warn_if("Failed jobs", str(failed), advice)
