"""Picks up the work that was under way when an export was made. An export holds no jobs."""

from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import exists, func, or_, select, update

from app.database.models import Claim, Episode, Job, Message, Note, Thread
from app.database.models.enums import EpisodeProgress
from app.database.sessions import WriteSession
from app.database.statements import is_in
from app.kit import clock
from app.memory.episodes.service import read_again
from app.memory.episodes.windows import IN_ORDER_SAID
from app.memory.notes.derived import read_for_facts
from app.runtime import Runtime
from app.tenancy.datasets.service import DatasetRef


async def resume_threads(
    session: WriteSession, runtime: Runtime, dataset: DatasetRef, ids: Sequence[UUID]
) -> None:
    own = (Thread.dataset_id == dataset.id) & is_in(Thread.id, ids)
    for table, column, column_of_thread in (
        (Message, Message.sequence_number, Thread.last_sequence),
        (Episode, Episode.end_sequence, Thread.covered_sequence),
    ):
        highest = select(func.max(column)).where(
            table.dataset_id == Thread.dataset_id, table.thread_id == Thread.id
        )
        behind = update(Thread).where(own, column_of_thread < highest.scalar_subquery())
        await session.execute(behind.values({column_of_thread: highest.scalar_subquery()}))
    uncovered = update(Thread).where(own, Thread.covered_sequence < Thread.last_sequence)
    await session.execute(uncovered.values(uncovered_since=clock.now()))
    unfinished = select(Episode).where(
        Episode.dataset_id == dataset.id,
        is_in(Episode.thread_id, ids),
        or_(Episode.progress != EpisodeProgress.COMPLETED, Episode.extracted_at.is_(None)),
        ~exists().where(Job.dataset_id == Episode.dataset_id, Job.episode_id == Episode.id),
    )
    for episode in (await session.scalars(unfinished.order_by(*IN_ORDER_SAID))).all():
        await read_again(session, runtime, dataset, episode)


async def resume_notes(session: WriteSession, dataset: DatasetRef, ids: Sequence[UUID]) -> None:
    """A note counts as read only if it gave a claim since it last changed."""
    was_read = exists().where(
        Claim.dataset_id == Note.dataset_id,
        Claim.note_id == Note.id,
        Claim.created_at > Note.updated_at,
    )
    unread = select(Note).where(
        Note.dataset_id == dataset.id,
        is_in(Note.id, ids),
        ~was_read,
        ~exists().where(Job.dataset_id == Note.dataset_id, Job.note_id == Note.id),
    )
    for note in (await session.scalars(unread.order_by(Note.created_at))).all():
        await read_for_facts(session, dataset, note)
