from collections.abc import Sequence
from functools import partial
from uuid import UUID

from sqlalchemy import ColumnElement, case, delete, func, select, update

from app.database.models import Episode, Job, Note, Thread
from app.database.models.base import Json
from app.database.models.enums import ArchivedBy, EpisodeProgress, JobStatus
from app.database.paging import decode_cursor, page_of
from app.database.sessions import ReadSession, WriteSession
from app.jobs import queue
from app.jobs.kinds import JobKind
from app.jobs.schemas import Backlog
from app.jobs.service import admit, wait_for_jobs
from app.kit.errors import BadRequest, NotFound
from app.kit.schemas import INT32_MAX
from app.memory.episodes import windows
from app.memory.episodes.schemas import EpisodeFilter, EpisodePage, EpisodeRead
from app.memory.episodes.stale import queue_rereading
from app.memory.facts.deletions import Deletion, deletions_told_in, without_deleted
from app.memory.sources.metadata import episode_matches
from app.runtime import Caller, Runtime
from app.tenancy.datasets.service import DatasetRef, Lock, dataset_of, find_dataset
from app.tenancy.projects.settings import EpisodicSettings, effective_settings

STATUS = case((Episode.archived_by.is_not(None), "archived"), else_=Episode.progress)


async def as_read(
    session: ReadSession, episodes: Sequence[Episode], dataset: DatasetRef
) -> list[EpisodeRead]:
    """Without the sentences that tell of a deleted fact."""
    texts = (
        text
        for each in episodes
        for text in (
            each.summary or "",
            *(each.key_learnings or ()),
            *map(_words, each.rejections or ()),
        )
    )
    deletions = await deletions_told_in(session, dataset.id, " ".join(texts)) if episodes else []
    return [_as_read(episode, dataset, deletions) for episode in episodes]


def _words(rejection: Json) -> str:
    return f"{rejection['statement']} {rejection['quote']}"


def _as_read(episode: Episode, dataset: DatasetRef, deletions: Sequence[Deletion]) -> EpisodeRead:
    clean = partial(without_deleted, written_of=episode.created_at, deletions=deletions)
    return EpisodeRead(
        thread_id=episode.thread_id,
        summary=episode.summary and clean(episode.summary),
        key_learnings=episode.key_learnings
        and list(filter(None, map(clean, episode.key_learnings))),
        message_count=episode.message_count,
        token_count=episode.token_count,
        started_at=episode.started_at,
        ended_at=episode.ended_at,
        processing_started_at=episode.processing_started_at,
        processing_completed_at=episode.processing_completed_at,
        error=episode.error,
        retry_count=episode.retry_count,
        created_at=episode.created_at,
        updated_at=episode.updated_at,
        episode_id=episode.id,
        dataset=dataset.name,
        project_id=dataset.project_id,
        status="archived" if episode.archived_by else episode.progress,
        metadata=episode.meta,
        rejections=[r for r in episode.rejections or () if clean(_words(r)) == _words(r)],
    )


def of_status(dataset: DatasetRef, status: str) -> ColumnElement[bool]:
    own = Episode.dataset_id == dataset.id
    return own if status == "all" else own & STATUS.in_([status])


async def list_episodes(
    session: ReadSession, dataset: DatasetRef, query: EpisodeFilter
) -> EpisodePage:
    matching = of_status(dataset, query.status) & episode_matches(dataset.id, query.where)
    if query.thread_id:
        matching &= Episode.thread_id == query.thread_id
    total = await session.scalar(select(func.count()).where(matching))
    statement = select(Episode).where(matching)
    if query.before:
        statement = statement.where(Episode.ended_at < query.before)
    last_id = decode_cursor(query.cursor)[1] if query.cursor else None
    last = await session.get(Episode, (dataset.id, last_id)) if last_id else None
    page, cursor = await page_of(
        session,
        statement,
        Episode.ended_at,
        Episode.id,
        cursor=query.cursor,
        limit=query.limit,
        tie_break=(Episode.end_sequence, last.end_sequence if last else INT32_MAX),
    )
    episodes = await as_read(session, [episode for (episode,) in page], dataset)
    return EpisodePage(episodes=episodes, total=total, has_more=bool(cursor), next_cursor=cursor)


