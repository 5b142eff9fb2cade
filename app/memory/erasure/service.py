"""Erasure destroys text and all that was derived from it, in one transaction.

It holds the dataset alone and deletes the jobs that had read the text, so that none of them
can commit afterwards.
"""

from collections import defaultdict
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, delete, func, or_, select, update
from sqlalchemy.ext.asyncio import AsyncSession

from app.database.engine import is_in
from app.database.models import Claim, Dataset, Entity, Episode, Fact, Message, Note, Thread
from app.jobs import queue
from app.kit.errors import NotFound
from app.memory.episodes.service import read_again
from app.memory.episodes.windows import measures
from app.memory.erasure.schemas import ErasedCounts
from app.memory.extraction.grounding import unsupported
from app.memory.extraction.jobs import window_messages
from app.memory.facts.erasing import erase_claims
from app.memory.messages import conditions
from app.memory.messages.compaction import COMPACT
from app.memory.threads.service import get_thread
from app.runtime import Caller, Runtime
from app.search.specs import MESSAGES, next_revision
from app.tenancy.datasets.service import DatasetRef, Lock, find_dataset

_UNSYNCED = {"synchronize_session": False}


async def erase_dataset(session: AsyncSession, caller: Caller, name: str) -> ErasedCounts:
    dataset = await find_dataset(session, caller, name, Lock.EXCLUSIVE)
    if dataset is None:
        return ErasedCounts()
    counts = {
        table.__tablename__: await session.scalar(
            select(func.count()).where(table.dataset_id == dataset.id)
        )
        for table in (Thread, Episode, Fact, Entity, Note)
    }
    await session.execute(delete(Dataset).where(Dataset.id == dataset.id))
    return ErasedCounts(**counts | {"notes": counts["notes"] or None})


async def erase_thread(
    session: AsyncSession, runtime: Runtime, caller: Caller, thread_id: UUID
) -> DatasetRef:
    thread, dataset = await get_thread(session, caller, thread_id, Lock.EXCLUSIVE)
    await _erase_rows(session, runtime, dataset, conditions.of_thread(thread))
    await session.delete(thread)
    return dataset


async def erase_message(
    session: AsyncSession, runtime: Runtime, caller: Caller, thread_id: UUID, message_id: UUID
) -> DatasetRef:
    thread, dataset = await get_thread(session, caller, thread_id, Lock.EXCLUSIVE)
    chosen = conditions.of_thread(thread) & (Message.id == message_id)
    if not await erase_messages(session, runtime, dataset, chosen):
        raise NotFound("Message")
    return dataset


async def erase_messages(
    session: AsyncSession, runtime: Runtime, dataset: DatasetRef, which: ColumnElement[bool]
) -> bool:
    """Erase some of a dataset's messages, and mend their threads. False if none matched."""
    chosen = (Message.dataset_id == dataset.id) & which
    places = select(Message.thread_id, Message.sequence_number, Message.is_summary, Message.meta)
    by_thread = defaultdict(list)
    for place in await session.execute(places.where(chosen)):
        by_thread[place.thread_id].append(place)
    if by_thread:
        await _erase_rows(session, runtime, dataset, chosen)
    for thread_id, found in by_thread.items():
        thread = await session.get_one(Thread, (dataset.id, thread_id))
        first = min(_covers(m.meta) if m.is_summary else m.sequence_number for m in found)
        await _undo_compaction(session, dataset, thread, first)
        if said := [message.sequence_number for message in found if not message.is_summary]:
            await _redo_episodes(session, runtime, dataset, thread, min(said))
    return bool(by_thread)


async def _erase_rows(
    session: AsyncSession, runtime: Runtime, dataset: DatasetRef, chosen: ColumnElement[bool]
) -> None:
    message_ids = (await session.scalars(select(Message.id).where(chosen))).all()
    await erase_claims(session, runtime, dataset, is_in(Claim.message_id, message_ids), message_ids)
    await session.execute(delete(Message).where(chosen), execution_options=_UNSYNCED)
    await next_revision(session, dataset.id, MESSAGES, erasing=True)


def _covers(summary_metadata: Any) -> int:
    return int(summary_metadata["compactedRange"]["toSeq"])


async def _undo_compaction(
    session: AsyncSession, dataset: DatasetRef, thread: Thread, first: int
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
        await queue.enqueue(session, dataset, COMPACT, thread_id=thread.id)


async def _redo_episodes(
    session: AsyncSession, runtime: Runtime, dataset: DatasetRef, thread: Thread, first: int
) -> None:
    """Summaries roll forward, so every episode from the erased message on is written again."""
    in_thread = select(Episode).filter_by(dataset_id=dataset.id, thread_id=thread.id)
    affected = in_thread.where(Episode.end_sequence >= first).order_by(Episode.start_sequence)
    for episode in (await session.scalars(affected)).all():
        if messages := await window_messages(session, episode):
            cleared = dict.fromkeys(("summary", "key_learnings", "embedding", "embedding_model"))
            for name, value in (measures(messages) | cleared).items():
                setattr(episode, name, value)
            own = select(Claim).filter_by(dataset_id=dataset.id, episode_id=episode.id)
            if orphans := unsupported((await session.scalars(own)).all(), messages):
                await erase_claims(
                    session, runtime, dataset, is_in(Claim.id, [c.id for c in orphans])
                )
            await read_again(session, runtime, dataset, episode)
        else:
            await session.delete(episode)
    latest = await session.scalar(in_thread.order_by(Episode.start_sequence.desc()).limit(1))
    if latest and latest.archived_by == "successor":
        latest.archived_by = None
