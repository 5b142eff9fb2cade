"""Keeps recently searched corpora in memory and brings each up to date before it is used."""

import asyncio
from collections import Counter, OrderedDict
from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TypeVar
from uuid import UUID

from sqlalchemy import (
    BigInteger,
    Uuid,
    bindparam,
    cast,
    literal_column,
    select,
    tuple_,
)

from app.database.engine import Database
from app.database.models import Revision
from app.database.statements import AnyRow, AnySelect
from app.kit import metrics
from app.kit.errors import Busy
from app.kit.slots import current_tenant
from app.kit.threads import in_thread
from app.search.corpus import Corpus
from app.search.filters import selected_ids
from app.search.specs import CorpusSpec

_T = TypeVar("_T")

_PAGE = 1000
_LAST_ID = UUID(int=2**128 - 1)
# Up to this size, which is some 2,000 messages, scoring takes less time than a thread does.
_INLINE_BYTES = 1_500_000
_INLINE_ROWS = 20
_WAIT_SECONDS = 120


_REVISIONS = select(
    Revision.corpus, Revision.latest, Revision.erased, cast(literal_column("tableoid"), BigInteger)
).where(Revision.dataset_id == bindparam("dataset"))


@dataclass
class _Entry:
    corpus: Corpus
    # Postgres's id for the table of revisions. A restore makes it anew, and counts from elsewhere.
    origin: int = 0
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def size_in_bytes(self) -> int:
        return self.corpus.size_in_bytes + self.corpus.extras.size_in_bytes


@dataclass
class _Cached:
    """The corpora of one dataset."""

    tenant: Hashable
    entries: dict[CorpusSpec, _Entry] = field(default_factory=dict)
    size: int = 0


@dataclass(frozen=True)
class Searcher:
    """Searches one dataset as of the revisions that were read when it was made, or later."""

    cache: "CorpusCache"
    dataset_id: UUID
    # The latest revision of each corpus, and the last that erased rows.
    revisions: dict[str, tuple[int, int]]
    origin: int

    async def scan(self, spec: CorpusSpec, score: Callable[[Corpus], _T]) -> _T:
        if (corpus := self.cache.at_hand(self, spec)) is not None:
            return score(corpus)
        # Shielded: a caller that gives up must not free the corpus while a thread is using it.
        scanning = asyncio.shield(self.cache.scan(self, spec, score))
        try:
            async with asyncio.timeout(_WAIT_SECONDS) as limit:
                return await scanning
        except TimeoutError:
            if limit.expired():
                raise Busy("this dataset to be loaded for search", _WAIT_SECONDS) from None
            raise

    async def rows(
        self,
        spec: CorpusSpec,
        ids: Sequence[UUID],
        load: Callable[[list[UUID]], Awaitable[Mapping[UUID, _T]]],
        size_in_bytes: Callable[[_T], int],
        drawn_from: CorpusSpec | None = None,
    ) -> dict[UUID, _T]:
        """What `load` gives for these rows. It is asked only for those that have changed since an
        earlier search loaded them, and never for one that was erased. If it reads from another
        corpus, any change to that one counts as a change to them."""
        if not ids:
            return {}
        kept, places = await self.scan(spec, lambda c: (c.extras, c.places_by_id(ids)))
        version = self.revisions.get(drawn_from.name, ()) if drawn_from else None
        found = {row_id: kept.get((version, place)) for row_id, place in places.items()}
        if missing := [row_id for row_id, row in found.items() if row is None]:
            for row_id, row in (await load(missing)).items():
                found[row_id] = row
                kept.put((version, places[row_id]), row, size_in_bytes(row))
        return {row_id: row for row_id, row in found.items() if row is not None}


