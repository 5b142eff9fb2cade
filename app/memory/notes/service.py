"""Saves and changes notes. REST, MCP and the importer all come through here."""

import asyncio
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import get_args
from uuid import UUID, uuid4

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from app.database.models import Note, Revision
from app.database.models.base import columns_of
from app.database.sessions import ReadSession, WriteSession
from app.kit import clock
from app.kit.errors import Conflict, InvalidField
from app.memory.indexing.service import queue_indexing
from app.memory.notes import derived
from app.memory.notes.lifecycle import SNAPSHOT, erase_notes
from app.memory.notes.policy import check_policy
from app.memory.notes.schemas import NoteCreate, NoteUpdate, ScopeName, ScopeRef
from app.memory.sources.notes import NOTES, REPEAT, note_columns
from app.runtime import Runtime
from app.search.specs import next_revision
from app.tenancy.datasets.service import DatasetRef
from app.tenancy.projects.settings import NoteSettings, effective_settings

_BY_WIDTH = get_args(ScopeName)
_IDENTITY = (Note.dataset_id, Note.scope, Note.scope_id, Note.content_hash)


async def save_notes(
    session: WriteSession,
    runtime: Runtime,
    dataset: DatasetRef,
    bodies: Sequence[NoteCreate],
    drawn_from: Sequence[UUID] = (),
    ids: Sequence[UUID] = (),
) -> list[tuple[Note, bool]]:
    """Each distinct note, and whether it is new. One that is known is only marked as seen."""
    policy = effective_settings(runtime, dataset.project_settings).notes
    now = clock.now()
    revision = await next_revision(session, dataset.id, NOTES.corpus)
    shared = {
        "dataset_id": dataset.id,
        "drawn_from": list(drawn_from),
        "revision": revision,
        "born": revision,
    }
    made = await asyncio.to_thread(lambda: [_row(body, policy, now) | shared for body in bodies])
    rows: dict[object, dict[str, object]] = {}
    extracting = set()
    for body, row, note_id in zip(bodies, made, ids or [uuid4() for _ in bodies], strict=True):
        identity = tuple(row[column.key] for column in _IDENTITY)
        rows.setdefault(identity, row | {"id": note_id})
        if body.extract_facts:
            extracting.add(identity)
    statement = insert(Note)
    statement = statement.on_conflict_do_update(
        index_elements=_IDENTITY,
        index_where=Note.copy_of.is_(None),
        set_={"last_seen_at": now, "pinned": Note.pinned | statement.excluded.pinned},
    )
    notes = (
        await session.scalars(
            statement.returning(Note), list(rows.values()), execution_options={"render_nulls": True}
        )
    ).all()
    await queue_indexing(session, runtime, dataset, NOTES.index_job)
    for note in notes:
        if not note.extract_facts and tuple(getattr(note, c.key) for c in _IDENTITY) in extracting:
            await derived.read_for_facts(session, dataset, note)
    return [(note, note.born == revision) for note in notes]


def _row(body: NoteCreate, policy: NoteSettings, now: datetime) -> dict[str, object]:
    check_policy(body, policy)
    row = body.model_dump(exclude={"metadata", "extract_facts"}) | {
        "scope_id": body.scope_id or "",
        "meta": body.metadata,
        "recall_count": 0,
        "created_at": body.created_at or now,
        "utc_offset": clock.offset_minutes(body.created_at or now),
        **dict.fromkeys(("received_at", "updated_at", "last_seen_at"), now),
    }
    return row | note_columns(Note(**row))


async def find_note(session: ReadSession, dataset: DatasetRef, key: UUID | int) -> Note | None:
    """By its id, or by its number."""
    wanted = Note.id == key if isinstance(key, UUID) else Note.number == key
    current = select(Note).where(Note.dataset_id == dataset.id, Note.copy_of.is_(None))
    return await session.scalar(current.where(wanted))


