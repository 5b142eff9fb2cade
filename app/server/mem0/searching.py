"""Filters memories in SQL, and then has the notes' search rank those that are left."""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from uuid import UUID

from sqlalchemy import exists, select

from app.database.models import Dataset, Note
from app.database.models.base import Json
from app.database.statements import is_in
from app.kit import clock
from app.kit.admission import end_turn
from app.kit.errors import InvalidField
from app.kit.threads import by_size, in_thread
from app.memory.notes.search import search_among
from app.memory.recall.retrieval.reranking import SHORT_LIST
from app.providers.protocols import ProviderError
from app.runtime import Caller, Runtime
from app.server.mem0.filters import selected
from app.server.mem0.memories import INFERRED, as_memory, check_fields, memories_of
from app.server.mem0.schemas import Search
from app.tenancy.datasets.service import DatasetRef, find_dataset
from app.text.snippets import best_passage
from app.text.terms import terms

# Mem0's own default.
_THRESHOLD = 0.1
# Without vectors a score is all from words, and any match of one is worth having.
_WORDS_THRESHOLD = 1e-6
_MAX_DATASETS = 100
_MAX_QUERY_CHARS = 2000
# Every message is a memory, and the nearest to a question would be the questions before it.
_ONLY_ASKS = Note.meta.has_key(INFERRED) & Note.content.regexp_match(r"^[^.!。！]*[?？]$")
_QUESTION_WEIGHT = 0.3
_INDEX_WAIT_SECONDS = 2
# A memory that has waited longer than this for its vector is behind a backlog or an outage.
_JUST_WRITTEN = timedelta(seconds=10)

_Scored = list[tuple[Note, float]]


@dataclass
class Found:
    memories: list[Json] = field(default_factory=list)
    # The steps that failed or were late, and were done without.
    degraded: list[str] = field(default_factory=list)


async def search_memories(runtime: Runtime, caller: Caller, body: Search) -> Found:
    check_fields(body.fields)
    datasets, weights, fresh = await _candidates(runtime, caller, body)
    if not datasets:
        return Found()
    # If any of them keeps secrets from the provider, the query is masked.
    metered = max(datasets, key=lambda dataset: dataset.masks_secrets)
    meter = runtime.meter(caller, metered, "notes.search")
    # Mem0's integrations send a whole chat, whose end is what matters.
    text = body.query.strip()
    if len(text) > _MAX_QUERY_CHARS:
        text = (await by_size(len(text), meter.masked, text))[-_MAX_QUERY_CHARS:]
    query = await meter.query(text)
    degraded = ["embedding"] if query.degraded else []
    if query.vector is not None and not await _indexed(runtime, datasets, fresh):
        degraded.append("indexing")
    usual = _WORDS_THRESHOLD if query.vector is None else _THRESHOLD
    scored = await search_among(
        runtime,
        datasets,
        query,
        weights,
        limit=max(body.top_k, SHORT_LIST) if body.rerank else body.top_k,
        min_score=usual if body.threshold is None else body.threshold,
    )
    if body.rerank and scored:
        try:
            scored = await _reranked(runtime, text, scored)
        except (ProviderError, TimeoutError):
            degraded.append("rerank")
    names = {dataset.id: dataset.name for dataset in datasets}
    memories = [
        as_memory(note, names[note.dataset_id], body.fields, score=round(min(max(score, 0), 1), 6))
        for note, score in scored[: body.top_k]
    ]
    return Found(memories, degraded)


async def _candidates(
    runtime: Runtime, caller: Caller, body: Search
) -> tuple[list[DatasetRef], dict[UUID, dict[UUID, float]], list[UUID]]:
    """The datasets with a match, each match's weight by dataset, and those just written."""
    fresh = Note.embedding_model.is_(None) & (Note.updated_at > clock.now() - _JUST_WRITTEN)
    async with runtime.db.read() as session:
        matching = memories_of(caller).where(await selected(session, caller, body))
        holders = matching.with_only_columns(Dataset.name).distinct().limit(_MAX_DATASETS + 1)
        names = (await session.scalars(holders)).all()
        if len(names) > _MAX_DATASETS:
            raise InvalidField(
                "filters", f"they match the memories of over {_MAX_DATASETS} users. Name a user_id"
            )
        datasets = [d for name in names if (d := await find_dataset(session, caller, name))]
        rows = await session.execute(
            matching.with_only_columns(Note.dataset_id, Note.id, _ONLY_ASKS, fresh).where(
                is_in(Note.dataset_id, [dataset.id for dataset in datasets])
            )
        )
    weights: dict[UUID, dict[UUID, float]] = defaultdict(dict)
    waiting = []

    def sort() -> None:
        for dataset_id, note_id, asks, is_fresh in rows:
            weights[dataset_id][note_id] = _QUESTION_WEIGHT if asks else 1
            if is_fresh:
                waiting.append(note_id)

    await in_thread(sort)
    return datasets, weights, waiting


async def _indexed(runtime: Runtime, datasets: Sequence[DatasetRef], ids: list[UUID]) -> bool:
    """Waits a moment, so that what was just added is found by its meaning too."""
    unindexed = exists().where(
        is_in(Note.dataset_id, [dataset.id for dataset in datasets]),
        is_in(Note.id, ids),
        Note.embedding_model.is_(None),
    )
    deadline, pause = time.monotonic() + _INDEX_WAIT_SECONDS, 0.01
    while ids:
        async with runtime.db.read() as session:
            if not await session.scalar(select(unindexed)):
                break
        if time.monotonic() > deadline:
            return False
        end_turn()
        await asyncio.sleep(pause)
        pause = min(2 * pause, 0.2)
    return True


async def _reranked(runtime: Runtime, query: str, scored: _Scored) -> _Scored:
    """The cross-encoder lifts each of the best toward 1, by up to half of the way."""
    wanted, best = set(terms(query, query=True)), scored[:SHORT_LIST]
    texts = await in_thread(lambda: [best_passage(note.content, wanted) for note, _ in best])
    end_turn()
    async with asyncio.timeout(runtime.settings.rerank_deadline_ms / 1000):
        logits = await runtime.providers.reranker.scores(query, texts)
    lifted = [
        (note, score + max(1 - score, 0) * (1 + math.tanh(logit / 2)) / 4)
        for (note, score), logit in zip(best, logits, strict=True)
    ]
    return sorted(lifted, key=lambda pair: -pair[1]) + scored[SHORT_LIST:]
