"""Finds the facts that bear on a query, and those of the profile."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from uuid import UUID

from app.database.models.enums import ProfileRank
from app.memory.recall.query import filters
from app.memory.recall.query.needs import Need
from app.memory.recall.query.understanding import Search
from app.memory.recall.ranking.facts import anchor_names, rank_facts, rank_profile, said_in
from app.memory.recall.retrieval.profile import arrange, by_urgency
from app.memory.recall.retrieval.relevance import LEAST_OF_A_FACT
from app.memory.recall.schemas import Profile, RecalledFact
from app.memory.sources.derived import ENTITY_CORPUS, FACT_CORPUS
from app.search.corpus import Corpus, Mask
from app.search.query import Hit

_PER_SECTION = 200


@dataclass(frozen=True)
class BestFacts:
    hits: list[Hit] = field(default_factory=list)
    profile: list[Hit] = field(default_factory=list)
    # The `ProfileRank` of each of the profile's.
    ranks: dict[UUID, int] = field(default_factory=dict)

    def settle(
        self, search: Search, facts: Mapping[UUID, RecalledFact]
    ) -> tuple[list[Hit], Profile]:
        """A question about the user is answered from the profile first."""
        profile = arrange(scored(facts, self.profile), self.ranks, search.speakers)
        hits = self.hits
        if search.intent.about_me:
            first = [item.fact_id for item in by_urgency(profile) if isinstance(item, RecalledFact)]
            ids = list(dict.fromkeys([*first, *(hit.id for hit in hits)]))[: len(hits)]
            hits = [Hit(fact_id, 1, {"profile": 1}) for fact_id in ids]
        return hits, profile if "profile" in search.request.include else Profile()


def scored(facts: Mapping[UUID, RecalledFact], hits: Sequence[Hit]) -> list[RecalledFact]:
    """In the order of the hits. A fact can score differently in the profile and for the query."""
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

    def rank(corpus: Corpus) -> BestFacts:
        allowed, own = passes(corpus), corpus.labelled("subject", search.speakers)
        found = _profile(corpus, in_profile(corpus), own) if wants_profile else BestFacts()
        if search.need is Need.NOTHING:
            return found
        if search.intent.about_me:
            whose = (allowed & own, allowed & ~own)
            hits = [hit for each in whose for hit in rank_profile(corpus, each, count)]
            return replace(found, hits=hits[:count])
        said, timely = said_in(corpus, message_ids), corpus.among(search.focus.fact_ids)
        wanted = allowed & (said | timely) if search.focus.exclusive else allowed
        meant = (
            timely
            | corpus.labelled("subject", search.people)
            | corpus.labelled("entity", search.people)
        )
        hits = rank_facts(
            corpus,
            query,
            wanted,
            count,
            anchors=anchors,
            sourced=said,
            meant=meant | said if search.focus.exclusive else meant,
            least_closeness=-1 if query.is_misread else LEAST_OF_A_FACT,
        )
        return replace(found, hits=hits)

    return await search.searcher.scan(FACT_CORPUS, rank)


def _profile(corpus: Corpus, allowed: Mask, own: Mask) -> BestFacts:
    """It must not depend on the query, or it would change the caller's system prompt."""
    ranks = corpus.column("profile_rank")
    sections = (
        ranks == ProfileRank.CONSTRAINT,
        own & (ranks == ProfileRank.REQUEST),
        own & (ranks == ProfileRank.IDENTITY),
    )
    hits = [hit for each in sections for hit in rank_profile(corpus, allowed & each, _PER_SECTION)]
    rows = corpus.places(hit.id for hit in hits)
    return BestFacts(profile=hits, ranks={corpus.ids[row]: int(ranks[row]) for row in rows})
