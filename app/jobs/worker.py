"""Claims jobs and runs their handlers, a few at a time."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from uuid import UUID

import asyncpg
from sqlalchemy import select
from structlog.contextvars import bind_contextvars

from app.database.engine import is_outage
from app.database.models import Job, Thread
from app.database.models.enums import JobStatus
from app.database.sessions import WriteSession
from app.jobs import queue
from app.jobs.capped import wait_at_cap, was_capped
from app.jobs.kinds import JobKind
from app.jobs.run import Handler, LeaseLost, Run
from app.kit import metrics, tracing
from app.kit.errors import MemshelfError
from app.kit.logs import fields
from app.kit.slots import current_tenant
from app.providers.protocols import ProviderError
from app.runtime import Caller, Runtime
from app.runtime.caps import CapReached
from app.tenancy.datasets.periodic import for_each_dataset
from app.tenancy.datasets.service import DatasetRef, Lock, dataset_by_id

log = logging.getLogger(__name__)

_LOOK_EVERY_SECONDS = 0.1

# Called in the transaction that leaves a job failed for good.
OnFailure = Callable[[WriteSession, DatasetRef, Job, str], Awaitable[None]]


class Worker:
    def __init__(
        self, runtime: Runtime, handlers: Mapping[JobKind, Handler], on_failure: OnFailure
    ) -> None:
        self._runtime = runtime
        self._handlers = {kind.value: handler for kind, handler in handlers.items()}
        self._on_failure = on_failure
        self._wake = asyncio.Event()
        self._running: dict[asyncio.Task[None], Job] = {}
        self._listener: asyncpg.Connection | None = None
        self._next_look = 0.0
        self._last_project = UUID(int=0)
        self._stopping = False

    @asynccontextmanager
    async def running(self, grace_seconds: float) -> AsyncIterator[None]:
        """At the end, jobs get `grace_seconds` to finish. Those that do not are handed back."""
        dispatcher = asyncio.create_task(self._dispatch())
        try:
            yield
        finally:
            self._stopping = True
            self._wake.set()
            await asyncio.wait([dispatcher], timeout=1)
            if self._running:
                await asyncio.wait(list(self._running), timeout=grace_seconds)
            tasks = [dispatcher, *self._running]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            if self._listener:
                self._listener.terminate()

    async def look(self) -> None:
        self._wake.set()

    async def tick(self) -> None:
        """Look for retries that have come due, and free the jobs of workers that died."""
        database = self._runtime.db
        self._wake.set()
        if not database.behind_pooler and (self._listener is None or self._listener.is_closed()):
            self._listener = await database.connect()
            await self._listener.add_listener(queue.CHANNEL, self._notified)
        if dataset_ids := await queue.datasets_with_expired(database):
            await for_each_dataset(database, dataset_ids, self._reclaim)
            self._wake.set()

    async def revive(self) -> None:
        if dataset_ids := await queue.datasets_to_revive(self._runtime.db):
            await for_each_dataset(self._runtime.db, dataset_ids, queue.revive)
            self._wake.set()

    async def _reclaim(self, session: WriteSession, dataset: DatasetRef) -> None:
        for job in await queue.reclaim_expired(session, dataset.id):
            failed = job.status is JobStatus.FAILED
            outcome, reason = ("failed", job.last_error) if failed else ("expired", None)
            await self._stopped(session, dataset, job, outcome, reason)

    def _notified(self, *_: object) -> None:
        """Every append notifies, so a burst of them is answered with one look at the queue."""
        loop = asyncio.get_running_loop()
        if self._next_look < loop.time():
            self._next_look = max(loop.time(), self._next_look + _LOOK_EVERY_SECONDS)
            loop.call_at(self._next_look, self._wake.set)

    async def _dispatch(self) -> None:
        current_tenant.set("queue")
        while not self._stopping:
            await self._wake.wait()
            self._wake.clear()
            try:
                while not self._stopping and (job := await self._claim()):
                    self._last_project = job.project_id
                    task = asyncio.create_task(self._attempt(job))
                    self._running[task] = job
                    task.add_done_callback(self._finished)
            except Exception as error:  # the next tick tries again
                if not is_outage(error):
                    log.error("Could not claim a job", exc_info=error)

    async def _claim(self) -> Job | None:
        """An extra concurrency slot serves projects with none, so slow jobs cannot take them all.

        Webhooks have as many slots again, so that a receiver that hangs holds up no memory.
        """
        settings = self._runtime.settings
        busy = [job.project_id for job in self._running.values() if job.kind != JobKind.DELIVER]
        if len(busy) > settings.workers:
            return None
        return await queue.claim(
            self._runtime.db,
            lease_seconds=settings.job_lease_seconds,
            after=self._last_project,
            except_for=set(busy if len(busy) == settings.workers else ()),
            deliveries=len(self._running) - len(busy) < settings.workers,
        )

    def _finished(self, task: asyncio.Task[None]) -> None:
        del self._running[task]
        self._wake.set()
        if not task.cancelled() and (error := task.exception()):
            log.warning("A job is left for its lease to expire: %s", _describe(error))

    async def _attempt(self, job: Job) -> None:
        bind_contextvars(jobId=str(job.id), kind=job.kind, projectId=str(job.project_id))
        current_tenant.set(job.project_id)
        heartbeat = asyncio.create_task(self._keep_lease(job))
        try:
            with (
                metrics.JOB_SECONDS.labels(job.kind).time(),
                tracing.span(f"job {job.kind}", "CONSUMER", traceparent=job.traceparent) as span,
            ):
                span.set({"memshelf.job.id": str(job.id), "memshelf.job.attempt": job.attempts})
                await self._handle(job)
            metrics.JOB_ATTEMPTS.labels(job.kind, "completed").inc()
            if job.revivals:
                await queue.end_outage(self._runtime.db)
        except asyncio.CancelledError:
            async with self._runtime.db.write() as session:
                await queue.release(session, job)
            raise
        except Exception as error:
            async with self._runtime.db.write() as session:
                wait = await self._record_failure(session, job, error)
            # Any worker's tick would find it too, but up to a second late.
            asyncio.get_running_loop().call_later(wait, self._wake.set)
        finally:
            heartbeat.cancel()

    async def _handle(self, job: Job) -> None:
        async with self._runtime.db.read() as session:
            dataset, key_id = await dataset_by_id(session, job.dataset_id), job.api_key_id
            if job.thread_id and not key_id:
                last_key = select(Thread.api_key_id).filter_by(
                    dataset_id=job.dataset_id, id=job.thread_id
                )
                key_id = await session.scalar(last_key)
        if dataset is None:
            return
        dataset = replace(dataset, api_key_id=key_id)
        meter = self._runtime.meter(Caller(job.project_id, "worker", key_id), dataset, job.kind)
        if was_capped(job):  # its handler may pay for embeddings before it meets the cap again
            await meter.check_caps()
        with meter.span() as counts, suppress(LeaseLost):
            await self._handlers[job.kind].run(Run(self._runtime, job, dataset, meter, counts))

    async def _keep_lease(self, job: Job) -> None:
        seconds = self._runtime.settings.job_lease_seconds
        current_tenant.set("leases")  # it must not wait behind its project's requests
        while True:
            await asyncio.sleep(seconds / 3)
            with suppress(Exception):  # a missed beat at worst loses the lease
                async with self._runtime.db.write() as session:
                    await queue.renew(session, job, seconds)

    async def _record_failure(self, session: WriteSession, job: Job, error: Exception) -> float:
        """Returns the seconds until the job is due again."""
        reason = _describe(error)
        retry_seconds = self._runtime.settings.job_retry_seconds
        outage = is_outage(error)
        wait = retry_seconds if outage else None
        if isinstance(error, ProviderError):
            outage, wait = error.outage, error.retry_after
        if job.deferrals >= queue.MAX_DEFERRALS:
            wait = None
        dataset = await dataset_by_id(session, job.dataset_id, Lock.SHARED)
        if dataset and isinstance(error, CapReached):
            held, seconds = await wait_at_cap(session, dataset, job, error, retry_seconds)
            if held:
                await self._stopped(session, dataset, job, "deferred", None)
            return seconds
        seconds = queue.backoff(job, retry_seconds) if wait is None else wait
        if wait is None:
            held = await queue.fail(session, job, reason, seconds, outage=outage)
            outcome = "failed" if job.attempts >= job.max_attempts else "retrying"
        else:
            held = await queue.defer(session, job, reason, wait)
            outcome = "deferred"
        if held and dataset:
            await self._stopped(session, dataset, job, outcome, reason if wait is None else None)
            # A provider's own words may quote the prompt, so the log gets only the code.
            trace = None if isinstance(error, MemshelfError) or is_outage(error) else error
            details = fields(outcome=outcome, code=code_of(reason))
            log.warning("A job stopped", extra=details, exc_info=trace)
        return seconds

    async def _stopped(
        self, session: WriteSession, dataset: DatasetRef, job: Job, outcome: str, reason: str | None
    ) -> None:
        metrics.JOB_ATTEMPTS.labels(job.kind, outcome).inc()
        if (handler := self._handlers.get(job.kind)) and handler.stopped:
            await handler.stopped(session, job, reason)
        if outcome == "failed" and reason and not job.revivals:
            await self._on_failure(session, dataset, job, code_of(reason))


def code_of(reason: str) -> str:
    return reason.partition(":")[0]


def _describe(error: BaseException) -> str:
    """A reason fit to store and show. Unknown errors may quote users' text, so theirs is not."""
    if is_outage(error):
        return "database_unavailable: Postgres was down, busy or out of space"
    if isinstance(error, MemshelfError):
        return str(error)
    return f"internal_error: {type(error).__name__}"
