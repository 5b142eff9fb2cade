from typing import Annotated

from fastapi import APIRouter, Query

from app.console.browse import overview, schemas, service
from app.jobs.service import backlog_by_kind
from app.memory.episodes.schemas import EpisodeList
from app.runtime.dependencies import CallerDep, DatasetPath, ReadSessionDep, ThreadId
from app.tenancy.datasets.service import find_dataset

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


@router.get("/backlog")
async def browse_backlog(caller: CallerDep, session: ReadSessionDep) -> schemas.ProjectBacklog:
    """The jobs that are not completed, counted by kind."""
    return schemas.ProjectBacklog(kinds=await backlog_by_kind(session, caller.project_id))
