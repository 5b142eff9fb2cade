from typing import Annotated

from fastapi import APIRouter, Path, Query

from app.jobs.schemas import Backlog
from app.kit.schemas import Id
from app.memory.episodes import schemas, service
from app.memory.episodes.search import rank_episodes
from app.runtime.access import audited
from app.runtime.dependencies import (
    CallerDep,
    DatasetPath,
    ReadSessionDep,
    RuntimeDep,
    WriteSessionDep,
)
from app.tenancy.datasets.service import find_dataset
from app.tenancy.projects.settings import EpisodicSettings

router = APIRouter(prefix="/memory", tags=["Episodes"])

EpisodeId = Annotated[Id, Path(alias="episodeId")]


@router.get("/episodic/datasets/{dataset}/episodes")
async def list_episodes(
    dataset_name: DatasetPath,
    query: Annotated[schemas.EpisodeFilter, Query()],
    caller: CallerDep,
    session: ReadSessionDep,
) -> schemas.EpisodePage:
    """Latest ending first. `total` ignores `before`."""
    if dataset := await find_dataset(session, caller, dataset_name):
        return await service.list_episodes(session, dataset, query)
    return schemas.EpisodePage(episodes=[], total=0, has_more=False)


@router.get("/episodic/datasets/{dataset}/episodes/search")
async def search_episodes(
    dataset_name: DatasetPath,
    query: Annotated[schemas.EpisodeSearch, Query()],
    caller: CallerDep,
    runtime: RuntimeDep,
) -> schemas.EpisodeMatches:
    """By meaning, or by words while the embedder is off or failing."""
    async with runtime.db.read() as session:
        dataset = await find_dataset(session, caller, dataset_name)
    if dataset is None:
        return schemas.EpisodeMatches(episodes=[])
    asked = await runtime.meter(caller, dataset, "episode.search").query(query.q)
    async with runtime.db.read() as session:
        episodes = await rank_episodes(
            session,
            dataset,
            asked,
            embedding_model=runtime.providers.embedding_model,
            weights=EpisodicSettings(),
            candidates=3 * query.limit,
            limit=query.limit,
        )
    return schemas.EpisodeMatches(episodes=episodes)


@router.get("/episodic/episodes/{episodeId}")
async def get_episode(
    episode_id: EpisodeId, caller: CallerDep, session: ReadSessionDep
) -> schemas.EpisodeReply:
    episode, dataset = await service.get_episode(session, caller, episode_id)
    [read] = await service.as_read(session, [episode], dataset)
    return schemas.EpisodeReply(episode=read)


@router.delete("/episodic/episodes/{episodeId}")
@audited
async def delete_episode(
    episode_id: EpisodeId, caller: CallerDep, session: WriteSessionDep
) -> schemas.EpisodeDeleted:
    """Archives it. Its facts stay."""
    await service.archive_episode(session, caller, episode_id)
    return schemas.EpisodeDeleted(episode_id=episode_id)


@router.post("/episodic/episodes/{episodeId}/retry")
async def retry_episode(
    episode_id: EpisodeId, caller: CallerDep, session: WriteSessionDep, runtime: RuntimeDep
) -> schemas.EpisodeRetried:
    await service.retry_episode(session, runtime, caller, episode_id)
    return schemas.EpisodeRetried(episode_id=episode_id)


@router.post("/recall/datasets/{dataset}/flush", tags=["Datasets"])
async def flush_dataset(
    dataset_name: DatasetPath, body: schemas.Flush, caller: CallerDep, runtime: RuntimeDep
) -> Backlog:
    """Closes open windows and waits for the dataset's jobs. `pending` is 0 unless time ran out."""
    return await service.flush(runtime, caller, dataset_name, body.timeout_ms / 1000)


@router.post("/recall/datasets/{dataset}/reprocess", status_code=202, tags=["Datasets"])
@audited
async def reprocess_dataset(
    dataset_name: DatasetPath, caller: CallerDep, runtime: RuntimeDep
) -> schemas.Reprocessing:
    """Extracts again with the current provider. Manual facts, edits and deletions survive."""
    return schemas.Reprocessing(episodes=await service.reprocess(runtime, caller, dataset_name))