async def update_note(
    session: WriteSession, runtime: Runtime, dataset: DatasetRef, note: Note, body: NoteUpdate
) -> Note:
    """Like `promote_note`, it needs the exclusive lock on the dataset."""
    check_policy(body, effective_settings(runtime, dataset.project_settings).notes)
    changes = body.model_dump(exclude_none=True)
    note.pinned = changes.pop("pinned", note.pinned)
    if not changes:
        return note
    edited = changes.get("content", note.content) != note.content
    if "metadata" in changes:
        kept = {key: value for key, value in (note.meta or {}).items() if key == REPEAT}
        changes["meta"] = kept | changes.pop("metadata")
    await rewrite_note(session, runtime, dataset, note, changes)
    if edited:
        await derived.after_edit(session, runtime, dataset, note)
    return note


async def rewrite_note(
    session: WriteSession,
    runtime: Runtime,
    dataset: DatasetRef,
    note: Note,
    changes: Mapping[str, object],
) -> None:
    await _begin_change(session, runtime, dataset, note)
    with session.no_autoflush:
        for name, value in changes.items():
            setattr(note, name, value)
        for name, value in note_columns(note).items():
            setattr(note, name, value)
        note.embedding_model = note.embedding_progress = None
        if duplicate := await _find_duplicate(session, note, dataset, note.scope, note.scope_id):
            raise Conflict(f"Note {duplicate.number} in this scope already has that content")


async def promote_note(
    session: WriteSession,
    runtime: Runtime,
    dataset: DatasetRef,
    note: Note,
    target: ScopeRef,
    home: DatasetRef | None = None,
) -> Note:
    """Move a note to a wider scope. `home` is the dataset for that scope, if it is another."""
    if _BY_WIDTH.index(target.scope) <= _BY_WIDTH.index(note.scope):
        raise InvalidField("scope", f"must be wider than {note.scope}: promotion is one-way")
    home = home or dataset
    moved = await _find_duplicate(session, note, home, target.scope, target.scope_id or "")
    if moved:
        moved.pinned |= note.pinned
        moved.recall_count += note.recall_count
    elif home.id == dataset.id:
        await _begin_change(session, runtime, dataset, note)
        moved = note
    else:
        revision = await next_revision(session, home.id, NOTES.corpus)
        moved = await _copy(session, note, dataset_id=home.id, revision=revision, born=revision)
        if await session.get(Note, (home.id, note.id)):  # one file was imported into both
            moved.id = uuid4()
        await queue_indexing(session, runtime, home, NOTES.index_job)
    moved.scope, moved.scope_id, moved.promoted_at = (
        target.scope,
        target.scope_id or "",
        clock.now(),
    )
    if moved is not note:
        session.add(moved)
        await session.flush()
        await derived.hand_over(session, runtime, dataset, note, home, moved)
        await erase_notes(session, runtime, dataset, Note.id == note.id)
    await session.flush()
    return moved


async def _find_duplicate(
    session: ReadSession, note: Note, dataset: DatasetRef, scope: str, scope_id: str
) -> Note | None:
    same = select(Note).filter_by(
        dataset_id=dataset.id, scope=scope, scope_id=scope_id, content_hash=note.content_hash
    )
    return await session.scalar(same.where(Note.copy_of.is_(None), Note.id != note.id))


async def _begin_change(
    session: WriteSession, runtime: Runtime, dataset: DatasetRef, note: Note
) -> None:
    revision = await next_revision(session, dataset.id, NOTES.corpus)
    snapshot = await session.get(Revision, (dataset.id, SNAPSHOT))
    if snapshot and snapshot.latest >= note.born:
        left = {"revision": revision, "retired": revision, "updated_at": clock.now()}
        session.add(await _copy(session, note, id=uuid4(), copy_of=note.id, **left))
    note.revision = note.born = revision
    note.updated_at = clock.now()
    await queue_indexing(session, runtime, dataset, NOTES.index_job)


async def _copy(session: WriteSession, note: Note, **changes: object) -> Note:
    await session.refresh(note, ["terms"])
    return Note(
        **columns_of(note) | {"embedding_model": None, "embedding_progress": None} | changes
    )
