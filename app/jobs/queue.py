"""The queue's SQL. Its times come from the database, so replicas' clocks need not agree."""

import random
from collections.abc import Collection, Sequence
from datetime import timedelta
from functools import cache
from uuid import UUID, uuid4

from sqlalchemy import (
    ARRAY,
    ColumnElement,
    Interval,
    Select,
    SQLColumnExpression,
    Uuid,
    all_,
    and_,
    bindparam,
    cast,
    delete,
    exists,
    func,
    literal_column,
    or_,
    select,
    true,
    tuple_,
    update,
)
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import aliased

from app.database.engine import Database
from app.database.models import Job
from app.database.models.base import Json
from app.database.models.enums import JobStatus
from app.database.models.jobs import UNTRIED
from app.database.sessions import WriteSession
from app.database.shards import across_datasets
from app.database.statements import table_of
from app.jobs.kinds import JobKind
from app.kit import tracing
from app.tenancy.datasets.periodic import datasets_in, for_each_dataset, prune_rows
from app.tenancy.datasets.service import DatasetRef

CHANNEL = "memshelf_jobs"
DEFAULT_ATTEMPTS = 5
MAX_DEFERRALS = 100

_MAX_BACKOFF_SECONDS = 600
_FIRST_REVIVAL_SECONDS = 30
# For a job that may be at fault itself: it may be what kills its workers, or gets bad replies.
_DOUBTFUL_REVIVALS = 3
_REVIVED_AT_ONCE = 100
# Enough that workers who look at the same moment each find one.
_CANDIDATES = 4
_MAX_LANE_WAIT = timedelta(minutes=2)
_KEEP_COMPLETED = timedelta(days=1)

# Every job runs these, and building a statement takes longer than running it.
_JOBS = table_of(Job)
_UPDATE = (
    update(Job)
    .where(Job.dataset_id == bindparam("dataset"), Job.id == bindparam("job"))
    .execution_options(synchronize_session=False)
)
# Updating the job that is already waiting locks it. No worker can then start it before the
# caller's rows are there to be seen. It joins the trace of the latest to ask for it.
_ENQUEUE = insert(_JOBS).on_conflict_do_update(
    index_elements=[_JOBS.c.dataset_id, _JOBS.c.lane],
    index_where=UNTRIED,
    set_={"traceparent": insert(_JOBS).excluded.traceparent},
)
_DROP_FAILED = delete(_JOBS).where(
    *(_JOBS.c[name] == bindparam(name) for name in ("dataset_id", "project_id", "kind")),
    _JOBS.c.status == literal_column(f"'{JobStatus.FAILED}'"),
)
_NOTIFY = select(func.pg_notify(CHANNEL, ""))
_EXPIRY = func.now() + cast(bindparam("term"), Interval)
_LEASE = _UPDATE.values(
    status=JobStatus.RUNNING,
    attempts=Job.attempts + 1,
    lease=bindparam("new_lease"),
    lease_expires_at=_EXPIRY,
    started_at=func.now(),
).returning(Job)
_UPDATE_HELD = _UPDATE.where(Job.lease == bindparam("held")).returning(Job.id)
_RENEW = _UPDATE_HELD.values(lease_expires_at=_EXPIRY)
_COMPLETE = _UPDATE_HELD.values(
    status=JobStatus.COMPLETED, lease=None, finished_at=func.now(), payload=None, last_error=None
)


def has_status(*statuses: JobStatus, job: type[Job] = Job) -> ColumnElement[bool]:
    # Written out, so that Postgres can match a partial index even in a prepared statement.
    return job.status.in_([literal_column(f"'{status}'") for status in statuses])


def unfinished(job: type[Job] = Job) -> ColumnElement[bool]:
    return has_status(JobStatus.PENDING, JobStatus.RUNNING, job=job)


def lane_of(kind: JobKind, owner: UUID | None = None) -> str:
    return f"{kind}:{owner or ''}"