async def get_episode(
    session: ReadSession, caller: Caller, episode_id: UUID, lock: Lock | None = None
) -> tuple[Episode, DatasetRef]:
    dataset = await dataset_of(session, caller, Episode, episode_id, lock)
    if episode := await session.get(Episode, (dataset.id, episode_id), with_for_update=bool(lock)):
        return episode, dataset
    raise NotFound("Episode")


async def archive_episode(session: WriteSession, caller: Caller, episode_id: UUID) -> None:
    episode, _ = await get_episode(session, caller, episode_id, Lock.SHARED)
    if episode.archived_by:
        raise BadRequest("Episode is already archived")
    episode.archived_by = ArchivedBy.USER


async def retry_episode(
    session: WriteSession, runtime: Runtime, caller: Caller, episode_id: UUID
) -> None:
    dataset = await dataset_of(session, caller, Episode, episode_id, Lock.SHARED)
    # The job is locked before its episode, as a worker does it.
    of_episode = [Job.dataset_id == dataset.id, Job.episode_id == episode_id]
    job = await session.scalar(
        select(Job)
        .where(
            *of_episode,
            Job.kind == JobKind.SUMMARISE,
            queue.has_status(JobStatus.PENDING, JobStatus.FAILED),
        )
        .with_for_update()
    )
    episode, _ = await get_episode(session, caller, episode_id, Lock.SHARED)
    if job is None or episode.archived_by or episode.progress != EpisodeProgress.FAILED:
        raise BadRequest("Only a failed episode can be retried")
    if episode.retry_count >= (await _settings(session, runtime, dataset, episode)).max_retries:
        raise BadRequest("Episode has no retries left; retry its job under /v1/jobs instead")
    episode.progress, episode.error = EpisodeProgress.PENDING, None
    episode.retry_count += 1
    await queue.run_again(session, job)


async def _settings(
    session: ReadSession, runtime: Runtime, dataset: DatasetRef, episode: Episode
) -> EpisodicSettings:
    thread = await session.get_one(Thread, (dataset.id, episode.thread_id))
    return effective_settings(runtime, dataset.project_settings, thread.episodic_settings).episodic


async def read_again(
    session: WriteSession, runtime: Runtime, dataset: DatasetRef, episode: Episode
) -> None:
    """Drop the episode's jobs, so that none in flight can finish, and queue it afresh."""
    await session.execute(
        delete(Job).where(Job.dataset_id == dataset.id, Job.episode_id == episode.id)
    )
    await queue_again(session, runtime, dataset, episode)


async def queue_again(
    session: WriteSession, runtime: Runtime, dataset: DatasetRef, episode: Episode
) -> None:
    episode.progress, episode.error, episode.retry_count = EpisodeProgress.PENDING, None, 0
    settings = await _settings(session, runtime, dataset, episode)
    await windows.queue_summary(session, runtime, dataset, episode, settings)


async def reprocess(runtime: Runtime, caller: Caller, dataset_name: str) -> int:
    """Summarise and extract again. The facts stay until each window's new ones replace them."""
    await admit(runtime, caller)
    async with runtime.db.write() as session:
        dataset = await find_dataset(session, caller, dataset_name, Lock.EXCLUSIVE)
        if dataset is None:
            return 0
        episodes = (
            await session.scalars(
                select(Episode)
                .where(Episode.dataset_id == dataset.id)
                .order_by(*windows.IN_ORDER_SAID)
            )
        ).all()
        for episode in episodes:
            episode.extracted_at = None
            await read_again(session, runtime, dataset, episode)
        for note_id in await session.scalars(
            select(Note.id).filter_by(dataset_id=dataset.id, extract_facts=True, copy_of=None)
        ):
            await queue.enqueue(session, dataset, JobKind.EXTRACT_NOTE, note_id=note_id)
        # Messages that came while episodes were off are taken in too.
        uncovered = [
            Thread.dataset_id == dataset.id,
            Thread.covered_sequence < Thread.last_sequence,
        ]
        await session.execute(update(Thread).where(*uncovered).values(uncovered_since=func.now()))
    await windows.open_all(runtime, dataset.id)
    return len(episodes)


async def flush(runtime: Runtime, caller: Caller, dataset_name: str, seconds: float) -> Backlog:
    async with runtime.db.read() as session:
        dataset = await find_dataset(session, caller, dataset_name)
    if dataset is None:
        return Backlog(pending=0, failed=0)
    await windows.open_all(runtime, dataset.id)
    await queue_rereading(runtime, dataset.id)
    return await wait_for_jobs(runtime.db, dataset.id, seconds)
