"""Chooses the lines of one recall's records."""

from collections.abc import Mapping, Sequence
from itertools import chain, zip_longest
from uuid import UUID

from app.database.models import RecordVersion
from app.memory.recall.context.lines import Excerpt
from app.memory.recall.context.packing import Exchange
from app.memory.recall.context.records import record_excerpt
from app.memory.recall.query.understanding import Search
from app.memory.recall.retrieval.candidates import Candidates
from app.memory.recall.schemas import RecalledRecord
from app.memory.sources.records import RECORDS
from app.text.terms import terms


class RecordLines:
    def __init__(self, search: Search, found: Candidates) -> None:
        self._search, self._found = search, found
        self._lines: dict[UUID, Excerpt] = {}

    def of(self, version: RecordVersion) -> Excerpt:
        if version.id not in self._lines:
            self._lines[version.id] = self._written(version)
        return self._lines[version.id]

    def _written(self, version: RecordVersion) -> Excerpt:
        search, hit = self._search, self._found.hits.get(version.id)
        mask, embedder, passage = (
            search.dataset.masks_secrets,
            search.runtime.providers.embedder,
            "",
        )
        if embedder and hit and hit.passage is not None:
            passages = RECORDS.passages_of(version, embedder.passage_chars, mask=mask)
            passage = "".join(passages[hit.passage : hit.passage + 1])
        record = RecalledRecord.of(version, dataset=self._found.origins.get(version.id))
        wanted = terms(search.query.text, query=True)
        return record_excerpt(record, mask=mask, wanted=wanted, passage=passage)

    def among(
        self, others: Sequence[Exchange], versions: Sequence[RecordVersion]
    ) -> list[Exchange]:
        """Those that the query names come first. The rest take turns with the other lines."""
        own = [Exchange(self.of(version)) for version in versions]
        named = sum("id" in self._found.hits[version.id].signals for version in versions)
        turns = chain.from_iterable(zip_longest(others, own[named:]))
        return [*own[:named], *filter(None, turns)]

    def after(self, later: Mapping[UUID, Sequence[Excerpt]]) -> dict[UUID, Sequence[Excerpt]]:
        """A record's state is the last word on any line that names it."""
        named = self._found.named_records
        added = {key: [*later.get(key, ()), *map(self.of, own)] for key, own in named.items()}
        return {**later, **added}
