from typing import Annotated

from fastapi import APIRouter, Query

from app.console.browse import overview, schemas, service
from app.jobs.service import backlog_by_kind
from app.memory.episodes.schemas import EpisodeList
from app.runtime.dependencies import DatasetPath, Reading, ThreadId, Who
from app.tenancy.datasets.service import find_dataset

router = APIRouter(prefix="/browse", tags=["Browse"])


@router.get("/datasets")
async def browse_datasets(
    query: Annotated[schemas.DatasetFilter, Query()], caller: Who, session: Reading
) -> schemas.DatasetRows:
    """Latest activity first."""
    return await service.list_datasets(session, caller, query)


@router.get("/threads")
async def browse_threads(
    query: Annotated[schemas.ThreadRowFilter, Query()], caller: Who, session: Reading
) -> schemas.ThreadRows:
    """Latest activity first."""
    return await service.list_threads(session, caller, query)


@router.get("/threads/{threadId}/messages")
async def browse_messages(
    thread_id: ThreadId, caller: Who, session: Reading
) -> schemas.ThreadMessages:
    """All of them, in order."""
    return await service.thread_messages(session, caller, thread_id)


@router.get("/threads/{threadId}/episodes")
async def browse_episodes(thread_id: ThreadId, caller: Who, session: Reading) -> EpisodeList:
    """Of any status, newest first."""
    return EpisodeList(episodes=await service.thread_episodes(session, caller, thread_id))


@router.get("/datasets/{dataset}")
async def summarise_dataset(
    dataset: DatasetPath, caller: Who, session: Reading
) -> schemas.DatasetSummary:
    scope = await find_dataset(session, caller, dataset)
    return await overview.summary(session, scope.id) if scope else schemas.DatasetSummary()


@router.get("/datasets/{dataset}/entities")
async def browse_entities(
    dataset: DatasetPath,
    query: Annotated[schemas.EntityFilter, Query()],
    caller: Who,
    session: Reading,
) -> schemas.EntityRows:
    """Latest mention first."""
    if scope := await find_dataset(session, caller, dataset):
        return await overview.list_entities(session, scope.id, query)
    return schemas.EntityRows(entities=[], total=0)


@router.get("/datasets/{dataset}/graph")
async def browse_graph(
    dataset: DatasetPath,
    query: Annotated[schemas.GraphQuery, Query()],
    caller: Who,
    session: Reading,
) -> schemas.Graph:
    if scope := await find_dataset(session, caller, dataset):
        return await overview.graph(session, scope.id, query)
    return schemas.Graph(nodes=[], links=[], total=0)


@router.get("/backlog")
async def browse_backlog(caller: Who, session: Reading) -> schemas.ProjectBacklog:
    """The jobs that are not completed, counted by kind."""
    return schemas.ProjectBacklog(kinds=await backlog_by_kind(session, caller.project_id))
