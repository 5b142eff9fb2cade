"""Lists of notes, the prelude, and the health report."""

from collections import Counter
from datetime import timedelta
from typing import get_args
from uuid import UUID

from sqlalchemy import ColumnElement, func, or_, select

from app.database.models import Note, UsageLog
from app.database.paging import page_of
from app.database.sessions import ReadSession
from app.database.where import matching
from app.kit import clock
from app.memory.indexing.service import embedder_health
from app.memory.notes import schemas
from app.memory.notes.lifecycle import PRUNE
from app.memory.sources.notes import SHOWN_METADATA, unexpired
from app.runtime import Caller, Runtime
from app.text.cleaning import one_line
from app.text.recalled import PRELUDE_INTRO
from app.text.tokens import count_tokens

_WEEK = timedelta(days=7)
_PRELUDE_CANDIDATES = 2000


def _visible(dataset_id: UUID | None, watermark: int | None) -> ColumnElement[bool]:
    if watermark is None:
        return (Note.dataset_id == dataset_id) & Note.copy_of.is_(None)
    unretired = or_(Note.retired.is_(None), Note.retired > watermark)
    return (Note.dataset_id == dataset_id) & (Note.born <= watermark) & unretired


async def list_notes(
    session: ReadSession, dataset_id: UUID | None, query: schemas.NoteFilter
) -> schemas.NotePage:
    wanted = query.model_dump(include={"scope", "scope_id", "kind", "pinned"}, exclude_none=True)
    statement = select(Note).filter_by(**wanted).where(_visible(dataset_id, query.watermark))
    statement = statement.where(matching(query.where, SHOWN_METADATA))
    page, cursor = await page_of(
        session, statement, Note.created_at, Note.id, cursor=query.cursor, limit=query.limit
    )
    return schemas.NotePage(
        notes=[schemas.NoteRead.of(note) for (note,) in page], next_cursor=cursor
    )


def note_line(note: Note) -> str:
    title = f"{note.title}: " if note.title else ""
    day = clock.at_offset(note.created_at, note.utc_offset)
    return f"- [{day:%Y-%m-%d}] {one_line(title + note.content)}"


async def prelude(
    session: ReadSession, dataset_ids: list[UUID], query: schemas.PreludeQuery
) -> schemas.Prelude:
    """The long-term notes, pinned ones first and then the newest, as far as they fit."""
    visible = or_(False, *(_visible(i, query.watermark) for i in dataset_ids))
    lasting = visible & (Note.scope == "long_term") & unexpired()
    total = await session.scalar(select(func.count()).select_from(Note).where(lasting)) or 0
    ranked = select(Note).where(lasting).order_by(Note.pinned.desc(), Note.created_at.desc())
    lines, notes = [PRELUDE_INTRO], []
    left = query.max_tokens - count_tokens(PRELUDE_INTRO)
    for note in await session.scalars(ranked.limit(_PRELUDE_CANDIDATES)):
        line = note_line(note)
        # No token stands for more than four characters, which spares most of the counting.
        if len(line) <= 4 * left and (cost := count_tokens("\n" + line)) <= left:
            left -= cost
            lines.append(line)
            notes.append(schemas.NoteRead.of(note))
    context = "\n".join(lines) if notes else ""
    return schemas.Prelude(
        context=context, token_count=count_tokens(context), notes=notes, omitted=total - len(notes)
    )


async def health(
    session: ReadSession, runtime: Runtime, caller: Caller, dataset_id: UUID | None
) -> schemas.NotesHealth:
    since = clock.now() - _WEEK
    count = func.count()
    groups = await session.execute(
        select(
            Note.kind,
            Note.scope,
            count,
            count.filter(Note.embedding_model == (runtime.providers.embedding_model or "")),
            count.filter(Note.received_at >= since),
            count.filter(Note.promoted_at >= since),
        )
        .where(_visible(dataset_id, None))
        .group_by(Note.kind, Note.scope)
    )
    by_kind = Counter(dict.fromkeys(get_args(schemas.Kind), 0))
    by_scope = Counter(dict.fromkeys(get_args(schemas.ScopeName), 0))
    week, embedded = schemas.LastWeek(), 0
    for kind, scope, notes, with_vector, captured, promoted in groups:
        by_kind[kind] += notes
        by_scope[scope] += notes
        embedded += with_vector
        week.captured += captured
        week.promoted += promoted
    week.pruned = (
        await session.scalar(
            select(func.sum(UsageLog.counts["pruned"].as_integer())).where(
                UsageLog.project_id == caller.project_id,
                UsageLog.created_at >= since,
                UsageLog.dataset_id == dataset_id,
                UsageLog.operation == PRUNE,
            )
        )
        or 0
    )
    return schemas.NotesHealth(
        total=by_kind.total(),
        by_kind=by_kind,
        by_scope=by_scope,
        embedded=embedded,
        unembedded=by_kind.total() - embedded,
        last_week=week,
        capture_rate=round(week.captured / _WEEK.days, 2),
        embedder=await embedder_health(session, runtime, caller),
    )
