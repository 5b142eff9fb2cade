"""Saves and changes notes. REST, MCP and the importer all come through here."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import get_args
from uuid import UUID, uuid4

from pydantic.alias_generators import to_camel
from sqlalchemy import select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import undefer

from app.database.models import Note, Revision
from app.database.models.base import columns_of
from app.database.sessions import ReadSession, WriteSession
from app.database.statements import is_in
from app.kit import clock
from app.kit.errors import Conflict, InvalidField
from app.kit.threads import by_size
from app.memory.indexing.service import queue_indexing
from app.memory.notes import derived
from app.memory.notes.lifecycle import SNAPSHOT, erase_notes
from app.memory.notes.policy import check_policy
from app.memory.notes.schemas import NoteCreate, NoteRead, NoteUpdate, ScopeName, ScopeRef
from app.memory.sources.notes import HISTORY, MEM0_SOURCE, NOTES, REPEAT, has_expired, note_columns
from app.runtime import Runtime
from app.search.specs import next_revision
from app.tenancy.datasets.service import DatasetRef
from app.tenancy.projects.settings import NoteSettings, effective_settings

_BY_WIDTH = get_args(ScopeName)
_IDENTITY = (Note.dataset_id, Note.scope, Note.scope_id, Note.content_hash)
_DESCRIBING = (
    *("title", "category", "source", "tool_name", "turn_id"),
    *("files_read", "files_modified", "metadata"),
)

# The new values of some notes' columns.
Changes = Mapping[Note, Mapping[str, object]]


async def save_notes(
    session: WriteSession,
    runtime: Runtime,
    dataset: DatasetRef,
    bodies: Sequence[NoteCreate],
    drawn_from: Sequence[UUID] = (),
    ids: Sequence[UUID] = (),
) -> list[tuple[Note, bool]]:
    """Each distinct note, and whether it is new. One that is known is marked as seen."""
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
    given: dict[object, NoteCreate] = {}
    extracting = set()
    for body, row, note_id in zip(bodies, made, ids or [uuid4() for _ in bodies], strict=True):
        identity = tuple(row[column.key] for column in _IDENTITY)
        rows.setdefault(identity, row | {"id": note_id})
        given.setdefault(identity, body)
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
    saved = [(note, note.born == revision) for note in notes]
    for note in notes:
        identity = tuple(getattr(note, column.key) for column in _IDENTITY)
        await _fill_in(session, runtime, dataset, note, given[identity])
        if not note.extract_facts and identity in extracting:
            await derived.read_for_facts(session, dataset, note)
    return saved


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


async def mark_seen(session: WriteSession, dataset: DatasetRef, ids: Collection[UUID]) -> None:
    """For notes that were sent again, which pruning counts as a use."""
    seen = update(Note).where(Note.dataset_id == dataset.id, is_in(Note.id, ids))
    await session.execute(
        seen.values(last_seen_at=clock.now()), execution_options={"synchronize_session": False}
    )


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
    if "metadata" in changes:
        own = (REPEAT, HISTORY) if note.source == MEM0_SOURCE else (REPEAT,)
        kept = {key: value for key, value in (note.meta or {}).items() if key in own}
        changes["meta"] = kept | changes.pop("metadata")
    if changes:
        await edit_notes(session, runtime, dataset, {note: changes})
    return note


async def edit_notes(
    session: WriteSession, runtime: Runtime, dataset: DatasetRef, changes: Changes
) -> None:
    """Rewrites them, and brings their facts and narratives in step."""

    def statement(note: Note) -> object:
        return note.content, note.created_at, note.utc_offset, has_expired(note)

    before = {note: statement(note) for note in changes}
    await rewrite_notes(session, runtime, dataset, changes)
    edited = [note for note in changes if statement(note) != before[note]]
    await derived.after_edit(session, runtime, dataset, edited)


async def rewrite_notes(
    session: WriteSession, runtime: Runtime, dataset: DatasetRef, changes: Changes
) -> None:
    def apply() -> None:
        for note, values in changes.items():
            for name, value in values.items():
                setattr(note, name, value)
            for name, value in note_columns(note).items():
                setattr(note, name, value)
            note.embedding_model = note.embedding_progress = None

    await _begin_change(session, runtime, dataset, changes)
    size = sum(len(str(new.get("content", note.content))) + 100 for note, new in changes.items())
    await by_size(size, apply)
    with session.no_autoflush:
        for scope, scope_id in {(note.scope, note.scope_id) for note in changes}:
            here = [note for note in changes if (note.scope, note.scope_id) == (scope, scope_id)]
            if duplicate := await _find_duplicate(session, here, dataset, scope, scope_id):
                raise Conflict(f"Note {duplicate.number} in this scope already has that content")


async def _fill_in(
    session: WriteSession,
    runtime: Runtime,
    dataset: DatasetRef,
    note: Note,
    repeat: NoteCreate | Note,
) -> None:
    """A note takes the title and the category of its repeat, where it has none."""
    offered = {"title": repeat.title, "category": repeat.category}
    if gained := {name: text for name, text in offered.items() if text and not getattr(note, name)}:
        await rewrite_notes(session, runtime, dataset, {note: gained})


def merge_warnings(note: Note, repeat: NoteCreate | NoteRead) -> list[str]:
    """Names what a repeat had that the note which stands for both does not."""
    kept = NoteRead.of(note)
    lost = [
        to_camel(name)
        for name in _DESCRIBING
        if getattr(repeat, name) and getattr(repeat, name) != getattr(kept, name)
    ]
    warning = (
        f"Note {note.number} already had this content, so the two were merged. "
        f"These fields keep the values of that note: {', '.join(lost)}."
    )
    return [warning] if lost else []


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
    moved = await _find_duplicate(session, [note], home, target.scope, target.scope_id or "")
    if moved:
        moved.pinned |= note.pinned
        moved.recall_count += note.recall_count
        moved.last_seen_at = max(moved.last_seen_at, note.last_seen_at)
        await _fill_in(session, runtime, home, moved, note)
    elif home.id == dataset.id:
        await _begin_change(session, runtime, dataset, [note])
        moved = note
    else:
        revision = await next_revision(session, home.id, NOTES.corpus)
        await session.refresh(note, ["terms"])
        moved = _copy(note, dataset_id=home.id, revision=revision, born=revision)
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
    session: ReadSession, notes: Collection[Note], dataset: DatasetRef, scope: str, scope_id: str
) -> Note | None:
    """Another note of that scope with the content of one of these."""
    same = select(Note).filter_by(dataset_id=dataset.id, scope=scope, scope_id=scope_id)
    return await session.scalar(
        same.where(
            Note.copy_of.is_(None),
            is_in(Note.content_hash, [note.content_hash for note in notes]),
            ~is_in(Note.id, [note.id for note in notes if note.dataset_id == dataset.id]),
        ).limit(1)
    )


async def _begin_change(
    session: WriteSession, runtime: Runtime, dataset: DatasetRef, notes: Collection[Note]
) -> None:
    revision, now = await next_revision(session, dataset.id, NOTES.corpus), clock.now()
    await queue_indexing(session, runtime, dataset, NOTES.index_job)
    snapshot = await session.get(Revision, (dataset.id, SNAPSHOT))
    if seen := [note.id for note in notes if snapshot and snapshot.latest >= note.born]:
        whole = select(Note).where(Note.dataset_id == dataset.id, is_in(Note.id, seen))
        left = {"revision": revision, "retired": revision, "updated_at": now}
        for note in (await session.scalars(whole.options(undefer(Note.terms)))).all():
            session.add(_copy(note, id=uuid4(), copy_of=note.id, **left))
    for note in notes:
        note.revision = note.born = revision
        note.updated_at = now


def _copy(note: Note, **changes: object) -> Note:
    return Note(
        **columns_of(note) | {"embedding_model": None, "embedding_progress": None} | changes
    )
