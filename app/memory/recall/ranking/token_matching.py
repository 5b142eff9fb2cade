"""Looks again at the best messages, token by token (late interaction).

A passage's one vector blurs the detail that a question is about. Here each token of the query finds
its nearest in the passage, and those cosines are averaged, rare words counting most.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from operator import attrgetter
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from app.memory.recall.ranking.messages import WEIGHTS, Ranking, Weights, as_share
from app.search.corpus import Rows
from app.search.query import Hit, Query, Signals, as_hits
from app.text.terms import term_hashes

SHORT_LIST = 50
# Of a long query, only the rarest tokens are matched.
_QUERY_TOKENS = 32
# What is left of the first signals, since tokens now say most of what they said.
_KEPT = {"words": 0.4, "meaning": 0.7, "neighbours": 0.5, "telling": 0.4, "thread": 0.0}
_MEASURES = ("bm25", "cosine", "closeness", "answer")
# The match of an unrelated text, which is to add nothing.
_UNRELATED = 0.25
# For a list, a conversation's best match lifts its other turns less, and then each one that is
# taken costs the next this much, twice at most.
_THREAD_FOR_LISTS = 0.3
_SAME_THREAD = 0.15


def refine(
    ranking: Ranking, query: Query, stored: Mapping[UUID, bytes | None], weights: Weights = WEIGHTS
) -> list[Hit]:
    """While most of the messages have no stored tokens, their order stands."""
    ids, first = ranking.ids, ranking.signals
    known = [at for at, each in enumerate(ids) if stored.get(each)]
    if query.is_foreign or len(known) * 2 <= len(ids):
        return ranking.hits
    if not (query.tokens and query.tokens.words and weights.tokens):
        return ranking.hits
    importance = np.array(
        [
            1 + max((ranking.rarities.get(term, 0) for term in term_hashes(word)), default=0)
            for word in query.tokens.words
        ]
    )
    asked = np.argsort(-importance, kind="stable")[:_QUERY_TOKENS]
    nearest = _nearest(query.tokens.states[asked], [stored[ids[at]] or b"" for at in known])
    match = _with_estimates(first, known, nearest @ importance[asked] / importance[asked].sum())
    lift = weights.tokens * (match - _UNRELATED)
    _, threads = np.unique(ranking.threads, return_inverse=True)
    best = np.full(len(ids), -np.inf)
    np.maximum.at(best, threads, lift)
    several = ranking.asks.several and weights.coverage
    share = bool(weights.thread) * (_THREAD_FOR_LISTS if several else 1)
    signals = {name: values * _KEPT.get(name, 1) for name, values in first.items()}
    signals |= {"tokens": lift, "thread": share * best[threads]}
    total = np.sum([values for name, values in signals.items() if name not in _MEASURES], axis=0)
    if several:
        signals["coverage"] = -_SAME_THREAD * np.minimum(_taken_before(threads, total), 2)
        total += signals["coverage"]
    hits = as_hits(ids, as_share(total), signals, ranking.passages)
    return sorted(hits, key=attrgetter("score"), reverse=True)


def _taken_before(threads: Rows, scores: NDArray[np.floating]) -> Rows:
    """For each message, how many of its thread score higher."""
    taken, counts = Counter[int](), np.zeros(len(threads), np.intp)
    for at in np.argsort(-scores, kind="stable"):
        counts[at] = taken[threads[at]]
        taken[threads[at]] += 1
    return counts


def _nearest(states: NDArray[np.float32], stored: Sequence[bytes]) -> NDArray[np.float32]:
    """For each text and each of the states, the best cosine with the signs of one of its tokens."""
    size = states.shape[1]
    bits = np.unpackbits(np.frombuffer(b"".join(stored), np.uint8)).reshape(-1, size)
    cosines = (2 * (bits.astype(np.float32) @ states.T) - states.sum(axis=1)) / size**0.5
    counts = np.array([len(each) * 8 // size for each in stored])
    return np.asarray(np.maximum.reduceat(cosines, np.cumsum(counts) - counts), np.float32)


def _with_estimates(
    signals: Signals, known: Sequence[int], match: NDArray[np.floating]
) -> NDArray[np.floating]:
    """A message that was stored a moment ago is taken to match as well as others of its score."""
    first = signals["words"] + signals["meaning"]
    if len(known) == len(first):
        return match
    every: NDArray[np.floating] = np.interp(first, np.sort(first[list(known)]), np.sort(match))
    every[list(known)] = match
    return every
