"""The job that reads an episode: one model call gives its summary and its proposed facts."""

from contextlib import suppress

from sqlalchemy import update

from app.database.models import Claim, Episode, Job
from app.database.models.enums import EpisodeProgress
from app.database.sessions import WriteSession
from app.extractor import summaries
from app.extractor.protocols import Digest
from app.jobs import queue
from app.jobs.kinds import JobKind
from app.jobs.run import Run
from app.jobs.webhooks.events import episode_completed
from app.kit import clock
from app.kit.threads import in_thread
from app.memory.episodes import chain
from app.memory.extraction.background import load_background, read_background
from app.memory.extraction.jobs import read_window
from app.memory.extraction.service import Proposed, extractor_of
from app.memory.extraction.themes import mark_themes
from app.memory.extraction.utterances import utterances_of
from app.memory.indexing.service import queue_indexing
from app.memory.sources.derived import EPISODES
from app.providers.protocols import ProviderError

_MAX_LEARNINGS = 20
_MAX_LEARNING_CHARS = 500
_MAX_SUMMARY_CHARS = 1500


async def summarise(run: Run) -> None:
    semantic = run.settings.semantic
    async with run.write() as session:
        episode, messages = await read_window(session, run)
        episode.retry_count += episode.progress == EpisodeProgress.FAILED
        episode.progress, episode.processing_started_at = EpisodeProgress.PROCESSING, clock.now()
        before = await chain.predecessor(session, episode)
        wants_facts = semantic.enabled and episode.extracted_at is None
        utterances = await utterances_of(session, messages, run.dataset)
        known = await load_background(
            session,
            run.dataset,
            utterances if wants_facts else [],
            Claim.episode_id == episode.id,
            episode.thread_id,
        )
    turns = [utterance.as_turn() for utterance in utterances]
    background = await read_background(run, turns, *known) if wants_facts else None
    if background:
        await mark_themes(run, messages, background.readings)
    carried = chain.carried_from(before)
    previous = carried and run.meter.masked(carried)
    if episode.archived_by and not wants_facts:
        # An erasure cleared it. Recall no longer reads it, so it is not worth a model call.
        digest = Digest(await in_thread(summaries.rolling_summary, turns, previous), [])
    else:
        digest = await run.meter.analyst.digest(turns, previous=previous, background=background)
    summary = digest.summary[:_MAX_SUMMARY_CHARS] or None
    vector = None
    if summary and run.runtime.providers.embedding_model:
        # The summary is paid for. If this fails, an index job makes up for it.
        with suppress(ProviderError):
            vector = (await run.meter.embed([summary], "episodes"))[0].tolist()

    async with run.write(finish=True) as session:
        episode = await session.get_one(Episode, (run.dataset.id, episode.id), with_for_update=True)
        keep_digest(episode, digest)
        episode.embedding = vector
        episode.embedding_model = run.runtime.providers.embedding_model if vector else None
        episode.progress, episode.error = EpisodeProgress.COMPLETED, None
        episode.processing_completed_at = clock.now()
        await chain.supersede(session, episode, before)
        await episode_completed(session, run.dataset, episode)
        if summary and vector is None:
            await queue_indexing(session, run.runtime, run.dataset, EPISODES.index_job)
        if background:
            # It takes this job's place in the lane, so the next window knows what this one found.
            payload = Proposed.of(digest, background, extractor_of(run)).model_dump(mode="json")
            await queue.enqueue(
                session,
                run.dataset,
                JobKind.EXTRACT,
                episode_id=episode.id,
                payload=payload,
                in_place_of=run.job,
            )
        await chain.pass_on(session, run.runtime, run.dataset, episode)


def keep_digest(episode: Episode, digest: Digest) -> None:
    episode.summary = digest.summary[:_MAX_SUMMARY_CHARS] or None
    episode.key_learnings = [
        learning[:_MAX_LEARNING_CHARS] for learning in digest.key_learnings[:_MAX_LEARNINGS]
    ]


async def summary_stopped(session: WriteSession, job: Job, reason: str | None) -> None:
    await session.execute(
        update(Episode)
        .where(Episode.dataset_id == job.dataset_id, Episode.id == job.episode_id)
        .values(
            progress=EpisodeProgress.FAILED if reason else EpisodeProgress.PENDING, error=reason
        )
    )
