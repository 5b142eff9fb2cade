"""A thread's summaries roll forward. One is archived only once a later one has taken it in."""

from sqlalchemy import ColumnElement, select, update

from app.database.models import Episode
from app.database.models.enums import ArchivedBy, EpisodeProgress
from app.database.sessions import ReadSession, WriteSession
from app.memory.episodes.service import queue_again
from app.runtime import Runtime
from app.tenancy.datasets.service import DatasetRef


def _same_thread(episode: Episode) -> ColumnElement[bool]:
    return (Episode.dataset_id == episode.dataset_id) & (Episode.thread_id == episode.thread_id)


async def predecessor(session: ReadSession, episode: Episode) -> Episode | None:
    """The latest before it that has been summarised."""
    earlier = select(Episode).where(
        _same_thread(episode),
        Episode.start_sequence < episode.start_sequence,
        Episode.progress == EpisodeProgress.COMPLETED,
    )
    return await session.scalar(earlier.order_by(Episode.start_sequence.desc()).limit(1))


def carried_from(before: Episode | None) -> str | None:
    """The summary that the next one goes on from. What the user deleted is not carried forward."""
    return before.summary if before and before.archived_by != ArchivedBy.USER else None


async def supersede(session: WriteSession, episode: Episode, before: Episode | None) -> None:
    """Archive the one that it was written from. Those in between failed, so it lacks them."""
    earlier = update(Episode).where(
        _same_thread(episode), Episode.start_sequence < episode.start_sequence
    )
    if before:
        taken_in = earlier.where(Episode.id == before.id, Episode.archived_by.is_(None))
        await session.execute(taken_in.values(archived_by=ArchivedBy.SUCCESSOR))
        earlier = earlier.where(Episode.start_sequence > before.start_sequence)
    left_out = earlier.where(Episode.archived_by == ArchivedBy.SUCCESSOR)
    await session.execute(left_out.values(archived_by=None))


async def pass_on(
    session: WriteSession, runtime: Runtime, dataset: DatasetRef, episode: Episode
) -> None:
    """If the next summary was written without this one, have it written again."""
    if episode.archived_by:
        return
    later = select(Episode).where(
        _same_thread(episode),
        Episode.start_sequence > episode.start_sequence,
        Episode.progress != EpisodeProgress.FAILED,
    )
    successor = await session.scalar(
        later.order_by(Episode.start_sequence).limit(1).with_for_update()
    )
    if successor is None or successor.archived_by == ArchivedBy.USER:
        return
    # No longer archived, it will in turn pass the new summary on.
    successor.archived_by = None
    if successor.progress == EpisodeProgress.COMPLETED:
        await queue_again(session, runtime, dataset, successor)
