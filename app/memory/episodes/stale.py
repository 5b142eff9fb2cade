"""Finds what an earlier local extractor read, and queues it to be read again.

A dataset has one such job at a time, which queues the next: its episodes in the order in which
they were said, and then its notes.
"""

from functools import partial
from uuid import UUID

from sqlalchemy import ColumnElement, Select, exists, select

from app.database.models import Episode, Job, Note
from app.database.models.enums import JobStatus
from app.database.sessions import WriteSession
from app.jobs import queue
from app.jobs.kinds import JobKind
from app.memory.episodes.windows import IN_ORDER_SAID
from app.memory.extraction.service import BY_A_MODEL, LOCAL_EXTRACTOR
from app.runtime import Runtime
from app.tenancy.datasets.periodic import datasets_in, for_each_dataset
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
    stale = (select(t.dataset_id).where(_is_stale(t)).distinct() for t in (Episode, Note))
    holders = await datasets_in(runtime.db, *stale)
    await for_each_dataset(runtime.db, holders, partial(_begin, runtime), retry=True)


async def queue_rereading(runtime: Runtime, dataset_id: UUID) -> None:
    async with runtime.db.write() as session:
        if dataset := await dataset_by_id(session, dataset_id, Lock.SHARED):
            await _begin(runtime, session, dataset)


async def _begin(runtime: Runtime, session: WriteSession, dataset: DatasetRef) -> None:
    """Unless nothing is stale, facts are switched off, or it is under way."""
    under_way = exists().where(
        Job.dataset_id == dataset.id, Job.kind == JobKind.REREAD, queue.unfinished()
    )
    is_on = effective_settings(runtime, dataset.project_settings).semantic.enabled
    if is_on and not await session.scalar(select(under_way)):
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
