"""Queues what needs a vector, and reports how far that work is."""

from datetime import timedelta

from sqlalchemy import exists, func, select

from app.config.providers import EMBEDDERS
from app.database.models import Dataset, Job, UsageLog
from app.database.sessions import ReadSession, WriteSession
from app.jobs import queue
from app.jobs.briefs import queue_briefs
from app.jobs.kinds import JobKind
from app.memory.indexing.schemas import Eligibility, EmbedderHealth, EmbeddingStatus
from app.memory.sources import SEARCHABLE
from app.runtime import Caller, Runtime
from app.tenancy.datasets.service import DatasetRef, Lock, dataset_by_id, readable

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
    total = embedded = 0
    for table in SEARCHABLE:
        current = table.embedding_model == (runtime.providers.embedding_model or "")
        counts = select(func.count(), func.count().filter(current)).select_from(table.model)
        rows = await session.execute(counts.join(Dataset).where(readable(caller), table.embeddable))
        all_rows, done = rows.one()
        total, embedded = total + all_rows, embedded + done
    health = await embedder_health(session, runtime, caller)
    return EmbeddingStatus(**dict(health), total=total, embedded=embedded)


async def queue_missing_vectors(runtime: Runtime, caller: Caller | None = None) -> int:
    """Queue a job for each dataset that has rows to embed and no job for them yet."""
    embedder = runtime.providers.embedder
    if embedder is None or not runtime.re_embeds:
        return 0
    queued = 0
    for table in SEARCHABLE:
        kind = table.index_job
        owner = table.model.dataset_id
        coming = exists().where(Job.dataset_id == owner, Job.kind == kind, queue.unfinished())
        lacking = table.lacks_vector(embedder.embedding_model, or_has_another=True)
        datasets = select(owner).where(lacking, ~coming).distinct()
        if caller:
            datasets = datasets.where(owner.in_(select(Dataset.id).where(readable(caller))))
        async with runtime.db.read() as session:
            dataset_ids = (await session.scalars(datasets)).all()
        for dataset_id in dataset_ids:
            async with runtime.db.write() as session:
                if dataset := await dataset_by_id(session, dataset_id, Lock.SHARED):
                    await queue.enqueue(session, dataset, kind)
                    queued += 1
    return queued


async def queue_indexing(
    session: WriteSession, runtime: Runtime, dataset: DatasetRef, job: JobKind
) -> None:
    """For rows that this transaction has left without a vector. Briefs may draw on them too."""
    if runtime.providers.language_model:
        await queue_briefs(session, dataset)
    if runtime.providers.embedder:
        await queue.enqueue(session, dataset, job)
