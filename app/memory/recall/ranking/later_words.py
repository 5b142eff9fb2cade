"""Finds, for a line that the block will show, the later texts that may have changed it.

A change is mostly told in passing and in other words than the query's, so each line is a query of
its own, over what came after it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from app.memory.sources.meaning import on_common_scale
from app.search.corpus import Corpus, Mask, Scores, best_rows
from app.search.query import Query
from app.text.terms import term_hashes
from app.text.themes import Theme

# On the scale of a cosine.
_QUERY_SHARE = 0.2
_SHARED_TERMS = 0.17
_SAME_THEME = 0.1
SAME_THREAD = 0.2
# In a thread, what follows within so many turns is often about the same thing without naming it.
_THREAD_REACH = 12
_NEXT_TURNS = 2
_SLIP_TERMS = term_hashes(
    "sorry oops meant typo misread misspoke autocorrect correction scratch pardon mistake mixed"
    " wait actually hang thumbs fingers ugh"
)
_BARE_TERMS = 4
_SHORT_LIST = 12
# A text of more terms than this is a pasted page or a long reply, and resembles too much.
_LONG_TERMS = 80
_LONG = 0.15
# What a text is taken to have in common with another while either waits for its vector.
_TYPICAL_COSINE = 0.1
# With fewer rows than this, their mean says little.
_FEW_ROWS = 30


@dataclass(frozen=True)
class Anchor:
    """A message, a note or a fact."""

    id: UUID
    vector: NDArray[np.float32] | None
    terms: NDArray[np.int32]
    # Seconds since 1970.
    said: float
    # The message that it is, or that last stated it.
    message_id: UUID | None


@dataclass(frozen=True)
class Link:
    later_id: UUID
    # How likely it is to be about the same thing, whether or not it changes it.
    score: float
    # It follows soon in the same thread, and perhaps at once and like a correction.
    is_in_thread: bool = False
    may_correct: bool = False


def anchors_in(corpus: Corpus, ids: Sequence[UUID], query: Query, time: str) -> list[Anchor]:
    """`time` names the column that says when a row was said."""
    rows = corpus.places(ids)
    vectors = corpus.nearest_vectors(rows, query.vector)
    return [
        Anchor(corpus.ids[row], vector, corpus.terms_of(row), corpus.column(time)[row], None)
        for row, vector in zip(rows.tolist(), vectors, strict=True)
    ]


def dated_by_messages(messages: Corpus, anchor: Anchor, sources: Sequence[UUID]) -> Anchor:
    """A fact may hold from long before it was told. What counts is when it was last said."""
    rows = messages.places(sources)
    if not len(rows):
        return anchor
    last = rows[messages.column("said")[rows].argmax()]
    return replace(anchor, said=messages.column("said")[last], message_id=messages.ids[last])


def later_links(
    corpus: Corpus,
    anchors: Sequence[Anchor],
    query: Query,
    allowed: Mask,
    least: Mapping[UUID, float],
) -> dict[UUID, list[Link]]:
    """For each anchor, the likeliest, and any turn just after it that may put a slip right.
    `least` has the lowest score that is of use to each."""
    said, threads = corpus.column("said"), _Threads(corpus) if corpus.has_column("thread") else None
    cosines = corpus.similarities_to_each([query.vector, *(each.vector for each in anchors)])
    known = np.nan_to_num(on_common_scale(cosines, query), nan=_TYPICAL_COSINE, copy=False)
    near_query, *near_anchors = map(_beyond_the_usual, known)
    common = _QUERY_SHARE * near_query - np.float32(_LONG) * (corpus.lengths > _LONG_TERMS)
    shared = corpus.rare_terms_shared([anchor.terms for anchor in anchors])
    links = {}
    for anchor, nearness, words in zip(anchors, near_anchors, shared, strict=True):
        scores = common + (1 - _QUERY_SHARE) * nearness + _SHARED_TERMS * np.minimum(words, 2)
        wanted, soon, slips = said > anchor.said, set[int](), list[int]()
        if threads:
            wanted &= threads.is_user
            for row in corpus.places([anchor.message_id] if anchor.message_id else []).tolist():
                soon, slips = threads.follow(row, wanted, scores)
        wanted &= allowed & (scores >= least[anchor.id])
        rows = [*best_rows(scores, wanted, _SHORT_LIST, ties=said).tolist(), *slips]
        links[anchor.id] = [
            Link(corpus.ids[row], float(scores[row]), row in soon, row in slips)
            for row in dict.fromkeys(rows)
            if allowed[row]
        ]
    return links


class _Threads:
    """What a turn's thread and themes add to the search for its later words."""

    def __init__(self, corpus: Corpus) -> None:
        self._threads, self._sequence = corpus.column("thread"), corpus.column("sequence")
        self._themes = corpus.column("themes").astype(np.int64) & ~int(Theme.OTHER)
        # An assistant tells of a change only where it made it. Elsewhere it gives advice.
        self.is_user = corpus.column("is_user") > 0
        self._may_correct = self.is_user & (
            (corpus.bm25(_SLIP_TERMS) > 0) | (corpus.lengths <= _BARE_TERMS)
        )

    def follow(self, row: int, wanted: Mask, scores: Scores) -> tuple[set[int], list[int]]:
        """Adjusts `wanted` and `scores`. Returns the rows that follow soon in the thread, and those
        of them that may correct a slip, which is done at once in a word or two."""
        own = np.flatnonzero(self._threads == self._threads[row])
        turns_on = self._sequence[own] - self._sequence[row]
        # The reply to a turn is no later word on it.
        is_soon = (turns_on > (self.is_user[row] & ~self.is_user[own])) & (
            turns_on <= _THREAD_REACH
        )
        wanted[own] = is_soon | ((turns_on > 0) & self.is_user[own])
        scores[own[is_soon]] += SAME_THREAD
        if self._themes[row]:
            scores[self._themes & self._themes[row] > 0] += _SAME_THEME
        slips = own[is_soon & (turns_on <= _NEXT_TURNS) & self._may_correct[own]]
        return set(own[is_soon].tolist()), slips.tolist()


def _beyond_the_usual(cosines: Scores) -> Scores:
    """In a history that is all on one subject, every turn resembles every other."""
    usual = cosines.sum() / max(len(cosines), 1) * min(1, len(cosines) / _FEW_ROWS) ** 2
    return cosines - np.float32(max(0, usual - _TYPICAL_COSINE))
