"""Replaces a thread's older messages, in prompts only, with a summary."""

from dataclasses import dataclass, replace
from uuid import UUID

from sqlalchemy import func, or_, select, update

from app.database.models import Message, Thread
from app.database.models.base import Json
from app.database.sessions import WriteSession
from app.database.statements import is_in
from app.jobs import queue
from app.jobs.kinds import JobKind
from app.jobs.run import Run
from app.kit import clock
from app.kit.threads import by_size
from app.memory.episodes.windows import split
from app.memory.extraction.utterances import utterances_of
from app.memory.messages import conditions
from app.memory.messages.exchanges import exchanges_of, size_of
from app.memory.messages.schemas import Compacted
from app.providers.protocols import ProviderError
from app.runtime import Caller, Meter, Runtime
from app.tenancy.datasets.service import DatasetRef, Lock, dataset_by_id, dataset_of


@dataclass(frozen=True)
class _Draft:
    thread: Thread
    previous: Message | None
    sources: list[Message]
    summary: str
    # What stopped it, if it covers only some of the messages that it should.
    failure: ProviderError | None = None


async def compact(
    runtime: Runtime, caller: Caller, thread_id: UUID, *, automatic: bool
) -> Compacted | None:
    """None if there was nothing to compact, or another compaction got there first."""
    async with runtime.db.read() as session:
        dataset = await dataset_of(session, caller, Thread, thread_id)
    meter = runtime.meter(caller, dataset, JobKind.COMPACT)
    draft = await _draft(runtime, meter, dataset, thread_id, automatic=automatic)
    if draft and draft.failure:
        raise draft.failure
    async with runtime.db.write() as session:
        await dataset_by_id(session, dataset.id, Lock.SHARED)
        return await _store(session, draft) if draft else None


async def compact_job(run: Run) -> None:
    draft = await _draft(run.runtime, run.meter, run.dataset, run.job.thread_id, automatic=True)
    failure = draft and draft.failure
    # What was done before a failure is kept, so that the next attempt goes on from there.
    async with run.write(finish=not failure) as session:
        if draft:
            await _store(session, draft)
    if failure:
        raise failure


async def _draft(
    runtime: Runtime, meter: Meter, dataset: DatasetRef, thread_id: UUID | None, *, automatic: bool
) -> _Draft | None:
    async with runtime.db.snapshot() as session:
        thread = await session.get(Thread, (dataset.id, thread_id))
        if thread is None:
            return None
        previous = await session.scalar(select(Message).where(conditions.current_summary(thread)))
        in_order = (
            select(Message).where(conditions.active(thread)).order_by(Message.sequence_number)
        )
        sources = list(await session.scalars(in_order))
    exchanges = await by_size(size_of(sources), exchanges_of, sources)
    ends = {exchange.last for exchange in exchanges if not exchange.pending}
    if automatic:
        if len(sources) < (thread.auto_compact_threshold or 0):
            return None
        sources = sources[:-1]  # the newest message is spared
    while sources and sources[-1].sequence_number not in ends:
        sources.pop()
    summary = meter.masked(previous.content) if previous else None
    async with runtime.db.read() as session:
        turns = [each.as_turn() for each in await utterances_of(session, sources, dataset)]
    draft, done = None, 0
    try:
        for part in split(turns, len(turns), runtime.settings.window_chars):
            summary = await meter.analyst.condense(part, previous=summary)
            done += len(part)
            if summary and sources[done - 1].sequence_number in ends:
                draft = _Draft(thread, previous, sources[:done], summary)
    except ProviderError as error:
        if error.code == "empty_reply":
            return None
        if draft is None:
            raise
        return replace(draft, failure=error)
    return draft


async def _store(session: WriteSession, draft: _Draft) -> Compacted | None:
    key = (draft.thread.dataset_id, draft.thread.id)
    thread = await session.get(Thread, key, with_for_update={"key_share": True})
    if thread is None or thread.last_compacted_sequence != draft.thread.last_compacted_sequence:
        return None
    replaced = [*draft.sources, *([draft.previous] if draft.previous else [])]
    still_there = conditions.uncompacted(thread) & is_in(Message.id, [m.id for m in replaced])
    # If one was erased meanwhile, the summary may hold its words.
    if await session.scalar(select(func.count()).where(still_there)) != len(replaced):
        return None
    now = clock.now()
    await session.execute(
        update(Message).where(still_there).values(compacted_at=now),
        execution_options={"synchronize_session": False},
    )
    first, last = draft.sources[0].sequence_number, draft.sources[-1].sequence_number
    thread.last_sequence += 1
    thread.last_compacted_at, thread.last_compacted_sequence = now, last
    covers = {"fromSeq": first, "toSeq": last, "count": len(draft.sources)}
    summary = Message(
        dataset_id=thread.dataset_id,
        thread_id=thread.id,
        sequence_number=thread.last_sequence,
        role="system",
        content=draft.summary,
        meta={"type": "compact_summary", "compactedRange": covers},
        is_summary=True,
        revision=0,
    )
    session.add(summary)
    await session.flush()
    return Compacted(
        thread_id=thread.id,
        summary_message_id=summary.id,
        compacted_count=len(draft.sources),
        from_sequence=first,
        to_sequence=last,
    )


def last_covered(summary_metadata: Json | None) -> int:
    assert summary_metadata
    return int(summary_metadata["compactedRange"]["toSeq"])


async def undo_compaction(
    session: WriteSession, dataset: DatasetRef, thread: Thread, first: int
) -> None:
    """Go back to the last summary that was written without the message numbered `first`."""
    if first > thread.last_compacted_sequence:
        return
    summaries = select(Message).where(conditions.of_thread(thread), Message.is_summary)
    kept = None
    for summary in await session.scalars(summaries.order_by(Message.sequence_number)):
        if last_covered(summary.meta) < first:
            kept = summary
        else:
            await session.delete(summary)
    thread.last_compacted_sequence = last_covered(kept.meta) if kept else 0
    thread.last_compacted_at = kept.created_at if kept else None
    later = ~Message.is_summary & (Message.sequence_number > thread.last_compacted_sequence)
    restored = conditions.of_thread(thread) & or_(later, Message.id == (kept and kept.id))
    await session.execute(update(Message).where(restored).values(compacted_at=None))
    if thread.auto_compact_threshold:
        await queue.enqueue(session, dataset, JobKind.COMPACT, thread_id=thread.id)
