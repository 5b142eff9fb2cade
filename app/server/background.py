"""The worker and the ticks that run beside the API."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import UTC, datetime
from functools import partial

from apscheduler.schedulers.asyncio import AsyncIOScheduler

from app.database.engine import is_outage
from app.jobs.kinds import JobKind
from app.jobs.run import Handler
from app.jobs.service import WATCH_SECONDS, watch_backlogs
from app.jobs.webhooks.delivery import deliver
from app.jobs.webhooks.events import job_failed
from app.jobs.worker import Worker
from app.kit.slots import current_tenant
from app.memory.answers.jobs import refresh_briefs
from app.memory.episodes import jobs as episodes
from app.memory.episodes import windows
from app.memory.episodes.masking import mask_derived, queue_masking
from app.memory.episodes.rereading import reread
from app.memory.extraction import jobs as extraction
from app.memory.indexing import jobs as indexing
from app.memory.indexing.terms import refresh_terms
from app.memory.messages import compaction
from app.memory.notes.jobs import narrate
from app.memory.sources import SOURCES
from app.operations.presence import BEAT_SECONDS, Presence
from app.runtime import Runtime
from app.server.event_loop import measure_lag
from app.server.sweeps import expire, sweep

log = logging.getLogger(__name__)

HANDLERS = {
    **{source.index_job: Handler(partial(indexing.index_source, source)) for source in SOURCES},
    JobKind.INDEX_DERIVED: Handler(indexing.index_derived),
    JobKind.REFRESH_TERMS: Handler(refresh_terms),
    JobKind.SUMMARISE: Handler(episodes.summarise, episodes.summary_stopped),
    JobKind.EXTRACT: Handler(extraction.extract_from_episode),
    JobKind.REREAD: Handler(reread),
    JobKind.MASK: Handler(mask_derived),
    JobKind.REVIEW: Handler(extraction.review),
    JobKind.COMPACT: Handler(compaction.compact_job),
    JobKind.EXTRACT_NOTE: Handler(extraction.extract_from_note),
    JobKind.NARRATE: Handler(narrate),
    JobKind.REFRESH_BRIEFS: Handler(refresh_briefs),
    JobKind.DELIVER: Handler(deliver),
}


Tick = Callable[[], Awaitable[object]]

# NOTIFY does not pass a pooler, so behind one the queue is looked at this often.
_POLL_SECONDS = 0.2


@asynccontextmanager
async def background_work(
    runtime: Runtime, *, command: str | None = "serve", sweeping: bool = True, grace: float = 0
) -> AsyncIterator[None]:
    """`command` is how the process is listed. A fallback worker has none, and is not listed."""
    ticks: dict[str, tuple[float, Tick]] = {
        "database": (1, runtime.db.watch),
        "logs": (2, runtime.flush_logs),
        "backlogs": (WATCH_SECONDS, partial(watch_backlogs, runtime)),
        "lag": (60, measure_lag),
    }
    if runtime.db.traits.distributed:
        ticks["nodes"] = (1, runtime.db.nodes.check)
    async with AsyncExitStack() as stack:
        if command:
            presence = Presence(runtime, command)
            await presence.beat()
            ticks["presence"] = (BEAT_SECONDS, presence.beat)
            stack.push_async_callback(_logged, "presence", presence.leave)
        worker = Worker(runtime, HANDLERS, job_failed) if runtime.settings.workers else None
        if worker:
            ticks["timer"] = (1, partial(windows.open_due, runtime))
            ticks["retry"] = (1, worker.tick)
            ticks["revival"] = (1, worker.revive)
            ticks["masking"] = (5, partial(queue_masking, runtime))
            if runtime.db.behind_pooler:
                ticks["poll"] = (_POLL_SECONDS, worker.look)
            if sweeping:
                ticks["sweep"] = (3600, partial(sweep, runtime))
                ticks["retention"] = (60, partial(expire, runtime))
        await stack.enter_async_context(_ticking(ticks))
        if worker:
            await stack.enter_async_context(worker.running(grace))
        yield


@asynccontextmanager
async def _ticking(ticks: dict[str, tuple[float, Tick]]) -> AsyncIterator[None]:
    running: dict[str, asyncio.Task[None]] = {}

    async def start(name: str) -> None:
        # Each tick is a task of our own, so that stopping can wait for it to unwind.
        if name not in running or running[name].done():
            running[name] = asyncio.create_task(_logged(name, ticks[name][1]))

    scheduler = AsyncIOScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None})
    for tick, (seconds, _) in ticks.items():
        scheduler.add_job(
            start, "interval", [tick], seconds=seconds, next_run_time=datetime.now(UTC)
        )
    scheduler.start()
    try:
        yield
    finally:
        scheduler.pause()
        await asyncio.sleep(0)
        scheduler.shutdown(wait=False)
        for task in running.values():
            task.cancel()
        await asyncio.gather(*running.values(), return_exceptions=True)


async def _logged(name: str, tick: Tick) -> None:
    current_tenant.set(f"{name} tick")
    try:
        await tick()
    except Exception as error:
        if not is_outage(error):
            log.error("The %s tick failed", name, exc_info=error)
        elif name == "database":
            log.warning("Postgres cannot be reached")
