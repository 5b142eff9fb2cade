"""Ranks each kind in the search cache, then loads the best from Postgres."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from uuid import UUID

from app.database.models import RecordVersion
from app.database.models.base import Json
from app.memory.facts.deletions import Deletion
from app.memory.notes.search import FoundNotes
from app.memory.recall.query.understanding import Search
from app.memory.recall.retrieval import loading
from app.memory.recall.retrieval.best_facts import best_facts, scored
from app.memory.recall.retrieval.best_messages import best_messages
from app.memory.recall.retrieval.best_notes import best_notes, has_notes
from app.memory.recall.retrieval.best_passages import FoundPassage, find_passages
from app.memory.recall.retrieval.later_words import LaterWords, find_later_words
from app.memory.recall.retrieval.loading import ClaimState, FoundMessage
from app.memory.recall.retrieval.outdated import Successor, find_successors
from app.memory.recall.retrieval.profile import pinned_notes
from app.memory.recall.retrieval.relevance import closest, needed
from app.memory.recall.retrieval.reranking import SHORT_LIST, rerank
from app.memory.recall.schemas import Profile, RecalledFact
from app.memory.sources.derived import FACT_CORPUS
from app.search.query import Hit

# With `explain`, this many that just missed the limit are shown as well.
_RUNNERS_UP = 10
# Facts said in this many of the best messages get a lift.
_SOURCE_MESSAGES = 3
# So many of the best are shown with their question or answer.
_EXCHANGES = 30


@dataclass(frozen=True)
class Candidates:
    """Each list is best first, and may run past the request's limit."""

    messages: list[FoundMessage]
    # The turns around the best of them, which may be their questions and answers.
    neighbours: list[FoundMessage]
    # By a message's id, that of the turn before it and that of the turn after it.
    around: Mapping[UUID, Sequence[UUID | None]]
    notes: FoundNotes
    passages: list[FoundPassage]
    facts: list[RecalledFact]
    # The claims of those messages and notes.
    claims: Sequence[ClaimState]
    entity_types: dict[str, str]
    hits: dict[UUID, Hit]
    # Empty unless it was asked for.
    profile: Profile
    # Of the messages, if the reply lists them.
    metadata: Mapping[UUID, Json | None]
    # The messages, notes and facts that the block needs.
    needed: set[UUID]
    later: LaterWords
    # By the id of a fact that no longer holds.
    successors: Mapping[UUID, Successor]
    # By dataset.
    deletions: Mapping[UUID, Sequence[Deletion]]
    # The name of the shared dataset that a row is from.
    origins: Mapping[UUID, str] = field(default_factory=dict)
    records: Sequence[RecordVersion] = ()
    # By the id of a fact or an excerpt, the records whose ids it has.
    named_records: Mapping[UUID, Sequence[RecordVersion]] = field(default_factory=dict)


async def retrieve(search: Search) -> Candidates:
    request, trace = search.request, search.trace
    spare = _RUNNERS_UP if "explain" in request.include else 0
    count, reranking = search.excerpt_limit + spare, request.rerank and bool(search.query.text)
    with trace.stage("messages"):
        best = await best_messages(search, max(count, SHORT_LIST) if reranking else count)
        notes = await best_notes(search)
    with trace.stage("documents"):
        limit = search.passage_limit
        passages, passage_hits = await find_passages(search, limit and limit + spare)
    with trace.stage("facts"):
        sources = best.hits[: min(_SOURCE_MESSAGES, request.message_limit)]
        ranked = await best_facts(search, search.fact_limit + spare, [hit.id for hit in sources])
    # A limit that the caller gave holds for the whole block.
    accompanied = "message_limit" not in request.model_fields_set and bool(search.query.text)
    with trace.stage("loading"):
        messages = await loading.load_messages(search, [hit.id for hit in best.hits])
        facts = await loading.load_facts(search, [hit.id for hit in ranked.hits])
        ranked_facts = scored(facts, ranked.hits)
        if "raw" in request.include:
            ranked_facts = await loading.with_metadata(search, ranked_facts)
        listed = [] if search.settings.semantic.excerpts_in_context else ranked_facts
        types = await loading.load_entity_types(search, listed)
        profile = ranked.profile
        if "profile" in request.include and has_notes(search):
            profile = profile.model_copy(update={"notes": await pinned_notes(search)})
        metadata = {}
        if "messages" in request.include:
            metadata = await loading.load_message_metadata(search, list(messages))
    message_hits = [hit for hit in best.hits if hit.id in messages]
    if reranking and len(message_hits) > 1:
        with trace.stage("rerank"):
            short = max(SHORT_LIST, request.message_limit)
            message_hits[:short] = await rerank(
                search.runtime, search.query.text, message_hits[:short], messages
            )
    chosen = {hit.id: messages[hit.id] for hit in message_hits[:count]}
    hits = {h.id: h for h in (*message_hits[:count], *notes.hits, *passage_hits, *ranked.hits)}
    wanted = needed(search, list(chosen.values()), notes, ranked_facts, passages, hits)
    with trace.stage("later words"):
        later = await find_later_words(
            search,
            [message for message in chosen.values() if message.id in wanted],
            [note for note in notes.notes if note.id in wanted],
            [fact for fact in ranked_facts if fact.fact_id in wanted],
            closest(wanted - {each.id for each in passages}, hits),
        )
    with trace.stage("loading"):
        first = [hit.id for hit in best.hits[:_EXCHANGES] if accompanied and hit.id in wanted]
        beside = [i for each in first for i in best.around[each] if i and i not in chosen]
        around = await loading.load_messages(search, beside)
        source_ids = [*chosen, *around, *later.rows, *(note.id for note in notes.notes)]
        claims, successors, deletions = await _what_changed(
            search, source_ids, shown={*wanted, *later.rows}
        )
    return Candidates(
        list(chosen.values()),
        list(around.values()),
        best.around if accompanied else {},
        notes,
        passages,
        ranked_facts,
        claims,
        types,
        hits,
        profile,
        metadata,
        wanted,
        later,
        successors,
        {search.dataset.id: deletions},
    )


async def _what_changed(
    search: Search, source_ids: Sequence[UUID], shown: set[UUID]
) -> tuple[list[ClaimState], dict[UUID, Successor], list[Deletion]]:
    summaries = [episode.summary or "" for episode in search.focus.episodes]
    if not (source_ids or summaries) or FACT_CORPUS.name not in search.searcher.revisions:
        return [], {}, []
    claims = await loading.load_claims(search, source_ids)
    successors = await find_successors(search, claims, shown)
    texts = [*summaries, *(each.text for each in successors.values())]
    return claims, successors, await loading.load_deletions(search, source_ids, texts)
