"""The periodic clearing away of what is old, and picking up of what was left undone."""

from collections.abc import Awaitable, Callable
from functools import partial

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


async def sweep(runtime: Runtime) -> None:
    await queue_missing_vectors(runtime)
    await queue_stale_datasets(runtime)
    await windows.open_abandoned(runtime)
    await sweep_notes(runtime)
    prunes: list[Callable[[WriteSession], Awaitable[None]]] = [
        prune_completed,
        prune_keys,
        prune_logins,
        prune_processes,
        forget_guesses,
        partial(prune_usage, days=runtime.settings.usage_days),
        partial(prune_entries, days=runtime.settings.audit_days),
    ]
    for prune in prunes:
        async with runtime.db.write() as session:
            await prune(session)


async def expire(runtime: Runtime) -> None:
    await apply_retention(runtime)
    async with runtime.db.write() as session:
        await prune_recalls(session)
