from typing import Annotated

from fastapi import APIRouter, Path, Query

from app.jobs.schemas import Backlog
from app.kit.schemas import Id
from app.memory.episodes import schemas, service
from app.memory.episodes.search import rank_episodes
from app.runtime.access import audited
from app.runtime.dependencies import App, DatasetPath, Reading, Who, Writing
from app.tenancy.datasets.service import find_dataset
from app.tenancy.projects.settings import EpisodicSettings

router = APIRouter(prefix="/memory", tags=["Episodes"])

EpisodeId = Annotated[Id, Path(alias="episodeId")]


@router.get("/episodic/datasets/{dataset}/episodes")
async def list_episodes(
    dataset: DatasetPath,
    query: Annotated[schemas.EpisodeFilter, Query()],
    caller: Who,
    session: Reading,
) -> schemas.EpisodePage:
    """Latest ending first. `total` ignores `before`."""
    if scope := await find_dataset(session, caller, dataset):
        return await service.list_episodes(session, scope, query)
    return schemas.EpisodePage(episodes=[], total=0, has_more=False)


@router.get("/episodic/datasets/{dataset}/episodes/search")
async def search_episodes(
    dataset: DatasetPath,
    query: Annotated[schemas.EpisodeSearch, Query()],
    caller: Who,
    runtime: App,
) -> schemas.EpisodeMatches:
    """By meaning, or by words while the embedder is off or failing."""
    async with runtime.db.read() as session:
        scope = await find_dataset(session, caller, dataset)
    if scope is None:
        return schemas.EpisodeMatches(episodes=[])
    asked = await runtime.meter(caller, scope.id, "episode.search").query(query.q)
    async with runtime.db.read() as session:
        episodes = await rank_episodes(
            session,
            scope,
            asked,
            space=runtime.providers.space,
            weights=EpisodicSettings(),
            candidates=3 * query.limit,
            limit=query.limit,
        )
    return schemas.EpisodeMatches(episodes=episodes)


@router.get("/episodic/episodes/{episodeId}")
async def get_episode(episode_id: EpisodeId, caller: Who, session: Reading) -> schemas.EpisodeReply:
    episode, scope = await service.get_episode(session, caller, episode_id)
    return schemas.EpisodeReply(episode=service.as_read(episode, scope))


@router.delete("/episodic/episodes/{episodeId}")
@audited
async def delete_episode(
    episode_id: EpisodeId, caller: Who, session: Writing
) -> schemas.EpisodeDeleted:
    """Archives it. Its facts stay."""
    await service.archive_episode(session, caller, episode_id)
    return schemas.EpisodeDeleted(episode_id=episode_id)


@router.post("/episodic/episodes/{episodeId}/retry")
async def retry_episode(
    episode_id: EpisodeId, caller: Who, session: Writing, runtime: App
) -> schemas.EpisodeRetried:
    await service.retry_episode(session, runtime, caller, episode_id)
    return schemas.EpisodeRetried(episode_id=episode_id)


@router.post("/recall/datasets/{dataset}/flush", tags=["Datasets"])
async def flush_dataset(
    dataset: DatasetPath, body: schemas.Flush, caller: Who, runtime: App
) -> Backlog:
    """Closes open windows and waits for the dataset's jobs. `pending` is 0 unless time ran out."""
    return await service.flush(runtime, caller, dataset, body.timeout_ms / 1000)


@router.post("/recall/datasets/{dataset}/reprocess", status_code=202, tags=["Datasets"])
@audited
async def reprocess_dataset(
    dataset: DatasetPath, caller: Who, runtime: App
) -> schemas.Reprocessing:
    """Extracts again with the current provider. Manual facts, edits and deletions survive."""
    return schemas.Reprocessing(episodes=await service.reprocess(runtime, caller, dataset))
