"""Queues the refresh of a dataset's briefs, in the transaction that changes the dataset."""

from datetime import timedelta

from sqlalchemy import ColumnElement, func, select, update

from app.database.models import Brief, Job
from app.database.models.enums import JobStatus
from app.database.sessions import WriteSession
from app.jobs import queue
from app.jobs.kinds import JobKind
from app.tenancy.datasets.service import DatasetRef
from app.tenancy.projects.settings import brief_settings

# Changes come in bursts, and a message's facts follow it after a pause.
_SETTLING = timedelta(minutes=2)


def refreshes_of(dataset: DatasetRef) -> ColumnElement[bool]:
    lane = Job.lane == queue.lane_of(JobKind.REFRESH_BRIEFS)
    return (Job.dataset_id == dataset.id) & lane & queue.unfinished()


def _waiting(dataset: DatasetRef) -> ColumnElement[bool]:
    return refreshes_of(dataset) & queue.has_status(JobStatus.PENDING)


def refresh_interval(dataset: DatasetRef) -> timedelta:
    return timedelta(milliseconds=brief_settings(dataset.project_settings).refresh_interval_ms)


async def queue_briefs(
    session: WriteSession, dataset: DatasetRef, delay: timedelta | None = None
) -> None:
    """Unless the dataset has no briefs, or a refresh is waiting already.

    It waits for no lock, so it has no place in the lock order. The shared lock on the waiting job
    keeps workers from starting it before this transaction's rows are visible. Two writers may each
    add a job, and the second then finds nothing to do.
    """
    own = select(Brief.id).filter_by(dataset_id=dataset.id).limit(1)
    if not (brief_settings(dataset.project_settings).questions or await session.scalar(own)):
        return
    waiting = select(Job.id).where(_waiting(dataset))
    held = waiting.limit(1).with_for_update(read=True, key_share=True, skip_locked=True)
    if not await session.scalar(held):
        await queue.enqueue(
            session,
            dataset,
            JobKind.REFRESH_BRIEFS,
            payload={},  # keeps it out of the unique index on untried jobs, where writers wait
            wait_for_lane=JobKind.SUMMARISE,
            delay=min(_SETTLING, refresh_interval(dataset)) if delay is None else delay,
        )


async def queue_briefs_now(session: WriteSession, dataset: DatasetRef) -> None:
    """For a question that has no answer yet."""
    await queue_briefs(session, dataset, timedelta())
    later = update(Job).where(_waiting(dataset), Job.run_at > func.now())
    await session.execute(
        later.values(run_at=func.now()), execution_options={"synchronize_session": False}
    )
    await queue.notify(session)
