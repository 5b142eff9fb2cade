"""Chooses what of each matching message goes into the context block."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from sqlalchemy import func, select, union_all
from sqlalchemy.ext.asyncio import AsyncSession

from app.database.engine import is_in
from app.database.models import Claim, Fact, Note
from app.kit import clock
from app.text.cleaning import one_line
from app.text.own_words import without_recalled
from app.text.splitting import passages
from app.text.terms import terms

EXCERPT_CHARS = 600


@dataclass(frozen=True)
class Excerpt:
    kind: str
    id: UUID
    said_at: datetime
    speaker: str
    text: str
    # Says that a fact stated here no longer holds.
    note: str | None
    # Why it may not be shown, if so.
    withheld: str | None


async def load_claims(
    session: AsyncSession, dataset_id: UUID, source_ids: Sequence[UUID]
) -> Sequence[Any]:
    """The claims of these sources, and all withdrawn claims, with the state of their facts."""
    claims = (
        select(
            func.coalesce(Claim.message_id, Claim.note_id).label("source_id"),
            Claim.fact_id,
            Claim.object,
            Claim.source_quote,
            Claim.withdrawn,
            Claim.withdrawn_at,
            Fact.valid_until,
            Fact.invalid_at,
            Fact.superseded_by,
        )
        .join(Fact)
        .where(Claim.dataset_id == dataset_id)
    )
    told = is_in(Claim.message_id, source_ids) | is_in(Claim.note_id, source_ids)
    own = claims.where(told, Claim.withdrawn.is_(None))
    rows = await session.execute(union_all(own, claims.where(Claim.withdrawn.is_not(None))))
    return rows.all()


def make_excerpts(
    messages: Sequence[Any], claims: Sequence[Any], query: str, moment: datetime
) -> list[Excerpt]:
    """`messages` may hold notes as well."""
    by_message = defaultdict(list)
    for claim in claims:
        by_message[claim.source_id].append(claim)
    deleted = [
        (set(terms(claim.object, query=True)), claim.withdrawn_at)
        for claim in claims
        # One that was retracted without a source has no message of its own to mark as outdated.
        if claim.withdrawn == "deleted" or (claim.withdrawn and claim.source_id is None)
    ]
    wanted = set(terms(query, query=True))
    seen: set[object] = set()
    excerpts = []
    for message in messages:
        text = best_passage(without_recalled(message.content), wanted)
        own = by_message[message.id]
        if isinstance(message, Note):
            kind, speaker = "note", f"note ({message.title})" if message.title else "note"
        else:
            kind, speaker = "message", message.name or message.role
        # A message that says nothing but its facts repeats any other that does the same.
        only_facts = own and len(text) - max(len(c.source_quote) for c in own) < 8
        gist = frozenset(c.fact_id for c in own) if only_facts else (speaker, text.casefold())
        withheld = None
        if any(claim.withdrawn == "deleted" for claim in own) or _echoes(message, text, deleted):
            withheld = "it states a deleted fact"
        elif gist in seen or not text:
            withheld = "it repeats another line"
        else:
            seen.add(gist)
        said_at = clock.at_offset(message.created_at, message.utc_offset)
        remark = _note(own, moment)
        excerpts.append(
            Excerpt(kind, message.id, said_at, one_line(speaker), text, remark, withheld)
        )
    return excerpts


def _echoes(message: Any, text: str, deleted: list[tuple[set[str], datetime]]) -> bool:
    """An assistant's "Porto is lovely!" would bring back a deleted home as surely as its source."""
    earlier = [value for value, at in deleted if value and message.received_at <= at]
    words = set(terms(text)) if earlier else set()
    return any(value <= words for value in earlier)


def _note(claims: list[Any], moment: datetime) -> str | None:
    if any(claim.withdrawn == "corrected" for claim in claims):
        return "outdated: corrected since"
    over = [c for c in claims if c.invalid_at and c.valid_until and c.valid_until <= moment]
    if not over:
        return None
    # If it states other things that still hold, the mark says which do not.
    values = sorted({f'"{one_line(claim.object)}"' for claim in over})
    which = f"{', '.join(values)} " if len(over) < len(claims) else ""
    return f"outdated: {which}superseded on {max(claim.valid_until for claim in over):%Y-%m-%d}"


def best_passage(text: str, wanted: set[str]) -> str:
    """A long message is cut down to the stretch that has most of the query's words."""
    pieces = passages(text.strip(), EXCERPT_CHARS)
    if len(pieces) < 2:
        return one_line("".join(pieces))
    at = max(range(len(pieces)), key=lambda i: len(wanted.intersection(terms(pieces[i]))))
    return ("… " if at else "") + one_line(pieces[at]) + (" …" if at < len(pieces) - 1 else "")
