"""Erasure destroys text and all that was derived from it, in one transaction.

It holds the dataset alone and deletes the jobs that had read the text, so that none of them
can commit afterwards.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from uuid import UUID

from sqlalchemy import ColumnElement, delete, select

from app.database.models import Dataset, Episode, Message, Thread
from app.database.models.enums import ArchivedBy
from app.database.sessions import WriteSession
from app.kit.errors import NotFound
from app.memory.episodes.service import read_again
from app.memory.episodes.windows import measures
from app.memory.erasure.echoes import discard_echoes
from app.memory.erasure.schemas import ErasedCounts
from app.memory.extraction.jobs import window_messages
from app.memory.facts.erasing import erase_sources
from app.memory.messages import conditions
from app.memory.messages.compaction import last_covered, undo_compaction
from app.memory.messages.fingerprints import add_fingerprints
from app.memory.sources import tables_counted_by
from app.memory.sources.messages import MESSAGES
from app.memory.sources.tombstones import add_tombstones
from app.memory.threads.service import get_thread
from app.runtime import Caller, Runtime
from app.tenancy.datasets.service import DatasetRef, Lock, find_dataset


async def erase_dataset(session: WriteSession, caller: Caller, name: str) -> ErasedCounts:
    dataset = await find_dataset(session, caller, name, Lock.EXCLUSIVE)
    if dataset is None:
        return ErasedCounts()
    counts = {
        table.name: await session.scalar(
            select(table.count).where(table.model.dataset_id == dataset.id)
        )
        for table in tables_counted_by(ErasedCounts)
    }
    await session.execute(delete(Dataset).where(Dataset.id == dataset.id))
    return ErasedCounts(**{name: count for name, count in counts.items() if count})


async def erase_thread(
    session: WriteSession, runtime: Runtime, caller: Caller, thread_id: UUID
) -> DatasetRef:
    thread, dataset = await get_thread(session, caller, thread_id, Lock.EXCLUSIVE)
    await discard_echoes(session, runtime, dataset, conditions.of_thread(thread))
    await add_fingerprints(session, conditions.of_thread(thread))
    await erase_sources(session, runtime, dataset, MESSAGES, conditions.of_thread(thread))
    await add_tombstones(session, dataset.id, [thread.id])
    await session.delete(thread)
    return dataset


async def erase_message(
    session: WriteSession, runtime: Runtime, caller: Caller, thread_id: UUID, message_id: UUID
) -> DatasetRef:
    thread, dataset = await get_thread(session, caller, thread_id, Lock.EXCLUSIVE)
    own = conditions.of_thread(thread)
    found = (
        await session.execute(select(Message.key).where(own, Message.id == message_id))
    ).first()
    if found is None:
        raise NotFound("Message")
    # Every version of an edited message has its id.
    chosen = own & (Message.key == found.key if found.key else Message.id == message_id)
    await discard_echoes(session, runtime, dataset, chosen)
    await erase_messages(session, runtime, dataset, chosen)
    return dataset


async def erase_messages(
    session: WriteSession, runtime: Runtime, dataset: DatasetRef, which: ColumnElement[bool]
) -> None:
    """Erase some of a dataset's messages, and mend their threads."""
    chosen = (Message.dataset_id == dataset.id) & which
    places = select(Message.thread_id, Message.sequence_number, Message.is_summary, Message.meta)
    by_thread = defaultdict(list)
    for place in await session.execute(places.where(chosen)):
        by_thread[place.thread_id].append(place)
    if by_thread:
        await add_fingerprints(session, chosen)
        await erase_sources(session, runtime, dataset, MESSAGES, chosen)
    for thread_id, found in by_thread.items():
        thread = await session.get_one(Thread, (dataset.id, thread_id))
        first = min(last_covered(m.meta) if m.is_summary else m.sequence_number for m in found)
        await undo_compaction(session, dataset, thread, first)
        if said := [message.sequence_number for message in found if not message.is_summary]:
            await _redo_episodes(session, runtime, dataset, thread, sorted(said))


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