class CorpusCache:
    """No dataset counts for more than half of the budget, so one that is larger than all of it
    stays beside the others. When room is needed, a project that has over half gives way first."""

    def __init__(self, database: Database, embedding_model: str | None, max_bytes: int) -> None:
        self._database = database
        self._embedding_model = embedding_model
        self._max_bytes = max_bytes
        self._datasets: OrderedDict[UUID, _Cached] = OrderedDict()
        # Each tenant's datasets. Like the above, the one that was used longest ago is first.
        self._by_tenant: dict[Hashable, OrderedDict[UUID, _Cached]] = {}
        self._charged: Counter[Hashable] = Counter()
        self._total_charged = 0
        self._over_half: set[Hashable] = set()

    async def searcher(self, dataset_id: UUID) -> Searcher:
        rows = await self._database.fetch(_REVISIONS, {"dataset": dataset_id})
        counts = {name: (latest, erased) for name, latest, erased, _ in rows}
        return Searcher(self, dataset_id, counts, rows[0][3] if rows else 0)

    def at_hand(self, searcher: Searcher, spec: CorpusSpec) -> Corpus | None:
        """The corpus, if it can be scored at once: up to date, small, and in nobody's use."""
        cached = self._datasets.get(searcher.dataset_id)
        entry = cached.entries.get(spec) if cached else None
        if (
            cached is None
            or entry is None
            or entry.lock.locked()
            or entry.origin != searcher.origin
            or entry.corpus.revision != searcher.revisions.get(spec.name, (0, 0))[0]
            or entry.corpus.size_in_bytes > _INLINE_BYTES
        ):
            return None
        metrics.CACHE_READS.labels("hit").inc()
        self._recount(searcher.dataset_id, self._use(searcher.dataset_id))
        return entry.corpus

    async def scan(self, searcher: Searcher, spec: CorpusSpec, score: Callable[[Corpus], _T]) -> _T:
        dataset_id = searcher.dataset_id
        cached = self._use(dataset_id)
        if spec not in cached.entries:
            cached.entries[spec] = _Entry(_empty(spec))
        entry = cached.entries[spec]
        async with entry.lock:
            metrics.CACHE_READS.labels(await self._refresh(entry, searcher, spec)).inc()
            if self._datasets.get(dataset_id) is cached:
                self._recount(dataset_id, cached)
            return await _sized(entry.corpus, lambda: score(entry.corpus))

    async def _refresh(self, entry: _Entry, searcher: Searcher, spec: CorpusSpec) -> str:
        dataset_id = searcher.dataset_id
        latest, erased = searcher.revisions.get(spec.name, (0, 0))
        if latest < entry.corpus.revision or (entry.origin not in (0, searcher.origin)):
            # Either a later search got here first, or the database has gone back in time.
            searcher = await self.searcher(dataset_id)
            latest, erased = searcher.revisions.get(spec.name, (0, 0))
            if latest < entry.corpus.revision or entry.origin != searcher.origin:
                entry.corpus = _empty(spec)
        entry.origin = searcher.origin
        if entry.corpus.revision == latest:
            return "hit"
        if entry.corpus.revision < erased and len(entry.corpus):
            await self._drop_erased(entry.corpus, dataset_id, spec)
        if entry.corpus.mostly_dead:
            entry.corpus = _empty(spec)
        outcome = "update" if entry.corpus.revision else "load"
        await self._catch_up(entry.corpus, dataset_id, spec)
        entry.corpus.revision = latest
        return outcome

    async def _drop_erased(self, corpus: Corpus, dataset_id: UUID, spec: CorpusSpec) -> None:
        ids = select(spec.table.id).where(spec.of_dataset(dataset_id))
        present = await selected_ids(self._database, ids)
        await _sized(corpus, lambda: corpus.keep_only(present))

    async def _catch_up(self, corpus: Corpus, dataset_id: UUID, spec: CorpusSpec) -> None:
        """While one page is added, the next is on its way."""
        statement = _page(spec, self._embedding_model)

        async def after(revision: int, row_id: UUID) -> Sequence[AnyRow]:
            values = {"dataset": dataset_id, "after_revision": revision, "after_id": row_id}
            return await self._database.fetch(statement, values)

        async def add(rows: Sequence[AnyRow]) -> None:
            columns = dict(zip(rows[0]._fields, zip(*rows, strict=True), strict=True))
            size = corpus.size_in_bytes + sum(len(each or b"") for each in columns["vectors"])
            if len(rows) > _INLINE_ROWS or size > _INLINE_BYTES:
                await in_thread(corpus.add_columns, columns)
            else:
                corpus.add_columns(columns)

        rows = await after(corpus.revision, _LAST_ID)
        while len(rows) == _PAGE:
            coming = asyncio.create_task(after(rows[-1].revision, rows[-1].id))
            try:
                await add(rows)
            finally:
                rows = await coming
        if rows:
            await add(rows)

    def _use(self, dataset_id: UUID) -> _Cached:
        """Marks a dataset as the one used last, and adds it if it is new."""
        cached = self._datasets.get(dataset_id) or _Cached(current_tenant.get())
        for order in (self._datasets, self._by_tenant.setdefault(cached.tenant, OrderedDict())):
            order[dataset_id] = cached
            order.move_to_end(dataset_id)
        return cached

    def _recount(self, dataset_id: UUID, cached: _Cached) -> None:
        size = sum(entry.size_in_bytes for entry in cached.entries.values())
        if size != cached.size:
            self._resize(cached, size)
            self._evict(dataset_id)

    def _resize(self, cached: _Cached, size: int) -> None:
        half = self._max_bytes // 2
        change = min(size, half) - min(cached.size, half)
        self._charged[cached.tenant] += change
        self._total_charged += change
        if self._charged[cached.tenant] > half:
            self._over_half.add(cached.tenant)
        else:
            self._over_half.discard(cached.tenant)
        if not self._charged[cached.tenant]:
            del self._charged[cached.tenant]
        metrics.CACHE_BYTES.inc(size - cached.size)
        cached.size = size

    def _evict(self, in_use: UUID) -> None:
        while self._total_charged > self._max_bytes:
            order = self._datasets
            if self._over_half:
                order = self._by_tenant[max(self._over_half, key=self._charged.__getitem__)]
            # No dataset counts for over half, so there is always a second.
            oldest = next(key for key in order if key != in_use)
            cached = self._datasets.pop(oldest)
            del self._by_tenant[cached.tenant][oldest]
            if not self._by_tenant[cached.tenant]:
                del self._by_tenant[cached.tenant]
            self._resize(cached, 0)


@cache
def _page(spec: CorpusSpec, embedding_model: str | None) -> AnySelect:
    after = tuple_(bindparam("after_revision", type_=BigInteger), bindparam("after_id", type_=Uuid))
    rows = spec.rows(bindparam("dataset", type_=Uuid), embedding_model)
    later = tuple_(spec.table.revision, spec.table.id) > after
    return rows.where(later).limit(literal_column(str(_PAGE)))


async def _sized(corpus: Corpus, work: Callable[[], _T]) -> _T:
    return await in_thread(work) if corpus.size_in_bytes > _INLINE_BYTES else work()


def _empty(spec: CorpusSpec) -> Corpus:
    return Corpus(list(spec.numbers), list(spec.labels))
