"""Erasure destroys text and all that was derived from it, in one transaction.

It holds the dataset alone and deletes the jobs that had read the text, so that none of them
can commit afterwards.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from uuid import UUID

from sqlalchemy import ColumnElement, delete, func, or_, select, update

from app.database.models import Dataset, Episode, Message, Thread
from app.database.models.base import Json
from app.database.models.enums import ArchivedBy
from app.database.sessions import WriteSession
from app.jobs import queue
from app.jobs.kinds import JobKind
from app.kit.errors import NotFound
from app.memory.episodes.service import read_again
from app.memory.episodes.windows import measures
from app.memory.erasure.schemas import ErasedCounts
from app.memory.extraction.jobs import window_messages
from app.memory.facts.erasing import erase_sources
from app.memory.messages import conditions
from app.memory.sources import tables_counted_by
from app.memory.sources.messages import MESSAGES
from app.memory.threads.service import get_thread
from app.runtime import Caller, Runtime
from app.tenancy.datasets.service import DatasetRef, Lock, find_dataset


async def erase_dataset(session: WriteSession, caller: Caller, name: str) -> ErasedCounts:
    dataset = await find_dataset(session, caller, name, Lock.EXCLUSIVE)
    if dataset is None:
        return ErasedCounts()
    counts = {
        table.name: await session.scalar(
            select(func.count()).where(table.model.dataset_id == dataset.id)
        )
        for table in tables_counted_by(ErasedCounts)
    }
    await session.execute(delete(Dataset).where(Dataset.id == dataset.id))
    return ErasedCounts(**{name: count for name, count in counts.items() if count})


async def erase_thread(
    session: WriteSession, runtime: Runtime, caller: Caller, thread_id: UUID
) -> DatasetRef:
    thread, dataset = await get_thread(session, caller, thread_id, Lock.EXCLUSIVE)
    await erase_sources(session, runtime, dataset, MESSAGES, conditions.of_thread(thread))
    await session.delete(thread)
    return dataset


async def erase_message(
    session: WriteSession, runtime: Runtime, caller: Caller, thread_id: UUID, message_id: UUID
) -> DatasetRef:
    thread, dataset = await get_thread(session, caller, thread_id, Lock.EXCLUSIVE)
    chosen = conditions.of_thread(thread) & (Message.id == message_id)
    if not await erase_messages(session, runtime, dataset, chosen):
        raise NotFound("Message")
    return dataset


async def erase_messages(
    session: WriteSession, runtime: Runtime, dataset: DatasetRef, which: ColumnElement[bool]
) -> bool:
    """Erase some of a dataset's messages, and mend their threads. False if none matched."""
    chosen = (Message.dataset_id == dataset.id) & which
    places = select(Message.thread_id, Message.sequence_number, Message.is_summary, Message.meta)
    by_thread = defaultdict(list)
    for place in await session.execute(places.where(chosen)):
        by_thread[place.thread_id].append(place)
    if by_thread:
        await erase_sources(session, runtime, dataset, MESSAGES, chosen)
    for thread_id, found in by_thread.items():
        thread = await session.get_one(Thread, (dataset.id, thread_id))
        first = min(_covers(m.meta) if m.is_summary else m.sequence_number for m in found)
        await _undo_compaction(session, dataset, thread, first)
        if said := [message.sequence_number for message in found if not message.is_summary]:
            await _redo_episodes(session, runtime, dataset, thread, sorted(said))
    return bool(by_thread)


def _covers(summary_metadata: Json | None) -> int:
    assert summary_metadata
    return int(summary_metadata["compactedRange"]["toSeq"])


async def _undo_compaction(
    session: WriteSession, dataset: DatasetRef, thread: Thread, first: int
) -> None:
    """Go back to the last summary that was written without the message numbered `first`."""
    if first > thread.last_compacted_sequence:
        return
    summaries = select(Message).where(conditions.of_thread(thread), Message.is_summary)
    kept = None
    for summary in await session.scalars(summaries.order_by(Message.sequence_number)):
        if _covers(summary.meta) < first:
            kept = summary
        else:
            await session.delete(summary)
    thread.last_compacted_sequence = _covers(kept.meta) if kept else 0
    thread.last_compacted_at = kept.created_at if kept else None
    later = ~Message.is_summary & (Message.sequence_number > thread.last_compacted_sequence)
    restored = conditions.of_thread(thread) & or_(later, Message.id == (kept and kept.id))
    await session.execute(update(Message).where(restored).values(compacted_at=None))
    if thread.auto_compact_threshold:
        await queue.enqueue(session, dataset, JobKind.COMPACT, thread_id=thread.id)


async def _redo_episodes(
    session: WriteSession, runtime: Runtime, dataset: DatasetRef, thread: Thread, erased: list[int]
) -> None:
    """Summaries roll forward, so every episode from the erased message on is written again."""
    in_thread = select(Episode).filter_by(dataset_id=dataset.id, thread_id=thread.id)
    affected = in_thread.where(Episode.end_sequence >= erased[0]).order_by(Episode.start_sequence)
    for episode in (await session.scalars(affected)).all():
        changes: dict[str, object] = dict.fromkeys(
            ("summary", "key_learnings", "embedding", "embedding_model")
        )
        if bisect_left(erased, episode.start_sequence) < bisect_right(erased, episode.end_sequence):
            if not (messages := await window_messages(session, episode)):
                await session.delete(episode)
                continue
            changes |= measures(messages)
        for name, value in changes.items():
            setattr(episode, name, value)
        await read_again(session, runtime, dataset, episode)
    latest = await session.scalar(in_thread.order_by(Episode.start_sequence.desc()).limit(1))
    if latest and latest.archived_by == ArchivedBy.SUCCESSOR:
        latest.archived_by = None
