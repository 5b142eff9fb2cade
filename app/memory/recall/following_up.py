"""Reads a query as the next turn of a thread, and finds the people that it means."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, Integer, Uuid, bindparam, exists, func, select

from app.database.models import Fact, Message, Thread
from app.database.sessions import ReadSession
from app.database.statements import DatasetKey, as_json_rows
from app.memory.facts.names import USER
from app.memory.facts.queries import Viewpoint, facts_from
from app.text.people import INTRODUCES, People
from app.text.recalled import without_recalled

_TURNS_BACK = 6
_TURN_CHARS = 500
_PEOPLE = 300
_PRONOUN = re.compile(r"\b(?:he|she|him|her|his|hers)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Continued:
    """The thread that a query continues."""

    # The messages that `prepare` returns, which the caller has already.
    in_prompt: list[UUID]
    # The last turns before the query, nearest first.
    recent: list[str]

    @classmethod
    def of(
        cls, newest: Sequence[tuple[str, str, str, bool]], window: int, query: str
    ) -> "Continued":
        texts = (
            without_recalled(text).strip()
            for _, role, text, _ in newest
            if role in ("user", "assistant")
        )
        recent = (text[:_TURN_CHARS] for text in texts if text and text != query)
        shown = [UUID(row_id) for row_id, *_, compacted in newest[:window] if not compacted]
        return cls(shown, list(islice(recent, _TURNS_BACK)))


def thread_columns(dataset_id: DatasetKey) -> list[ColumnElement[Any]]:
    """Whether the thread exists, and the rows for `Continued.of`."""
    thread_id = bindparam("thread", type_=Uuid)
    opening = func.left(Message.content, 4 * _TURN_CHARS)
    newest = (
        select(Message.id, Message.role, opening, Message.compacted_at.is_not(None))
        .where(Message.dataset_id == dataset_id, Message.thread_id == thread_id)
        .where(~Message.is_summary, Message.replaced_at.is_(None))
        .order_by(Message.sequence_number.desc())
        .limit(bindparam("turns", type_=Integer))
    )
    return [
        exists().where(Thread.dataset_id == dataset_id, Thread.id == thread_id),
        as_json_rows(newest),
    ]


def thread_parameters(thread_id: UUID, window: int) -> dict[str, object]:
    return {"thread": thread_id, "turns": max(window, _TURNS_BACK)}


async def people_meant(
    session: ReadSession, dataset_id: UUID, view: Viewpoint, query: str, recent: list[str]
) -> list[str]:
    """The subjects whom the query calls by their role, or by a pronoun that the thread explains."""
    pronoun = _PRONOUN.search(query) if recent else None
    if not pronoun and not People().mentioned_in(query):
        return []
    telling = facts_from(dataset_id, view).where(
        (Fact.subject != USER) | Fact.predicate.endswith(" named")
    )
    rows = await session.execute(
        telling.order_by(Fact.profile_rank.desc(), Fact.valid_at.desc()).limit(_PEOPLE)
    )
    people = People.of(
        (USER if INTRODUCES.fullmatch(row.predicate) else row.subject, row.predicate, row.object)
        for row in rows
    )
    meant = people.mentioned_in(query)
    if pronoun:
        meant += next(people.referents(pronoun[0].lower(), recent), [])
    return [person.subject for person in meant if person.role or pronoun]
