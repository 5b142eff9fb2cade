"""The jobs that turn proposals, and facts written through the API, into stored facts."""

from collections import Counter
from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import ColumnElement, select
from sqlalchemy.ext.asyncio import AsyncSession

from app.database.engine import is_in
from app.database.models import Claim, Episode, Fact, Message
from app.jobs.run import LeaseLost, Run
from app.kit import clock
from app.memory.extraction.grounding import ground
from app.memory.extraction.matching import embed_claims, link_claims
from app.memory.facts.attributes import meaning
from app.memory.facts.writer import FactWriter
from app.memory.indexing.jobs import index_if_needed
from app.providers.protocols import Proposal
from app.tenancy.projects.settings import effective_settings

EXTRACT = "episode.extract"
EXTRACT_NOTE = "note.extract"
REVIEW = "claim.review"

_PREDICATES_SHOWN = 60


async def read_window(session: AsyncSession, run: Run) -> tuple[Episode, Sequence[Message]]:
    """The job's episode and its messages."""
    episode = await session.get(Episode, (run.dataset.id, run.job.episode_id))
    if episode is None:
        raise LeaseLost
    return episode, await window_messages(session, episode)


async def window_messages(session: AsyncSession, episode: Episode) -> Sequence[Message]:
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


async def predicates_in_use(session: AsyncSession, dataset_id: UUID) -> list[str]:
    """Shown to the model, so that it words one attribute the same way each time."""
    recent = (
        select(Fact.predicate)
        .where(Fact.dataset_id == dataset_id, Fact.invalid_at.is_(None), Fact.profile_rank > 0)
        .order_by(Fact.valid_at.desc())
        .limit(500)
    )
    return list(dict.fromkeys(await session.scalars(recent)))[:_PREDICATES_SHOWN]


async def extract(run: Run) -> None:
    """Replace the window's claims with those proposed, all or nothing."""
    payload = run.job.payload or {}
    async with run.runtime.db.read() as session:
        episode, messages = await read_window(session, run)
    proposals = [Proposal.model_validate(proposal) for proposal in payload["proposals"]]
    claims, rejected = ground(proposals, messages)
    rejected += Counter(incomplete=payload["malformed"])
    run.counts.update(proposed=len(proposals), rejected=rejected.total())
    embedded = await embed_claims(run, claims)
    settings = effective_settings(run.runtime, run.dataset.project_settings)
    await link_claims(run, claims, embedded, settings.semantic)

    async with run.write(finish=True) as session:
        writer = await FactWriter.begin(session, run.dataset, embedded=embedded)
        claims = await not_withdrawn(session, claims, messages)
        for claim in claims:
            claim.episode_id = episode.id
        await replace_claims(writer, claims, Claim.episode_id == episode.id)
        await index_if_needed(session, run.runtime, run.dataset, writer.changed)
        session.add(episode)
        episode.extracted_at = clock.now()
        episode.meta = {"claims": len(claims), "rejected": dict(rejected)}


def _identity(claim: Claim) -> tuple[object, ...]:
    sense = meaning(claim.predicate, claim.object)
    return claim.message_id, claim.subject, claim.slot, claim.kind, sense.key


async def not_withdrawn(
    session: AsyncSession, claims: list[Claim], messages: Sequence[Message]
) -> list[Claim]:
    """Leave out what was deleted or corrected, unless the user has said it again since."""
    if not claims:
        return []
    own = is_in(Claim.message_id, [message.id for message in messages])
    known = select(Claim).where(Claim.dataset_id == claims[0].dataset_id)
    withdrawn = (await session.scalars(known.where(Claim.withdrawn.is_not(None)))).all()
    active = set(map(_identity, await session.scalars(known.where(own, Claim.withdrawn.is_(None)))))
    received = {message.id: message.received_at for message in messages}

    def revives(claim: Claim, old: Claim) -> bool:
        new_sense, old_sense = (meaning(c.predicate, c.object) for c in (claim, old))
        if claim.kind == "end" or claim.subject != old.subject or _identity(claim) in active:
            return False
        if claim.message_id == (old.message_id or old.note_id):
            # Another extractor may word the same thing differently.
            a, b = set(new_sense.value), set(old_sense.value)
            return a <= b or b <= a
        assert claim.message_id
        assert old.withdrawn_at
        same = (claim.slot, new_sense.key) == (old.slot, old_sense.key)
        return same and received[claim.message_id] <= old.withdrawn_at

    return [claim for claim in claims if not any(revives(claim, old) for old in withdrawn)]


async def replace_claims(
    writer: FactWriter, claims: list[Claim], of_source: ColumnElement[bool]
) -> None:
    """Put claims in place of an earlier extraction's, which pass their facts on to them."""
    active = select(Claim).where(Claim.dataset_id == writer.dataset.id, Claim.withdrawn.is_(None))
    earlier = (await writer.session.scalars(active.where(of_source))).all()
    facts = {_identity(claim): claim.fact_id for claim in earlier}
    for claim in claims:
        claim.fact_id = facts.get(_identity(claim))
    writer.touch(earlier)
    for claim in earlier:
        await writer.session.delete(claim)
    await writer.add(claims)
    if earlier:
        await writer.forget_unmentioned()
    await writer.finish()


async def review(run: Run) -> None:
    """Give a claim from the API the checks that need a model, which its request did not await."""
    key = (run.dataset.id, UUID((run.job.payload or {})["claimId"]))
    async with run.runtime.db.read() as session:
        draft = await session.get(Claim, key)
    claims = [draft] if draft and not draft.withdrawn else []
    embedded = await embed_claims(run, claims)
    settings = effective_settings(run.runtime, run.dataset.project_settings)
    await link_claims(run, claims, embedded, settings.semantic)

    async with run.write(finish=True) as session:
        writer = await FactWriter.begin(session, run.dataset, embedded=embedded)
        claim = await session.get(Claim, key)
        if draft and claim and not claim.withdrawn:
            writer.touch([claim, draft])
            claim.slot, claim.restates, claim.rivals = draft.slot, draft.restates, draft.rivals
            await writer.finish()
        await index_if_needed(session, run.runtime, run.dataset, writer.changed)
