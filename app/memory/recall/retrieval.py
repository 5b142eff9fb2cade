"""Recall's second step: rank each kind in the search cache, then load the best from Postgres.

Text always comes from the database, so a row that was erased a moment ago is not returned.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import load_only

from app.database.models import Fact, Message
from app.database.models.enums import ProfileRank
from app.database.statements import is_in
from app.memory.facts.queries import facts_from, types_of
from app.memory.notes.search import FoundNotes, find_notes, in_scopes, matching_notes
from app.memory.recall import filters
from app.memory.recall.claim_states import ClaimState, load_claims
from app.memory.recall.fact_ranking import anchor, anchor_names, rank_facts, rank_profile
from app.memory.recall.message_ranking import neighbours, rank_messages
from app.memory.recall.passages import FoundPassage, find_passages
from app.memory.recall.profile import arrange, in_turns, pinned_notes
from app.memory.recall.reranking import SHORT_LIST, rerank
from app.memory.recall.schemas import Profile, RecalledFact
from app.memory.recall.understanding import Search
from app.memory.sources.derived import ENTITY_CORPUS, FACT_CORPUS
from app.memory.sources.messages import MESSAGES
from app.memory.sources.notes import NOTES
from app.search.corpus import Corpus, Mask
from app.search.filters import Filter
from app.search.query import Hit, with_passages

# With `explain`, this many that just missed the limit are shown as well.
_RUNNERS_UP = 10
# Facts said in this many of the best messages get a lift.
_SOURCE_MESSAGES = 3
# So many of the best are shown with their question or answer.
_EXCHANGES = 30
_PROFILE_FACTS = 200
_MESSAGE_COLUMNS = load_only(
    *(Message.thread_id, Message.sequence_number, Message.role, Message.name, Message.content),
    *(Message.created_at, Message.utc_offset, Message.received_at),
    raiseload=True,
)


@dataclass(frozen=True)
class Candidates:
    """Each list is best first, and may run past the request's limit."""

    messages: list[Message]
    # The turns around the best of them, which may be their questions and answers.
    neighbours: list[Message]
    notes: FoundNotes
    passages: list[FoundPassage]
    facts: list[RecalledFact]
    # The claims of those messages and notes, and all that were withdrawn.
    claims: Sequence[ClaimState]
    entity_types: dict[str, str]
    hits: dict[UUID, Hit]
    # Empty unless it was asked for.
    profile: Profile
    # The name of the shared dataset that a row is from.
    origins: Mapping[UUID, str] = field(default_factory=dict)


async def retrieve(search: Search) -> Candidates:
    request, database = search.request, search.runtime.db
    spare = _RUNNERS_UP if "explain" in request.include else 0
    with search.trace.stage("messages"):
        messages, around, message_hits = await _messages(search, search.excerpt_limit + spare)
        notes = await _notes(search)
        claims: Sequence[ClaimState] = []
        ids = [row.id for row in (*messages, *around, *notes.notes)]
        if ids or search.focus.episode or "episodes" in request.include:
            async with database.read() as session:
                claims = await load_claims(session, search.dataset.id, ids)
    with search.trace.stage("documents"):
        passages, passage_hits = await find_passages(
            search, search.passage_limit and search.passage_limit + spare
        )
    with search.trace.stage("facts"):
        best = {message.id for message in messages[: min(_SOURCE_MESSAGES, request.message_limit)]}
        sourced = [claim.fact_id for claim in claims if claim.source_id in best]
        fact_hits, profile = await _rank_facts(search, search.fact_limit + spare, sourced)
        facts, entity_types = await _load_facts(search, fact_hits)
        if (
            "profile" in request.include
            and search.settings.notes.retrieval != "off"
            and search.threads is None
        ):
            async with database.read() as session:
                profile.notes = await pinned_notes(session, search.dataset.id, request)
    hits = {hit.id: hit for hit in (*message_hits, *notes.hits, *passage_hits, *fact_hits)}
    return Candidates(messages, around, notes, passages, facts, claims, entity_types, hits, profile)


async def _messages(search: Search, count: int) -> tuple[list[Message], list[Message], list[Hit]]:
    """The best, the turns around them, and their scores."""
    asked = search.query.text or "messages" in search.request.include
    if not asked or MESSAGES.corpus.name not in search.searcher.revisions:
        return [], [], []
    reranking = search.request.rerank and bool(search.query.text)
    hits, around = await _rank_messages(search, max(count, SHORT_LIST) if reranking else count)
    rows = await _load_messages(search, [*(hit.id for hit in hits), *around])
    messages = [rows.pop(hit.id) for hit in hits if hit.id in rows]
    if reranking and len(messages) > 1:
        with search.trace.stage("rerank"):
            short_list = messages[: max(SHORT_LIST, search.request.message_limit)]
            rescored = await rerank(search.runtime, search.query.text, short_list, hits)
            messages[: len(short_list)] = sorted(short_list, key=lambda m: -rescored[m.id].score)
            hits = [rescored.get(hit.id, hit) for hit in hits]
    return messages[:count], list(rows.values()), hits


