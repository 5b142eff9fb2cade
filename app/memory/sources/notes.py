"""Notes."""

import hashlib
import math
import re

from sqlalchemy import ColumnElement, Double, Text, case, cast, func, literal
from sqlalchemy.dialects.postgresql import JSONB

from app.database.models import Claim, Note
from app.database.models.base import Json
from app.database.models.notes import NotePassage
from app.jobs.kinds import JobKind
from app.kit import clock
from app.memory.sources.descriptions import ClaimSourceTable
from app.search.specs import CorpusSpec, epoch_seconds, passage_vectors
from app.text.terms import term_hashes

# A key in the metadata of an imported note that has the text of another. It keeps the two apart.
REPEAT = "memshelf:repeat"

# The `source` of a memory of Mem0's API. Its metadata may hold its earlier versions, which only
# Mem0's history route and an export give out, and the last day on which it is recalled.
MEM0_SOURCE = "mem0"
HISTORY = "history"
_EXPIRY = "expiration_date"
_IS_MEM0 = Note.source == MEM0_SOURCE
_LAST_DAY = case(
    (_IS_MEM0 & (func.jsonb_typeof(Note.meta[_EXPIRY]) == "string"), Note.meta[_EXPIRY].astext)
)
# What replies show of a note's metadata, and what `where` filters see.
SHOWN_METADATA: ColumnElement[Json | None] = case(
    (_IS_MEM0, Note.meta.op("-", return_type=JSONB)(cast(literal(HISTORY), Text))), else_=Note.meta
)

_INNER_SPACE = re.compile(r"(?<=\S)\s+")


def shown_metadata(note: Note) -> Json | None:
    if note.source != MEM0_SOURCE or not note.meta:
        return note.meta
    return {key: value for key, value in note.meta.items() if key != HISTORY}


def is_past(last_day: object) -> bool:
    return isinstance(last_day, str) and last_day < clock.now().date().isoformat()


def has_expired(note: Note) -> bool:
    return note.source == MEM0_SOURCE and is_past((note.meta or {}).get(_EXPIRY))


def unexpired() -> ColumnElement[bool]:
    today = clock.now().date().isoformat()
    return func.coalesce(_LAST_DAY, today) >= today


def note_heading(note: Note) -> str:
    """What a note is found by besides its content. A dated one is found by its date."""
    day = clock.at_offset(note.created_at, note.utc_offset)
    spelled = f"{day:%A} {day.day} {day:%B %Y} ({day:%Y-%m-%d})" if note.dated else None
    return " / ".join(filter(None, (spelled, note.category, note.title)))


def content_hash(content: str, occasion: str = "") -> str:
    """A scope has one note of each. The same content on another occasion is another note."""
    # Spacing does not tell notes apart, but indentation does, as it may be code.
    lines = (_INNER_SPACE.sub(" ", line.rstrip()) for line in content.strip().splitlines())
    plain = "\n".join(filter(None, lines))
    return hashlib.sha256(f"{occasion} {plain}".encode()).hexdigest()


def note_columns(note: Note) -> dict[str, object]:
    """The columns that follow from what a note says."""
    day = clock.at_offset(note.created_at, note.utc_offset).date() if note.dated else ""
    return {
        "content_hash": content_hash(note.content, f"{day}{(note.meta or {}).get(REPEAT, '')}"),
        "terms": term_hashes(f"{note_heading(note)} {note.content}"),
    }


NOTES = ClaimSourceTable(
    model=Note,
    kind="note",
    stored_at=Note.received_at,
    exported=Note.copy_of.is_(None),
    export_order=(Note.created_at,),
    current=lambda: Note.copy_of.is_(None),
    index_job=JobKind.INDEX_NOTES,
    embedding_model=Note.embedding_model,
    preview=Note.content,
    passages=NotePassage,
    claim_column=Claim.note_id,
    heading=note_heading,
    speaker=lambda note: f"note ({note.title})" if note.title else "note",
    search_columns=note_columns,
    revision_columns=("revision", "born"),
    corpus=CorpusSpec(
        Note,
        "notes",
        passage_vectors(Note, NotePassage),
        numbers={
            "said": epoch_seconds(Note.created_at),
            "received": epoch_seconds(func.greatest(Note.received_at, Note.updated_at)),
            "born": Note.born,
            "retired": func.coalesce(cast(Note.retired, Double), math.inf),
        },
        labels={
            "scope": Note.scope + ":" + Note.scope_id,
            "kind": Note.kind,
            "last_day": _LAST_DAY,
        },
    ),
)
