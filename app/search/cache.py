"""Keeps recently searched corpora in memory and brings each up to date before it is used."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar
from uuid import UUID

from sqlalchemy import select, tuple_

from app.database.engine import Database
from app.database.models import Revision
from app.search.corpus import Corpus
from app.search.specs import CorpusSpec

_T = TypeVar("_T")

_PAGE = 2000
# Up to this many rows, scoring takes less time than handing it to a thread.
_INLINE_ROWS = 3000


@dataclass
class _Entry:
    corpus: Corpus
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    size: int = 0


@dataclass(frozen=True)
class Searcher:
    """Searches one dataset as of the revisions that were read when it was made, or later."""

    cache: "CorpusCache"
    dataset_id: UUID
    revisions: dict[str, tuple[int, int]]

    async def scan(self, spec: CorpusSpec, score: Callable[[Corpus], _T]) -> _T:
        latest, erased = self.revisions.get(spec.name, (0, 0))
        # Shielded: a caller that gives up must not free the corpus while a thread is using it.
        return await asyncio.shield(self.cache.scan(self.dataset_id, spec, latest, erased, score))


class CorpusCache:
    def __init__(self, database: Database, embedding_model: str | None, max_bytes: int) -> None:
        self._database = database
        self._embedding_model = embedding_model
        self._max_bytes = max_bytes
        self._entries: OrderedDict[tuple[UUID, CorpusSpec], _Entry] = OrderedDict()
        self._bytes = 0

    async def searcher(self, dataset_id: UUID) -> Searcher:
        revisions = select(Revision.corpus, Revision.latest, Revision.erased)
        async with self._database.read() as session:
            rows = await session.execute(revisions.where(Revision.dataset_id == dataset_id))
        return Searcher(self, dataset_id, {name: (latest, erased) for name, latest, erased in rows})

    async def scan(
        self,
        dataset_id: UUID,
        spec: CorpusSpec,
        latest: int,
        erased: int,
        score: Callable[[Corpus], _T],
    ) -> _T:
        key = (dataset_id, spec)
        if key not in self._entries:
            self._entries[key] = _Entry(_empty(spec))
        self._entries.move_to_end(key)
        entry = self._entries[key]
        async with entry.lock:
            if entry.corpus.revision < latest:
                outdated = entry.corpus.revision < erased
                if outdated and spec.drops_in_place and len(entry.corpus) > _INLINE_ROWS:
                    await self._drop_erased(entry.corpus, dataset_id, spec)
                    outdated = False
                if outdated or entry.corpus.mostly_dead:
                    entry.corpus = _empty(spec)
                await self._catch_up(entry.corpus, dataset_id, spec)
                entry.corpus.revision = latest
            if self._entries.get(key) is entry:
                self._account(entry, dataset_id)
            if len(entry.corpus) > _INLINE_ROWS:
                return await asyncio.to_thread(score, entry.corpus)
            return score(entry.corpus)

    async def _drop_erased(self, corpus: Corpus, dataset_id: UUID, spec: CorpusSpec) -> None:
        present = select(spec.table.id).where(spec.table.dataset_id == dataset_id)
        async with self._database.autocommit() as connection:
            corpus.keep_only((await connection.scalars(present)).all())

    async def _catch_up(self, corpus: Corpus, dataset_id: UUID, spec: CorpusSpec) -> None:
        table = spec.table
        changed = spec.rows(dataset_id, self._embedding_model).limit(_PAGE)
        page = changed.where(table.revision > corpus.revision)
        while True:
            async with self._database.autocommit() as connection:
                rows = (await connection.execute(page)).all()
            if len(rows) < _PAGE:
                return corpus.add(rows) if rows else None
            await asyncio.to_thread(corpus.add, rows)
            page = changed.where(tuple_(table.revision, table.id) > (rows[-1][1], rows[-1][0]))

    def _account(self, entry: _Entry, dataset_id: UUID) -> None:
        """Drop the corpora used longest ago. The dataset in use stays, however large."""
        self._bytes += entry.corpus.size_in_bytes - entry.size
        entry.size = entry.corpus.size_in_bytes
        if self._bytes > self._max_bytes:
            for key in [key for key in self._entries if key[0] != dataset_id]:
                self._bytes -= self._entries.pop(key).size
                if self._bytes <= 0.9 * self._max_bytes:
                    break


def _empty(spec: CorpusSpec) -> Corpus:
    return Corpus(list(spec.numbers), list(spec.labels))
