"""Finds records by their ids, and scores them against a query. A hit is the version that holds."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

import numpy as np

from app.memory.sources.meaning import closeness
from app.search.corpus import Corpus, Mask, Rows, Scores, best_rows
from app.search.query import Hit, Query, Signals, hits, with_passages
from app.text.identifiers import Span, could_be_mistaken, is_a_code
from app.text.terms import hash_of, term_hashes, terms

# What an earlier version's match counts for, so that "open tickets" begins with those still open.
_EARLIER = 0.8
# What the latest change adds to a record's score. It halves with each month before that.
_RECENCY = 0.06
_HALF_LIFE_SECONDS = 30 * 86400
# The closeness of a record with the query's id among its data, or whose type is all it asks for.
_SURELY_CLOSE = 0.5
# These words tell no record from another.
_OF_ANY_RECORD = frozenset(
    terms("status state update news latest last recent newest current show list check please")
)
# So many of the best are looked at for ids that could be taken for the one that was asked about.
_CHECKED = 100
# A number with fewer digits is an id only after a record's type, "#" or "number".
DIGITS_IN_A_QUESTION = 3
DIGITS_ELSEWHERE = 4


class Named(NamedTuple):
    """An id in a text."""

    id: str
    # The types that the word before it stands for, if any.
    types: Sequence[str]
    # Empty if no record has it.
    rows: Sequence[int]


class RecordSearch:
    """The records of a corpus as they were at a moment. It lasts for one scan."""

    def __init__(
        self, corpus: Corpus, moment: datetime, as_of: datetime | None, allowed: Mask
    ) -> None:
        """`allowed` is asked only of the version that holds."""
        self._corpus, column = corpus, corpus.column
        known_at = as_of.timestamp() if as_of else np.finfo(float).max
        begun = corpus.alive & (column("valid_at") <= moment.timestamp())
        begun &= (column("received") <= known_at) & (column("merged") > known_at)
        rows, records = np.flatnonzero(begun), column("record")
        order = [column(name)[rows] for name in ("received", "tie_break", "valid_at")]
        latest_first = rows[np.lexsort(order)][::-1]
        codes, firsts = np.unique(records[latest_first], return_index=True)
        by_record = np.zeros(records.max(initial=0) + 1, np.intp)
        by_record[codes] = latest_first[firsts]
        # For each row, the row of its record's version that holds.
        self._holder: Rows = by_record[records]
        self._searched = begun & allowed[self._holder]
        self._holding = self._searched & (self._holder == np.arange(len(corpus)))
        # By the stem of their last word, so that "tickets" stands for "support_ticket".
        self._types = defaultdict[str, list[str]](list)
        for name in corpus.living_labels("type"):
            for term in terms(name)[-1:]:
                self._types[term].append(name)

    def named_in(
        self, texts: Mapping[UUID, Sequence[Span]], least_digits: int
    ) -> dict[UUID, list[Named]]:
        corpus, wanted = self._corpus, {span.text for own in texts.values() for span in own}
        found = {label: defaultdict[str, list[int]](list) for label in ("plain_key", "number")}
        for label, rows in found.items():
            for row in np.flatnonzero(corpus.labelled(label, wanted) & self._holding).tolist():
                rows[corpus.label(label, row)].append(row)
        return {key: list(self._named(spans, found, least_digits)) for key, spans in texts.items()}

    def _named(
        self,
        spans: Sequence[Span],
        found: Mapping[str, Mapping[str, list[int]]],
        least_digits: int,
    ) -> Iterator[Named]:
        done = 0
        for span in spans:
            exact = found["plain_key"].get(span.text, [])
            is_numbered = "@" in span.text or any(map(str.isdigit, span.text))
            if span.start < done or not (exact or (is_numbered and " " not in span.text)):
                continue
            types = self._types.get(span.after, [])
            is_clear = span.is_called_an_id or span.looks_like_an_id(least_digits=least_digits)
            if span.is_an_amount or not (types or is_clear):
                continue
            rows = exact or found["number"].get(span.text, [])
            if types:
                by_number = found["number"].get(span.text, [])
                typed = self._of_types(exact, types) or self._of_types(by_number, types)
                # "Order 12" is not ticket 12, but "order T-12" can only be T-12.
                rows = typed or (exact if is_clear and not span.text.isdigit() else [])
            # "My order 3 days ago" names none.
            if rows or is_clear or len(span.text) >= DIGITS_IN_A_QUESTION:
                done = span.end
                yield Named(span.text, types, rows)

    def _of_types(self, rows: Sequence[int], types: Sequence[str]) -> list[int]:
        return [row for row in rows if self._corpus.label("type", row) in types]

    def by_id(self, named: Sequence[Named]) -> list[Hit]:
        rows = dict.fromkeys(row for each in named for row in each.rows)
        return [Hit(self._corpus.ids[row], 1, {"id": 1, "closeness": 1}) for row in rows]

    def in_profile(self, count: int) -> list[Hit]:
        marked = self._holding & (self._corpus.column("profile") > 0)
        times = self._corpus.column("valid_at")
        rows = best_rows(times, marked, count, ties=times)
        return [Hit(self._corpus.ids[row], 1, {"profile": 1, "closeness": 1}) for row in rows]

    def rank(self, query: Query, named: Sequence[Named], count: int) -> list[Hit]:
        """By words and meaning, without the records that `named` has."""
        corpus, holder = self._corpus, self._holder
        asked = set(terms(query.text, query=True))
        bm25, cosine = corpus.bm25(map(hash_of, asked), relative=True), query.similarities(corpus)
        near = closeness(cosine, bm25, query)
        near[~self._holding] *= _EARLIER
        related = self._searched & ((bm25 > 0) | (cosine >= query.min_similarity))
        best_few = best_rows(near, related, _CHECKED, ties=bm25).tolist()
        citing = {each.id: self._citing(each.id, near) for each in named}
        types = {t for each in named for t in self._types_meant(each, citing[each.id], best_few)}
        if types:
            # To an embedder all ids are alike, so only the query's other words can add a record.
            own = [row for each in named for row in each.rows]
            said = {*(t for each in named for t in terms(each.id)), *_OF_ANY_RECORD}
            rest = {hash_of(term) for term in asked - said - set(terms(" ".join(types)))}
            rest.difference_update(*(corpus.terms_of(row).tolist() for row in own))
            bm25 = corpus.bm25(rest, relative=True)
            near = np.maximum(near, closeness(cosine, bm25, query) * self._holding)
            related &= (bm25 > 0) & ~corpus.labelled("type", types)
            cited = [row for own_rows in citing.values() for row in own_rows]
            related[cited], near[cited] = True, np.maximum(near[cited], _SURELY_CLOSE)
            related &= ~np.isin(holder, own)
        elif len(kind := asked - _OF_ANY_RECORD) == 1 and (types := {*self._types[kind.pop()]}):
            # "Where is my order?" says nothing that could tell one order from another.
            related = self._holding & corpus.labelled("type", types)
            near[:] = _SURELY_CLOSE

        times = corpus.column("valid_at")[holder]
        age = np.maximum(times.max(where=related, initial=times.min(initial=0)) - times, 0)
        recency = _RECENCY * 0.5 ** (age / _HALF_LIFE_SECONDS)
        total, best = near + recency, np.full(len(corpus), -np.inf)
        np.maximum.at(best, holder[related], total[related])
        rows = best_rows(total, related & (total == best[holder]), count, ties=times)

        signals: Signals = {"closeness": near, "recency": recency, "bm25": bm25, "cosine": cosine}
        signals["earlier version"] = (~self._holding).astype(float)
        ranked = hits(corpus, rows, total, signals)
        held = {
            corpus.ids[row]: hit._replace(id=corpus.ids[row])
            for hit, row in zip(ranked, holder[rows].tolist(), strict=True)
        }
        return with_passages(list(held.values()), corpus, query)

    def _types_meant(self, named: Named, citing: Sequence[int], best: Sequence[int]) -> set[str]:
        """No other record of these is shown, as a reader could take it for the one named."""
        label = self._corpus.label
        alike = [row for row in best if could_be_mistaken(named.id, label("plain_key", row))]
        rows = named.rows or [*alike, *citing] or best[: is_a_code(named.id)]
        return {*named.types, *(label("type", row) for row in rows)}

    def _citing(self, plain_id: str, near: Scores) -> list[int]:
        """Those that have the id among their data, as a refund has its order's."""
        corpus, wanted = self._corpus, set(term_hashes(plain_id, query=True))
        if len(plain_id) < DIGITS_ELSEWHERE or not wanted:
            return []
        having = np.logical_and.reduce([self._searched, *(corpus.bm25([t]) > 0 for t in wanted)])
        rows = best_rows(near, having, _CHECKED, ties=near).tolist()
        return [row for row in rows if wanted - set(term_hashes(corpus.label("plain_key", row)))]
