from fastapi import APIRouter

from app.runtime.access import ADMIN_ONLY, AuditDetails, ManagedProject, OperatorDep, ViewedProject
from app.runtime.dependencies import ProjectId, ReadSessionDep, RuntimeDep, WriteSessionDep
from app.tenancy.projects import service
from app.tenancy.projects.schemas import ProjectList, ProjectReply, ProjectWrite, SettingsReply
from app.tenancy.projects.settings import SettingsPatch, effective_settings

router = APIRouter(prefix="/dashboard/projects", tags=["Projects"])


@router.get("")
async def list_projects(operator: OperatorDep, session: ReadSessionDep) -> ProjectList:
    """Those that you have a role in, oldest first."""
    projects = await service.list_projects(session)
    return ProjectList(
        projects=[p for p in projects if operator.is_admin or p.id in operator.roles]
    )


@router.post("", status_code=201, dependencies=ADMIN_ONLY)
async def create_project(
    body: ProjectWrite, session: WriteSessionDep, audit: AuditDetails
) -> ProjectReply:
    project = await service.create_project(session, body)
    audit.update(projectId=project.id, name=project.name)
    return ProjectReply(project=project)


@router.patch("/{projectId}")
async def update_project(
    project_id: ManagedProject,
    body: ProjectWrite,
    operator: OperatorDep,
    session: WriteSessionDep,
    audit: AuditDetails,
) -> ProjectReply:
    """An omitted description is kept."""
    before = (await service.get_project(session, project_id, lock="change")).name
    project = await service.update_project(session, project_id, body, by_admin=operator.is_admin)
    audit["name"] = project.name
    if project.name != before:
        audit["previousName"] = before
    return ProjectReply(project=project)


@router.delete("/{projectId}", status_code=204, dependencies=ADMIN_ONLY)
async def delete_project(
    project_id: ProjectId, session: WriteSessionDep, audit: AuditDetails
) -> None:
    """Also deletes the project's keys and all of its memory."""
    if (name := await service.delete_project(session, project_id)) is not None:
        audit["name"] = name


@router.get("/{projectId}/settings")
async def get_settings(
    project_id: ViewedProject, session: ReadSessionDep, runtime: RuntimeDep
) -> SettingsReply:
    project = await service.get_project(session, project_id)
    return SettingsReply(settings=effective_settings(runtime, project.settings))


@router.patch("/{projectId}/settings")
async def update_settings(
    project_id: ManagedProject,
    body: SettingsPatch,
    session: WriteSessionDep,
    runtime: RuntimeDep,
    audit: AuditDetails,
) -> SettingsReply:
    """Changes only the values given. Stored memory is not processed again."""
    project = await service.update_settings(session, project_id, body)
    # A pattern may spell out the very secret that it is there to refuse.
    secret = {"notes": {"refuse_patterns"}}
    audit.update(body.model_dump(by_alias=True, exclude_unset=True, exclude=secret))
    return SettingsReply(settings=effective_settings(runtime, project.settings))
