import getpass
import hashlib
import os
from collections.abc import Mapping
from datetime import timedelta
from uuid import UUID

from pydantic_core import to_jsonable_python
from sqlalchemy import delete, func, insert, select

from app.database.models import AuditEntry, Dataset
from app.database.paging import page_of
from app.database.sessions import ReadSession, WriteSession
from app.runtime import Actor
from app.tenancy.audit.schemas import AuditFilter, AuditPage, AuditRead
from app.text.cleaning import clean_text


def _digest(dataset: str) -> str:
    return hashlib.sha256(dataset.encode()).hexdigest()


def local_actor() -> Actor:
    """Whoever is running a command on this machine."""
    try:
        return Actor("command", name=clean_text(getpass.getuser()))
    except (KeyError, OSError):
        return Actor("command", name=f"uid {os.getuid()}")


async def record(
    session: WriteSession,
    actor: Actor,
    action: str,
    *,
    status: int = 200,
    project_id: UUID | None = None,
    dataset: str | None = None,
    details: Mapping[str, object] | None = None,
) -> None:
    """`details` is for ids, names and settings, and never for remembered text."""
    named = select(Dataset.id).filter_by(project_id=project_id, name=dataset)
    await session.execute(
        insert(AuditEntry).values(
            actor_type=actor.type,
            actor_id=actor.id,
            actor_name=actor.name,
            address=actor.address,
            request_id=actor.request_id,
            action=action,
            status=status,
            project_id=project_id,
            dataset_id=await session.scalar(named) if dataset else None,
            dataset_digest=_digest(dataset) if dataset else None,
            details=to_jsonable_python(details or {}),
        )
    )


async def list_entries(session: ReadSession, query: AuditFilter) -> AuditPage:
    wanted = query.model_dump(include={"project_id", "actor_id", "action"}, exclude_none=True)
    if query.dataset:
        wanted["dataset_digest"] = _digest(query.dataset)
    statement = (
        select(AuditEntry, Dataset.name)
        .where(*(getattr(AuditEntry, column) == value for column, value in wanted.items()))
        .outerjoin(Dataset, Dataset.id == AuditEntry.dataset_id)
    )
    page, cursor = await page_of(
        session,
        statement,
        AuditEntry.created_at,
        AuditEntry.id,
        cursor=query.cursor,
        limit=query.limit,
    )
    return AuditPage(entries=[_as_read(*row) for row in page], next_cursor=cursor)


def _as_read(entry: AuditEntry, dataset_name: str | None) -> AuditRead:
    return AuditRead(
        id=entry.id,
        created_at=entry.created_at,
        actor_type=entry.actor_type,
        actor_id=entry.actor_id,
        actor_name=entry.actor_name,
        address=entry.address,
        request_id=entry.request_id,
        action=entry.action,
        status=entry.status,
        project_id=entry.project_id,
        details=entry.details,
        dataset=dataset_name,
    )


async def prune_entries(session: WriteSession, days: int) -> None:
    old = AuditEntry.created_at < func.now() - timedelta(days=days)
    await session.execute(delete(AuditEntry).where(old))
