"""Recall's second step: rank each kind in the search cache, then load the best from Postgres.

Text always comes from the database, so a row that was erased a moment ago is not returned.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import load_only

from app.database.models import Fact, Message
from app.database.statements import is_in
from app.memory.facts.queries import facts_from, types_of
from app.memory.notes.search import FoundNotes, find_notes, in_scopes
from app.memory.recall import filters
from app.memory.recall.block import anchor
from app.memory.recall.excerpts import ClaimState, load_claims
from app.memory.recall.fact_ranking import anchor_names, rank_facts
from app.memory.recall.message_ranking import rank_messages
from app.memory.recall.reranking import SHORT_LIST, rerank
from app.memory.recall.schemas import RecalledFact
from app.memory.recall.understanding import Search
from app.memory.sources.derived import ENTITY_CORPUS, FACT_CORPUS
from app.memory.sources.messages import MESSAGES
from app.search.corpus import Corpus
from app.search.query import Hit

# With `explain`, this many that just missed the limit are shown as well.
_RUNNERS_UP = 10
# Facts said in this many of the best messages get a lift.
_SOURCE_MESSAGES = 3
_MESSAGE_COLUMNS = load_only(
    *(Message.thread_id, Message.sequence_number, Message.role, Message.name, Message.content),
    *(Message.created_at, Message.utc_offset, Message.received_at),
    raiseload=True,
)


@dataclass(frozen=True)
class Candidates:
    """Each list is best first, and may run past the request's limit."""

    messages: list[Message]
    notes: FoundNotes
    facts: list[RecalledFact]
    # The claims of those messages and notes, and all that were withdrawn.
    claims: Sequence[ClaimState]
    entity_types: dict[str, str]
    hits: dict[UUID, Hit]


async def retrieve(search: Search) -> Candidates:
    request, database = search.request, search.runtime.db
    spare = _RUNNERS_UP if "explain" in request.include else 0
    with search.trace.stage("messages"):
        messages, message_hits = await _messages(search, request.message_limit + spare)
        notes = await _notes(search)
        claims: Sequence[ClaimState] = []
        if search.query.text and (ids := [row.id for row in (*messages, *notes.notes)]):
            async with database.read() as session:
                claims = await load_claims(session, search.dataset.id, ids)
    with search.trace.stage("facts"):
        best = {message.id for message in messages[: min(_SOURCE_MESSAGES, request.message_limit)]}
        sourced = [claim.fact_id for claim in claims if claim.source_id in best]
        fact_hits = await _rank_facts(search, search.fact_limit + spare, sourced)
        facts, entity_types = await _load_facts(search, fact_hits)
    hits = {hit.id: hit for hit in (*message_hits, *notes.hits, *fact_hits)}
    return Candidates(messages, notes, facts, claims, entity_types, hits)


async def _messages(search: Search, count: int) -> tuple[list[Message], list[Hit]]:
    if not (search.query.text or "messages" in search.request.include):
        return [], []
    reranking = search.request.rerank and bool(search.query.text)
    hits = await _rank_messages(search, max(count, SHORT_LIST) if reranking else count)
    messages = await _load_messages(search, [hit.id for hit in hits])
    if reranking and len(messages) > 1:
        with search.trace.stage("rerank"):
            rescored = await rerank(search.runtime, search.query.text, messages, hits)
            messages.sort(key=lambda message: -rescored[message.id].score)
            hits = list(rescored.values())
    return messages[:count], hits


async def _rank_messages(search: Search, count: int) -> list[Hit]:
    allowed = filters.message_filter(search.request, search.threads)

    def rank(corpus: Corpus) -> tuple[list[Hit], bool]:
        others = set(corpus.labels("model")) - {None, search.runtime.providers.embedding_model}
        stale = bool(others) and bool((corpus.labelled("model", others) & corpus.alive).any())
        return rank_messages(corpus, search.query, allowed(corpus), count), stale

    hits, stale = await search.searcher.scan(MESSAGES.corpus, rank)
    if stale and search.query.vector is not None:
        search.trace.degraded.append("reembedding")
    return hits


async def _load_messages(search: Search, ids: Sequence[UUID]) -> list[Message]:
    if not ids:
        return []
    chosen = select(Message).where(Message.dataset_id == search.dataset.id, is_in(Message.id, ids))
    async with search.runtime.db.read() as session:
        rows = {row.id: row for row in await session.scalars(chosen.options(_MESSAGE_COLUMNS))}
    return [rows[message_id] for message_id in ids if message_id in rows]


async def _notes(search: Search) -> FoundNotes:
    request, settings = search.request, search.settings.notes
    asked = "notes" in request.include
    allowed = settings.retrieval == "always" or (asked and settings.retrieval == "optIn")
    # A note is in no thread, so a filter on threads leaves none.
    if not (allowed and search.query.text and search.threads is None):
        return FoundNotes()
    times = filters.time_filter(request)
    return await find_notes(
        search.runtime,
        search.searcher,
        search.query,
        settings,
        count=request.note_limit,
        allowed=lambda corpus: times(corpus) & in_scopes(corpus, request.scopes, sessions=()),
    )


async def _rank_facts(search: Search, count: int, sourced: Sequence[UUID]) -> list[Hit]:
    request, settings, query = search.request, search.settings.semantic, search.query
    if not settings.enabled:
        return []
    floor = request.min_confidence
    floor = settings.retrieval_min_confidence if floor is None else floor
    async with search.runtime.db.read() as session:
        allowed = await filters.fact_filter(
            session, search.dataset.id, request, search.threads, floor
        )
    anchors = await search.searcher.scan(
        ENTITY_CORPUS, lambda corpus: anchor_names(corpus, query, settings)
    )
    return await search.searcher.scan(
        FACT_CORPUS,
        lambda corpus: rank_facts(
            corpus, query, allowed(corpus), count, anchors=anchors, sourced=corpus.among(sourced)
        ),
    )


async def _load_facts(search: Search, hits: list[Hit]) -> tuple[list[RecalledFact], dict[str, str]]:
    """The facts, and the types of the entities that they are grouped under."""
    if not hits:
        return [], {}
    chosen = facts_from(search.dataset.id, search.view).where(is_in(Fact.id, [h.id for h in hits]))
    async with search.runtime.db.read() as session:
        rows = {row.id: row for row in await session.execute(chosen)}
        facts = [
            RecalledFact(**rows[hit.id]._asdict(), relevance_score=hit.score)
            for hit in hits
            if hit.id in rows
        ]
        return facts, await types_of(session, search.dataset.id, map(anchor, facts))
