"""Looks again at the best messages, token by token (late interaction).

A passage's one vector blurs the detail that a question is about. Here each token of the query finds
its nearest in the passage, and those cosines are averaged, rare words counting most.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from app.memory.recall.message_ranking import WEIGHTS, Ranking, Weights, as_share
from app.search.query import Hit, Query
from app.text.terms import term_hashes

SHORT_LIST = 50
# Of a long query, only the rarest tokens are matched.
_QUERY_TOKENS = 32
# What is left of the first signals, since tokens now say most of what they said.
_KEPT = {"words": 0.4, "meaning": 0.4, "neighbours": 0.5, "telling": 0.4, "thread": 0.0}
_MEASURES = ("bm25", "cosine")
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
    hits = ranking.hits
    known = [at for at, hit in enumerate(hits) if stored.get(hit.id)]
    if not (query.tokens and query.tokens.words and weights.tokens) or len(known) * 2 <= len(hits):
        return hits
    importance = np.array(
        [
            1 + max((ranking.rarities.get(term, 0) for term in term_hashes(word)), default=0)
            for word in query.tokens.words
        ]
    )
    asked = np.argsort(-importance, kind="stable")[:_QUERY_TOKENS]
    nearest = _nearest(query.tokens.states[asked], [stored[hits[at].id] or b"" for at in known])
    match = _with_estimates(hits, known, nearest @ importance[asked] / importance[asked].sum())
    lift = weights.tokens * (match - _UNRELATED)
    best: dict[int, float] = {}
    for thread, each in zip(ranking.threads, lift, strict=True):
        best[thread] = max(best.get(thread, each), each)
    several = ranking.asks.several and weights.coverage
    share = bool(weights.thread) * (_THREAD_FOR_LISTS if several else 1)
    scored = []
    for hit, thread, own in zip(hits, ranking.threads, lift, strict=True):
        parts = {n: v * _KEPT.get(n, 1) for n, v in hit.signals.items() if n not in _MEASURES}
        parts |= {"tokens": own, "thread": share * best[thread]}
        scored.append((hit, thread, parts))
    if several:
        taken = Counter[int]()
        for _, thread, parts in sorted(scored, key=lambda each: -sum(each[2].values())):
            parts["coverage"] = -_SAME_THREAD * min(taken[thread], 2)
            taken[thread] += 1
    refined = [
        replace(
            hit,
            score=round(float(as_share(sum(parts.values()))), 6),
            signals=hit.signals | {name: round(float(value), 4) for name, value in parts.items()},
        )
        for hit, _, parts in scored
    ]
    return sorted(refined, key=lambda hit: -hit.score)


def _nearest(states: NDArray[np.float32], stored: Sequence[bytes]) -> NDArray[np.float32]:
    """For each text and each of the states, the best cosine with the signs of one of its tokens."""
    size = states.shape[1]
    bits = np.unpackbits(np.frombuffer(b"".join(stored), np.uint8)).reshape(-1, size)
    cosines = (2 * (bits.astype(np.float32) @ states.T) - states.sum(axis=1)) / size**0.5
    counts = np.array([len(each) * 8 // size for each in stored])
    return np.asarray(np.maximum.reduceat(cosines, np.cumsum(counts) - counts), np.float32)


def _with_estimates(
    hits: Sequence[Hit], known: Sequence[int], match: NDArray[np.floating]
) -> NDArray[np.floating]:
    """A message that was stored a moment ago is taken to match as well as others of its score."""
    if len(known) == len(hits):
        return match
    first = np.array([hit.signals["words"] + hit.signals["meaning"] for hit in hits])
    every: NDArray[np.floating] = np.interp(first, np.sort(first[list(known)]), np.sort(match))
    every[list(known)] = match
    return every
