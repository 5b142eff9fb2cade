"""Keeps a deleted fact from coming back through other text that tells of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from app.database.models.base import SourceRow
from app.database.models.enums import ProfileRank, Withdrawal
from app.memory.facts.attributes import meaning
from app.memory.recall.retrieval.loading import ClaimState, FoundMessage
from app.text.splitting import sentences
from app.text.terms import terms

_LIKING = frozenset(terms("like love enjoy fan favourite favorite prefer fond keen hate dislike"))
_NO_SIGN = frozenset(terms("has said was described named standing request constraint user"))


@dataclass(frozen=True)
class Deletion:
    value: frozenset[str]
    predicate: frozenset[str]
    # A home or an allergy is given away by its value alone. "Python" tells of no liking for it.
    is_personal: bool
    at: datetime
    # Where the reply to its source is.
    reply: tuple[UUID, int] | None

    def is_told_by(self, text: str, *, closely: bool = False) -> bool:
        """`closely` is for a text about the source itself, in which part of the value is enough."""
        if not self.value.intersection(words := set(terms(text))):
            return False
        if self.is_personal and self.value <= words:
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


def deletions_in(claims: Sequence[ClaimState], dataset_id: UUID) -> list[Deletion]:
    found = []
    for claim in (claim for claim in claims if claim.dataset_id == dataset_id):
        # One that was retracted without a source has no message of its own to mark as outdated.
        if claim.withdrawn_at and (
            claim.withdrawn == Withdrawal.DELETED or claim.source_id is None
        ):
            sense = meaning(claim.predicate, claim.object)
            signs = (
                _LIKING
                if sense.attribute == "taste"
                else frozenset(terms(claim.predicate)) - _NO_SIGN
            )
            reply = (claim.thread_id, claim.sequence_number + 1) if claim.thread_id else None
            is_personal = claim.profile_rank >= ProfileRank.IDENTITY
            found.append(
                Deletion(
                    frozenset(terms(claim.object, query=True)),
                    signs,
                    is_personal,
                    claim.withdrawn_at,
                    reply,
                )
            )
    return found


def echoes(source: FoundMessage | SourceRow, text: str, deletions: Sequence[Deletion]) -> bool:
    """An assistant's "Porto is lovely!" would bring back a deleted home as surely as its source."""
    place = source.place if isinstance(source, FoundMessage) else ()
    return any(
        source.received_at <= each.at and each.is_told_by(text, closely=place == each.reply)
        for each in deletions
    )


def without_deleted(text: str, written_of: datetime, deletions: Sequence[Deletion]) -> str:
    """For a summary or a learning. What the user has said again since the deletion stays."""
    due = [each for each in deletions if written_of <= each.at]
    kept = [s for s in sentences(text) if not any(each.is_told_by(s, closely=True) for each in due)]
    return " ".join(kept) if due else text
