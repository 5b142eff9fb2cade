"""The jobs that turn proposals, and facts written through the API, into stored facts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from uuid import UUID

from sqlalchemy import select

from app.database.models import Claim, Episode, Message, Note
from app.database.sessions import ReadSession, WriteSession
from app.jobs.run import LeaseLost, Run
from app.kit import clock
from app.kit.errors import Conflict
from app.memory.extraction.background import load_background, read_background
from app.memory.extraction.matching import match_claims
from app.memory.extraction.service import (
    Extraction,
    Proposed,
    check_proposals,
    extractor_of,
    store_extraction,
)
from app.memory.extraction.utterances import Utterance, utterances_of
from app.memory.facts.writer import write_facts

_LISTED = 200


async def read_window(session: ReadSession, run: Run) -> tuple[Episode, Sequence[Message]]:
    """The job's episode and its messages."""
    episode = await session.get(Episode, (run.dataset.id, run.job.episode_id))
    if episode is None:
        raise LeaseLost
    return episode, await window_messages(session, episode)


async def window_messages(session: ReadSession, episode: Episode) -> Sequence[Message]:
    messages = await session.scalars(
        select(Message)
        .where(
            Message.dataset_id == episode.dataset_id,
            Message.thread_id == episode.thread_id,
            Message.sequence_number.between(episode.start_sequence, episode.end_sequence),
            ~Message.is_summary,
        )
        .order_by(Message.sequence_number)
    )
    return messages.all()


async def extract_from_episode(run: Run) -> None:
    """Its proposals came with its summary. They replace the window's claims, all or nothing."""
    async with run.runtime.db.read() as session:
        episode, messages = await read_window(session, run)
        utterances = await utterances_of(session, messages, run.dataset)
        known = await load_background(
            session, run.dataset, utterances, Claim.episode_id == episode.id, episode.thread_id
        )
    proposed = Proposed.model_validate(run.job.payload)
    extraction = await check_proposals(run, proposed, utterances, *known)
    async with run.write(finish=True) as session:
        kept = await store_extraction(session, run, extraction, Claim.episode_id == episode.id)
        session.add(episode)
        episode.extracted_at, episode.extractor = clock.now(), proposed.extractor
        reasons = Counter(each.reason for each in extraction.rejected)
        episode.meta = {"claims": len(kept), "rejected": dict(reasons)}
        episode.rejections = [asdict(each) for each in extraction.rejected[:_LISTED]] or None
        # What a model proposed stood in as the learnings until now.
        unfit = {each.statement for each in proposed.proposals} - {each.statement for each in kept}
        if unfit.intersection(episode.key_learnings or ()):
            episode.key_learnings = [e for e in episode.key_learnings or () if e not in unfit]
        if extraction.unmatched_endings:
            episode.meta["unmatchedEndings"] = extraction.unmatched_endings


async def extract_from_note(run: Run) -> None:
    key = (run.dataset.id, run.job.note_id)
    async with run.runtime.db.read() as session:
        note = await session.get(Note, key)
        if note is None:
            raise LeaseLost
        utterances = [Utterance.of(note, run.dataset)]
        known = await load_background(
            session, run.dataset, utterances, Claim.note_id == note.id, None
        )
    if not run.settings.semantic.enabled:
        async with run.write(finish=True):
            return
    turns = [utterances[0].as_turn()]
    background = await read_background(run, turns, *known)
    digest = await run.meter.analyst.digest(turns, previous=None, background=background)
    proposed = Proposed.of(digest, background, extractor_of(run))
    extraction = await check_proposals(run, proposed, utterances, *known)
    async with run.write(finish=True) as session:
        await store_from_note(session, run, extraction, note, proposed.extractor)


async def store_from_note(
    session: WriteSession, run: Run, extraction: Extraction, as_read: Note, extractor: str | None
) -> None:
    note = await session.get_one(Note, (run.dataset.id, as_read.id))
    if note.content != as_read.content:
        raise Conflict("edited: the note changed while it was being read")
    await store_extraction(session, run, extraction, Claim.note_id == note.id)
    note.extractor = extractor


async def review(run: Run) -> None:
    """Give a claim from the API the checks that need a model, which its request did not await."""
    key = (run.dataset.id, UUID((run.job.payload or {})["claimId"]))
    async with run.runtime.db.read() as session:
        draft = await session.get(Claim, key)
    claims = [draft] if draft and not draft.withdrawn else []
    embedded, _ = await match_claims(run, claims, judged=bool(run.runtime.providers.language_model))
    async with (
        run.write(finish=True) as session,
        write_facts(session, run.runtime, run.dataset, embedded) as writer,
    ):
        claim = await session.get(Claim, key)
        if draft and claim and not claim.withdrawn and _findings(draft) != _findings(claim):
            writer.touch([claim, draft])
            claim.slot, claim.restates, claim.rivals = _findings(draft)


def _findings(claim: Claim) -> tuple[str, str | None, list[str]]:
    return claim.slot, claim.restates, claim.rivals
