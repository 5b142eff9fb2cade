"""Looking at jobs, and waiting for them."""

import asyncio
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from uuid import UUID

from sqlalchemy import ColumnElement, Double, bindparam, cast, func, or_, select

from app.database.engine import Database
from app.database.models import Dataset, Job, Webhook
from app.database.models.enums import JobStatus
from app.database.paging import page_of
from app.database.sessions import ReadSession
from app.database.shards import across_datasets
from app.jobs import queue
from app.jobs.kinds import JobKind
from app.jobs.schemas import Backlog, Delivery, JobFilter, JobList, JobRead, KindBacklog
from app.kit import tracing
from app.kit.admission import end_turn
from app.kit.errors import TooManyRequests
from app.runtime import Caller, Runtime
from app.tenancy.datasets.service import in_dataset, readable

_FULL_WAIT_SECONDS = 10
WATCH_SECONDS = 3
# More jobs than a process can add between two looks at the backlogs.
_AMPLE_ROOM = 5000
_UNHURRIED = (JobKind.DELIVER, JobKind.REREAD, JobKind.REFRESH_BRIEFS)


async def list_jobs(session: ReadSession, caller: Caller, query: JobFilter) -> JobList:
    statement = (
        select(Job, Dataset.name)
        .join(Dataset)
        .where(readable(caller), Job.project_id == caller.project_id)
    )
    statement = statement.where(await in_dataset(session, caller, Job, query.dataset))
    if query.status:
        statement = statement.where(Job.status == query.status)
    if query.kind:
        statement = statement.where(Job.kind == query.kind)
    page, cursor = await page_of(
        session, statement, Job.created_at, Job.id, cursor=query.cursor, limit=query.limit
    )
    return JobList(
        jobs=await as_read(session, caller, [(job, name) for job, name in page]), next_cursor=cursor
    )


async def as_read(
    session: ReadSession, caller: Caller, jobs: Sequence[tuple[Job, str]]
) -> list[JobRead]:
    """Each job comes with the name of its dataset."""
    urls: dict[UUID, str] = {}
    # A webhook's URL may hold a token.
    if caller.channel == "dashboard" and not caller.read_only:
        own = select(Webhook.id, Webhook.url).filter_by(project_id=caller.project_id)
        urls = dict((await session.execute(own)).all())
    return [_read(job, dataset, urls) for job, dataset in jobs]


def _read(job: Job, dataset: str, urls: Mapping[UUID, str]) -> JobRead:
    return JobRead(
        job_id=job.id,
        kind=job.kind,
        dataset=dataset,
        thread_id=job.thread_id,
        episode_id=job.episode_id,
        status=job.status,
        attempts=job.attempts,
        max_attempts=job.max_attempts,
        last_error=job.last_error,
        run_at=job.run_at,
        created_at=job.created_at,
        finished_at=job.finished_at,
        revive_at=job.revive_at,
        delivery=_delivery(job, urls),
    )


def _delivery(job: Job, urls: Mapping[UUID, str]) -> Delivery | None:
    if job.kind != JobKind.DELIVER or not job.payload:
        return None
    webhook_id = UUID(job.payload["webhookId"])
    return Delivery(
        webhook_id=webhook_id, event=job.payload["body"]["type"], url=urls.get(webhook_id)
    )


def _of_memory(dataset_id: UUID | ColumnElement[UUID]) -> ColumnElement[bool]:
    """Nothing waits for a refresh of briefs that is not due yet."""
    is_put_off = (Job.kind == JobKind.REFRESH_BRIEFS) & (Job.run_at > func.now())
    return (Job.dataset_id == dataset_id) & (Job.kind != JobKind.DELIVER) & ~is_put_off


# A flush asks again and again, and building the statement takes longer than running it.
_BACKLOG = select(
    func.count().filter(queue.unfinished()), func.count().filter(Job.status == JobStatus.FAILED)
).where(_of_memory(bindparam("dataset")))


async def backlog(session: ReadSession, dataset_id: UUID) -> Backlog:
    pending, failed = (await session.execute(_BACKLOG, {"dataset": dataset_id})).one()
    return Backlog(pending=pending, failed=failed)


