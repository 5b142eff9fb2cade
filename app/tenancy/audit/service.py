import getpass
import hashlib
import os
from collections.abc import Mapping, Sequence
from datetime import timedelta
from uuid import UUID

from pydantic_core import to_jsonable_python
from sqlalchemy import delete, func, insert, select

from app.database.models import ApiKey, AuditEntry, Dataset, Project
from app.database.paging import page_of
from app.database.sessions import ReadSession, WriteSession
from app.database.statements import is_in
from app.runtime import Actor
from app.tenancy.audit.schemas import AuditFilter, AuditPage, AuditRead
from app.text.cleaning import clean_text

# The actions whose entries have the project's name.
_NAMING = ("create_project", "update_project", "delete_project")
# Erases by a project's settings, with no request behind it.
SYSTEM = Actor("system", name="Memshelf")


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
    entries = [entry for entry, _ in page]
    bound = await _bound_datasets(session, entries)
    return AuditPage(
        entries=[
            _as_read(entry, name or bound.get(entry.details.get("keyId", "")))
            for entry, name in page
        ],
        project_names=await _project_names(session, entries),
        next_cursor=cursor,
    )


async def _bound_datasets(session: ReadSession, entries: Sequence[AuditEntry]) -> dict[str, str]:
    """By the key's id. A key names its dataset whether or not that exists yet."""
    about_keys = [entry for entry in entries if entry.dataset_digest and "keyId" in entry.details]
    key_ids = {UUID(entry.details["keyId"]) for entry in about_keys}
    keys = select(ApiKey.id, ApiKey.dataset).where(is_in(ApiKey.id, key_ids))
    return {str(key_id): name for key_id, name in await session.execute(keys) if name}


async def _project_names(session: ReadSession, entries: Sequence[AuditEntry]) -> dict[UUID, str]:
    ids = {entry.project_id for entry in entries if entry.project_id}
    ids.update(
        UUID(held["projectId"])
        for entry in entries
        for held in entry.details.get("memberships", ())
    )
    current = select(Project.id, Project.name).where(is_in(Project.id, ids))
    names = dict((await session.execute(current)).all())
    name = AuditEntry.details["name"].as_string()
    recorded = select(AuditEntry.project_id, name).where(
        is_in(AuditEntry.project_id, ids - names.keys()),
        AuditEntry.action.in_(_NAMING),
        name.is_not(None),
    )
    rows = await session.execute(recorded.order_by(AuditEntry.created_at))
    return {project_id: last for project_id, last in rows if project_id} | names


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
        has_dataset=entry.dataset_digest is not None,
    )


async def prune_entries(session: WriteSession, days: int) -> None:
    old = AuditEntry.created_at < func.now() - timedelta(days=days)
    await session.execute(delete(AuditEntry).where(old))
