"""Reads briefs. An answer is given out only while all that it drew on still stands."""

from collections.abc import Collection, Sequence
from datetime import timedelta

from sqlalchemy import select

from app.database.models import Brief, Dataset, Job
from app.database.sessions import ReadSession
from app.jobs.briefs import queue_briefs, refreshes_of
from app.memory.briefs.schemas import BriefRead, WrittenAnswer
from app.memory.sources.citations import still_stands
from app.runtime import Runtime
from app.tenancy.datasets.service import DatasetRef
from app.tenancy.projects.settings import brief_settings
from app.text.secrets import masked


async def briefs_of(session: ReadSession, dataset: DatasetRef) -> list[Brief]:
    """In the order of their names. A project's question that has no row yet gets an unsaved one."""
    questions = brief_settings(dataset.project_settings).questions
    found = {
        name: Brief(dataset_id=dataset.id, name=name, question=question, is_own=False)
        for name, question in questions.items()
    }
    for row in await session.scalars(select(Brief).filter_by(dataset_id=dataset.id)):
        if row.is_own or row.question == questions.get(row.name):
            found[row.name] = row
    return [found[name] for name in sorted(found)]


async def standing_answer(session: ReadSession, brief: Brief) -> WrittenAnswer | None:
    written = WrittenAnswer.model_validate(brief.written) if brief.written else None
    stands = written and await still_stands(session, brief.dataset_id, written.basis)
    return written if stands else None


async def as_read(session: ReadSession, dataset: DatasetRef, brief: Brief) -> BriefRead:
    read = BriefRead(
        name=brief.name,
        question=brief.question,
        source="dataset" if brief.is_own else "project",
        status="failed" if brief.error else "withheld" if brief.tried_at else "pending",
        error=brief.error,
    )
    if written := await standing_answer(session, brief):
        mask = masked if dataset.masks_secrets else str
        read.status, read.answer, read.known = "ready", mask(written.answer), written.known
        read.refreshed_at = written.written_at
        for each in written.citations:
            each.text, each.quote = mask(each.text), each.quote and mask(each.quote)
        read.citations = written.citations
    return read


async def read_briefs(
    runtime: Runtime, dataset: DatasetRef, names: Collection[str] | None = None
) -> list[BriefRead]:
    """All of them, or those of the names that exist."""
    async with runtime.db.read() as session:
        briefs = await briefs_of(session, dataset)
        found = [await as_read(session, dataset, b) for b in briefs if not names or b.name in names]
    await _queue_missing(runtime, dataset, found)
    return found


async def _queue_missing(runtime: Runtime, dataset: DatasetRef, found: Sequence[BriefRead]) -> None:
    """No write queues a project's new brief for a quiet dataset, or one whose note has expired."""
    lacking = any(brief.status in ("pending", "withheld") for brief in found)
    if not (lacking and runtime.providers.language_model):
        return
    async with runtime.db.read() as reading:
        if await reading.scalar(select(Job.id).where(refreshes_of(dataset)).limit(1)):
            return
    own = select(Dataset.id).filter_by(id=dataset.id)
    async with runtime.db.write() as session:
        # A read does not wait for an erasure. The next one tries again.
        if await session.scalar(own.with_for_update(read=True, key_share=True, skip_locked=True)):
            await queue_briefs(session, dataset, timedelta())