async def last_failure(session: ReadSession, dataset_id: UUID) -> str | None:
    """The error of the newest job among those that `backlog` counts as failed."""
    errors = select(Job.last_error).where(_of_memory(dataset_id), Job.status == JobStatus.FAILED)
    return await session.scalar(errors.order_by(Job.created_at.desc()).limit(1))


async def backlog_by_kind(session: ReadSession, project_id: UUID | None) -> list[KindBacklog]:
    """Of one project, or of all. It leaves out the jobs on a Citus node that is down."""
    statuses = (JobStatus.PENDING, JobStatus.RUNNING, JobStatus.FAILED)
    oldest = func.min(Job.created_at).filter(queue.unfinished())
    statement = select(
        Job.kind,
        cast(func.greatest(0, func.extract("epoch", func.now() - oldest)), Double).label("age"),
        *(func.count().filter(Job.status == status).label(status) for status in statuses),
    ).where(or_(*map(queue.has_status, statuses)))
    if project_id:
        statement = statement.where(Job.project_id == project_id)
    totals: dict[str, Counter[str]] = {}
    ages: dict[str, float] = {}
    for kind, age, *counts in await across_datasets(session, statement.group_by(Job.kind)):
        totals.setdefault(kind, Counter()).update(dict(zip(statuses, counts, strict=True)))
        ages[kind] = max(age, ages.get(kind, 0))
    return [
        KindBacklog(kind=kind, oldest_seconds=ages[kind], **totals[kind]) for kind in sorted(totals)
    ]


def backlog_age(kinds: list[KindBacklog]) -> float:
    """In seconds. A webhook's wait is the receiver's doing, and the others wait on purpose."""
    counted = (kind for kind in kinds if kind.kind not in _UNHURRIED)
    return max((kind.oldest_seconds for kind in counted), default=0)


def _backlog_of_memory() -> ColumnElement[bool]:
    # Apart, so that each status is counted from its own index.
    unfinished = queue.has_status(JobStatus.PENDING) | queue.has_status(JobStatus.RUNNING)
    # An upgrade queues a job for each dataset, which must not get new messages refused.
    return unfinished & Job.kind.not_in(_UNHURRIED)


async def watch_backlogs(runtime: Runtime) -> None:
    """A tick, so that only a project that is near its limit has its jobs counted on a write."""
    by_project = select(Job.project_id, func.count()).group_by(Job.project_id)
    sizes: Counter[UUID] = Counter()
    async with runtime.db.read() as session:
        for project_id, size in await across_datasets(
            session, by_project.where(_backlog_of_memory())
        ):
            sizes[project_id] += size
    runtime.backlogs.sizes = sizes
    runtime.backlogs.valid_until = time.monotonic() + 2 * WATCH_SECONDS


async def _backlog_size(runtime: Runtime, project_id: UUID) -> int:
    """On Citus a count asks every shard, so the tick's has to do, even near the limit."""
    seen = runtime.backlogs
    is_stale = time.monotonic() > seen.valid_until
    if runtime.db.traits.distributed:
        if is_stale:
            await watch_backlogs(runtime)
    elif is_stale or seen.sizes[project_id] >= runtime.settings.max_backlog - _AMPLE_ROOM:
        own = select(func.count()).where(Job.project_id == project_id, _backlog_of_memory())
        async with runtime.db.autocommit() as connection:
            return await connection.scalar(own) or 0
    return seen.sizes[project_id]


async def admit(runtime: Runtime, caller: Caller) -> None:
    """Refuse new work while the project's backlog is full."""
    limit = runtime.settings.max_backlog
    if await _backlog_size(runtime, caller.project_id) >= limit:
        raise TooManyRequests(
            f"This project's queue is full, at {limit} jobs (MEMSHELF_MAX_BACKLOG), "
            "so nothing was stored",
            wait=_FULL_WAIT_SECONDS,
            code="backlog_full",
        )


async def wait_for_jobs(database: Database, dataset_id: UUID, seconds: float) -> Backlog:
    """Return when the dataset has no unfinished job, or the time is up."""
    deadline = time.monotonic() + seconds
    pause = 0.01
    while True:
        with tracing.paused():
            async with database.read() as session:
                state = await backlog(session, dataset_id)
        left = deadline - time.monotonic()
        if state.pending == 0 or left <= 0:
            return state
        end_turn()
        await asyncio.sleep(min(pause, left))
        pause = min(pause * 1.3, 0.25)
