"""The job that reads an episode: one model call gives its summary and its proposed facts."""

import asyncio
from contextlib import suppress

from sqlalchemy import exists, select, update
from sqlalchemy.ext.asyncio import AsyncSession
from sqlalchemy.orm import aliased

from app.database.models import Episode, Job, Message
from app.jobs import queue
from app.jobs.run import Run
from app.jobs.webhooks.events import episode_completed
from app.kit import clock
from app.memory.extraction.jobs import EXTRACT, predicates_in_use, read_window
from app.memory.indexing.jobs import index_if_needed
from app.providers.local import summaries
from app.providers.protocols import Digest, ProviderError, Turn
from app.tenancy.projects.settings import effective_settings
from app.text.own_words import without_recalled

_MAX_LEARNINGS = 20
_MAX_LEARNING_CHARS = 500
_MAX_SUMMARY_CHARS = 1500


def as_turn(message: Message) -> Turn:
    said_at = clock.at_offset(message.created_at, message.utc_offset)
    text = without_recalled(message.content).strip()
    return Turn(message.sequence_number, message.role, message.name, text, said_at)


async def summarise(run: Run) -> None:
    semantic = effective_settings(run.runtime, run.dataset.project_settings).semantic
    async with run.write() as session:
        episode, messages = await read_window(session, run)
        episode.retry_count += episode.progress == "failed"
        episode.progress, episode.processing_started_at = "processing", clock.now()
        previous = await _previous_summary(session, episode)
        wants_facts = semantic.enabled and episode.extracted_at is None
        predicates = await predicates_in_use(session, run.dataset.id) if wants_facts else None

    turns = [as_turn(message) for message in messages]
    if episode.archived_by and not wants_facts:
        # An erasure cleared it. Recall no longer reads it, so it is not worth a model call.
        digest = Digest(await asyncio.to_thread(summaries.rolling_summary, turns, previous), [])
    else:
        digest = await run.meter.analyst.digest(turns, previous=previous, predicates=predicates)
    summary = digest.summary[:_MAX_SUMMARY_CHARS] or None
    vector = None
    if summary and run.runtime.providers.embedding_model:
        # The summary is paid for. If this fails, an index job makes up for it.
        with suppress(ProviderError):
            vector = (await run.meter.embed([summary], "episodes"))[0].tolist()

    async with run.write(finish=True) as session:
        episode = await session.get_one(Episode, (run.dataset.id, episode.id), with_for_update=True)
        episode.summary = summary
        episode.key_learnings = [
            learning[:_MAX_LEARNING_CHARS] for learning in digest.key_learnings[:_MAX_LEARNINGS]
        ]
        episode.embedding = vector
        episode.embedding_model = run.runtime.providers.embedding_model if vector else None
        episode.progress, episode.error = "completed", None
        episode.processing_completed_at = clock.now()
        await _archive_outdated(session, episode)
        await episode_completed(session, run.dataset, episode)
        await index_if_needed(session, run.runtime, run.dataset, [episode] if summary else [])
        if wants_facts:
            proposals = [proposal.model_dump(mode="json") for proposal in digest.proposals]
            payload = {"proposals": proposals, "malformed": digest.malformed}
            # No thread is named, so a dataset's extractions share a lane and each is judged
            # against all before it.
            await queue.enqueue(
                session, run.dataset, EXTRACT, episode_id=episode.id, payload=payload
            )


async def summary_stopped(session: AsyncSession, job: Job, reason: str | None) -> None:
    await session.execute(
        update(Episode)
        .where(Episode.dataset_id == job.dataset_id, Episode.id == job.episode_id)
        .values(progress="failed" if reason else "pending", error=reason)
    )


async def _previous_summary(session: AsyncSession, episode: Episode) -> str | None:
    previous = await session.scalar(
        select(Episode)
        .where(
            Episode.dataset_id == episode.dataset_id,
            Episode.thread_id == episode.thread_id,
            Episode.start_sequence < episode.start_sequence,
            Episode.progress == "completed",
        )
        .order_by(Episode.start_sequence.desc())
        .limit(1)
    )
    # What the user deleted is not carried forward.
    return previous.summary if previous and previous.archived_by != "user" else None


async def _archive_outdated(session: AsyncSession, episode: Episode) -> None:
    later = aliased(Episode)
    has_successor = exists().where(
        later.dataset_id == Episode.dataset_id,
        later.thread_id == Episode.thread_id,
        later.start_sequence > Episode.start_sequence,
        later.progress == "completed",
    )
    await session.execute(
        update(Episode)
        .where(
            Episode.dataset_id == episode.dataset_id,
            Episode.thread_id == episode.thread_id,
            Episode.progress == "completed",
            Episode.archived_by.is_(None),
            has_successor,
        )
        .values(archived_by="successor"),
        execution_options={"synchronize_session": False},
    )
