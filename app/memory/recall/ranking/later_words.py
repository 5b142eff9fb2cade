"""Finds, for a line that the block will show, the later texts that may have changed it.

A change is mostly told in passing and in other words than the query's, so each line is a query of
its own, over what came after it.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from app.memory.sources.meaning import on_common_scale
from app.search.corpus import Corpus, Mask, Rows, Scores, best_rows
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
# Of more rows than this, only some are scored: the nearest in meaning, the newest, those that
# share a term which occurs at most so often, and those that follow in a thread.
_MOST_ROWS = 4000
_NEAREST, _NEWEST, _RARE = 2000, 500, 30


class Anchor(NamedTuple):
    """A message, a note or a fact."""

    id: UUID
    vector: NDArray[np.float32] | None
    terms: NDArray[np.int32]
    # Seconds since 1970.
    said: float
    # The message that it is, or that last stated it.
    message_id: UUID | None


class Link(NamedTuple):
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
    if not (rows := messages.places_by_id(sources)):
        return anchor
    said = messages.column("said")
    last = max(rows, key=lambda message_id: said[rows[message_id]])
    return anchor._replace(said=said[rows[last]], message_id=last)


def later_links(
    corpus: Corpus,
    anchors: Sequence[Anchor],
    query: Query,
    allowed: Mask,
    least: Mapping[UUID, float],
) -> dict[UUID, list[Link]]:
    """For each anchor, the likeliest, and any turn just after it that may put a slip right.
    `least` has the lowest score that is of use to each."""
    if len(corpus) > _MOST_ROWS:
        rows = _worth_scoring(corpus, anchors, allowed)
        corpus, allowed = corpus.part(rows), allowed[rows]
    cosines = corpus.similarities_to_each([query.vector, *(each.vector for each in anchors)])
    near = np.nan_to_num(on_common_scale(cosines, query), nan=_TYPICAL_COSINE, copy=False)
    near -= _usual(near)
    common = _QUERY_SHARE * near[0] - np.float32(_LONG) * (corpus.lengths > _LONG_TERMS)
    words = corpus.rare_terms_shared([anchor.terms for anchor in anchors])
    scores = common + (1 - _QUERY_SHARE) * near[1:] + _SHARED_TERMS * np.minimum(words, 2)
    return _best_links(corpus, anchors, scores, allowed, [least[each.id] for each in anchors])


def _worth_scoring(corpus: Corpus, anchors: Sequence[Anchor], allowed: Mask) -> Rows:
    said = corpus.column("said")
    later = allowed & (said > min(anchor.said for anchor in anchors))
    chosen = later & corpus.holding_rare(np.concatenate([each.terms for each in anchors]), _RARE)
    if corpus.has_column("thread"):
        later &= corpus.column("is_user") > 0
        threads, sequence = corpus.column("thread"), corpus.column("sequence")
        for row in corpus.places(filter(None, (anchor.message_id for anchor in anchors))):
            own = np.flatnonzero(threads == threads[row])
            turns_on = sequence[own] - sequence[row]
            chosen[own[(turns_on >= 0) & (turns_on <= _THREAD_REACH)]] = True
    nearness = corpus.similarities_to_any([each.vector for each in anchors], later)
    chosen[best_rows(nearness, later, _NEAREST, ties=said)] = True
    chosen[best_rows(said, later, _NEWEST, ties=said)] = True
    return np.flatnonzero(chosen & corpus.alive)


def _best_links(
    corpus: Corpus, anchors: Sequence[Anchor], scores: Scores, allowed: Mask, least: list[float]
) -> dict[UUID, list[Link]]:
    """Like `scores`, each mask here has a line for each anchor and a column for each row."""
    said = corpus.column("said")
    wanted = said > np.array([[anchor.said] for anchor in anchors])
    soon = slips = np.zeros_like(wanted)
    if corpus.has_column("thread"):
        soon, slips = corpus.memoised(_Threads).follow(corpus, anchors, wanted, scores)
    wanted &= allowed & (scores >= np.array(least, np.float32)[:, None])
    lines, rows = wanted.nonzero()
    order = np.lexsort((-said[rows], -scores[lines, rows], lines))
    best = order[np.arange(len(order)) - lines.searchsorted(lines) < _SHORT_LIST]
    missed = slips & allowed
    missed[lines[best], rows[best]] = False
    cells = tuple(np.concatenate([(lines[best], rows[best]), missed.nonzero()], axis=1))
    values = (each[cells].tolist() for each in (scores, soon, slips))
    links: dict[UUID, list[Link]] = {anchor.id: [] for anchor in anchors}
    lists = list(links.values())
    for line, link in zip(cells[0], map(Link, corpus.ids_at(cells[1]), *values), strict=True):
        lists[line].append(link)
    return links


class _Threads:
    """What a turn's thread and themes add to the search for its later words."""

    def __init__(self, corpus: Corpus) -> None:
        self._threads = corpus.column("thread")
        self._sequence = corpus.column("sequence").astype(np.int32)
        self._themes = corpus.column("themes").astype(np.int32) & ~int(Theme.OTHER)
        # An assistant tells of a change only where it made it. Elsewhere it gives advice.
        self._is_user = corpus.column("is_user") > 0
        self._may_correct = self._is_user & (
            (corpus.bm25(_SLIP_TERMS) > 0) | (corpus.lengths <= _BARE_TERMS)
        )

    def follow(
        self, corpus: Corpus, anchors: Sequence[Anchor], wanted: Mask, scores: Scores
    ) -> tuple[Mask, Mask]:
        """Adjusts `wanted` and `scores`. Returns the rows that follow soon in each anchor's thread,
        and those of them that may correct a slip, which is done at once in a word or two."""
        places = corpus.places_by_id(filter(None, (anchor.message_id for anchor in anchors)))
        own = np.array([[places.get(anchor.message_id or anchor.id, -1)] for anchor in anchors])
        in_thread = (self._threads == self._threads[own]) & (own >= 0)
        turns_on = (self._sequence - self._sequence[own]) * in_thread
        # The reply to a turn is no later word on it.
        soon = (turns_on > (self._is_user[own] & ~self._is_user)) & (turns_on <= _THREAD_REACH)
        wanted &= self._is_user & ~in_thread
        wanted |= soon | ((turns_on > 0) & self._is_user)
        scores += np.float32(SAME_THREAD) * soon
        scores += np.float32(_SAME_THEME) * (self._themes & self._themes[own] * (own >= 0) > 0)
        return soon, soon & (turns_on <= _NEXT_TURNS) & self._may_correct


def _usual(cosines: Scores) -> Scores:
    """In a history that is all on one subject, every turn resembles every other."""
    rows = cosines.shape[1]
    mean = cosines.sum(axis=1, keepdims=True) / max(rows, 1) * min(1, rows / _FEW_ROWS) ** 2
    beyond: Scores = np.maximum(mean - np.float32(_TYPICAL_COSINE), 0)
    return beyond
