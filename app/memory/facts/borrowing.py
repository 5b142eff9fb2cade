"""Finds the words of an erased source in what was derived from other sources.

A claim may take a name from an earlier turn. A language model also sees the known facts, and may
repeat them in a statement or a summary.
"""

from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import func, select
from sqlalchemy.orm import load_only

from app.database.models import Claim, Episode, Message
from app.database.sessions import WriteSession
from app.database.statements import is_in
from app.kit.threads import in_thread
from app.memory.facts.statements import added_terms
from app.memory.facts.writer import write_facts
from app.memory.indexing.service import queue_indexing
from app.memory.sources import CLAIM_SOURCES
from app.memory.sources.derived import EPISODES
from app.runtime import Runtime
from app.tenancy.datasets.service import DatasetRef
from app.text.lexicon import SAME_RELATION
from app.text.predicates import is_quote
from app.text.splitting import sentences
from app.text.terms import term_hashes

# Extraction adds these itself, as in "user's mother" for "my mum".
OUR_WORDS = set(
    term_hashes(" ".join(["user years old asked correcting masked", *SAME_RELATION.values()]))
)


async def take_back(
    session: WriteSession,
    runtime: Runtime,
    dataset: DatasetRef,
    erased: set[int],
    erased_claims: Sequence[Claim],
) -> list[UUID]:
    """Removes the sentences with an erased term that no source has any more. Returns the claims
    that have one in their subject or value, which must go whole."""
    rows = await session.execute(
        select(
            *(Claim.id, Claim.subject, Claim.predicate, Claim.object, Claim.statement),
            Message.name,
        )
        .outerjoin(Message)
        .where(
            Claim.dataset_id == dataset.id,
            func.coalesce(*(s.claim_column for s in CLAIM_SOURCES)).is_not(None),
        )
    )
    erased = erased - OUR_WORDS
    in_triples, in_statements = {}, {}

    def compare() -> None:
        for claim in rows:
            named = erased.intersection(term_hashes(f"{claim.subject} {claim.object}"))
            in_triples[claim.id] = named.difference(term_hashes(claim.name or ""))
            in_statements[claim.id] = erased & added_terms(claim) if claim.statement else set()

    await in_thread(compare)
    triples = [f"{c.subject} {c.object}" for c in erased_claims if not is_quote(c)]
    known = erased.intersection(term_hashes(" ".join(triples)))
    gone = known.union(*in_triples.values(), *in_statements.values())
    for table in (source.model for source in CLAIM_SOURCES if gone):
        kept = select(func.unnest(table.terms)).where(
            table.dataset_id == dataset.id, table.terms.overlap(list(gone))
        )
        gone -= set(await session.scalars(kept.distinct()))
    if worded := [claim_id for claim_id, shared in in_statements.items() if shared & gone]:
        await _drop_statements(session, runtime, dataset, worded)
    if known & gone:
        await _drop_sentences(session, runtime, dataset, known & gone)
    return [claim_id for claim_id, shared in in_triples.items() if shared & gone]


async def _drop_statements(
    session: WriteSession, runtime: Runtime, dataset: DatasetRef, claim_ids: Sequence[UUID]
) -> None:
    async with write_facts(session, runtime, dataset) as writer:
        own = select(Claim).where(Claim.dataset_id == dataset.id, is_in(Claim.id, claim_ids))
        claims = (await session.scalars(own)).all()
        writer.touch(claims)
        for claim in claims:
            claim.statement = None


async def _drop_sentences(
    session: WriteSession, runtime: Runtime, dataset: DatasetRef, gone: set[int]
) -> None:
    def without(texts: Sequence[str]) -> list[str]:
        return [text for text in texts if gone.isdisjoint(term_hashes(text))]

    def has_some(episode: Episode) -> bool:
        return not without([" ".join([episode.summary or "", *(episode.key_learnings or ())])])

    summarised = select(Episode).where(Episode.dataset_id == dataset.id, Episode.summary != "")
    texts = summarised.options(load_only(Episode.summary, Episode.key_learnings))
    episodes = (await session.scalars(texts)).all()
    telling = await in_thread(lambda: list(filter(has_some, episodes)))
    for episode in telling:
        episode.summary = " ".join(without(sentences(episode.summary or ""))) or None
        episode.key_learnings = without(episode.key_learnings or ())
        episode.embedding, episode.embedding_model = None, None
    if telling:
        await queue_indexing(session, runtime, dataset, EPISODES.index_job)