async def _rank_messages(search: Search, count: int) -> tuple[list[Hit], list[UUID]]:
    """Also the ids of the turns around the best."""
    query, database = search.query, search.runtime.db
    passes = await filters.message_filter(
        database, search.dataset.id, search.request, search.threads
    )
    # A limit that the caller gave holds for the whole block.
    exchanges = (
        0 if "message_limit" in search.request.model_fields_set or not query.text else _EXCHANGES
    )

    def rank(corpus: Corpus) -> tuple[list[Hit], list[UUID], bool]:
        models = set(corpus.living_labels("model"))
        stale = bool(models - {None, search.runtime.providers.embedding_model})
        allowed, focus = (
            passes(corpus) & ~corpus.among(search.in_prompt),
            search.focus.messages(corpus),
        )
        wanted = allowed & focus if search.focus.exclusive else allowed
        hits = rank_messages(corpus, query, wanted, count, focus=focus if focus.any() else None)
        around = neighbours(corpus, [hit.id for hit in hits[:exchanges]], allowed)
        return with_passages(hits, corpus, query), around, stale

    hits, around, stale = await search.searcher.scan(MESSAGES.corpus, rank)
    if stale and query.vector is not None:
        search.trace.degraded.append("reembedding")
    return hits, around


async def _load_messages(search: Search, ids: Sequence[UUID]) -> dict[UUID, Message]:
    if not ids:
        return {}
    chosen = select(Message).where(Message.dataset_id == search.dataset.id, is_in(Message.id, ids))
    async with search.runtime.db.read() as session:
        return {row.id: row for row in await session.scalars(chosen.options(_MESSAGE_COLUMNS))}


async def _notes(search: Search) -> FoundNotes:
    request, settings = search.request, search.settings.notes
    asked = "notes" in request.include
    allowed = settings.retrieval == "always" or (asked and settings.retrieval == "optIn")
    # A note is in no thread, so a filter on threads leaves none.
    if not (allowed and search.query.text and search.threads is None):
        return FoundNotes()
    if NOTES.corpus.name not in search.searcher.revisions:
        return FoundNotes()
    times, focus = filters.time_filter(request), search.focus
    matches = await matching_notes(search.runtime, search.dataset.id, request.where)

    def passes(corpus: Corpus) -> Mask:
        wanted = times(corpus) & matches(corpus) & in_scopes(corpus, request.scopes, sessions=())
        return wanted & focus.in_period(corpus) if focus.exclusive else wanted

    return await find_notes(
        search.runtime,
        search.searcher,
        search.query,
        settings,
        count=search.note_limit,
        allowed=passes,
        focus=focus.in_period,
    )


async def _rank_facts(
    search: Search, count: int, sourced: Sequence[UUID]
) -> tuple[list[Hit], Profile]:
    request, settings, query = search.request, search.settings.semantic, search.query
    if not settings.enabled or FACT_CORPUS.name not in search.searcher.revisions:
        return [], Profile()
    floor = request.min_confidence
    floor = settings.retrieval_min_confidence if floor is None else floor
    async with search.runtime.db.read() as session:
        allowed = await filters.fact_filter(
            session, search.dataset.id, request, search.threads, floor
        )
    wants_profile = "profile" in request.include
    profile, rest = (
        await _profile(search, allowed)
        if wants_profile or search.intent.about_me
        else (Profile(), [])
    )
    if search.intent.about_me:
        first = [item.fact_id for item in in_turns(profile) if isinstance(item, RecalledFact)]
        ids = list(dict.fromkeys([*first, *rest]))[:count]
        return [
            Hit(fact_id, 1, {"profile": 1}) for fact_id in ids
        ], profile if wants_profile else Profile()
    anchors = await search.searcher.scan(
        ENTITY_CORPUS, lambda corpus: anchor_names(corpus, query, settings)
    )

    def rank(corpus: Corpus) -> list[Hit]:
        said, timely = corpus.among(sourced), corpus.among(search.focus.fact_ids)
        wanted = allowed(corpus) & (said | timely) if search.focus.exclusive else allowed(corpus)
        meant = (
            timely
            | corpus.labelled("subject", search.people)
            | corpus.labelled("entity", search.people)
        )
        return rank_facts(corpus, query, wanted, count, anchors=anchors, sourced=said, meant=meant)

    return await search.searcher.scan(FACT_CORPUS, rank), profile


async def _profile(search: Search, allowed: Filter) -> tuple[Profile, list[UUID]]:
    """Also the ids of all the facts that were looked at, the user's own first."""

    def rank(corpus: Corpus) -> tuple[list[Hit], dict[UUID, int], list[UUID]]:
        ranks, own = corpus.column("profile_rank"), corpus.labelled("subject", search.speakers)
        passes = allowed(corpus)
        belongs = (own & (ranks >= ProfileRank.IDENTITY)) | (ranks == ProfileRank.CONSTRAINT)
        hits = rank_profile(corpus, search.query, passes & belongs, _PROFILE_FACTS)
        rest = (
            [
                hit.id
                for whose in (own, ~own)
                for hit in rank_profile(corpus, search.query, passes & whose, _PROFILE_FACTS)
            ]
            if search.intent.about_me
            else []
        )
        return (
            hits,
            {corpus.ids[row]: int(ranks[row]) for row in corpus.places(hit.id for hit in hits)},
            rest,
        )

    hits, ranks, rest = await search.searcher.scan(FACT_CORPUS, rank)
    facts, _ = await _load_facts(search, hits)
    return arrange(facts, ranks, search.speakers), rest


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
