from typing import Annotated
from uuid import UUID

from pydantic import StringConstraints

from app.kit.schemas import CLEAN, Input, Name, Output, Timestamp
from app.tenancy.projects.settings import ProjectSettings


class ProjectWrite(Input):
    name: Name
    description: Annotated[str, StringConstraints(max_length=500), CLEAN] | None = None


class ProjectRead(Output):
    id: UUID
    name: str
    description: str | None
    created_at: Timestamp


class ProjectReply(Output):
    project: ProjectRead


class ProjectList(Output):
    projects: list[ProjectRead]


class SettingsReply(Output):
    settings: ProjectSettings
