"""Reads a thread: a page of it, and its statistics."""

import math

from sqlalchemy import ColumnElement, func, literal, select
from sqlalchemy.dialects.postgresql import JSONB

from app.database.models import Message, Thread
from app.database.sessions import ReadSession
from app.database.where import icontains, matching
from app.kit.schemas import INT32_MAX
from app.memory.episodes.windows import total_tokens
from app.memory.messages import conditions, schemas
from app.text.terms import term_hashes


def _has_word(word: str) -> ColumnElement[bool]:
    """As it is typed, even within a longer word, or whole in any of its forms."""
    typed, terms = icontains(Message.content, word), term_hashes(word)
    return typed | Message.terms.contains(terms) if terms else typed


async def list_messages(
    session: ReadSession, thread: Thread, query: schemas.MessageFilter
) -> schemas.MessagePage:
    listed = conditions.of_thread(thread)
    if query.where:
        listed &= matching(query.where, Message.meta, literal(thread.meta or {}, JSONB))
    for word in dict.fromkeys((query.q or "").split()):
        listed &= _has_word(word)
    if query.since:
        listed &= Message.created_at >= query.since
    total = await session.scalar(select(func.count()).select_from(Message).where(listed))
    statement = select(Message).where(listed)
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
