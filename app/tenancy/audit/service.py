import getpass
import hashlib
import os
from datetime import timedelta
from typing import Any
from uuid import UUID

from pydantic_core import to_jsonable_python
from sqlalchemy import delete, func, insert, select, tuple_
from sqlalchemy.ext.asyncio import AsyncSession

from app.database.models import AuditEntry, Dataset
from app.database.paging import decode_cursor, paginate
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
    session: AsyncSession,
    actor: Actor,
    action: str,
    *,
    status: int = 200,
    project_id: UUID | None = None,
    dataset: str | None = None,
    details: dict[str, Any] | None = None,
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


async def list_entries(session: AsyncSession, query: AuditFilter) -> AuditPage:
    wanted = query.model_dump(include={"project_id", "actor_id", "action"}, exclude_none=True)
    if query.dataset:
        wanted["dataset_digest"] = _digest(query.dataset)
    statement = (
        select(AuditEntry, Dataset.name)
        .where(*(getattr(AuditEntry, column) == value for column, value in wanted.items()))
        .outerjoin(Dataset, Dataset.id == AuditEntry.dataset_id)
        .order_by(AuditEntry.created_at.desc(), AuditEntry.id.desc())
    )
    if query.cursor:
        position = tuple_(AuditEntry.created_at, AuditEntry.id)
        statement = statement.where(position < decode_cursor(query.cursor))
    rows = await session.execute(statement.limit(query.limit + 1))
    entries = [AuditRead(**vars(entry), dataset=name) for entry, name in rows]
    page, cursor = paginate(entries, query.limit, lambda entry: (entry.created_at, entry.id))
    return AuditPage(entries=page, next_cursor=cursor)


async def prune_entries(session: AsyncSession, days: int) -> None:
    old = AuditEntry.created_at < func.now() - timedelta(days=days)
    await session.execute(delete(AuditEntry).where(old))
