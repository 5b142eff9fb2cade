"""Erases what is older than a project's retention setting."""

from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import ColumnElement, delete, exists, func, select
from sqlalchemy.orm import aliased

from app.database.models import Claim, Dataset, Fact, Message, Note, Project, Thread
from app.database.sessions import WriteSession
from app.database.shards import unreachable
from app.database.statements import is_in
from app.kit import clock
from app.memory.erasure.service import erase_messages
from app.memory.facts.erasing import erase_claims
from app.memory.notes.lifecycle import erase_notes
from app.runtime import Runtime
from app.tenancy.audit.service import SYSTEM, record
from app.tenancy.datasets.periodic import for_each_dataset
from app.tenancy.datasets.service import DatasetRef, Lock
from app.tenancy.projects.settings import effective_settings


async def apply_retention(runtime: Runtime, project_id: UUID | None = None) -> None:
    async with runtime.db.read() as session:
        chosen = select(Project).where(Project.id == project_id) if project_id else select(Project)
        projects = (await session.scalars(chosen)).all()
    cutoffs: dict[UUID, datetime] = {}
    for project in projects:
        if days := effective_settings(runtime, project.settings).retention.max_age_days:
            cutoff = clock.now() - timedelta(days=days)
            cutoffs |= dict.fromkeys(await _holders(runtime, project.id, cutoff), cutoff)

    async def expire(session: WriteSession, dataset: DatasetRef) -> None:
        await _expire_dataset(session, runtime, dataset, cutoffs[dataset.id])

    await for_each_dataset(runtime.db, cutoffs, expire, Lock.EXCLUSIVE, retry=True)


def _expirable(cutoff: datetime) -> ColumnElement[bool]:
    """Retention is a promise to erase, so unlike pruning it spares no note."""
    return Note.updated_at < cutoff


def _old_messages(cutoff: datetime) -> ColumnElement[bool]:
    """A thread that lives on has its summaries written again, so it loses a day's at a time."""
    other = aliased(Message)
    lives_on = exists().where(
        other.dataset_id == Message.dataset_id,
        other.thread_id == Message.thread_id,
        other.created_at >= cutoff,
    )
    midnight = cutoff.replace(hour=0, minute=0, second=0, microsecond=0)
    return (Message.created_at < cutoff) & ((Message.created_at < midnight) | ~lives_on)


def _old_claims(cutoff: datetime) -> ColumnElement[bool]:
    """Those of a message go when it does."""
    return Claim.message_id.is_(None) & (Claim.said_at < cutoff)


async def _holders(runtime: Runtime, project_id: UUID, cutoff: datetime) -> set[UUID]:
    """The project's datasets that hold something old, apart from those on a node that is down."""
    dataset_ids = set[UUID]()
    async with runtime.db.read() as session:
        ids = (await session.scalars(select(Dataset.id).filter_by(project_id=project_id))).all()
        own = set(ids).difference(await unreachable(session, ids))
        for holder, is_old in (
            (Message.dataset_id, _old_messages(cutoff)),
            (Claim.dataset_id, _old_claims(cutoff)),
            (Note.dataset_id, _expirable(cutoff)),
            (Thread.dataset_id, Thread.last_activity_at < cutoff),
        ):
            holders = select(holder).where(is_in(holder, own), is_old).distinct()
            dataset_ids.update(await session.scalars(holders))
    return dataset_ids


async def _expire_dataset(
    session: WriteSession, runtime: Runtime, dataset: DatasetRef, cutoff: datetime
) -> None:
    before = await _sizes(session, dataset)
    await erase_messages(session, runtime, dataset, _old_messages(cutoff))
    await erase_notes(session, runtime, dataset, _expirable(cutoff))
    await erase_claims(session, runtime, dataset, _old_claims(cutoff))
    has_messages = exists().where(Message.dataset_id == dataset.id, Message.thread_id == Thread.id)
    idle = [Thread.dataset_id == dataset.id, Thread.last_activity_at < cutoff, ~has_messages]
    await session.execute(delete(Thread).where(*idle))
    left = await _sizes(session, dataset)
    if erased := {name: size - left[name] for name, size in before.items() if size > left[name]}:
        await record(
            session,
            SYSTEM,
            "apply_retention",
            project_id=dataset.project_id,
            dataset=dataset.name,
            details=erased,
        )


async def _sizes(session: WriteSession, dataset: DatasetRef) -> dict[str, int]:
    sizes = {}
    for table in (Thread, Message, Note, Fact):
        rows = select(func.count()).where(table.dataset_id == dataset.id)
        sizes[table.__tablename__] = await session.scalar(rows) or 0
    return sizes
