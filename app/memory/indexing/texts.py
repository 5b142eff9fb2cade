"""The text that stands for each kind of row in search."""

import re
from datetime import date
from typing import Any, Protocol

from app.database.models import Message, Note
from app.kit import clock
from app.text.dates import time_phrases
from app.text.own_words import without_recalled
from app.text.splitting import passages
from app.text.terms import term_hashes

_FIRST_PERSON = re.compile(r"\b(?:i|im|my|we|our)\b", re.IGNORECASE)


class Triple(Protocol):
    @property
    def subject(self) -> str: ...
    @property
    def predicate(self) -> str: ...
    @property
    def object(self) -> str: ...


def fact_text(fact: Triple) -> str:
    return f"{fact.subject} {fact.predicate.replace('_', ' ')} {fact.object}"


def message_columns(role: str, content: str) -> dict[str, Any]:
    """What word search and ranking need of a message. They are stored with it."""
    text = without_recalled(content)
    opening = text[:1000] if role == "user" else ""
    dated = bool(time_phrases(opening, date(2000, 1, 1))) if opening else False
    return {
        "terms": term_hashes(text),
        "self_disclosure": bool(_FIRST_PERSON.search(opening)) + 2 * dated,
    }


def note_heading(note: Note) -> str:
    """What a note is found by besides its content. A dated one is found by its date."""
    day = clock.at_offset(note.created_at, note.utc_offset)
    spelled = f"{day:%A} {day.day} {day:%B %Y} ({day:%Y-%m-%d})" if note.dated else None
    return " / ".join(filter(None, (spelled, note.category, note.title)))


def passages_of(row: Message | Note, length: int) -> list[str]:
    """A speaker's name goes in front, since questions name people and turns say "I"."""
    heading = note_heading(row) if isinstance(row, Note) else row.name
    prefix = f"{heading}: " if heading else ""
    return [
        prefix + text for text in passages(without_recalled(row.content), length) if text.strip()
    ]
