"""Starts re-embedding after a change of model, and reports how far it is."""

from datetime import timedelta
from typing import Any, Literal

from pydantic import Field
from sqlalchemy import exists, func, select, true
from sqlalchemy.ext.asyncio import AsyncSession

from app.database.models import Dataset, Entity, Episode, Fact, Job, Message, Note, UsageLog
from app.jobs import queue
from app.kit.schemas import Output
from app.memory.indexing.jobs import (
    INDEX_DERIVED,
    INDEX_MESSAGES,
    INDEX_NOTES,
    embeddable,
    lacks_vector,
)
from app.runtime import Caller, Runtime
from app.tenancy.datasets.service import Lock, dataset_by_id, readable

_TABLES: dict[Any, str] = {
    Message: INDEX_MESSAGES,
    Note: INDEX_NOTES,
    Fact: INDEX_DERIVED,
    Entity: INDEX_DERIVED,
    Episode: INDEX_DERIVED,
}


# A query that takes longer than this to embed holds recall up noticeably.
_SLOW_MS = 1000


class Eligibility(Output):
    provider: str
    eligible: bool
    reason: str | None


class EmbedderHealth(Output):
    provider: Literal["local", "gemini", "openai", "none"]
    model: str | None
    dimensions: int | None = Field(description="Null until it has embedded something.")
    state: Literal["ok", "slow", "error", "off"]
    last_error: str | None
    choices: list[Eligibility] = Field(description="What MEMSHELF_EMBEDDER could be set to.")


class EmbeddingStatus(EmbedderHealth):
    total: int = Field(description="Rows that can have a vector.")
    embedded: int = Field(description="Those that have one from this model.")


async def embedder_health(
    session: AsyncSession, runtime: Runtime, caller: Caller
) -> EmbedderHealth:
    """Judged by the project's latest call to it."""
    embedder = runtime.providers.embedder
    last = embedder and await session.scalar(
        select(UsageLog)
        .filter_by(project_id=caller.project_id, kind="embed", model=embedder.model)
        .where(UsageLog.created_at > func.now() - timedelta(days=1))
        .order_by(UsageLog.created_at.desc())
        .limit(1)
    )
    state = "ok" if embedder else "off"
    if last and (last.error or (last.stage == "query" and last.latency_ms > _SLOW_MS)):
        state = "error" if last.error else "slow"
    settings = runtime.settings
    lacking = {
        "local": None,
        "gemini": None if settings.gemini_api_key else "GEMINI_API_KEY is not set",
        "openai": None if settings.embed_model else "MEMSHELF_EMBED_MODEL is not set",
        "none": None,
    }
    return EmbedderHealth(
        provider=embedder.service if embedder else "none",
        model=embedder and embedder.model,
        dimensions=embedder and embedder.dimensions,
        state=state,
        last_error=last and last.error,
        choices=[
            Eligibility(provider=n, eligible=not why, reason=why) for n, why in lacking.items()
        ],
    )


async def embedding_status(
    session: AsyncSession, runtime: Runtime, caller: Caller
) -> EmbeddingStatus:
    total = embedded = 0
    for table in _TABLES:
        current = table.embedding_model == (runtime.providers.embedding_model or "")
        counts = select(func.count(), func.count().filter(current)).select_from(table)
        rows = await session.execute(
            counts.join(Dataset).where(readable(caller), embeddable(table))
        )
        all_rows, done = rows.one()
        total, embedded = total + all_rows, embedded + done
    health = await embedder_health(session, runtime, caller)
    return EmbeddingStatus(**dict(health), total=total, embedded=embedded)


async def queue_missing_vectors(runtime: Runtime, caller: Caller | None = None) -> int:
    """Queue a job for each dataset that has rows to embed and no job for them yet."""
    embedding_model = runtime.providers.embedding_model
    if embedding_model is None:
        return 0
    queued = 0
    for table, kind in _TABLES.items():
        lacking = exists().where(
            table.dataset_id == Dataset.id, lacks_vector(table, embedding_model)
        )
        coming = exists().where(Job.dataset_id == Dataset.id, Job.kind == kind, queue.unfinished())
        datasets = select(Dataset.id).where(
            lacking, ~coming, readable(caller) if caller else true()
        )
        async with runtime.db.read() as session:
            dataset_ids = (await session.scalars(datasets)).all()
        for dataset_id in dataset_ids:
            async with runtime.db.write() as session:
                if dataset := await dataset_by_id(session, dataset_id, Lock.SHARED):
                    await queue.enqueue(session, dataset, kind)
                    queued += 1
    return queued
