"""Queues what needs a vector, and reports how far that work is."""

from collections import defaultdict
from datetime import timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import exists, func, select

from app.config.providers import EMBEDDERS
from app.database.models import Dataset, Job, UsageLog
from app.database.sessions import ReadSession, WriteSession
from app.jobs import queue
from app.jobs.briefs import queue_briefs
from app.jobs.kinds import JobKind
from app.memory.indexing.refusals import forget_refusals, was_refused
from app.memory.indexing.schemas import Eligibility, EmbedderHealth, EmbeddingStatus
from app.memory.sources import SEARCHABLE
from app.memory.sources.descriptions import SearchableTable
from app.runtime import Caller, Runtime
from app.tenancy.datasets.periodic import datasets_in, for_each_dataset
from app.tenancy.datasets.service import DatasetRef, in_dataset, readable

# A query that takes longer than this to embed holds recall up noticeably.
_SLOW_MS = 1000


async def embedder_health(session: ReadSession, runtime: Runtime, caller: Caller) -> EmbedderHealth:
    """Judged by the project's latest call to it."""
    embedder = runtime.providers.embedder
    last = (
        None
        if embedder is None
        else await session.scalar(
            select(UsageLog)
            .filter_by(project_id=caller.project_id, kind="embed", model=embedder.model)
            .where(UsageLog.created_at > func.now() - timedelta(days=1))
            .order_by(UsageLog.created_at.desc())
            .limit(1)
        )
    )
    state = "ok" if embedder else "off"
    if last and (last.error or (last.stage == "query" and last.latency_ms > _SLOW_MS)):
        state = "error" if last.error else "slow"
    lacking = {name: option.missing(runtime.settings) for name, option in EMBEDDERS.items()}
    return EmbedderHealth(
        provider=embedder.service if embedder else "none",
        model=embedder and embedder.model,
        dimensions=embedder and embedder.dimensions,
        state=state,
        last_error=last and last.error,
        choices=[
            Eligibility(provider=n, eligible=not why, reason=why and f"{why} is not set")
            for n, why in lacking.items()
        ],
    )


async def embedding_status(
    session: ReadSession, runtime: Runtime, caller: Caller
) -> EmbeddingStatus:
    total = done = refused = 0
    for table in SEARCHABLE:
        current = table.embedding_model == (runtime.providers.embedding_model or "")
        count = func.count()
        counts = select(count, count.filter(current), count.filter(current, was_refused(table)))
        own = readable(caller) & await in_dataset(session, caller, table.model)
        counts = counts.select_from(table.model).join(Dataset).where(own, table.embeddable)
        rows = (await session.execute(counts)).one()
        total, done, refused = total + rows[0], done + rows[1], refused + rows[2]
    health = await embedder_health(session, runtime, caller)
    return EmbeddingStatus(**dict(health), total=total, embedded=done - refused, refused=refused)


async def queue_missing_vectors(runtime: Runtime, caller: Caller | None = None) -> int:
    """Queue a job for each dataset that has rows to embed and no job for them yet.

    At a caller's request, the texts that the embedder refused are tried again too.
    """
    embedder = runtime.providers.embedder
    if embedder is None or not runtime.re_embeds:
        return 0
    tables: dict[UUID, list[SearchableTable[Any]]] = defaultdict(list)
    for table in SEARCHABLE:
        kind, owner = table.index_job, table.model.dataset_id
        coming = exists().where(Job.dataset_id == owner, Job.kind == kind, queue.unfinished())
        lacking = table.lacks_vector(embedder.embedding_model, or_has_another=True) & ~coming
        holders = select(owner).distinct()
        if caller:
            async with runtime.db.read() as session:
                holders = holders.where(
                    owner.in_(select(Dataset.id).where(readable(caller))),
                    await in_dataset(session, caller, table.model),
                    lacking | was_refused(table),
                )
                dataset_ids = list(await session.scalars(holders))
        else:
            dataset_ids = await datasets_in(runtime.db, holders.where(lacking))
        for dataset_id in dataset_ids:
            tables[dataset_id].append(table)

    async def enqueue(session: WriteSession, dataset: DatasetRef) -> None:
        for table in tables[dataset.id] if caller else ():
            await forget_refusals(session, dataset, table)
        for table in tables[dataset.id]:
            await queue.enqueue(session, dataset, table.index_job)

    await for_each_dataset(runtime.db, tables, enqueue, retry=True)
    return len(tables)


async def queue_indexing(
    session: WriteSession, runtime: Runtime, dataset: DatasetRef, job: JobKind
) -> None:
    """For rows that this transaction has left without a vector. Briefs may draw on them too."""
    if runtime.providers.language_model:
        await queue_briefs(session, dataset)
    if runtime.providers.embedder:
        await queue.enqueue(session, dataset, job)