def _priority_of(kind: JobKind) -> int:
    """A new message gets its vector ahead of a long import's summaries, and both come before
    briefs and reading old ones again."""
    is_last = kind in (JobKind.REREAD, JobKind.REFRESH_BRIEFS)
    return 0 if kind.endswith(".index") else 2 if is_last else 1


async def enqueue(
    session: WriteSession,
    dataset: DatasetRef,
    kind: JobKind,
    *,
    thread_id: UUID | None = None,
    episode_id: UUID | None = None,
    note_id: UUID | None = None,
    payload: Json | None = None,
    max_attempts: int = DEFAULT_ATTEMPTS,
    wait_for_lane: JobKind | None = None,
    own_lane: bool = False,
    in_place_of: Job | None = None,
    delay: timedelta | None = None,
) -> None:
    """Add a job in the caller's transaction. Workers hear of it when that commits.

    A thread's jobs of one kind share a lane, and so do those of all of a dataset's episodes.
    """
    values = {
        "dataset_id": dataset.id,
        "project_id": dataset.project_id,
        "api_key_id": dataset.api_key_id,
        "traceparent": tracing.traceparent(),
        "kind": kind,
        "lane": lane_of(kind, uuid4() if own_lane else None if episode_id else thread_id),
        "priority": _priority_of(kind),
        # The statement goes by the names of the columns.
        Job.wait_for_lane.name: wait_for_lane and lane_of(wait_for_lane),
        "thread_id": thread_id,
        "episode_id": episode_id,
        "note_id": note_id,
        "payload": payload,
        "max_attempts": max_attempts,
    }
    if in_place_of:
        values |= {"lane": in_place_of.lane, "serial": in_place_of.serial}
    await session.execute(_ENQUEUE.values(run_at=func.now() + delay) if delay else _ENQUEUE, values)
    await notify(session)


async def notify(session: WriteSession) -> None:
    """A statement of its own, as Citus would run it on a node where nobody listens."""
    await session.execute(_NOTIFY)


def _ready(dataset_id: SQLColumnExpression[UUID] = Job.dataset_id) -> ColumnElement[bool]:
    other = aliased(Job)
    beside = exists().where(other.dataset_id == dataset_id, unfinished(other))
    in_line = beside.where(
        other.lane == Job.lane, or_(other.serial < Job.serial, other.status == JobStatus.RUNNING)
    )
    lane_is_busy = beside.where(
        other.lane == Job.wait_for_lane,
        other.last_error.is_(None),
        Job.run_at > func.now() - _MAX_LANE_WAIT,
    )
    # Under an OR, each stays a look at one lane. As a join, it may compare every pair of jobs.
    return and_(
        has_status(JobStatus.PENDING), Job.run_at <= func.now(), ~or_(in_line, lane_is_busy)
    )


@cache
def _candidates(wrapped: bool, deliveries: bool) -> Select[UUID, int, int, UUID, UUID]:
    """In the order of an index, so that a long backlog is not read to find its head."""

    def ids(name: str) -> ColumnElement[Sequence[UUID]]:
        # The cast gives the array its type when `across_datasets` writes the values out.
        return cast(bindparam(name, type_=ARRAY(Uuid)), ARRAY(Uuid))

    after = bindparam("after", type_=Uuid)
    running = aliased(Job)
    taken = select(running.dataset_id, running.lane).where(
        has_status(JobStatus.RUNNING, job=running)
    )
    return (
        select(Job.project_id, Job.priority, Job.serial, Job.dataset_id, Job.id)
        .where(
            Job.project_id <= after if wrapped else Job.project_id > after,
            Job.project_id != all_(ids("except")),
            Job.dataset_id != all_(ids("locked")),
            tuple_(Job.dataset_id, Job.lane).not_in(taken),
            _ready(),
            true() if deliveries else Job.kind != JobKind.DELIVER,
        )
        .order_by(Job.project_id, Job.priority, Job.serial)
        .limit(literal_column(str(_CANDIDATES)))
    )


