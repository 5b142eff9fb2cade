"""Which notes contradict older ones on their topic. Nothing is stored, so edits count at once."""

from collections.abc import Collection, Sequence
from datetime import datetime
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    SQLColumnExpression,
    Text,
    func,
    literal,
    literal_column,
    select,
    true,
)
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.orm import aliased

from app.database.models import Note
from app.database.sessions import ReadSession
from app.kit.threads import by_size
from app.memory.notes import wording
from app.text.terms import terms

# Of a topic's notes, so many of the latest are compared.
_COMPARED = 20
_DOUBT_CHARS = 1000
_IGNORED = " _-"


def has_topic(note: Note) -> bool:
    """A dated note tells of its own day, so a later one takes nothing from it."""
    return bool(_topic(note)) and not note.dated


async def on_same_topics(
    session: ReadSession, dataset_id: UUID, notes: Sequence[Note], *, with_copies: bool = False
) -> list[Note]:
    """The latest on each topic, less those given. Copies are what snapshots see."""
    titles = sorted({note.title for note in notes if note.title and has_topic(note)})
    if not titles:
        return []
    wanted = func.unnest(literal(titles, ARRAY(Text))).table_valued("title").render_derived()
    latest = (
        select(Note)
        .where(
            Note.dataset_id == dataset_id,
            _topic_in_sql(Note.title) == _topic_in_sql(wanted.c.title),
        )
        .where(Note.title.is_not(None), true() if with_copies else Note.copy_of.is_(None))
        .order_by(Note.created_at.desc())
        .limit(_COMPARED)
        .lateral()
    )
    found = await session.scalars(
        select(aliased(Note, latest)).select_from(wanted).join(latest, true())
    )
    given = {note.id for note in notes}
    return [note for note in dict.fromkeys(found) if note.id not in given]


async def contradicted_by(
    session: ReadSession, dataset_ids: Collection[UUID], note: Note
) -> list[Note]:
    """The older notes that it contradicts, newest first."""
    others = [
        other for each in dataset_ids for other in await on_same_topics(session, each, [note])
    ]
    pairs = await contradictions(others, [note])
    return [older for older, _ in reversed(pairs)]


async def contradictions(older: Sequence[Note], newer: Sequence[Note]) -> list[tuple[Note, Note]]:
    """Each of `older` with each of `newer` that contradicts it, oldest first."""
    pairs = _on_one_topic(older, newer)
    return await by_size(sum(len(a.content) + len(b.content) for a, b in pairs), _opposed, pairs)


def in_doubt(older: Sequence[Note], newer: Sequence[Note]) -> set[Note]:
    """Those of `older` that a later note on their topic may contradict in other words."""

    def words(note: Note) -> set[str]:
        return set(terms(note.content[:_DOUBT_CHARS]))

    return {old for old, new in _on_one_topic(older, newer) if words(old) & words(new)}


def _on_one_topic(older: Sequence[Note], newer: Sequence[Note]) -> list[tuple[Note, Note]]:
    """Each of `older` with each of `newer` that came later on its topic, whatever it says."""
    older, newer = ([note for note in notes if has_topic(note)] for notes in (older, newer))
    topics = {note: _topic(note) for note in (*older, *newer)}
    return [
        (old, new)
        for old in sorted(older, key=_stated)
        for new in newer
        if topics[old] == topics[new] and _apply_together(old, new) and _stated(old) < _stated(new)
    ]


def _opposed(pairs: list[tuple[Note, Note]]) -> list[tuple[Note, Note]]:
    notes = {note for pair in pairs for note in pair}
    read = {note: wording.clauses(note.content, note.title or "") for note in notes}
    return [(old, new) for old, new in pairs if wording.disagree(read[old], read[new])]


def _topic(note: Note) -> str:
    return (note.title or "").lower().translate(str.maketrans("", "", _IGNORED))


def _topic_in_sql(title: SQLColumnExpression[str | None]) -> ColumnElement[str]:
    """As the index `ix_notes_topic` spells it, which a parameter would not match."""
    return func.translate(func.lower(title), literal_column(f"'{_IGNORED}'"), literal_column("''"))


def _apply_together(one: Note, other: Note) -> bool:
    """Two projects may each have their own way, and a session's notes are its own."""
    if "session" in (one.scope, other.scope):
        return (one.scope, one.scope_id) == (other.scope, other.scope_id)
    # Between datasets, a project has the id of each.
    return one.scope_id == other.scope_id or not (
        one.scope_id and other.scope_id and one.dataset_id == other.dataset_id
    )


def _stated(note: Note) -> tuple[datetime, int]:
    """When it was last said to be true: written, edited, verified or saved again."""
    moments = [note.created_at, note.last_verified_at or note.created_at]
    promoted = note.promoted_at and note.promoted_at >= note.updated_at
    if note.updated_at > note.received_at and not (promoted or note.copy_of):
        moments.append(note.updated_at)
    # Importing a file again also marks its notes as seen.
    if note.last_seen_at > note.received_at and note.id.version != 5:
        moments.append(note.last_seen_at)
    return max(moments), note.number
