"""Reads a thread: a page of it, the window for a prompt, and its statistics."""

import json
import math
from uuid import UUID

from sqlalchemy import func, select

from app.database.models import Message, Thread
from app.database.sessions import ReadSession
from app.kit.schemas import INT32_MAX
from app.kit.threads import by_size
from app.memory.episodes.windows import total_tokens
from app.memory.messages import conditions, schemas
from app.memory.messages.tool_groups import load_groups, may_cut_before, without_broken
from app.memory.threads.service import get_thread
from app.runtime import Caller, Runtime
from app.text.tokens import count_tokens

# What a chat API adds around each message.
_TOKENS_PER_MESSAGE = 4


async def list_messages(
    session: ReadSession, thread: Thread, query: schemas.MessageFilter
) -> schemas.MessagePage:
    total = await session.scalar(select(func.count()).where(conditions.of_thread(thread)))
    statement = select(Message).where(conditions.of_thread(thread))
    if query.after:
        statement = statement.where(Message.sequence_number > query.after)
    if query.before:
        statement = statement.where(Message.sequence_number < min(query.before, INT32_MAX))
    order = (
        Message.sequence_number.asc() if query.order == "asc" else Message.sequence_number.desc()
    )
    found = (await session.scalars(statement.order_by(order).limit(query.limit + 1))).all()
    messages = [schemas.MessageRead.of(message) for message in found[: query.limit]]
    return schemas.MessagePage(messages=messages, total=total, has_more=len(found) > query.limit)


async def prepare(
    runtime: Runtime, caller: Caller, thread_id: UUID, body: schemas.Prepare
) -> schemas.Prepared:
    async with runtime.db.snapshot() as session:
        thread, dataset = await get_thread(session, caller, thread_id)
        summary = await session.scalar(select(Message).where(conditions.current_summary(thread)))
        count = await session.scalar(select(func.count()).where(conditions.active(thread))) or 0
        newest = (
            select(Message)
            .where(conditions.active(thread))
            .order_by(Message.sequence_number.desc())
        )
        recent = (await session.scalars(newest.limit(body.message_limit))).all()
        groups = await load_groups(session, thread, recent[-1].sequence_number if recent else 0)
    # A summary takes a number too, which is no gap that an erasure left.
    last = thread.last_sequence - bool(summary and summary.sequence_number == thread.last_sequence)
    recent = without_broken(recent[::-1], last)[::-1]

    # The newest messages have first call on the budget, and the summary gets what is left.
    budget = body.max_tokens or math.inf
    window: list[Message] = []
    spent = used = 0
    # Most windows are counted in less time than a thread takes.
    size = sum(len(message.content) for message in recent) // 10
    counts = await by_size(size, lambda: [_tokens(message) for message in recent])
    for taken, message in enumerate(recent, 1):
        spent += counts[taken - 1]
        if spent > budget:
            break
        if may_cut_before(message.sequence_number, groups):
            window, used = list(recent[:taken]), spent
    truncated = len(window) < count
    shown = summary is not None and used + _tokens(summary) <= budget
    if summary and shown:
        window.append(summary)
        used += _tokens(summary)
    threshold = thread.auto_compact_threshold or 0
    warning = (
        f"messageLimit ({body.message_limit}) is below autoCompactThreshold ({threshold}), "
        "so some messages can be in neither the summary nor this window"
    )
    return schemas.Prepared(
        thread_id=thread.id,
        dataset=dataset.name,
        messages=[
            schemas.PromptMessage(
                content=schemas.sent_content(message),
                role=message.role,
                name=message.name,
                tool_calls=message.tool_calls,
                tool_call_id=message.tool_call_id,
            )
            for message in reversed(window)
        ],
        message_count=count,
        token_count=used,
        truncated=truncated or (summary is not None and not shown),
        compacted=shown,
        warning=warning if body.message_limit < threshold else None,
    )


def _tokens(message: Message) -> int:
    calls = json.dumps(message.tool_calls, ensure_ascii=False) if message.tool_calls else ""
    return _TOKENS_PER_MESSAGE + count_tokens(message.content) + count_tokens(calls)


async def stats(session: ReadSession, thread: Thread) -> schemas.Stats:
    columns = select(Message.tokens, Message.created_at, Message.is_summary)
    found = (await session.execute(columns.where(conditions.uncompacted(thread)))).all()
    usage = duration = None
    if counted := [message.tokens for message in found if message.tokens]:
        total = sum(map(total_tokens, counted))
        usage = schemas.TokenUsage(
            total_input=sum(tokens.get("input", 0) for tokens in counted),
            total_output=sum(tokens.get("output", 0) for tokens in counted),
            total_tokens=total,
            average_per_message=math.floor(total / len(counted) + 0.5),
        )
    times = [message.created_at for message in found if not message.is_summary]
    if len(times) > 1:
        ms = round((max(times) - min(times)).total_seconds() * 1000)
        duration = schemas.Duration(ms=ms, seconds=ms // 1000)
    return schemas.Stats(
        thread_id=thread.id,
        message_count=len(found),
        token_usage=usage,
        session_duration=duration,
        created_at=thread.created_at,
        last_activity_at=thread.last_activity_at,
    )
