"""One table of one dataset, laid out in arrays so that a query can score every row."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from itertools import compress
from typing import Any, TypeGuard, TypeVar
from uuid import UUID

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from app.search.extras import Extras

Scores = NDArray[np.float32]
Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]
_T = TypeVar("_T")

# BM25's usual saturation, with less weight on length: a long message is not a worse one.
_K1 = 1.2
_B = 0.5
# Vectors are widened a block at a time, which stays within the processor's cache.
_BLOCK = 256
_EMPTY_BYTES = 2048
_BYTES_PER_ID = 160


class _Column:
    """An array that grows at the end without being copied each time."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._buffer: NDArray[Any] = np.empty(0, dtype)
        self.values = self._buffer

    def extend(self, values: ArrayLike) -> None:
        new = np.asarray(values, self._buffer.dtype)
        if not len(new):
            return
        start, end = len(self.values), len(self.values) + len(new)
        if end > len(self._buffer):
            # A new one, as views of the old may be in use. Its spare room is not resident.
            self._buffer = np.empty((end + end // 2, *new.shape[1:]), self._buffer.dtype)
            if start:
                self._buffer[:start] = self.values
        self._buffer[start:end] = new
        self.values = self._buffer[:end]


class Corpus:
    """A row that changes is added again and its old place marked dead."""

    def __init__(self, numbers: Sequence[str], labels: Sequence[str]) -> None:
        self.revision = 0
        self.size_in_bytes = _EMPTY_BYTES
        self.ids: list[UUID] = []
        # For values worked out from the rows. It is emptied when they change.
        self.memo: dict[Hashable, Any] = {}
        self.extras = Extras()
        self._places: dict[UUID, int] = {}
        self._numbers = {name: _Column(np.float64) for name in numbers}
        self._labels = {name: _Column(np.int32) for name in labels}
        self._codes: dict[str, dict[Hashable, int]] = defaultdict(dict)
        self._alive = _Column(np.bool_)
        self._short_ids = _Column(np.uint64)
        self._lengths = _Column(np.int32)
        self._term_ends = _Column(np.int64)
        self._terms = _Column(np.int32)
        self._vectors = _Column(np.int8)
        self._scales = _Column(np.float32)
        self._vector_rows = _Column(np.int32)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def alive(self) -> Mask:
        return self._alive.values.copy()

    @property
    def lengths(self) -> NDArray[np.int32]:
        return self._lengths.values.copy()

    @property
    def mostly_dead(self) -> bool:
        return len(self._places) < 0.7 * len(self.ids) - 100

    def memoised(self, work: Callable[["Corpus"], _T]) -> _T:
        """What `work` makes of the rows. It is called again only after they have changed."""
        if work not in self.memo:
            self.memo[work] = work(self)
        made: _T = self.memo[work]
        return made

    def column(self, name: str) -> NDArray[Any]:
        """A number column, or the codes of a label column. Valid until rows are added."""
        return (self._numbers.get(name) or self._labels[name]).values

    def has_column(self, name: str) -> bool:
        return name in self._numbers or name in self._labels

    def terms_of(self, row: int) -> NDArray[np.int32]:
        end = self._term_ends.values[row]
        return self._terms.values[end - self._lengths.values[row] : end].copy()

    def label(self, name: str, row: int | np.intp) -> Any:
        if f"labels:{name}" not in self.memo:
            self.memo[f"labels:{name}"] = self.labels(name)
        return self.memo[f"labels:{name}"][self._labels[name].values[row]]

    def labels(self, name: str) -> list[Any]:
        """The values of a label column, in the order of their codes."""
        return list(self._codes[name])

    def living_labels(self, name: str) -> list[Any]:
        """Without the values that only erased or replaced rows had."""
        if f"living:{name}" not in self.memo:
            rows = np.bincount(self._labels[name].values[self._alive.values], minlength=1)
            self.memo[f"living:{name}"] = list(compress(self._codes[name], rows.tolist()))
        living: list[Any] = self.memo[f"living:{name}"]
        return living

    def labelled(self, name: str, values: Iterable[Hashable]) -> Mask:
        codes = self._codes[name]
        wanted = np.zeros(len(codes), np.bool_)
        wanted[[codes[value] for value in values if value in codes]] = True
        return np.take(wanted, self._labels[name].values)

    def places(self, ids: Iterable[UUID]) -> Rows:
        return np.array([at for at in map(self._places.get, ids) if at is not None], np.intp)

    def places_by_id(self, ids: Iterable[UUID]) -> dict[UUID, int]:
        return {each: at for each in ids if (at := self._places.get(each)) is not None}

    def ids_at(self, rows: Rows) -> list[UUID]:
        return list(map(self.ids.__getitem__, rows.tolist()))

    def among(self, ids: Iterable[UUID]) -> Mask:
        mask = np.zeros(len(self), np.bool_)
        mask[self.places(ids)] = True
        return mask

    def among_packed(self, ids: bytes) -> Mask:
        """`ids` are the bytes of UUIDs, one after another."""
        wanted, own = np.sort(_short_ids_of(ids)), self._short_ids.values
        found: Mask = np.searchsorted(wanted, own) < np.searchsorted(wanted, own, side="right")
        return found & self._alive.values

    def add(self, rows: Sequence[Any]) -> None:
        """Rows have `id`, `terms`, `vectors` (in halfvec's binary form) and the named columns."""
        names = ("id", "terms", "vectors", *self._numbers, *self._labels)
        self.add_columns({name: [getattr(row, name) for row in rows] for name in names})

    def add_columns(self, columns: Mapping[str, Sequence[Any]]) -> None:
        first, ids, terms = len(self), columns["id"], columns["terms"]
        self.memo.clear()
        self._alive.extend(np.ones(len(ids)))
        self._alive.values[self.places(ids)] = False
        self.ids += ids
        self._short_ids.extend(_short_ids_of(b"".join([each.bytes for each in ids])))
        self._places.update(zip(ids, range(first, len(self)), strict=True))
        for name, column in self._numbers.items():
            column.extend(columns[name])
        for name, column in self._labels.items():
            codes = self._codes[name]
            for value in dict.fromkeys(columns[name]):
                codes.setdefault(value, len(codes))
            column.extend(list(map(codes.__getitem__, columns[name])))
        lengths = list(map(len, terms))
        self._lengths.extend(lengths)
        self._term_ends.extend(len(self._terms.values) + np.cumsum(lengths))
        self._terms.extend(np.concatenate([(), *terms], dtype=np.int32, casting="unsafe"))
        self._add_vectors([pair for pair in enumerate(columns["vectors"], first) if pair[1]])
        large = [self._terms, self._vectors, *self._numbers.values(), *self._labels.values()]
        self.size_in_bytes = sum(each.values.nbytes for each in large) + len(self) * _BYTES_PER_ID
        self.size_in_bytes += _EMPTY_BYTES

    def keep_only(self, ids: bytes) -> None:
        self.memo.clear()
        self.extras = Extras()
        for row in np.flatnonzero(self._alive.values & ~self.among_packed(ids)):
            self._alive.values[self._places.pop(self.ids[row])] = False

    def _add_vectors(self, blobs: list[tuple[int, bytes]]) -> None:
        if not blobs:
            return
        # Each vector has a header of two 16-bit fields, the first being its size.
        width = int.from_bytes(blobs[0][1][:2]) + 2
        halves = np.frombuffer(b"".join(blob for _, blob in blobs), ">f2").reshape(-1, width)
        vectors = halves[:, 2:].astype(np.float32)
        # A byte for each dimension moves a cosine by about 0.001 and quarters the memory.
        scales = np.abs(vectors).max(axis=1) / 127
        self._vectors.extend(np.rint(vectors / scales[:, None]))
        self._scales.extend(scales)
        counts = [len(blob) // (2 * width) for _, blob in blobs]
        self._vector_rows.extend(np.repeat([place for place, _ in blobs], counts))

    def similarities(self, vector: NDArray[np.float32]) -> Scores:
        """Each row's best cosine with the vector; NaN for a row that has none yet."""
        best: Scores = self.similarities_to_each([vector])[0]
        return best

    def similarities_to_each(self, vectors: Sequence[NDArray[np.float32] | None]) -> Scores:
        """A line of `similarities` for each vector, in one pass over the stored ones."""
        stored, owners = self._vectors.values, self._vector_rows.values
        best = np.full((len(vectors), len(self)), np.nan, np.float32)
        usable = [at for at, each in enumerate(vectors) if self._fits(each)]
        if not usable:
            return best
        asked = np.array([vectors[at] for at in usable]).T
        cosines = np.empty((len(stored), len(usable)), np.float32)
        for start in range(0, len(stored), _BLOCK):
            block = slice(start, start + _BLOCK)
            np.dot(stored[block].astype(np.float32), asked, out=cosines[block])
        cosines *= self._scales.values[:, None]
        # A row's vectors stand side by side.
        starts = np.flatnonzero(np.diff(owners, prepend=-1))
        best[np.array(usable)[:, None], owners[starts]] = np.fmax.reduceat(cosines, starts).T
        return best

    def similarities_to_any(
        self, vectors: Sequence[NDArray[np.float32] | None], wanted: Mask
    ) -> Scores:
        """Each wanted row's best cosine with any of the vectors. The other rows have -1."""
        best, owners = np.full(len(self), -1, np.float32), self._vector_rows.values
        asked = np.array(list(filter(self._fits, vectors)))
        own = np.flatnonzero(wanted[owners])
        for start in range(0, len(own) if len(asked) else 0, 4 * _BLOCK):
            block = own[start : start + 4 * _BLOCK]
            cosines = asked @ self._vectors.values[block].astype(np.float32).T
            np.maximum.at(best, owners[block], cosines.max(axis=0) * self._scales.values[block])
        return best

    def _fits(self, vector: NDArray[np.float32] | None) -> TypeGuard[NDArray[np.float32]]:
        return vector is not None and self._vectors.values.shape[1:] == vector.shape

    def nearest_vectors(
        self, rows: Rows, vector: NDArray[np.float32] | None
    ) -> list[NDArray[np.float32] | None]:
        """Of each row's vectors the nearest, or None if it has none."""
        if not self._fits(vector):
            return [None] * len(rows)
        bounds = self._vector_bounds(rows)
        has_one = bounds[1] > bounds[0]
        passages = np.array([at or 0 for at in self.nearest_passages(rows, vector)], np.intp)
        chosen = (bounds[0] + passages)[has_one]
        nearest = iter(self._vectors.values[chosen] * self._scales.values[chosen, None])
        return [next(nearest) if each else None for each in has_one]

    def nearest_passages(self, rows: Rows, vector: NDArray[np.float32] | None) -> list[int | None]:
        """None for a row with fewer than two vectors."""
        if not self._fits(vector):
            return [None] * len(rows)
        stored, scales = self._vectors.values, self._scales.values
        bounds = self._vector_bounds(rows)
        return [
            int(np.argmax(stored[start:end].astype(np.float32) @ vector * scales[start:end]))
            if end - start > 1
            else None
            for start, end in bounds.T.tolist()
        ]

    def bm25(self, terms: Iterable[int], *, relative: bool = False) -> Scores:
        """Scores from this dataset's own statistics.

        If `relative`, about 1 for a row that has every term, so that datasets can be compared.
        """
        return self.bm25_with_rarities(terms, relative=relative)[0]

    def bm25_with_rarities(
        self, terms: Iterable[int], *, relative: bool = False
    ) -> tuple[Scores, dict[int, float]]:
        wanted, count = sorted(set(terms)), len(self._places)
        if not (wanted and count and len(self._terms.values)):
            return np.zeros(len(self), np.float32), {}
        alive, lengths = self._alive.values, self._lengths.values
        if "mean length" not in self.memo:
            self.memo["mean length"] = max(1.0, lengths.sum(where=alive) / count)
        found = [(self._terms.values == term).nonzero()[0] for term in wanted]
        owners = self._owners_of_terms(np.concatenate(found))
        which = np.arange(len(wanted)).repeat([len(each) for each in found])
        # A term's repeats in one row stand side by side, so counting them takes no sort.
        first = np.ones(len(owners), np.bool_)
        first[1:] = (owners[1:] != owners[:-1]) | (which[1:] != which[:-1])
        starts = first.nonzero()[0]
        living = alive[owners[starts]]
        times, starts = np.diff(starts, append=len(owners))[living], starts[living]
        which, rows = which[starts], owners[starts]
        # A term that occurs nowhere counts as much as one that occurs once.
        holders = np.maximum(np.bincount(which, minlength=len(wanted)), 1)
        rarity = np.log1p((count - holders + 0.5) / (holders + 0.5))
        damping = _K1 * (1 - _B + _B * lengths[rows] / self.memo["mean length"])
        parts = rarity[which] * times * (_K1 + 1) / (times + damping)
        scores = np.bincount(rows, parts, len(self)) / (rarity.sum() if relative else 1)
        return scores.astype(np.float32), dict(zip(wanted, rarity.tolist(), strict=True))

    def rare_terms_shared(self, texts: Sequence[NDArray[np.int32]]) -> Scores:
        """A line for each text, of what each row shares with it. A term that only two rows have
        counts 1, and a common one next to nothing."""
        terms, count = self._terms.values, len(self._places)
        asked = _pairs(np.concatenate(texts), np.arange(len(texts)).repeat(list(map(len, texts))))
        # Looking up 16 bits of every term in a table is far quicker than comparing them whole.
        table = np.zeros(2**16, np.bool_)
        table[asked[0].astype(np.uint16)] = True
        positions = table[terms.astype(np.uint16)].nonzero()[0]
        owners = self._owners_of_terms(positions)
        living = self._alive.values[owners]
        held, rows = _pairs(terms[positions[living]], owners[living])
        starts = held.searchsorted(asked[0])
        holders = held.searchsorted(asked[0], side="right") - starts
        rarity = np.log1p(count / np.maximum(holders, 2)) / np.log1p(max(count, 2) / 2)
        # Each of the texts' terms, once for every row that has it.
        cells = (asked[1] * len(self)).repeat(holders) + rows[_runs(starts, holders)]
        sums = np.bincount(cells, (rarity**2).repeat(holders), len(texts) * len(self))
        return sums.astype(np.float32).reshape(len(texts), len(self))

    def holding_rare(self, terms: NDArray[np.int32], most: int) -> Mask:
        """Rows with one of the terms that occur at most so often. It goes by 16 bits of each."""
        own, table = self._terms.values.astype(np.uint16), np.zeros(2**16, np.bool_)
        table[terms.astype(np.uint16)] = True
        table &= np.bincount(own, minlength=2**16) <= most
        found = np.zeros(len(self), np.bool_)
        found[self._owners_of_terms(table.take(own).nonzero()[0])] = True
        return found

    def part(self, rows: Rows) -> "Corpus":
        """A corpus of these living rows alone, in rising order. It is only for scoring."""
        part, lengths = Corpus(list(self._numbers), list(self._labels)), self._lengths.values[rows]
        part.ids = self.ids_at(rows)
        part._places = dict(zip(part.ids, range(len(rows)), strict=True))
        for name, column in (part._numbers | part._labels).items():
            column.extend(self.column(name)[rows])
        part._alive.extend(np.ones(len(rows)))
        part._lengths.extend(lengths)
        part._term_ends.extend(np.cumsum(lengths))
        part._terms.extend(
            self._terms.values[_runs(self._term_ends.values[rows] - lengths, lengths)]
        )
        starts, ends = self._vector_bounds(rows)
        part._vectors.extend(self._vectors.values[own := _runs(starts, ends - starts)])
        part._scales.extend(self._scales.values[own])
        part._vector_rows.extend(np.arange(len(rows)).repeat(ends - starts))
        return part

    def _vector_bounds(self, rows: Rows) -> Rows:
        """Where each row's vectors start, and where they end."""
        return np.searchsorted(self._vector_rows.values, np.array([rows, rows + 1], np.int32))

    def _owners_of_terms(self, positions: Rows) -> Rows:
        """For common words, listing every term's row is quicker than searching for each."""
        if len(positions) > len(self):
            return np.arange(len(self)).repeat(self._lengths.values)[positions]
        return self._term_ends.values.searchsorted(positions, side="right")


def _runs(starts: NDArray[np.integer], lengths: NDArray[np.integer]) -> Rows:
    """So many consecutive numbers from each start, one run after another."""
    offsets = (starts - np.cumsum(lengths) + lengths).repeat(lengths)
    runs: Rows = np.arange(len(offsets)) + offsets
    return runs


def _pairs(terms: NDArray[np.int32], owners: Rows) -> tuple[NDArray[np.int64], Rows]:
    """Sorted by term, and without repeats."""
    pairs = np.sort((terms.astype(np.int64) << 32) + owners)
    pairs = pairs[np.diff(pairs, prepend=pairs[:1] - 1) > 0]
    return pairs >> 32, pairs % 2**32


def _short_ids_of(ids: bytes) -> NDArray[np.uint64]:
    """64 bits of each, which NumPy can sort."""
    halves = np.frombuffer(ids, np.uint64)
    return halves[::2] ^ halves[1::2]


def best_rows(
    scores: NDArray[np.number], allowed: Mask, count: int, *, ties: NDArray[np.number]
) -> Rows:
    """The allowed rows with the highest scores, best first. The higher of `ties` wins a tie."""
    rows = np.flatnonzero(allowed)
    if len(rows) > count:
        rows = rows[scores[rows] >= np.partition(scores[rows], -count)[-count]]
    return rows[np.lexsort((-ties[rows], -scores[rows]))[:count]]
