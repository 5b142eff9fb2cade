from typing import Annotated

from fastapi import APIRouter, Path, Query, Request

from app.console.browse import overview, previews, schemas, service
from app.database.models import Note
from app.jobs.service import backlog_by_kind
from app.kit.errors import NotFound
from app.kit.schemas import Id
from app.memory.episodes.schemas import EpisodeList
from app.memory.erasure.service import erase_message, erase_thread
from app.memory.notes.lifecycle import erase_notes
from app.memory.notes.service import find_note
from app.memory.threads.service import get_thread
from app.runtime.access import leave_unaudited
from app.runtime.dependencies import (
    CallerDep,
    DatasetPath,
    ReadSessionDep,
    RuntimeDep,
    ThreadId,
    WriteSessionDep,
)
from app.tenancy.datasets.service import Lock, find_dataset

router = APIRouter(prefix="/browse", tags=["Browse"])


@router.get("/datasets")
async def browse_datasets(
    query: Annotated[schemas.DatasetFilter, Query()], caller: CallerDep, session: ReadSessionDep
) -> schemas.DatasetRows:
    """Latest activity first."""
    return await service.list_datasets(session, caller, query)


@router.get("/threads")
async def browse_threads(
    query: Annotated[schemas.ThreadRowFilter, Query()], caller: CallerDep, session: ReadSessionDep
) -> schemas.ThreadRows:
    """Latest activity first."""
    return await service.list_threads(session, caller, query)


@router.get("/threads/{threadId}/messages")
async def browse_messages(
    thread_id: ThreadId, caller: CallerDep, session: ReadSessionDep
) -> schemas.ThreadMessages:
    """All of them, in order."""
    return await service.thread_messages(session, caller, thread_id)


@router.get("/threads/{threadId}/episodes")
async def browse_episodes(
    thread_id: ThreadId, caller: CallerDep, session: ReadSessionDep
) -> EpisodeList:
    """Of any status, newest first."""
    return EpisodeList(episodes=await service.thread_episodes(session, caller, thread_id))


@router.get("/datasets/{dataset}")
async def summarise_dataset(
    dataset_name: DatasetPath, caller: CallerDep, session: ReadSessionDep
) -> schemas.DatasetSummary:
    dataset = await find_dataset(session, caller, dataset_name)
    return await overview.summary(session, dataset.id) if dataset else schemas.DatasetSummary()


@router.get("/datasets/{dataset}/entities")
async def browse_entities(
    dataset_name: DatasetPath,
    query: Annotated[schemas.EntityFilter, Query()],
    caller: CallerDep,
    session: ReadSessionDep,
) -> schemas.EntityRows:
    """Latest mention first."""
    if dataset := await find_dataset(session, caller, dataset_name):
        return await overview.list_entities(session, dataset.id, query)
    return schemas.EntityRows(entities=[], total=0)


@router.get("/datasets/{dataset}/graph")
async def browse_graph(
    dataset_name: DatasetPath,
    query: Annotated[schemas.GraphQuery, Query()],
    caller: CallerDep,
    session: ReadSessionDep,
) -> schemas.Graph:
    if dataset := await find_dataset(session, caller, dataset_name):
        return await overview.graph(session, dataset.id, query)
    return schemas.Graph(nodes=[], links=[], total=0)


@router.get("/datasets/{dataset}/places/{rowId}")
async def browse_place(
    dataset_name: DatasetPath,
    row_id: Annotated[Id, Path(alias="rowId")],
    caller: CallerDep,
    session: ReadSessionDep,
) -> schemas.Place:
    """Where a message, an episode or a document's passage is, by the id that a recall gave."""
    if dataset := await find_dataset(session, caller, dataset_name):
        return await service.place_of(session, dataset.id, row_id)
    raise NotFound("Dataset")


@router.post("/threads/{threadId}/erasure-preview")
async def preview_thread_erasure(
    thread_id: ThreadId,
    query: Annotated[schemas.ErasedMessage, Query()],
    request: Request,
    caller: CallerDep,
    session: WriteSessionDep,
    runtime: RuntimeDep,
) -> schemas.ErasurePreview:
    """The facts that would go with the thread, or with one message of it. It changes nothing."""
    leave_unaudited(request)
    _, dataset = await get_thread(session, caller, thread_id, Lock.EXCLUSIVE)
    async with previews.rolled_back(session, dataset.id) as preview:
        if query.message_id:
            await erase_message(session, runtime, caller, thread_id, query.message_id)
        else:
            await erase_thread(session, runtime, caller, thread_id)
    return preview


@router.post("/datasets/{dataset}/notes/{noteId}/erasure-preview")
async def preview_note_erasure(
    dataset_name: DatasetPath,
    note_id: Annotated[Id, Path(alias="noteId")],
    request: Request,
    caller: CallerDep,
    session: WriteSessionDep,
    runtime: RuntimeDep,
) -> schemas.ErasurePreview:
    """The facts that would go with the note. It changes nothing."""
    leave_unaudited(request)
    dataset = await find_dataset(session, caller, dataset_name, Lock.EXCLUSIVE)
    if not (dataset and await find_note(session, dataset, note_id)):
        raise NotFound("Note")
    async with previews.rolled_back(session, dataset.id) as preview:
        await erase_notes(session, runtime, dataset, Note.id == note_id)
    return preview


@router.get("/backlog")
async def browse_backlog(caller: CallerDep, session: ReadSessionDep) -> schemas.ProjectBacklog:
    """The jobs that are not completed, counted by kind."""
    return schemas.ProjectBacklog(kinds=await backlog_by_kind(session, caller.project_id))
