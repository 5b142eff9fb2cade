"""How a fact and an excerpt are written in the block."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from app.kit import clock
from app.memory.facts.schemas import FactRead
from app.memory.facts.statements import in_plain_words
from app.memory.recall.schemas import RecalledFact
from app.memory.sources.derived import fact_text
from app.memory.sources.documents import PASSAGES
from app.text.cleaning import one_line
from app.text.predicates import is_quote

Mask = Callable[[str], str]


class Excerpt(NamedTuple):
    kind: str
    id: UUID
    said_at: datetime
    # For a passage of a document, its citation.
    speaker: str
    text: str
    # That a fact stated here no longer holds, what holds now, and which day "yesterday" was.
    remarks: Sequence[str] = ()
    # Why it may not be shown, if so.
    withheld: str | None = None
    # A message's thread or a passage's document, and its number there.
    place: tuple[UUID, int] | None = None
    # The shared dataset that it is from.
    origin: str | None = None


def excerpt_line(excerpt: Excerpt) -> str:
    origin = f"{one_line(excerpt.origin)}: " if excerpt.origin else ""
    if excerpt.kind == PASSAGES.kind:
        return f"- [{origin}{excerpt.speaker}] {excerpt.text}"
    remarks = " ".join(f"({remark})" for remark in excerpt.remarks)
    said = f"- [{origin}{excerpt.said_at.date()}] {excerpt.speaker}: {excerpt.text}"
    return f"{said}  {remarks}" if remarks else said


def fact_line(fact: RecalledFact, mask: Mask, *, as_triple: bool = False) -> str:
    origin = f"[{one_line(fact.dataset)}] " if fact.dataset else ""
    text = mask(one_line(fact_text(fact))) if as_triple else sentence_of(fact, mask)
    return f"- {origin}{text}  {dates_of(fact)}"


def changing_line(facts: Sequence[RecalledFact], mask: Mask) -> str:
    """One line, so that the earlier words are never read, or kept, without the later."""
    parts = (f"{sentence_of(fact, mask)}  (said: {start_of(fact)})" for fact in facts)
    return f"- {'; later: '.join(parts)}"


def start_of(fact: FactRead) -> str:
    """No more exactly than it was told."""
    day = _day(fact.valid_at, fact)
    forms = {"day": day, "week": f"around {day}", "month": day[:7], "year": day[:4]}
    return forms[fact.valid_at_precision]


def dates_of(fact: FactRead) -> str:
    """A quote is not vouched for as true now. It was said, and the reader must know when."""
    if is_quote(fact):
        return f"(said: {start_of(fact)})"
    until = "unknown" if fact.doubted_in else "present"
    until = _day(fact.valid_until, fact) if fact.valid_until else until
    return f"(valid: {fact.planned_for or start_of(fact)} – {until})"


def sentence_of(fact: FactRead, mask: Mask) -> str:
    """The user's own sentence must say whose it is."""
    return mask(one_line(in_plain_words(fact) if is_quote(fact) else fact.statement))


def _day(moment: datetime, fact: FactRead) -> str:
    return clock.at_offset(moment, fact.utc_offset).date().isoformat()
