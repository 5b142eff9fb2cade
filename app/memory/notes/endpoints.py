from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Path, Query, Response
from sqlalchemy import select
from sqlalchemy.ext.asyncio import AsyncSession

from app.database.models import Note
from app.jobs import queue
from app.jobs.service import admit
from app.kit import clock
from app.kit.errors import InvalidField, NotFound
from app.kit.schemas import Id
from app.memory.notes import derived, jobs, lifecycle, queries, schemas, search, service
from app.memory.notes.schemas import NoteRead, NoteReply
from app.runtime import Caller
from app.runtime.access import audited, only_reads
from app.runtime.dependencies import App, DatasetPath, Reading, Who, Writing
from app.tenancy.datasets.service import Lock, Scope, ensure_dataset, find_dataset

router = APIRouter(prefix="/memory/notes/datasets/{dataset}", tags=["Notes"])

NoteId = Annotated[Id, Path(alias="noteId")]


async def _note(
    session: AsyncSession, caller: Caller, dataset: str, note_id: UUID, lock: Lock | None
) -> tuple[Scope, Note]:
    scope = await find_dataset(session, caller, dataset, lock)
    if scope and (note := await service.find_note(session, scope, note_id)):
        return scope, note
    raise NotFound("Note")


@router.post("/notes", status_code=201, responses={200: {"model": schemas.NoteSaved}})
async def save_note(
    dataset: DatasetPath,
    body: schemas.NoteCreate,
    caller: Who,
    session: Writing,
    runtime: App,
    response: Response,
) -> schemas.NoteSaved:
    """The same content in the same scope is one note: saving it again gives 200."""
    await admit(runtime, caller)
    scope = await ensure_dataset(session, caller, dataset)
    [(note, created)] = await service.save_notes(session, runtime, scope, [body])
    response.status_code = 201 if created else 200
    return schemas.NoteSaved(note=NoteRead.of(note), created=created)


@router.get("/notes")
async def list_notes(
    dataset: DatasetPath,
    query: Annotated[schemas.NoteFilter, Query()],
    caller: Who,
    session: Reading,
) -> schemas.NotePage:
    """Newest first."""
    scope = await find_dataset(session, caller, dataset)
    return await queries.list_notes(session, scope.id if scope else None, query)


@router.get("/notes/{noteId}")
async def get_note(
    dataset: DatasetPath, note_id: NoteId, caller: Who, session: Reading
) -> NoteReply:
    _, note = await _note(session, caller, dataset, note_id, None)
    return NoteReply(note=NoteRead.of(note))


@router.patch("/notes/{noteId}")
async def update_note(
    dataset: DatasetPath,
    note_id: NoteId,
    body: schemas.NoteUpdate,
    caller: Who,
    session: Writing,
    runtime: App,
) -> NoteReply:
    """Edits or pins it."""
    scope, note = await _note(session, caller, dataset, note_id, Lock.ERASE)
    return NoteReply(
        note=NoteRead.of(await service.update_note(session, runtime, scope, note, body))
    )


@router.delete("/notes/{noteId}")
@audited
async def delete_note(
    dataset: DatasetPath, note_id: NoteId, caller: Who, session: Writing, runtime: App
) -> schemas.NoteDeleted:
    """Erases it, with its facts. A narrative that drew on it is written again without it."""
    scope, note = await _note(session, caller, dataset, note_id, Lock.ERASE)
    await lifecycle.erase_notes(session, runtime, scope, Note.id == note.id)
    return schemas.NoteDeleted(note_id=note_id)


@router.post("/notes/{noteId}/promote")
async def promote_note(
    dataset: DatasetPath,
    note_id: NoteId,
    body: schemas.ScopeRef,
    caller: Who,
    session: Writing,
    runtime: App,
) -> NoteReply:
    """Moves it to a wider scope. If that scope has the same content, the two become one."""
    scope, note = await _note(session, caller, dataset, note_id, Lock.ERASE)
    return NoteReply(
        note=NoteRead.of(await service.promote_note(session, runtime, scope, note, body))
    )


@router.post("/notes/{noteId}/verify")
async def verify_note(
    dataset: DatasetPath, note_id: NoteId, caller: Who, session: Writing
) -> NoteReply:
    """Records that it was found to be still true."""
    _, note = await _note(session, caller, dataset, note_id, Lock.WRITE)
    note.last_verified_at = clock.now()
    return NoteReply(note=NoteRead.of(note))


@router.post("/search")
@only_reads
async def search_notes(
    dataset: DatasetPath, body: schemas.NoteSearch, caller: Who, runtime: App
) -> schemas.NoteMatches:
    """Over the union of the given scopes, best first."""
    async with runtime.db.read() as session:
        scope = await find_dataset(session, caller, dataset)
    if scope is None:
        return schemas.NoteMatches(notes=[])
    query = await runtime.meter(caller, scope.id, "notes.search").query(body.query)
    notes = await search.search_notes(runtime, [scope], query, body)
    return schemas.NoteMatches(notes=notes, degraded=["embedding"] if query.degraded else [])


@router.get("/prelude")
async def get_prelude(
    dataset: DatasetPath,
    query: Annotated[schemas.PreludeQuery, Query()],
    caller: Who,
    session: Reading,
) -> schemas.Prelude:
    """The `long_term` notes, as a block for an agent to load when it starts."""
    scope = await find_dataset(session, caller, dataset)
    return await queries.prelude(session, [scope.id] if scope else [], query)


@router.post("/prune")
@only_reads
@audited
async def prune_notes(
    dataset: DatasetPath, body: schemas.Prune, caller: Who, session: Writing, runtime: App
) -> schemas.Pruned:
    """Drops notes that have gone unused, unless they are pinned or `long_term`.

    A read-only caller may ask for a dry run.
    """
    if scope := await find_dataset(session, caller, dataset, None if body.dry_run else Lock.ERASE):
        return await lifecycle.prune(session, runtime, caller, scope, body)
    return schemas.Pruned(dry_run=body.dry_run, count=0, notes=[])


@router.post("/narratives", status_code=202)
async def narrate_turn(
    dataset: DatasetPath, body: schemas.Narrate, caller: Who, session: Writing, runtime: App
) -> schemas.Queued:
    """Queues one narrative note, to be written from the raw notes of a turn, over any before."""
    await admit(runtime, caller)
    scope = await find_dataset(session, caller, dataset, Lock.WRITE)
    raw = select(Note.id).where(
        Note.dataset_id == (scope.id if scope else None), jobs.raw_notes_of(body)
    )
    if scope is None or await session.scalar(raw.limit(1)) is None:
        raise InvalidField("turnId", "no raw note in this scope has it")
    await queue.enqueue(session, scope, derived.NARRATE, payload=body.model_dump())
    return schemas.Queued()


@router.post("/snapshots", status_code=201)
async def take_snapshot(dataset: DatasetPath, caller: Who, session: Writing) -> schemas.Snapshot:
    """Reads with this watermark see the notes as they are now, less any that get erased."""
    scope = await ensure_dataset(session, caller, dataset)
    return schemas.Snapshot(watermark=await lifecycle.take_snapshot(session, scope))


@router.get("/health")
async def get_notes_health(dataset: DatasetPath, caller: Who, runtime: App) -> schemas.NotesHealth:
    await runtime.usage.flush()
    async with runtime.db.read() as session:
        scope = await find_dataset(session, caller, dataset)
        return await queries.health(session, runtime, caller, scope.id if scope else None)
