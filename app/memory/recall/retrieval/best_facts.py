"""Finds the facts that bear on a query, and those of the profile."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from uuid import UUID

import numpy as np

from app.database.models.enums import ProfileRank
from app.memory.recall.query import filters
from app.memory.recall.query.needs import Need
from app.memory.recall.query.understanding import Search
from app.memory.recall.ranking.facts import anchor_names, in_profile_order, rank_facts, said_in
from app.memory.recall.retrieval.loading import load_facts, size_of_fact
from app.memory.recall.retrieval.profile import arrange, by_urgency
from app.memory.recall.retrieval.relevance import LEAST_OF_A_FACT
from app.memory.recall.schemas import Profile, RecalledFact
from app.memory.sources.derived import ENTITY_CORPUS, FACT_CORPUS
from app.search.corpus import Corpus
from app.search.extras import Extras
from app.search.filters import Filter
from app.search.query import Hit

_PER_SECTION = 200


@dataclass(frozen=True)
class _ProfileRows:
    """The facts that may go into the profile."""

    # The `ProfileRank` of each, by its id.
    ranks: dict[UUID, int]
    # Their places in the corpus, which stay the same until one of them changes.
    places: bytes
    kept: Extras


@dataclass(frozen=True)
class BestFacts:
    hits: list[Hit] = field(default_factory=list)
    # Empty unless it was asked for. Recalls share it, so it is copied to be changed.
    profile: Profile = field(default_factory=Profile)


def scored(facts: Mapping[UUID, RecalledFact], hits: Sequence[Hit]) -> list[RecalledFact]:
    """In the order of the hits."""
    return [
        facts[hit.id].model_copy(update={"relevance_score": hit.score})
        for hit in hits
        if hit.id in facts
    ]


async def best_facts(search: Search, count: int, message_ids: Sequence[UUID]) -> BestFacts:
    """Those that were said in these messages get a lift."""
    request, settings, query = search.request, search.settings.semantic, search.query
    if not settings.enabled or FACT_CORPUS.name not in search.searcher.revisions:
        return BestFacts()
    floor = request.min_confidence
    floor = settings.retrieval_min_confidence if floor is None else floor
    passes = await filters.fact_filter(
        search.runtime.db, search.dataset.id, request, search.threads, floor
    )
    wants_profile = search.intent.about_me or "profile" in request.include
    in_profile = passes
    if request.where and "profile" in request.include:
        in_profile = await filters.fact_filter(
            search.runtime.db, search.dataset.id, request, search.threads, floor, lenient=True
        )
    anchors = set[str]()
    if not search.intent.about_me and search.need is not Need.NOTHING:
        anchors = await search.searcher.scan(
            ENTITY_CORPUS, lambda corpus: anchor_names(corpus, query, settings)
        )

    def rank(corpus: Corpus) -> list[Hit]:
        allowed = passes(corpus)
        if search.intent.about_me:
            own = corpus.labelled("subject", search.speakers)
            whose = (allowed & own, allowed & ~own)
            rows = np.concatenate([in_profile_order(corpus, each, count) for each in whose])
            return [Hit(corpus.ids[row], 1, {"profile": 1}) for row in rows[:count]]
        said, timely = said_in(corpus, message_ids), corpus.among(search.focus.fact_ids)
        wanted = allowed & (said | timely) if search.focus.exclusive else allowed
        meant = (
            timely
            | corpus.labelled("subject", search.people)
            | corpus.labelled("entity", search.people)
        )
        return rank_facts(
            corpus,
            query,
            wanted,
            count,
            anchors=anchors,
            sourced=said,
            meant=meant | said if search.focus.exclusive else meant,
            least_closeness=-1 if query.is_misread else LEAST_OF_A_FACT,
        )

    hits = [] if search.need is Need.NOTHING else await search.searcher.scan(FACT_CORPUS, rank)
    profile = await _profile(search, in_profile) if wants_profile else Profile()
    if search.intent.about_me:
        # A question about the user is answered from the profile first.
        first = [item.fact_id for item in by_urgency(profile) if isinstance(item, RecalledFact)]
        ids = list(dict.fromkeys([*first, *(hit.id for hit in hits)]))[: len(hits)]
        hits = [Hit(fact_id, 1, {"profile": 1}) for fact_id in ids]
    return BestFacts(hits, profile if "profile" in request.include else Profile())


async def _profile(search: Search, passes: Filter) -> Profile:
    """It must not depend on the query, or it would change the caller's system prompt. So it is
    worked out only when its facts have changed."""

    def select(corpus: Corpus) -> _ProfileRows:
        allowed, ranks = passes(corpus), corpus.column("profile_rank")
        own = allowed & corpus.labelled("subject", search.speakers)
        sections = (
            allowed & (ranks == ProfileRank.CONSTRAINT),
            own & (ranks == ProfileRank.REQUEST),
            own & (ranks == ProfileRank.IDENTITY),
        )
        rows = np.concatenate([in_profile_order(corpus, each, _PER_SECTION) for each in sections])
        by_id = dict(zip(corpus.ids_at(rows), ranks[rows].astype(int).tolist(), strict=True))
        return _ProfileRows(by_id, rows.tobytes(), corpus.extras)

    rows = await search.searcher.scan(FACT_CORPUS, select)
    key = rows.places, search.speakers, search.request.as_of, search.request.valid_at
    profile: Profile | None = rows.kept.get(key)
    if profile is None:
        loaded = await load_facts(search, list(rows.ranks))
        facts = scored(loaded, [Hit(fact_id, 1, {}) for fact_id in rows.ranks])
        profile = arrange(facts, rows.ranks, search.speakers)
        rows.kept.put(key, profile, sum(map(size_of_fact, facts)))
    return profile
