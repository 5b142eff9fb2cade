"""Chooses what of each matching message goes into the context block."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import func, or_, select, union_all

from app.database.models import Claim, Fact
from app.database.models.base import SourceRow
from app.database.models.enums import Withdrawal
from app.database.sessions import ReadSession
from app.database.statements import is_in
from app.kit import clock
from app.memory.sources import SOURCES, source_table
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
    remark: str | None
    # Why it may not be shown, if so.
    withheld: str | None


class ClaimState(NamedTuple):
    """A claim, with the state of its fact."""

    source_id: UUID | None
    fact_id: UUID
    object: str
    source_quote: str | None
    withdrawn: Withdrawal | None
    withdrawn_at: datetime | None
    valid_until: datetime | None
    invalid_at: datetime | None


async def load_claims(
    session: ReadSession, dataset_id: UUID, source_ids: Sequence[UUID]
) -> list[ClaimState]:
    """The claims of these sources, and all withdrawn claims."""
    claims = (
        select(
            func.coalesce(*(source.claim_column for source in SOURCES)).label("source_id"),
            Claim.fact_id,
            Claim.object,
            Claim.source_quote,
            Claim.withdrawn,
            Claim.withdrawn_at,
            Fact.valid_until,
            Fact.invalid_at,
        )
        .join(Fact)
        .where(Claim.dataset_id == dataset_id)
    )
    told = or_(*(is_in(source.claim_column, source_ids) for source in SOURCES))
    own = claims.where(told, Claim.withdrawn.is_(None))
    rows = await session.execute(union_all(own, claims.where(Claim.withdrawn.is_not(None))))
    return [ClaimState._make(row) for row in rows]


def make_excerpts(
    sources: Sequence[SourceRow], claims: Sequence[ClaimState], query: str, moment: datetime
) -> list[Excerpt]:
    by_source = defaultdict(list)
    for claim in claims:
        by_source[claim.source_id].append(claim)
    deleted = [
        (set(terms(claim.object, query=True)), claim.withdrawn_at or moment)
        for claim in claims
        # One that was retracted without a source has no message of its own to mark as outdated.
        if claim.withdrawn == Withdrawal.DELETED or (claim.withdrawn and claim.source_id is None)
    ]
    wanted = set(terms(query, query=True))
    seen: set[object] = set()
    excerpts = []
    for source in sources:
        text = best_passage(without_recalled(source.content), wanted)
        own = by_source[source.id]
        table = source_table(source)
        kind, speaker = table.kind, table.speaker(source)
        # A message that says nothing but its facts repeats any other that does the same.
        only_facts = own and len(text) - max(len(c.source_quote or "") for c in own) < 8
        gist = frozenset(c.fact_id for c in own) if only_facts else (speaker, text.casefold())
        withheld = None
        if any(claim.withdrawn == Withdrawal.DELETED for claim in own) or _echoes(
            source, text, deleted
        ):
            withheld = "it states a deleted fact"
        elif gist in seen or not text:
            withheld = "it repeats another line"
        else:
            seen.add(gist)
        said_at = clock.at_offset(source.created_at, source.utc_offset)
        remark = _remark(own, moment)
        excerpts.append(
            Excerpt(kind, source.id, said_at, one_line(speaker), text, remark, withheld)
        )
    return excerpts


def _echoes(source: SourceRow, text: str, deleted: list[tuple[set[str], datetime]]) -> bool:
    """An assistant's "Porto is lovely!" would bring back a deleted home as surely as its source."""
    earlier = [value for value, at in deleted if value and source.received_at <= at]
    words = set(terms(text)) if earlier else set()
    return any(value <= words for value in earlier)


def _remark(claims: list[ClaimState], moment: datetime) -> str | None:
    if any(claim.withdrawn == Withdrawal.CORRECTED for claim in claims):
        return "outdated: corrected since"
    over = [c for c in claims if c.invalid_at and c.valid_until and c.valid_until <= moment]
    if not over:
        return None
    # If it states other things that still hold, the mark says which do not.
    values = sorted({f'"{one_line(claim.object)}"' for claim in over})
    which = f"{', '.join(values)} " if len(over) < len(claims) else ""
    return f"outdated: {which}superseded on {max(c.valid_until or moment for c in over):%Y-%m-%d}"


def best_passage(text: str, wanted: set[str]) -> str:
    """A long message is cut down to the stretch that has most of the query's words."""
    pieces = passages(text.strip(), EXCERPT_CHARS)
    if len(pieces) < 2:
        return one_line("".join(pieces))
    at = max(range(len(pieces)), key=lambda i: len(wanted.intersection(terms(pieces[i]))))
    return ("… " if at else "") + one_line(pieces[at]) + (" …" if at < len(pieces) - 1 else "")
