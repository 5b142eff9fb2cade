"""The periodic clearing away of what is old, and picking up of what was left undone."""

import logging
from collections.abc import Awaitable, Callable
from functools import partial

from app.database.engine import is_outage
from app.database.sessions import WriteSession
from app.jobs.queue import prune_completed
from app.memory.episodes import windows
from app.memory.episodes.stale import queue_stale_datasets
from app.memory.erasure.retention import apply_retention
from app.memory.indexing.service import queue_missing_vectors
from app.memory.messages.service import prune_keys
from app.memory.notes.lifecycle import sweep_notes
from app.memory.recall.inspector import prune_recalls
from app.operations.presence import prune_processes
from app.operations.usage.service import prune_usage
from app.runtime import Runtime
from app.tenancy.accounts.logins import prune_logins
from app.tenancy.accounts.throttling import forget_guesses
from app.tenancy.audit.service import prune_entries

log = logging.getLogger(__name__)


async def sweep(runtime: Runtime) -> None:
    database, settings = runtime.db, runtime.settings

    async def prune(rows: Callable[[WriteSession], Awaitable[None]]) -> None:
        async with database.write() as session:
            await rows(session)

    await _one_by_one(
        partial(queue_missing_vectors, runtime),
        partial(queue_stale_datasets, runtime),
        partial(windows.open_abandoned, runtime),
        partial(sweep_notes, runtime),
        partial(prune_completed, database),
        partial(prune_keys, database),
        partial(prune, prune_logins),
        partial(prune, prune_processes),
        partial(prune, forget_guesses),
        partial(prune, partial(prune_usage, days=settings.usage_days)),
        partial(prune, partial(prune_entries, days=settings.audit_days)),
    )


async def expire(runtime: Runtime) -> None:
    await _one_by_one(partial(apply_retention, runtime), partial(prune_recalls, runtime.db))


async def _one_by_one(*steps: Callable[[], Awaitable[object]]) -> None:
    """A step that fails is left for the next sweep, and the others still run."""
    for step in steps:
        try:
            await step()
        except Exception as error:
            if not is_outage(error):
                log.error("A step of a sweep failed", exc_info=error)
