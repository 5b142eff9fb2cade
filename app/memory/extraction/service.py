"""The one pipeline from proposals to stored facts: ground, embed, match, store."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from pydantic import BaseModel
from sqlalchemy import ColumnElement, select

from app.database.models import Claim, Fact
from app.database.models.enums import ClaimKind
from app.database.sessions import WriteSession
from app.database.statements import is_in
from app.extractor.protocols import Background, Digest, KnownFact, Proposal, Turn
from app.jobs.run import Run
from app.kit.threads import in_thread
from app.memory.extraction.endings import resolve_endings
from app.memory.extraction.grounding import ground
from app.memory.extraction.matching import match_claims
from app.memory.extraction.rejections import Rejection
from app.memory.extraction.utterances import Utterance
from app.memory.extraction.window import Window
from app.memory.facts.attributes import meaning
from app.memory.facts.entities import Embedding
from app.memory.facts.redacting import redact, redacted
from app.memory.facts.statements import tells_of
from app.memory.facts.writer import write_facts
from app.text.predicates import is_quote
from app.text.terms import term_hashes
from app.text.voice import Stretch

# What `extractor` says of an episode or a note. Raise the local extractor's version when it has
# changed enough that what it has read should be read again.
LOCAL_EXTRACTOR = "local-2"
BY_A_MODEL = "model"


def extractor_of(run: Run) -> str:
    return BY_A_MODEL if run.runtime.providers.language_model else LOCAL_EXTRACTOR


class Proposed(BaseModel):
    """What reading a window gave. It is a job's payload, so a change needs a migration."""

    proposals: list[Proposal]
    foreign: dict[int, list[Stretch]]
    notable: dict[int, list[Stretch]]
    extractor: str | None

    @classmethod
    def of(cls, digest: Digest, background: Background, extractor: str) -> "Proposed":
        readings = background.readings.items()
        return cls(
            proposals=digest.proposals,
            extractor=extractor,
            foreign={number: reading.foreign for number, reading in readings},
            notable={
                number: [(c.start, c.end) for c in reading.tags.clauses]
                for number, reading in readings
            },
        )


@dataclass(frozen=True)
class Extraction:
    """Claims that are ready to be stored in place of those from an earlier reading."""

    utterances: Sequence[Utterance]
    claims: list[Claim]
    rejected: list[Rejection]
    unmatched_endings: int
    embedded: dict[str, Embedding]


async def check_proposals(
    run: Run,
    proposed: Proposed,
    utterances: Sequence[Utterance],
    earlier: Sequence[Turn],
    facts: Sequence[KnownFact],
) -> Extraction:
    """All that needs a model, and so must be done outside a transaction."""
    window = Window(utterances, earlier, facts, proposed.foreign, proposed.notable)
    grounded, rejected = await in_thread(ground, proposed.proposals, window)
    endings = await in_thread(resolve_endings, grounded, facts)
    judged = extractor_of(run) == BY_A_MODEL and proposed.extractor != LOCAL_EXTRACTOR
    doubtful = endings.doubtful if judged else []
    embedded, confirmed = await match_claims(run, endings.claims, doubtful, judged=judged)
    unconfirmed = [(a, b) for claim, a, b in endings.doubtful if claim not in confirmed]
    rejected += [
        Rejection(f"no longer: {earlier.statement}", later.quote or "", "endingNotConfirmed")
        for later, earlier in (*endings.refused, *unconfirmed)
    ]
    run.counts.update(proposed=len(proposed.proposals), rejected=len(rejected))
    if endings.unmatched:
        run.counts["unmatchedEndings"] = endings.unmatched
    return Extraction(utterances, endings.claims + confirmed, rejected, endings.unmatched, embedded)


async def store_extraction(
    session: WriteSession, run: Run, extraction: Extraction, replaces: ColumnElement[bool]
) -> list[Claim]:
    """The earlier claims pass their facts on, so ids stay. Returns the claims that were kept."""
    async with write_facts(session, run.runtime, run.dataset, extraction.embedded) as writer:
        own = select(Claim).where(Claim.dataset_id == run.dataset.id)
        earlier = (await session.scalars(own.where(replaces, Claim.withdrawn.is_(None)))).all()
        withdrawn = await _withdrawn_beside(session, run, extraction)
        facts = {_identity(claim): claim.fact_id for claim in earlier}
        received = {u.message_id or u.note_id: u.received_at for u in extraction.utterances}
        claims = []
        for claim in extraction.claims:
            if is_quote(claim) and _identity(claim) not in facts:
                if (text := redacted(claim, withdrawn)) is None:
                    continue
                redact(claim, text)
            if _identity(claim) in facts or not any(
                _revives(claim, old, received[claim.source_id]) for old in withdrawn
            ):
                claims.append(claim)
        for claim in claims:
            unsaid = [
                old.object
                for old in withdrawn
                if old.withdrawn_at and received[claim.source_id] <= old.withdrawn_at
            ]
            claim.statement = None if tells_of(claim, unsaid) else claim.statement
            claim.episode_id, claim.fact_id = run.job.episode_id, facts.get(_identity(claim))
        writer.touch(earlier)
        for claim in earlier:
            await session.delete(claim)
        await writer.add(claims)
        if earlier:
            await writer.forget_unmentioned()
    return claims


async def _withdrawn_beside(
    session: WriteSession, run: Run, extraction: Extraction
) -> Sequence[Claim]:
    """Those that a new claim could bring back: from its source, or with a word in common."""
    if not extraction.claims:
        return []
    sources = {claim.source_id for claim in extraction.claims}
    words = term_hashes(" ".join(f"{c.object} {c.statement or ''}" for c in extraction.claims))
    alike = select(Fact.id).where(Fact.dataset_id == run.dataset.id, Fact.terms.overlap(words))
    withdrawn = select(Claim).where(
        Claim.dataset_id == run.dataset.id,
        Claim.withdrawn.is_not(None),
        is_in(Claim.message_id, sources)
        | is_in(Claim.note_id, sources)
        | alike.where(Fact.id == Claim.fact_id).exists(),
    )
    return (await session.scalars(withdrawn)).all()


def _identity(claim: Claim) -> tuple[object, ...]:
    sense = meaning(claim.predicate, claim.object)
    return claim.source_id, claim.subject, claim.slot, claim.kind, sense.key


def _revives(claim: Claim, withdrawn: Claim, received_at: datetime) -> bool:
    """What was deleted or corrected stays so, unless the user has said it again since."""
    new, old = (meaning(c.predicate, c.object) for c in (claim, withdrawn))
    # A deleted quote may be about anybody.
    is_its_quote = claim.source_id == withdrawn.source_id and withdrawn.object.startswith('"')
    if claim.kind == ClaimKind.END or not (claim.subject == withdrawn.subject or is_its_quote):
        return False
    if claim.source_id == withdrawn.source_id:
        # Another extractor may word the same thing differently.
        return set(new.value) <= set(old.value) or set(old.value) <= set(new.value)
    assert withdrawn.withdrawn_at
    same = (claim.slot, new.key) == (withdrawn.slot, old.key)
    return same and received_at <= withdrawn.withdrawn_at
