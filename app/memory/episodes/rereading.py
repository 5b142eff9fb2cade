"""Reads again what an earlier local extractor read, so that a better one mends old facts.

It always uses the local extractor, and leaves a language model's facts alone.
"""

from collections.abc import Sequence

from app.database.models import Claim, Episode, Note
from app.extractor.protocols import Background, Digest, KnownFact, Turn
from app.jobs.run import LeaseLost, Run
from app.memory.episodes import chain
from app.memory.episodes.attribution import has_local_summary, was_read_locally
from app.memory.episodes.jobs import keep_digest
from app.memory.episodes.stale import queue_next
from app.memory.extraction.background import load_background, read_background
from app.memory.extraction.jobs import read_window, store_from_note
from app.memory.extraction.service import (
    BY_A_MODEL,
    LOCAL_EXTRACTOR,
    Extraction,
    Proposed,
    check_proposals,
    store_extraction,
)
from app.memory.extraction.themes import mark_themes
from app.memory.extraction.utterances import Utterance, utterances_of
from app.memory.indexing.service import queue_indexing
from app.memory.sources.derived import EPISODES


async def reread(run: Run) -> None:
    if not run.settings.semantic.enabled:
        async with run.write(finish=True):
            return
    await (_reread_episode if run.job.episode_id else _reread_note)(run)


async def _reread_episode(run: Run) -> None:
    own_claims = Claim.episode_id == run.job.episode_id
    async with run.runtime.db.read() as session:
        episode, messages = await read_window(session, run)
        utterances = await utterances_of(session, messages, run.dataset)
        known = await load_background(
            session, run.dataset, utterances, own_claims, episode.thread_id
        )
        speakers = {turn.speaker for turn in (*known[0], *map(Utterance.as_turn, utterances))}
        is_local = await was_read_locally(session, run, episode, own_claims, speakers)
        previous = chain.carried_from(await chain.predecessor(session, episode))
    background = await _background(run, utterances, known)
    await mark_themes(run, messages, background.readings)
    found = await _read_locally(run, utterances, known, background, previous) if is_local else None
    async with run.write(finish=True) as session:
        if found:
            await store_extraction(session, run, found[1], own_claims)
        episode = await session.get_one(Episode, (run.dataset.id, episode.id))
        episode.extractor = LOCAL_EXTRACTOR if found else BY_A_MODEL
        # Its learnings quote the old facts, and its summary may have what was off the record.
        if found and has_local_summary(episode, speakers):
            summary = episode.summary
            keep_digest(episode, found[0])
            if episode.summary != summary:
                episode.embedding = episode.embedding_model = None
                await queue_indexing(session, run.runtime, run.dataset, EPISODES.index_job)
        await queue_next(session, run.dataset)


async def _reread_note(run: Run) -> None:
    own_claims, key = Claim.note_id == run.job.note_id, (run.dataset.id, run.job.note_id)
    async with run.runtime.db.read() as session:
        if (note := await session.get(Note, key)) is None:
            raise LeaseLost
        utterances = [Utterance.of(note, run.dataset)]
        known = await load_background(session, run.dataset, utterances, own_claims, None)
        is_local = await was_read_locally(session, run, note, own_claims, ())
    found = None
    if is_local:
        background = await _background(run, utterances, known)
        found = await _read_locally(run, utterances, known, background, None)
    async with run.write(finish=True) as session:
        if found:
            await store_from_note(session, run, found[1], note, LOCAL_EXTRACTOR)
        else:
            (await session.get_one(Note, key)).extractor = BY_A_MODEL
        await queue_next(session, run.dataset)


async def _background(
    run: Run, utterances: Sequence[Utterance], known: tuple[list[Turn], list[KnownFact]]
) -> Background:
    return await read_background(run, [each.as_turn() for each in utterances], *known, locally=True)


async def _read_locally(
    run: Run,
    utterances: Sequence[Utterance],
    known: tuple[list[Turn], list[KnownFact]],
    background: Background,
    previous: str | None,
) -> tuple[Digest, Extraction]:
    turns = [utterance.as_turn() for utterance in utterances]
    digest = await run.runtime.providers.local_analyst.digest(
        turns, previous=previous and run.meter.masked(previous), background=background
    )
    proposed = Proposed.of(digest, background, LOCAL_EXTRACTOR)
    return digest, await check_proposals(run, proposed, utterances, *known)
