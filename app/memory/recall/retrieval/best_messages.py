"""Finds the messages that bear on a query: all are scored, and the best are looked at again."""

from dataclasses import dataclass, field
from itertools import compress
from uuid import UUID

from app.kit.threads import by_size
from app.memory.recall.query import filters
from app.memory.recall.query.needs import Need
from app.memory.recall.query.understanding import Search
from app.memory.recall.ranking.messages import (
    OVERVIEW_WEIGHTS,
    WEIGHTS,
    Ranking,
    Weights,
    neighbours,
    rank_messages,
    replies_to_private,
)
from app.memory.recall.ranking.token_matching import SHORT_LIST, refine
from app.memory.recall.retrieval.loading import load_tokens
from app.memory.sources.messages import MESSAGES
from app.search.corpus import Corpus
from app.search.extras import Extras
from app.search.filters import Filter
from app.search.query import Hit

# Matching this many bytes of token states takes as long as a character of other work.
_BYTES_PER_CHAR = 50


@dataclass(frozen=True)
class BestMessages:
    hits: list[Hit] = field(default_factory=list)
    # The turns just before and after each.
    around: dict[UUID, list[UUID | None]] = field(default_factory=dict)


@dataclass(frozen=True)
class _FirstLook:
    ranking: Ranking
    around: dict[UUID, list[UUID | None]]
    # Of those whose tokens are stored: each one's place in the corpus, and its best passage.
    passages: dict[UUID, tuple[int, int]]
    kept: Extras


async def best_messages(search: Search, count: int) -> BestMessages:
    asked = search.query.text or "messages" in search.request.include
    if not asked or MESSAGES.corpus.name not in search.searcher.revisions:
        return BestMessages()
    query = search.query
    first = await _first_look(search, max(count, SHORT_LIST) if query.tokens else count)
    stored = await load_tokens(search, first.passages, first.kept) if query.tokens else {}
    size = sum(map(len, filter(None, stored.values()))) // _BYTES_PER_CHAR
    hits = await by_size(size, refine, first.ranking, query, stored, _weights(search))
    return BestMessages(hits[:count], first.around)


def _weights(search: Search) -> Weights:
    return OVERVIEW_WEIGHTS if search.need is Need.TOPICS else WEIGHTS


async def allowed_messages(search: Search) -> Filter:
    passes = await filters.message_filter(
        search.runtime.db, search.dataset.id, search.request, search.threads
    )
    return lambda corpus: (
        passes(corpus) & ~corpus.among(search.in_prompt) & ~replies_to_private(corpus)
    )


async def _first_look(search: Search, count: int) -> _FirstLook:
    query, model = search.query, search.runtime.providers.embedding_model
    passes, weights = await allowed_messages(search), _weights(search)

    def rank(corpus: Corpus) -> _FirstLook:
        if query.vector is not None and set(corpus.living_labels("model")) - {None, model}:
            search.trace.degraded.append("reembedding")
        allowed = passes(corpus)
        focus = search.focus.messages(corpus)
        wanted = allowed & focus if search.focus.exclusive else allowed
        if search.need is Need.TOPICS and "messages" not in search.request.include:
            wanted = wanted & (corpus.column("is_user") > 0)
        ranking = rank_messages(
            corpus,
            query,
            wanted,
            count,
            weights,
            focus=focus if focus.any() else None,
            themes=search.themes,
        )
        rows = corpus.places(ids := ranking.ids)
        keys = zip(rows.tolist(), (each or 0 for each in ranking.passages), strict=True)
        indexed = corpus.labelled("model", [model])[rows]
        passages = dict(compress(zip(ids, keys, strict=True), indexed))
        return _FirstLook(ranking, neighbours(corpus, ids, allowed), passages, corpus.extras)

    return await search.searcher.scan(MESSAGES.corpus, rank)
