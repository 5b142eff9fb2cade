"""Giving failed jobs another attempt, on request."""

from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import aggregate_order_by

from app.database.engine import Database
from app.database.models import Dataset, Job
from app.database.models.enums import JobStatus
from app.database.sessions import WriteSession
from app.database.statements import is_in
from app.jobs import queue
from app.jobs.schemas import JobRead, RetryFilter
from app.jobs.service import as_read
from app.kit.errors import BadRequest, NotFound
from app.runtime import Caller
from app.tenancy.datasets.service import Lock, dataset_by_id, dataset_of, in_dataset, readable

_BATCH = 200


async def retry_job(session: WriteSession, caller: Caller, job_id: UUID) -> JobRead:
    dataset = await dataset_of(session, caller, Job, job_id, Lock.SHARED)
    job = await session.get(Job, (dataset.id, job_id), with_for_update=True)
    if job is None:
        raise NotFound("Job")
    if job.status != JobStatus.FAILED:
        raise BadRequest(f"Only a failed job can be retried; this one is {job.status}")
    await queue.run_again(session, job)
    [read] = await as_read(session, caller, [(job, dataset.name)])
    return read


async def retry_failed(database: Database, caller: Caller, which: RetryFilter) -> int:
    """Each job once, even if it fails again meanwhile. Returns how many there were."""
    caller.must_write()
    failed = (
        select(Job.dataset_id, func.array_agg(aggregate_order_by(Job.id, Job.serial)))
        .join(Dataset)
        .where(
            readable(caller),
            Job.project_id == caller.project_id,
            queue.has_status(JobStatus.FAILED),
        )
    )
    if which.dataset:
        caller.must_reach(which.dataset)
    if which.kind:
        failed = failed.where(Job.kind == which.kind)
    async with database.read() as session:
        failed = failed.where(await in_dataset(session, caller, Job, which.dataset))
        by_dataset = (await session.execute(failed.group_by(Job.dataset_id))).all()
    retried = 0
    for dataset_id, ids in by_dataset:
        for start in range(0, len(ids), _BATCH):
            async with database.write() as session:
                retried += await _retry_batch(session, dataset_id, ids[start : start + _BATCH])
    return retried


async def _retry_batch(session: WriteSession, dataset_id: UUID, ids: Sequence[UUID]) -> int:
    if await dataset_by_id(session, dataset_id, Lock.SHARED) is None:
        return 0
    still_failed = select(Job).where(
        Job.dataset_id == dataset_id, is_in(Job.id, ids), queue.has_status(JobStatus.FAILED)
    )
    jobs = (await session.scalars(still_failed.order_by(Job.serial).with_for_update())).all()
    for job in jobs:
        await queue.run_again(session, job)
    return len(jobs)
