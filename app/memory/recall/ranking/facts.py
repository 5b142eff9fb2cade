"""Scores every fact of a dataset against a query."""

from collections.abc import Sequence
from uuid import UUID

import numpy as np

from app.memory.facts.names import USER
from app.memory.facts.schemas import FactRead
from app.memory.sources.meaning import closeness, estimate_missing
from app.search.corpus import Corpus, Mask, Rows, best_rows
from app.search.query import WORDS_WEIGHT, Hit, Query, Signals, hits
from app.tenancy.projects.settings import SemanticSettings
from app.text.terms import mentions, term_hashes

# On the scale of a cosine, like WORDS_WEIGHT.
_ANCHOR = 0.15
_SOURCE = 0.3
_MEANT = 0.4


def anchor(fact: FactRead) -> str:
    return fact.object if fact.object_is_entity else fact.subject


def anchor_names(entities: Corpus, query: Query, settings: SemanticSettings) -> set[str]:
    """Entities that the query names, or that are very near it in meaning."""
    shares_a_word = entities.bm25(term_hashes(query.text, query=True)) > 0
    named = [
        row
        for row in np.flatnonzero(shares_a_word)
        if mentions(query.text, entities.label("name", row))
    ]
    cosine = np.nan_to_num(query.similarities(entities), nan=-2)
    close = entities.alive & (cosine >= settings.anchor_vector_min)
    near = best_rows(cosine, close, settings.anchor_vector_top_k, ties=cosine)
    return {entities.label("canonical", row) for row in [*named, *near]} - {USER}


def said_in(facts: Corpus, message_ids: Sequence[UUID]) -> Mask:
    wanted = [str(each) for each in message_ids]
    return facts.labelled(
        "sources", [ids for each in wanted for ids in facts.labels("sources") if each in ids]
    )


def rank_facts(
    facts: Corpus,
    query: Query,
    allowed: Mask,
    count: int,
    *,
    anchors: set[str],
    sourced: Mask,
    meant: Mask,
    least_closeness: float,
) -> list[Hit]:
    """`sourced` marks the facts that were said in the messages that match best, and `meant`
    those that the query asks for by their time or by a pronoun."""
    newest = facts.column("valid_at")
    wanted = set(term_hashes(query.text, query=True))
    # "user" is in nearly every fact, so it counts only if the query has nothing else.
    bm25 = facts.bm25(wanted - set(term_hashes(USER)) or wanted, relative=True)
    cosine = query.similarities(facts)
    anchored = facts.labelled("subject", anchors) | facts.labelled("entity", anchors)
    signals: Signals = {
        "meaning": np.nan_to_num(estimate_missing(cosine, bm25, query)),
        "words": WORDS_WEIGHT * np.minimum(bm25, 1),
        "anchor": np.float32(_ANCHOR) * anchored,
        "source": np.float32(_SOURCE) * sourced,
        "meant": np.float32(_MEANT) * meant,
    }
    total = np.sum(list(signals.values()), axis=0) / (
        1 + WORDS_WEIGHT + _ANCHOR + _SOURCE + _MEANT * meant.any()
    )
    near = closeness(cosine, bm25, query) + signals["anchor"]
    rows = best_rows(total, allowed & ((near >= least_closeness) | meant), count, ties=newest)
    return hits(facts, rows, total, signals | {"closeness": near})


def in_profile_order(facts: Corpus, allowed: Mask, count: int) -> Rows:
    """Who they are before what they once did. Within a rank, the newest."""
    return best_rows(facts.column("profile_rank"), allowed, count, ties=facts.column("valid_at"))
