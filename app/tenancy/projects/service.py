from collections.abc import Sequence
from typing import Literal
from uuid import UUID

from sqlalchemy import delete, select, update

from app.database.models import Dataset, Project
from app.database.sessions import ReadSession, WriteSession
from app.database.statements import advisory_lock
from app.kit.errors import BadRequest, Forbidden, NotFound
from app.tenancy.projects.schemas import ProjectWrite
from app.tenancy.projects.settings import SettingsPatch, as_patch

DEFAULT_PROJECT = "default"


async def list_projects(session: ReadSession) -> Sequence[Project]:
    return (await session.scalars(select(Project).order_by(Project.created_at))).all()


async def get_project(
    session: ReadSession, project_id: UUID, *, lock: Literal["use", "change"] | None = None
) -> Project:
    """Either lock keeps the project from being deleted; "change" also waits for other changes."""
    statement = select(Project).where(Project.id == project_id)
    if lock:
        statement = statement.with_for_update(key_share=True, read=lock == "use")
    project = await session.scalar(statement)
    if project is None:
        raise NotFound("Project")
    return project


async def create_project(session: WriteSession, body: ProjectWrite) -> Project:
    project = Project(name=body.name, description=body.description)
    session.add(project)
    await session.flush()
    return project


async def default_project(session: WriteSession) -> Project:
    """The oldest project named "default", made on demand."""
    await advisory_lock(session, "default-project")
    named = select(Project).where(Project.name == DEFAULT_PROJECT).order_by(Project.created_at)
    project = await session.scalar(named.limit(1))
    return project or await create_project(session, ProjectWrite(name=DEFAULT_PROJECT))


async def project_named(session: WriteSession, name_or_id: str | None) -> Project:
    if name_or_id in (None, DEFAULT_PROJECT):
        return await default_project(session)
    projects = await list_projects(session)
    found = [project for project in projects if name_or_id in (project.name, str(project.id))]
    if len(found) != 1:
        known = ", ".join(f"{project.name} ({project.id})" for project in found or projects)
        count = f"{len(found)} projects are" if found else "No project is"
        raise BadRequest(f"{count} called {name_or_id!r}. Choose from: {known}")
    return found[0]


async def update_project(
    session: WriteSession, project_id: UUID, body: ProjectWrite, *, by_admin: bool
) -> Project:
    project = await get_project(session, project_id, lock="change")
    # That name decides where the commands, and keys that name no project, put their memory.
    if (project.name == DEFAULT_PROJECT) != (body.name == DEFAULT_PROJECT) and not by_admin:
        raise Forbidden(
            f'Only an admin can give or take the name "{DEFAULT_PROJECT}"', code="admin_only"
        )
    project.name = body.name
    if "description" in body.model_fields_set:
        project.description = body.description
    return project


async def update_settings(session: WriteSession, project_id: UUID, patch: SettingsPatch) -> Project:
    project = await get_project(session, project_id, lock="change")
    was_off = project.settings.get("semantic", {}).get("mask_secrets") is False
    if was_off and as_patch(patch.semantic).get("mask_secrets"):
        own = update(Dataset).where(Dataset.project_id == project_id)
        await session.execute(own.values(needs_masking=True))
    project.settings = {
        section: project.settings.get(section, {}) | as_patch(values) for section, values in patch
    }
    return project


async def delete_project(session: WriteSession, project_id: UUID) -> str | None:
    """Its name, if there was such a project."""
    gone = delete(Project).where(Project.id == project_id)
    return await session.scalar(gone.returning(Project.name))
