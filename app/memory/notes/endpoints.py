from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Path, Query, Request, Response
from sqlalchemy import select

from app.database.models import Note
from app.database.sessions import ReadSession
from app.jobs import queue
from app.jobs.kinds import JobKind
from app.jobs.service import admit
from app.kit import clock
from app.kit.errors import InvalidField, NotFound
from app.kit.schemas import Id
from app.memory.notes import jobs, lifecycle, queries, schemas, search, service
from app.memory.notes.contradictions import contradicted_by
from app.memory.notes.schemas import NoteRead, NoteReply
from app.runtime import Caller
from app.runtime.access import AuditDetails, audited, leave_unaudited, only_reads
from app.runtime.dependencies import (
    CallerDep,
    DatasetPath,
    ReadSessionDep,
    RuntimeDep,
    WriteSessionDep,
)
from app.tenancy.datasets.service import (
    DatasetRef,
    Lock,
    dataset_by_id,
    ensure_dataset,
    find_dataset,
)

router = APIRouter(prefix="/memory/notes/datasets/{dataset}", tags=["Notes"])

NoteId = Annotated[Id, Path(alias="noteId")]


async def _note(
    session: ReadSession, caller: Caller, dataset_name: str, note_id: UUID, lock: Lock | None
) -> tuple[DatasetRef, Note]:
    dataset = await find_dataset(session, caller, dataset_name, lock)
    if dataset and (note := await service.find_note(session, dataset, note_id)):
        return dataset, note
    raise NotFound("Note")


@router.post("/notes", status_code=201, responses={200: {"model": schemas.NoteSaved}})
async def save_note(
    dataset_name: DatasetPath,
    body: schemas.NoteCreate,
    caller: CallerDep,
    session: WriteSessionDep,
    runtime: RuntimeDep,
    response: Response,
) -> schemas.NoteSaved:
    """The same content in the same scope is one note: saving it again gives 200."""
    await admit(runtime, caller)
    dataset = await ensure_dataset(session, caller, dataset_name)
    [(note, created)] = await service.save_notes(session, runtime, dataset, [body])
    response.status_code = 201 if created else 200
    older = await contradicted_by(session, [dataset.id], note)
    return schemas.NoteSaved(
        note=NoteRead.of(note),
        created=created,
        contradicts=[NoteRead.of(each) for each in older],
        warnings=service.merge_warnings(note, body),
    )


@router.get("/notes")
async def list_notes(
    dataset_name: DatasetPath,
    query: Annotated[schemas.NoteFilter, Query()],
    caller: CallerDep,
    session: ReadSessionDep,
) -> schemas.NotePage:
    """Newest first."""
    dataset = await find_dataset(session, caller, dataset_name)
    return await queries.list_notes(session, dataset.id if dataset else None, query)


@router.get("/notes/{noteId}")
async def get_note(
    dataset_name: DatasetPath, note_id: NoteId, caller: CallerDep, session: ReadSessionDep
) -> NoteReply:
    _, note = await _note(session, caller, dataset_name, note_id, None)
    return NoteReply(note=NoteRead.of(note))


@router.patch("/notes/{noteId}")
async def update_note(
    dataset_name: DatasetPath,
    note_id: NoteId,
    body: schemas.NoteUpdate,
    caller: CallerDep,
    session: WriteSessionDep,
    runtime: RuntimeDep,
) -> NoteReply:
    """Edits or pins it."""
    dataset, note = await _note(session, caller, dataset_name, note_id, Lock.EXCLUSIVE)
    return NoteReply(
        note=NoteRead.of(await service.update_note(session, runtime, dataset, note, body))
    )


@router.delete("/notes/{noteId}")
@audited
async def delete_note(
    dataset_name: DatasetPath,
    note_id: NoteId,
    caller: CallerDep,
    session: WriteSessionDep,
    runtime: RuntimeDep,
) -> schemas.NoteDeleted:
    """Erases it, with its facts. A narrative that drew on it is written again without it."""
    dataset, note = await _note(session, caller, dataset_name, note_id, Lock.EXCLUSIVE)
    await lifecycle.erase_notes(session, runtime, dataset, Note.id == note.id)
    return schemas.NoteDeleted(note_id=note_id)


@router.post("/notes/{noteId}/promote")
async def promote_note(
    dataset_name: DatasetPath,
    note_id: NoteId,
    body: schemas.ScopeRef,
    caller: CallerDep,
    session: WriteSessionDep,
    runtime: RuntimeDep,
) -> schemas.NotePromoted:
    """Moves it to a wider scope. If that scope has the same content, the two become one."""
    dataset, note = await _note(session, caller, dataset_name, note_id, Lock.EXCLUSIVE)
    before = NoteRead.of(note)
    moved = await service.promote_note(session, runtime, dataset, note, body)
    return schemas.NotePromoted(
        note=NoteRead.of(moved),
        merged=moved is not note,
        warnings=service.merge_warnings(moved, before),
    )