@cache
def _take() -> Select[UUID]:
    dataset_id = bindparam("dataset", type_=Uuid)
    wanted = select(Job.id).where(Job.dataset_id == dataset_id, Job.id == bindparam("job"))
    return wanted.where(_ready(dataset_id)).with_for_update(skip_locked=True)


async def claim(
    database: Database,
    *,
    lease_seconds: float,
    after: UUID,
    except_for: Collection[UUID] = (),
    deliveries: bool = True,
) -> Job | None:
    """Take the next job that is due, going round the projects from the one after `after`.

    Only the look spans datasets. The lock is taken within one, as Citus requires. A dataset whose
    jobs are locked, as by an erasure, is left out of the next look, or it would hide all behind it.
    """
    locked: set[UUID] = set()
    for wrapped in (False, True):
        while True:
            values = {"after": after, "except": list(except_for), "locked": list(locked)}
            async with database.autocommit() as connection:
                found = await across_datasets(connection, _candidates(wrapped, deliveries), values)
            for *_, dataset_id, job_id in sorted(found)[:_CANDIDATES]:
                if job := await _lease(database, dataset_id, job_id, lease_seconds):
                    return job
                locked.add(dataset_id)
            if len(found) < _CANDIDATES:
                break
    return None


async def _lease(database: Database, dataset_id: UUID, job_id: UUID, seconds: float) -> Job | None:
    wanted = {"dataset": dataset_id, "job": job_id}
    async with database.write() as session:
        if not await session.scalar(_take(), wanted):
            return None
        lease = {"new_lease": uuid4(), "term": timedelta(seconds=seconds)}
        return (await session.scalars(_LEASE, wanted | lease)).one()


def _held(job: Job) -> dict[str, object]:
    return {"dataset": job.dataset_id, "job": job.id, "held": job.lease}


async def _update_held(session: WriteSession, job: Job, **values: object) -> bool:
    """Change a job if this worker still holds it. False means its result must not be kept."""
    return await session.scalar(_UPDATE_HELD.values(values), _held(job)) is not None


async def renew(session: WriteSession, job: Job, lease_seconds: float) -> bool:
    term = {"term": timedelta(seconds=lease_seconds)}
    return await session.scalar(_RENEW, _held(job) | term) is not None


async def complete(session: WriteSession, job: Job) -> bool:
    return await session.scalar(_COMPLETE, _held(job)) is not None


async def release(session: WriteSession, job: Job) -> bool:
    """Hand a job back untried, because the worker is stopping."""
    return await _update_held(
        session, job, status=JobStatus.PENDING, lease=None, attempts=job.attempts - 1
    )


async def defer(
    session: WriteSession, job: Job, error: str, seconds: float, *, counted: bool = True
) -> bool:
    """Wait without spending an attempt. Only `counted` waits are limited in number."""
    wait = {"run_at": func.now() + timedelta(seconds=seconds), "deferrals": job.deferrals + counted}
    return await _update_held(
        session,
        job,
        status=JobStatus.PENDING,
        lease=None,
        attempts=job.attempts - 1,
        last_error=error,
        **wait,
    )


def backoff(job: Job, first_seconds: float) -> float:
    seconds = min(_MAX_BACKOFF_SECONDS, first_seconds * 3.0 ** min(job.attempts - 1, 10))
    return seconds * random.uniform(1, 1.2)


def _revival_wait(job: Job) -> timedelta:
    """After a day of these, the job itself is the likelier cause."""
    if job.revivals > 150:
        return timedelta(hours=6)
    return timedelta(seconds=min(_MAX_BACKOFF_SECONDS, _FIRST_REVIVAL_SECONDS * 2**job.revivals))


