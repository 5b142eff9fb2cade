"""Keeps a deleted or corrected fact from coming back through other text that tells of it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from sqlalchemy import func, or_, select
from sqlalchemy.orm import aliased

from app.database.models import Claim, Fact, Message
from app.database.models.enums import ProfileRank, Withdrawal
from app.database.sessions import ReadSession
from app.database.statements import AnySelect, DatasetKey
from app.kit import clock
from app.memory.facts.attributes import meaning
from app.text.splitting import sentences
from app.text.terms import mentions, term_hashes, terms

_LIKING = frozenset(terms("like love enjoy fan favourite favorite prefer fond keen hate dislike"))
_NO_SIGN = frozenset(terms("has said was described named standing request constraint user"))
# An address, a number or an id, which means the same wherever it stands.
_IDENTIFIER = re.compile(
    r"[\w.+-]+@[\w.-]*\w|(?<![\w.-])(?=(?:[\w ()-]*?\d){5})\+?\w[\w-]*(?: \d+)*"
)
_YEAR_OR_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d+ \d{4}|\D*\d{0,4}\D*")


@dataclass(frozen=True)
class Deletion:
    value: frozenset[str]
    predicate: frozenset[str]
    identifiers: tuple[str, ...]
    # A home or an allergy is given away by its value alone. "Python" tells of no liking for it.
    is_personal: bool
    at: datetime
    # Where the reply to its source is.
    reply: tuple[UUID, int] | None
    # The source of a corrected fact, which is still shown, since it is marked as outdated.
    spares: UUID | None

    def is_told_by(self, text: str, *, closely: bool = False) -> bool:
        """`closely` is for a text about the source itself, in which part of the value is enough."""
        if not self.value.intersection(words := set(terms(text))):
            return False
        if self.is_personal and self.value <= words:
            return True
        if any(mentions(text, identifier) for identifier in self.identifiers):
            return True
        for sentence in map(set, map(terms, sentences(text))):
            # Of a long value, as in the user's own clause, one word tells nothing.
            if len(self.value & sentence) >= len(self.value) / 2.5 and (
                self.predicate & sentence
                or (closely and self.is_personal)
                or (len(self.value) > 2 and len(self.value & sentence) > len(self.value) / 2)
            ):
                return True
        return False


def claims_as_deletions(dataset_id: DatasetKey) -> AnySelect:
    """For `read_deletions`, once it is narrowed to the claims that are meant."""
    return (
        select(
            *(Claim.predicate, Claim.object, Claim.withdrawn, Claim.withdrawn_at),
            func.coalesce(Claim.message_id, Claim.note_id).label("source_id"),
            *(Fact.profile_rank, Message.thread_id, Claim.sequence_number),
        )
        .join_from(Claim, Fact)
        .outerjoin_from(Claim, Message)
        .where(Claim.dataset_id == dataset_id)
    )


def withdrawn_claims(dataset_id: DatasetKey) -> AnySelect:
    """A correction of a date or a wording leaves the value true, so it hides nothing."""
    successor = aliased(Fact)
    is_kept = select(successor.id).where(
        successor.dataset_id == dataset_id,
        successor.id == Fact.superseded_by,
        func.strpos(func.lower(successor.object), func.lower(Claim.object)) > 0,
    )
    return claims_as_deletions(dataset_id).where(
        Claim.withdrawn.is_not(None), or_(Claim.withdrawn == Withdrawal.DELETED, ~is_kept.exists())
    )


async def deletions_told_in(session: ReadSession, dataset_id: UUID, text: str) -> list[Deletion]:
    """Those that share a word with the text."""
    alike = Fact.terms.overlap(list(set(term_hashes(text))))
    return await read_deletions(session, withdrawn_claims(dataset_id).where(alike))


async def read_deletions(
    session: ReadSession, claims: AnySelect, values: dict[str, object] | None = None
) -> list[Deletion]:
    found = []
    for claim in await session.execute(claims, values):
        is_taste = meaning(claim.predicate, claim.object).attribute == "taste"
        identifiers = (each.strip() for each in _IDENTIFIER.findall(claim.object))
        found.append(
            Deletion(
                value=frozenset(terms(claim.object, query=True)),
                predicate=_LIKING if is_taste else frozenset(terms(claim.predicate)) - _NO_SIGN,
                identifiers=tuple(
                    i for i in identifiers if "@" in i or not _YEAR_OR_DATE.fullmatch(i)
                ),
                is_personal=claim.profile_rank >= ProfileRank.IDENTITY,
                at=claim.withdrawn_at or clock.now(),
                reply=(claim.thread_id, claim.sequence_number + 1) if claim.thread_id else None,
                spares=claim.source_id if claim.withdrawn == Withdrawal.CORRECTED else None,
            )
        )
    return found


def echoes(
    text: str, received_at: datetime, place: tuple[UUID, int] | None, deletions: Sequence[Deletion]
) -> bool:
    """An assistant's "Porto is lovely!" would bring back a deleted home as surely as its source."""
    return any(
        received_at <= each.at
        and each.is_told_by(text, closely=bool(place) and place == each.reply)
        for each in deletions
    )


def without_deleted(text: str, written_of: datetime, deletions: Sequence[Deletion]) -> str:
    """For a summary or a learning. What the user has said again since the deletion stays."""
    due = [each for each in deletions if written_of <= each.at]
    said = sentences(text) if due else []
    kept = [s for s in said if not any(each.is_told_by(s, closely=True) for each in due)]
    return " ".join(kept) if len(kept) < len(said) else text
