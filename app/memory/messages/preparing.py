"""The window of a thread that goes into a prompt, in the form that the caller's library takes."""

from dataclasses import dataclass
from functools import partial
from uuid import UUID

from sqlalchemy import Select, any_, bindparam, func, select
from sqlalchemy.orm import load_only

from app.database.models import Message, Thread
from app.database.sessions import ReadSession
from app.kit.threads import by_size
from app.memory.messages import conditions, schemas
from app.memory.messages.content import has_role_and_content, sent_content, sent_role
from app.memory.messages.exchanges import (
    exchanges_of,
    in_prompt_order,
    is_whole,
    size_of,
    without_broken,
)
from app.memory.messages.formats import ParsedMessage, openai
from app.memory.messages.formats.writing import write
from app.memory.messages.window import choose
from app.memory.threads.service import find_thread
from app.runtime import Caller, Runtime
from app.tenancy.datasets.service import DatasetRef, find_dataset, load_by_id

# In messages. An exchange is looked for this far before the window that it reaches into.
_LONGEST_EXCHANGE = 100


@dataclass(frozen=True)
class _Stored:
    thread: Thread
    summary: Message | None
    count: int
    # Oldest first. The window is chosen from the last `messageLimit`.
    messages: list[Message]


def _window() -> Select[Thread, Message, int]:
    """One statement, so that a compaction cannot come between the summary and the messages."""
    thread, ids = conditions.ThreadParameters(), select(Message.id).correlate(None)
    newest = ids.where(conditions.active(thread)).order_by(Message.sequence_number.desc())
    parts = (newest.limit(bindparam("limit")), ids.where(conditions.current_summary(thread)))
    chosen = func.array_cat(*(func.array(part.scalar_subquery()) for part in parts))
    count = ids.with_only_columns(func.count()).where(conditions.active(thread))
    numbers = load_only(Thread.last_sequence, Thread.auto_compact_threshold, raiseload=True)
    return (
        select(Thread, Message, count.scalar_subquery())
        .outerjoin_from(
            Thread,
            Message,
            (Message.dataset_id == thread.dataset_id) & (Message.id == any_(chosen)),
        )
        .where(thread.itself)
        .order_by(Message.sequence_number)
        .options(numbers)
        .execution_options(populate_existing=True)
    )


_WINDOW = _window()


async def prepare(
    runtime: Runtime, caller: Caller, thread_id: UUID, body: schemas.Prepare
) -> schemas.Prepared:
    async with runtime.db.read() as session:
        load = partial(_load, session, thread_id, body.message_limit)
        stored, dataset = await load_by_id(session, caller, Thread, thread_id, load)
    return await _prepared(stored, dataset.name, body)


async def prepare_by_key(
    runtime: Runtime, caller: Caller, body: schemas.PrepareByKey
) -> schemas.Window:
    async with runtime.db.read() as session:
        dataset = await find_dataset(session, caller, body.dataset)
        thread = await find_thread(session, dataset.id, body.thread) if dataset else None
        if dataset is None or thread is None:
            return schemas.Window()
        stored = await _load(session, thread.id, body.message_limit, dataset)
    if stored is None:
        return schemas.Window()
    prepared = await _prepared(stored, body.dataset, body)
    return schemas.Window(**dict(prepared) | {"messages": prepared.prompt})


async def _load(
    session: ReadSession, thread_id: UUID, limit: int, dataset: DatasetRef
) -> _Stored | None:
    async def newest(most: int) -> _Stored | None:
        values = {"dataset": dataset.id, "thread": thread_id, "limit": most}
        rows = (await session.execute(_WINDOW, values)).all()
        if not rows:
            return None
        messages = [message for _, message, _ in rows if message]
        summary = next((message for message in messages if message.is_summary), None)
        return _Stored(rows[0][0], summary, rows[0][2], [m for m in messages if not m.is_summary])

    stored = await newest(limit)
    if (
        stored
        and 0 < limit < stored.count
        and any(m.role == "tool" or m.parts or m.original for m in stored.messages)
    ):
        return await newest(limit + _LONGEST_EXCHANGE)
    return stored


async def _prepared(stored: _Stored, dataset: str, body: schemas.Prepare) -> schemas.Prepared:
    # Most windows are counted in less time than a thread takes.
    size = sum(len(m.content) // 10 for m in stored.messages)
    size += size_of([m for m in stored.messages if m.parts or m.original or m.tool_calls])
    return await by_size(size, _choose, stored, dataset, body)


def _choose(stored: _Stored, dataset: str, body: schemas.Prepare) -> schemas.Prepared:
    thread, summary = stored.thread, stored.summary
    # A summary takes a number too, which is no gap that an erasure left.
    last = thread.last_sequence - bool(summary and summary.sequence_number == thread.last_sequence)
    exchanges = without_broken(exchanges_of(stored.messages), last)
    if body.format:
        exchanges = list(filter(is_whole, exchanges))
    unloaded = stored.count - len(stored.messages)
    places = {m.sequence_number: place for place, m in enumerate(stored.messages, unloaded)}
    window = choose(exchanges, [*(places[e.first] for e in exchanges), stored.count], summary, body)
    pairs = [pair for e in window.exchanges for pair in zip(e.messages, e.readings, strict=True)]
    readings = [reading for exchange in window.exchanges for reading in in_prompt_order(exchange)]
    count = len(pairs)
    if summary and window.has_summary:
        readings.insert(0, schemas.reading_of(summary))
        pairs.insert(0, (summary, readings[0]))

    threshold = thread.auto_compact_threshold or 0
    warning = (
        f"messageLimit ({body.message_limit}) is below autoCompactThreshold ({threshold}), "
        "so some messages can be in neither the summary nor this window"
    )
    prompt, system = write(readings, body.format) if body.format else (None, None)
    return schemas.Prepared(
        thread_id=thread.id,
        dataset=dataset,
        messages=[each for pair in pairs for each in _prompt_messages(*pair)],
        prompt=prompt,
        system=system,
        shown_count=count,
        message_count=stored.count,
        token_count=window.tokens,
        truncated=count < stored.count or (summary is not None and not window.has_summary),
        compacted=window.has_summary,
        warning=warning if body.message_limit < threshold else None,
    )


def _prompt_messages(message: Message, reading: ParsedMessage) -> list[schemas.PromptMessage]:
    """As it was sent, if it came as a role and content."""
    if message.original is None or has_role_and_content(message.original):
        fields = {name: getattr(message, name) for name in ("name", "tool_calls", "tool_call_id")}
        role = sent_role(message.role, message.original)
        content = reading.original["content"]
        content = content if isinstance(content, list) else sent_content(message)
        return [schemas.PromptMessage(role=role, content=content, **fields)]
    return [
        schemas.PromptMessage(
            role=step.role,
            content=openai.content_of(step.fitted(openai.takes))
            or ("" if step.role == "tool" else None),
            name=message.name,
            tool_calls=step.calls or None,
            tool_call_id=step.call_id,
        )
        for step in reading.steps
        if step.is_portable
    ]
