"""Decides when a thread's new messages become episodes, and opens them."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import Protocol, TypeVar
from uuid import UUID

from sqlalchemy import ColumnElement, Select, func, select

from app.database.models import Episode, Message, Thread
from app.database.models.base import Json
from app.database.sessions import WriteSession
from app.jobs import queue
from app.jobs.kinds import JobKind
from app.kit import clock, tracing
from app.runtime import Runtime
from app.tenancy.datasets.periodic import datasets_in, for_each_dataset
from app.tenancy.datasets.service import DatasetRef, Lock, dataset_by_id
from app.tenancy.projects.settings import EpisodicSettings, effective_settings

# A thread that never pauses gets an episode after this many intervals all the same.
_MAX_INTERVALS = 6
# A new thread suggests that the user has left the others.
NEW_THREAD_WAIT = timedelta(minutes=5)
_ABANDONED = timedelta(hours=24)
# A dataset with more threads due than this lets the other datasets have a turn in between.
_THREADS_PER_TURN = 20
# Episodes by when they were said, but never ahead of an earlier window of their thread.
IN_ORDER_SAID = (
    func.max(Episode.started_at).over(
        partition_by=Episode.thread_id, order_by=Episode.start_sequence
    ),
    Episode.created_at,
    Episode.start_sequence,
)


class _Sized(Protocol):
    @property
    def size(self) -> int: ...


class _Measurable(Protocol):
    @property
    def created_at(self) -> datetime: ...
    @property
    def tokens(self) -> Json | None: ...


_Row = TypeVar("_Row", bound=_Sized)


def restart_timer(runtime: Runtime, dataset: DatasetRef, thread: Thread) -> None:
    """For a thread that has just had messages: its next episode is due after a pause."""
    settings = effective_settings(runtime, dataset.project_settings, thread.episodic_settings)
    now, interval = thread.last_activity_at, settings.episodic.auto_episode_interval_ms
    thread.uncovered_since = since = thread.uncovered_since or now
    thread.traceparent = tracing.traceparent()
    thread.episode_due_at = None
    if settings.episodic.enabled and interval is not None:
        pause = timedelta(milliseconds=interval)
        thread.episode_due_at = min(now + pause, since + _MAX_INTERVALS * pause)


async def open_episodes(
    session: WriteSession, runtime: Runtime, dataset: DatasetRef, thread_id: UUID
) -> bool:
    """Cover the thread's uncovered messages. False if there are none or episodes are off."""
    thread = await session.get(
        Thread, (dataset.id, thread_id), with_for_update={"key_share": True}, populate_existing=True
    )
    if thread is None:
        return False
    settings = effective_settings(
        runtime, dataset.project_settings, thread.episodic_settings
    ).episodic
    thread.episode_due_at = thread.uncovered_since = None
    if not settings.enabled:
        return False
    size = func.length(Message.content).label("size")
    uncovered = await session.execute(
        select(Message.sequence_number, Message.created_at, Message.tokens, size)
        .where(
            Message.dataset_id == dataset.id,
            Message.thread_id == thread_id,
            Message.sequence_number > thread.covered_sequence,
            ~Message.is_summary,
        )
        .order_by(Message.sequence_number)
    )
    opened = False
    for window in split(uncovered.all(), settings.max_messages, runtime.settings.window_chars):
        episode = Episode(
            dataset_id=dataset.id,
            thread_id=thread_id,
            start_sequence=thread.covered_sequence + 1,
            end_sequence=window[-1].sequence_number,
            **measures(window),
        )
        thread.covered_sequence = episode.end_sequence
        session.add(episode)
        await session.flush()
        await queue_summary(session, runtime, dataset, episode, settings)
        opened = True
    return opened


async def queue_summary(
    session: WriteSession,
    runtime: Runtime,
    dataset: DatasetRef,
    episode: Episode,
    settings: EpisodicSettings,
) -> None:
    await queue.enqueue(
        session,
        dataset,
        JobKind.SUMMARISE,
        thread_id=episode.thread_id,
        episode_id=episode.id,
        max_attempts=1 + settings.max_retries,
        # Local models compete for the processor, and being searchable comes first.
        wait_for_lane=None if runtime.providers.language_model else JobKind.INDEX_MESSAGES,
    )


def split(rows: Sequence[_Row], max_count: int, max_size: int) -> Iterator[list[_Row]]:
    """Consecutive runs within both limits. A row larger than `max_size` is a run of its own."""
    window: list[_Row] = []
    size = 0
    for row in rows:
        if window and (len(window) == max_count or size + row.size > max_size):
            yield window
            window, size = [], 0
        window.append(row)
        size += row.size
    if window:
        yield window


def total_tokens(tokens: dict[str, int]) -> int:
    return tokens.get("total", tokens.get("input", 0) + tokens.get("output", 0))


def measures(window: Sequence[_Measurable]) -> dict[str, object]:
    """The episode's columns that follow from its messages."""
    counted = [total_tokens(message.tokens) for message in window if message.tokens]
    times: list[datetime] = [message.created_at for message in window]
    return {
        "message_count": len(window),
        "token_count": sum(counted) if counted else None,
        "started_at": min(times),
        "ended_at": max(times),
    }


async def open_due(runtime: Runtime) -> None:
    await _open_where(runtime, lambda: Thread.episode_due_at <= clock.now())


async def open_abandoned(runtime: Runtime) -> None:
    """Threads without a timer get an episode once they have been quiet for a day."""
    quiet = Thread.last_activity_at < clock.now() - _ABANDONED
    untimed = Thread.uncovered_since.is_not(None) & Thread.episode_due_at.is_(None)
    await _open_where(runtime, lambda: quiet & untimed)


async def open_all(runtime: Runtime, dataset_id: UUID) -> None:
    """For a request, so unlike the ticks it waits for locks."""
    uncovered = _oldest_first(dataset_id, Thread.uncovered_since.is_not(None))
    async with runtime.db.read() as session:
        thread_ids = (await session.scalars(uncovered)).all()
    for thread_id in thread_ids:
        async with runtime.db.write() as session:
            if dataset := await dataset_by_id(session, dataset_id, Lock.SHARED):
                await open_episodes(session, runtime, dataset, thread_id)


def _oldest_first(dataset_id: UUID, condition: ColumnElement[bool]) -> Select[UUID]:
    own = select(Thread.id).where(Thread.dataset_id == dataset_id, condition)
    return own.order_by(Thread.created_at)


async def _open_where(runtime: Runtime, is_due: Callable[[], ColumnElement[bool]]) -> None:
    """A thread or dataset that is locked is left for the next tick. Opening a thread takes it out
    of each condition, so the rounds come to an end."""
    has_more = True

    async def open_some(session: WriteSession, dataset: DatasetRef) -> None:
        nonlocal has_more
        oldest = _oldest_first(dataset.id, is_due()).limit(_THREADS_PER_TURN)
        due = oldest.add_columns(Thread.traceparent).with_for_update(
            key_share=True, skip_locked=True
        )
        free = (await session.execute(due)).all()
        for thread_id, traceparent in free:
            with tracing.span("open episodes", traceparent=traceparent):
                await open_episodes(session, runtime, dataset, thread_id)
        has_more |= len(free) == _THREADS_PER_TURN

    while has_more:
        has_more, holders = False, select(Thread.dataset_id).where(is_due()).distinct()
        await for_each_dataset(runtime.db, await datasets_in(runtime.db, holders), open_some)
