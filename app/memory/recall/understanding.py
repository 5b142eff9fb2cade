"""Recall's first step: what is asked, of which dataset, under which filters."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from uuid import UUID

from app.memory.facts.queries import Viewpoint
from app.memory.recall import filters
from app.memory.recall.message_ranking import named_speakers, without_names
from app.memory.recall.schemas import RecallRequest
from app.memory.sources.messages import MESSAGES
from app.providers.protocols import ProviderError
from app.runtime import Runtime
from app.runtime.meter import Meter
from app.search.cache import Searcher
from app.search.query import Query
from app.tenancy.datasets.service import DatasetRef
from app.tenancy.projects.settings import ProjectSettings, effective_settings


@dataclass
class Trace:
    """How long each stage took, and which ones failed and were done without."""

    degraded: list[str] = field(default_factory=list)
    milliseconds: dict[str, float] = field(default_factory=dict)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """A provider's failure is noted and passed over. The database's is not."""
        started = time.perf_counter()
        try:
            yield
        except ProviderError:
            self.degraded.append(name)
        self.milliseconds[name] = round((time.perf_counter() - started) * 1000, 2)


@dataclass(frozen=True)
class Search:
    runtime: Runtime
    meter: Meter
    dataset: DatasetRef
    settings: ProjectSettings
    request: RecallRequest
    query: Query
    searcher: Searcher
    # None if the request does not narrow the threads.
    threads: set[UUID] | None
    trace: Trace

    @property
    def view(self) -> Viewpoint:
        return Viewpoint(self.request.as_of, self.request.valid_at)

    @property
    def fact_limit(self) -> int:
        return self.request.limit or self.settings.semantic.facts_in_context


async def understand(
    runtime: Runtime, meter: Meter, dataset: DatasetRef, request: RecallRequest
) -> Search:
    trace = Trace()
    text = (request.query or "").strip()
    searcher = await runtime.corpora.searcher(dataset.id)
    speakers = await searcher.scan(MESSAGES.corpus, lambda corpus: named_speakers(corpus, text))
    with trace.stage("embedding"):
        query = replace(await meter.query(without_names(text, speakers)), text=text)
    if query.degraded:
        trace.degraded.append("embedding")
    async with runtime.db.read() as session:
        threads = await filters.chosen_threads(session, dataset.id, request)
    settings = effective_settings(runtime, dataset.project_settings)
    return Search(runtime, meter, dataset, settings, request, query, searcher, threads, trace)
