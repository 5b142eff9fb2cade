"""Reads a query as the next turn of a thread, and finds the people that it means."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from uuid import UUID

from sqlalchemy import func, select

from app.database.models import Fact, Message, Thread
from app.database.sessions import ReadSession
from app.memory.facts.names import USER
from app.memory.facts.queries import Viewpoint, facts_from
from app.text.people import INTRODUCES, People
from app.text.private import without_private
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


async def load_continued(
    session: ReadSession,
    dataset_id: UUID,
    thread_id: UUID,
    window: int,
    query: str,
    mask: Callable[[str], str],
) -> Continued | None:
    """None if the dataset has no such thread."""
    opening = func.left(Message.content, 4 * _TURN_CHARS).label("text")
    rows = await session.execute(
        select(Message.id, Message.role, opening, Message.compacted_at)
        .where(Message.dataset_id == dataset_id, Message.thread_id == thread_id)
        .where(~Message.is_summary, Message.replaced_at.is_(None))
        .order_by(Message.sequence_number.desc())
        .limit(max(window, _TURNS_BACK))
    )
    if not (newest := rows.all()) and await session.get(Thread, (dataset_id, thread_id)) is None:
        return None
    turns = (row for row in newest if row.role in ("user", "assistant"))
    texts = (without_private(without_recalled(row.text)).strip() for row in turns)
    recent = (mask(text)[:_TURN_CHARS] for text in texts if text and text != query)
    shown = [row.id for row in newest[:window] if row.compacted_at is None]
    # A turn that is tried again is stored already, perhaps with the reply that is being replaced.
    asked = next((at for at, row in enumerate(newest) if row.role == "user"), None)
    if asked is not None and without_recalled(newest[asked].text).strip() == query:
        shown += [row.id for row in newest[: asked + 1]]
    return Continued(shown, list(islice(recent, _TURNS_BACK)))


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
