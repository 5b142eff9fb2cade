"""Finds, for a line that the block will show, the later texts that may have changed it.

A change is mostly told in passing and in other words than the query's, so each line is a query of
its own, over what came after it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from app.memory.sources.meaning import on_common_scale
from app.search.corpus import Corpus, Mask, Scores, best_rows
from app.search.query import Query
from app.text.themes import Theme

# On the scale of a cosine.
_QUERY_SHARE = 0.2
_SHARED_TERMS = 0.17
_SAME_THEME = 0.1
SAME_THREAD = 0.2
# In a thread, what follows within so many turns is often about the same thing without naming it.
_THREAD_REACH = 12
NEXT_TURNS = 2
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
    # How many turns on it is, if it follows soon in the same thread.
    turns_on: int | None = None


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
    corpus: Corpus, anchors: Sequence[Anchor], query: Query, allowed: Mask, count: int
) -> dict[UUID, list[Link]]:
    """For each anchor, the turns just after it and the likeliest of the others."""
    said, is_threaded = corpus.column("said"), corpus.has_column("thread")
    cosines = corpus.similarities_to_each([query.vector, *(each.vector for each in anchors)])
    near_query, *near_anchors = np.nan_to_num(on_common_scale(cosines, query), nan=_TYPICAL_COSINE)
    near_query, *near_anchors = (_beyond_the_usual(each) for each in (near_query, *near_anchors))
    common = _QUERY_SHARE * near_query - np.float32(_LONG) * (corpus.lengths > _LONG_TERMS)
    shared = corpus.rare_terms_shared([anchor.terms for anchor in anchors])
    links = {}
    for anchor, nearness, words in zip(anchors, near_anchors, shared, strict=True):
        scores: Scores = (
            common + (1 - _QUERY_SHARE) * nearness + _SHARED_TERMS * np.minimum(words, 2)
        )
        is_later, turns_on = said > anchor.said, np.zeros(len(corpus))
        for row in corpus.places([anchor.message_id] if anchor.message_id and is_threaded else []):
            threads, sequence = corpus.column("thread"), corpus.column("sequence")
            is_user, themes = corpus.column("is_user") > 0, corpus.column("themes").astype(np.int64)
            turns_on = (sequence - sequence[row]) * (threads == threads[row])
            is_later = np.where(threads == threads[row], turns_on > 0, is_later)
            # The reply to a turn is no later word on it.
            turns_on[(turns_on > _THREAD_REACH) | (turns_on <= (is_user[row] & ~is_user))] = 0
            scores += np.float32(SAME_THREAD) * (turns_on > 0)
            scores += np.float32(_SAME_THEME) * (themes & themes[row] & ~int(Theme.OTHER) > 0)
        wanted = allowed & is_later & ~corpus.among([anchor.id])
        if is_threaded:
            # An assistant tells of a change only where it made it. Elsewhere it gives advice.
            wanted &= (corpus.column("is_user") > 0) | (turns_on > 0)
        # A slip is put right at once, in a word or two that resemble nothing.
        rows = best_rows(
            scores + ((turns_on > 0) & (turns_on <= NEXT_TURNS)), wanted, count, ties=said
        )
        links[anchor.id] = [
            Link(corpus.ids[row], float(scores[row]), int(turns_on[row]) or None) for row in rows
        ]
    return links


def _beyond_the_usual(cosines: Scores) -> Scores:
    """In a history that is all on one subject, every turn resembles every other."""
    usual = cosines.sum() / max(len(cosines), 1) * min(1, len(cosines) / _FEW_ROWS) ** 2
    return cosines - np.float32(max(0, usual - _TYPICAL_COSINE))