@router.post("/notes/{noteId}/verify")
async def verify_note(
    dataset_name: DatasetPath, note_id: NoteId, caller: CallerDep, session: WriteSessionDep
) -> NoteReply:
    """Records that it was found to be still true."""
    _, note = await _note(session, caller, dataset_name, note_id, Lock.SHARED)
    note.last_verified_at = clock.now()
    return NoteReply(note=NoteRead.of(note))


@router.post("/search")
@only_reads
async def search_notes(
    dataset_name: DatasetPath, body: schemas.NoteSearch, caller: CallerDep, runtime: RuntimeDep
) -> schemas.NoteMatches:
    """Over the union of the given scopes, best first."""
    async with runtime.db.read() as session:
        dataset = await find_dataset(session, caller, dataset_name)
    if dataset is None:
        return schemas.NoteMatches(notes=[])
    query = await runtime.meter(caller, dataset, "notes.search").query(body.query)
    notes = await search.search_notes(runtime, [dataset], query, body)
    return schemas.NoteMatches(notes=notes, degraded=["embedding"] if query.degraded else [])


@router.get("/prelude")
async def get_prelude(
    dataset_name: DatasetPath,
    query: Annotated[schemas.PreludeQuery, Query()],
    caller: CallerDep,
    session: ReadSessionDep,
) -> schemas.Prelude:
    """The `long_term` notes, as a block for an agent to load when it starts."""
    dataset = await find_dataset(session, caller, dataset_name)
    return await queries.prelude(session, [dataset.id] if dataset else [], query)


@router.post("/prune")
@only_reads
@audited
async def prune_notes(
    dataset_name: DatasetPath,
    body: schemas.Prune,
    caller: CallerDep,
    session: WriteSessionDep,
    runtime: RuntimeDep,
    request: Request,
    audit: AuditDetails,
) -> schemas.Pruned:
    """Drops notes that have gone unused, unless they are pinned or `long_term`, and their facts.

    A read-only caller may ask for a dry run.
    """
    dataset = await find_dataset(
        session, caller, dataset_name, None if body.dry_run else Lock.EXCLUSIVE
    )
    if dataset and body.dry_run:  # it needs the lock too, but not the right to write
        dataset = await dataset_by_id(session, dataset.id, Lock.EXCLUSIVE)
    pruned = schemas.Pruned(dry_run=body.dry_run, count=0, notes=[])
    if dataset:
        pruned = await lifecycle.prune(session, runtime, caller, dataset, body)
    if body.dry_run:
        leave_unaudited(request)
    audit.update(pruned.audit_details())
    return pruned


@router.post("/narratives", status_code=202)
async def narrate_turn(
    dataset_name: DatasetPath,
    body: schemas.Narrate,
    caller: CallerDep,
    session: WriteSessionDep,
    runtime: RuntimeDep,
) -> schemas.Queued:
    """Queues one narrative note, to be written from the raw notes of a turn, over any before."""
    await admit(runtime, caller)
    dataset = await find_dataset(session, caller, dataset_name, Lock.SHARED)
    raw = select(Note.id).where(
        Note.dataset_id == (dataset.id if dataset else None), jobs.raw_notes_of(body)
    )
    if dataset is None or await session.scalar(raw.limit(1)) is None:
        raise InvalidField("turnId", "no raw note in this scope has it")
    await queue.enqueue(session, dataset, JobKind.NARRATE, payload=body.model_dump())
    return schemas.Queued()


@router.post("/snapshots", status_code=201)
async def take_snapshot(
    dataset_name: DatasetPath, caller: CallerDep, session: WriteSessionDep
) -> schemas.Snapshot:
    """Reads with this watermark see the notes as they are now, less any that get erased."""
    dataset = await ensure_dataset(session, caller, dataset_name)
    return schemas.Snapshot(watermark=await lifecycle.take_snapshot(session, dataset))


@router.get("/health")
async def get_notes_health(
    dataset_name: DatasetPath, caller: CallerDep, runtime: RuntimeDep
) -> schemas.NotesHealth:
    await runtime.usage.flush()
    async with runtime.db.read() as session:
        dataset = await find_dataset(session, caller, dataset_name)
        return await queries.health(session, runtime, caller, dataset.id if dataset else None)
