"""Finds the messages and facts for a request, and reads their rows."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any
from uuid import UUID

from sqlalchemy import select

from app.database.engine import is_in
from app.database.models import Fact, Message
from app.memory.facts.queries import Viewpoint, facts_from, types_of
from app.memory.notes.search import FoundNotes, find_notes, in_scopes
from app.memory.recall import filters
from app.memory.recall.block import anchor
from app.memory.recall.fact_ranking import anchor_names, rank_facts
from app.memory.recall.message_ranking import named_speakers, rank_messages, without_names
from app.memory.recall.reranking import SHORT_LIST, rerank
from app.memory.recall.schemas import RecalledFact, RecallRequest
from app.providers.protocols import ProviderError
from app.runtime import Meter, Runtime
from app.search.cache import Searcher
from app.search.corpus import Corpus
from app.search.query import Hit, Query
from app.search.specs import ENTITIES, FACTS, MESSAGES
from app.tenancy.datasets.service import DatasetRef
from app.tenancy.projects.settings import NoteSettings, SemanticSettings

# With `explain`, this many that just missed the limit are shown as well.
RUNNERS_UP = 10

_MESSAGE_COLUMNS = (
    *(Message.id, Message.thread_id, Message.sequence_number, Message.role, Message.name),
    *(Message.content, Message.created_at, Message.utc_offset, Message.received_at),
)


@dataclass
class Retrieval:
    """One request's search. Each step takes a connection only for its own statements."""

    runtime: Runtime
    meter: Meter
    dataset: DatasetRef
    request: RecallRequest
    settings: SemanticSettings
    degraded: list[str] = field(default_factory=list)
    milliseconds: dict[str, float] = field(default_factory=dict)
    hits: dict[UUID, Hit] = field(default_factory=dict)
    query: Query = field(init=False)
    searcher: Searcher = field(init=False)
    threads: set[UUID] | None = field(init=False)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """A provider's failure is noted and passed over. The database's is not."""
        started = time.perf_counter()
        try:
            yield
        except ProviderError:
            self.degraded.append(name)
        self.milliseconds[name] = round((time.perf_counter() - started) * 1000, 2)

    async def start(self) -> None:
        text = (self.request.query or "").strip()
        self.searcher = await self.runtime.corpora.searcher(self.dataset.id)
        speakers = await self.searcher.scan(MESSAGES, lambda corpus: named_speakers(corpus, text))
        with self.stage("embedding"):
            self.query = replace(await self.meter.query(without_names(text, speakers)), text=text)
        if self.query.degraded:
            self.degraded.append("embedding")
        async with self.runtime.db.read() as session:
            self.threads = await filters.chosen_threads(session, self.dataset.id, self.request)

    async def messages(self, count: int) -> list[Any]:
        allowed = filters.message_filter(self.request, self.threads)
        reranking = self.request.rerank and bool(self.query.text)
        depth = max(count, SHORT_LIST) if reranking else count

        def rank(corpus: Corpus) -> tuple[list[Hit], bool]:
            others = set(corpus.labels("model")) - {None, self.runtime.providers.embedding_model}
            stale = bool(others) and bool((corpus.labelled("model", others) & corpus.alive).any())
            return rank_messages(corpus, self.query, allowed(corpus), depth), stale

        found, stale = await self.searcher.scan(MESSAGES, rank)
        if stale and self.query.vector is not None:
            self.degraded.append("reembedding")
        statement = select(*_MESSAGE_COLUMNS).where(Message.dataset_id == self.dataset.id)
        rows = await self._rows(statement, Message, found)
        if reranking and len(rows) > 1:
            with self.stage("rerank"):
                self.hits |= await rerank(self.runtime, self.query.text, rows, self.hits)
                rows.sort(key=lambda row: -self.hits[row.id].score)
        return rows[:count]

    async def facts(self, count: int, sourced: Sequence[UUID]) -> list[RecalledFact]:
        request = self.request
        floor = request.min_confidence
        floor = self.settings.retrieval_min_confidence if floor is None else floor
        async with self.runtime.db.read() as session:
            allowed = await filters.fact_filter(
                session, self.dataset.id, request, self.threads, floor
            )
        anchors = await self.searcher.scan(
            ENTITIES, lambda corpus: anchor_names(corpus, self.query, self.settings)
        )
        found = await self.searcher.scan(
            FACTS,
            lambda corpus: rank_facts(
                corpus,
                self.query,
                allowed(corpus),
                count,
                anchors=anchors,
                sourced=corpus.among(sourced),
            ),
        )
        view = Viewpoint(request.as_of, request.valid_at)
        return [
            RecalledFact(**row._asdict(), relevance_score=self.hits[row.id].score)
            for row in await self._rows(facts_from(self.dataset.id, view), Fact, found)
        ]

    async def notes(self, settings: NoteSettings) -> FoundNotes:
        request = self.request
        asked = "notes" in request.include
        allowed = settings.retrieval == "always" or (asked and settings.retrieval == "optIn")
        # A note is in no thread, so a filter on threads leaves none.
        if not (allowed and self.query.text and self.threads is None):
            return FoundNotes()
        times = filters.time_filter(request)
        found = await find_notes(
            self.runtime,
            self.searcher,
            self.query,
            settings,
            count=request.note_limit,
            allowed=lambda corpus: times(corpus) & in_scopes(corpus, request.scopes, sessions=()),
        )
        self.hits.update((hit.id, hit) for hit in found.hits)
        return found

    async def entity_types(self, facts: Sequence[RecalledFact]) -> dict[str, str]:
        if not facts:
            return {}
        async with self.runtime.db.read() as session:
            return await types_of(session, self.dataset.id, map(anchor, facts))

    async def _rows(self, statement: Any, table: Any, found: list[Hit]) -> list[Any]:
        """Text always comes from the database, so a row erased a moment ago is not returned."""
        if not found:
            return []
        self.hits.update((hit.id, hit) for hit in found)
        async with self.runtime.db.read() as session:
            result = await session.execute(statement.where(is_in(table.id, [h.id for h in found])))
        rows = {row.id: row for row in result}
        return [rows[hit.id] for hit in found if hit.id in rows]
