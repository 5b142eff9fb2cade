"""What may still quote a dataset's text after an erasure."""

from collections.abc import Collection
from uuid import UUID, uuid4

from sqlalchemy import delete, func, select, update

from app.database.models import Brief, Dataset, Episode, Job, RecallLog
from app.database.sessions import WriteSession
from app.database.statements import is_in
from app.jobs.briefs import queue_briefs
from app.kit.threads import in_thread
from app.runtime import Runtime
from app.tenancy.datasets.service import DatasetRef, dataset_by_id
from app.text.terms import term_hashes


async def erase_traces(session: WriteSession, dataset_id: UUID) -> None:
    """A provider's error can quote what it was sent, and a query often repeats a source."""
    quoting = [Job.dataset_id == dataset_id, Job.last_error.is_not(None)]
    code_only = func.split_part(Job.last_error, ":", 1)
    await session.execute(update(Job).where(*quoting).values(last_error=code_only))
    rejecting = [Episode.dataset_id == dataset_id, Episode.rejections.is_not(None)]
    await session.execute(update(Episode).where(*rejecting).values(rejections=None))
    await session.execute(delete(RecallLog).where(RecallLog.dataset_id == dataset_id))
    await erase_brief_answers(session, dataset_id)


async def erase_brief_answers(session: WriteSession, dataset_id: UUID) -> None:
    """All of them, since one may have the words at second hand, from a fact or a summary."""
    own = update(Brief).where(Brief.dataset_id == dataset_id)
    cleared = await session.scalars(
        own.values(written=None, revision=None, version=uuid4()).returning(Brief.id),
        execution_options={"synchronize_session": False},
    )
    if cleared.all() and (dataset := await dataset_by_id(session, dataset_id)):
        await queue_briefs(session, dataset)


async def erase_queries(
    session: WriteSession, runtime: Runtime, dataset: DatasetRef, erased_terms: Collection[int]
) -> None:
    """One search may read several datasets, so the project's others may have logged its query."""

    def repeats(query: str) -> bool:
        asked = set(term_hashes(query))
        return len(asked.intersection(erased_terms)) * 2 >= len(asked) > 0

    if not erased_terms:
        return
    runtime.recalls.drop_queries(repeats)
    others = select(Dataset.id).where(Dataset.project_id == dataset.project_id)
    kept = select(RecallLog.dataset_id, RecallLog.id, RecallLog.query).where(
        RecallLog.dataset_id.in_(others), RecallLog.query.is_not(None)
    )
    logs = (await session.execute(kept)).all()
    if found := await in_thread(lambda: [log for log in logs if repeats(log.query)]):
        chosen = is_in(RecallLog.dataset_id, {log.dataset_id for log in found})
        await session.execute(
            update(RecallLog)
            .where(chosen, is_in(RecallLog.id, [log.id for log in found]))
            .values(query=None),
            execution_options={"synchronize_session": False},
        )