async def fail(
    session: WriteSession, job: Job, error: str, seconds: float, *, outage: bool = False
) -> bool:
    """Try again after a wait or, after the last attempt, leave the job failed.

    A failed job no longer holds its lane up. After an outage it is revived later all the same.
    """
    if job.attempts >= job.max_attempts:
        outcome: dict[str, object] = {"status": JobStatus.FAILED, "finished_at": func.now()}
        if outage or (job.interrupted and job.revivals < _DOUBTFUL_REVIVALS):
            outcome["revive_at"] = func.now() + _revival_wait(job)
    else:
        outcome = {"status": JobStatus.PENDING, "run_at": func.now() + timedelta(seconds=seconds)}
    outcome["interrupted"] = job.interrupted or outage
    return await _update_held(session, job, lease=None, last_error=error, **outcome)


def _expired() -> ColumnElement[bool]:
    return has_status(JobStatus.RUNNING) & (Job.lease_expires_at < func.now())


async def datasets_with_expired(database: Database) -> list[UUID]:
    return await datasets_in(database, select(Job.dataset_id).where(_expired()).distinct())


async def reclaim_expired(session: WriteSession, dataset_id: UUID) -> list[Job]:
    """Free the jobs of workers that died. One that keeps killing workers ends as failed."""
    expired = select(Job).where(Job.dataset_id == dataset_id, _expired())
    jobs = list(await session.scalars(expired.with_for_update(skip_locked=True)))
    for job in jobs:
        spent = job.attempts > job.max_attempts
        job.status = JobStatus.FAILED if spent else JobStatus.PENDING
        job.finished_at = job.lease_expires_at if spent else None
        job.interrupted = True
        if spent and job.lease_expires_at and job.revivals < _DOUBTFUL_REVIVALS:
            job.revive_at = job.lease_expires_at + _revival_wait(job)
        job.lease, job.last_error = None, "lease_expired: its worker stopped before finishing"
    return jobs


async def datasets_to_revive(database: Database) -> list[UUID]:
    """Some at random, so that those that are locked cannot keep the others out."""
    due = select(Job.dataset_id).where(Job.revive_at <= func.now()).group_by(Job.dataset_id)
    return await datasets_in(database, due.order_by(func.random()).limit(_REVIVED_AT_ONCE))


async def revive(session: WriteSession, dataset: DatasetRef) -> None:
    """Give one more attempt to the jobs that failed in an outage and have waited."""
    await session.execute(
        update(Job)
        .where(Job.dataset_id == dataset.id, Job.revive_at <= func.now())
        .values(
            status=JobStatus.PENDING,
            max_attempts=Job.attempts + 1,
            revivals=Job.revivals + 1,
            run_at=func.now(),
            finished_at=None,
            revive_at=None,
        ),
        execution_options={"synchronize_session": False},
    )


async def end_outage(database: Database) -> None:
    """A revived job has succeeded, so the others need wait no longer."""
    waiting = Job.revive_at > func.now()

    async def bring_forward(session: WriteSession, dataset: DatasetRef) -> None:
        own = update(Job).where(Job.dataset_id == dataset.id, waiting).values(revive_at=func.now())
        await session.execute(own, execution_options={"synchronize_session": False})

    holders = await datasets_in(database, select(Job.dataset_id).where(waiting).distinct())
    await for_each_dataset(database, holders, bring_forward)


async def run_again(session: WriteSession, job: Job) -> None:
    """Make a waiting or failed job due now, with at least one attempt left."""
    job.status = JobStatus.PENDING
    job.max_attempts = max(job.max_attempts, job.attempts + 1)
    job.finished_at = job.revive_at = None
    job.deferrals = 0
    job.run_at = (await session.execute(select(func.now(), func.pg_notify(CHANNEL, "")))).one()[0]


async def drop_failed(session: WriteSession, job: Job) -> None:
    """For a job that has done all the work of its kind, that of failed ones too."""
    same = {"dataset_id": job.dataset_id, "project_id": job.project_id, "kind": job.kind}
    await session.execute(_DROP_FAILED, same)


async def prune_completed(database: Database) -> None:
    old = Job.finished_at < func.now() - _KEEP_COMPLETED
    await prune_rows(database, Job, has_status(JobStatus.COMPLETED) & old)
