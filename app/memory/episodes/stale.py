"""Finds what an earlier local extractor read, and queues it to be read again.

A dataset has one such job at a time, which queues the next: its episodes in the order in which
they were said, and then its notes.
"""

from uuid import UUID

from sqlalchemy import ColumnElement, Select, exists, select, union

from app.database.models import Episode, Job, Note
from app.database.models.enums import JobStatus
from app.database.sessions import WriteSession
from app.jobs import queue
from app.jobs.kinds import JobKind
from app.memory.episodes.windows import IN_ORDER_SAID
from app.memory.extraction.service import BY_A_MODEL, LOCAL_EXTRACTOR
from app.runtime import Runtime
from app.tenancy.datasets.service import DatasetRef, Lock, dataset_by_id
from app.tenancy.projects.settings import effective_settings


def _is_stale(table: type[Episode | Note]) -> ColumnElement[bool]:
    was_read = (
        Episode.extracted_at.is_not(None)
        if table is Episode
        else (Note.extract_facts & Note.copy_of.is_(None))
    )
    is_current = table.extractor.in_([LOCAL_EXTRACTOR, BY_A_MODEL])
    return was_read & is_current.is_not(True)


async def queue_stale_datasets(runtime: Runtime) -> None:
    stale = union(*(select(table.dataset_id).where(_is_stale(table)) for table in (Episode, Note)))
    async with runtime.db.read() as session:
        dataset_ids = (await session.scalars(select(stale.subquery()))).all()
    for dataset_id in dataset_ids:
        await queue_rereading(runtime, dataset_id)


async def queue_rereading(runtime: Runtime, dataset_id: UUID) -> None:
    """Unless nothing is stale, facts are switched off, or it is under way."""
    async with runtime.db.write() as session:
        under_way = exists().where(
            Job.dataset_id == dataset_id, Job.kind == JobKind.REREAD, queue.unfinished()
        )
        dataset = await dataset_by_id(session, dataset_id, Lock.SHARED)
        is_on = dataset and effective_settings(runtime, dataset.project_settings).semantic.enabled
        if dataset and is_on and not await session.scalar(select(under_way)):
            await queue_next(session, dataset)


async def queue_next(session: WriteSession, dataset: DatasetRef) -> None:
    """One that has a job is left to it, so one that fails does not hold up the rest."""

    def waiting(table: type[Episode | Note], owner: ColumnElement[UUID | None]) -> Select[UUID]:
        has_job = exists().where(
            Job.dataset_id == dataset.id, owner == table.id, Job.status != JobStatus.COMPLETED
        )
        stale = select(table.id).where(table.dataset_id == dataset.id, _is_stale(table), ~has_job)
        return stale.limit(1)

    episodes = waiting(Episode, Job.episode_id.expression).order_by(*IN_ORDER_SAID)
    if episode_id := await session.scalar(episodes):
        await queue.enqueue(session, dataset, JobKind.REREAD, episode_id=episode_id)
    elif note_id := await session.scalar(
        waiting(Note, Job.note_id.expression).order_by(Note.created_at)
    ):
        await queue.enqueue(session, dataset, JobKind.REREAD, note_id=note_id)
