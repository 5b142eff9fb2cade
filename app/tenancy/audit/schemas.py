from typing import Literal
from uuid import UUID

from pydantic import Field

from app.database.models.base import Json
from app.kit.schemas import DatasetName, Id, Output, Params, Text, Timestamp


class AuditFilter(Params):
    project_id: Id | None = None
    actor_id: Id | None = Field(None, description="A user's or a key's id.")
    action: Text | None = None
    dataset: DatasetName | None = Field(None, description="Found even after its erasure.")
    limit: int = Field(50, ge=1, le=200)
    cursor: str | None = None


class AuditRead(Output):
    id: UUID
    created_at: Timestamp
    actor_type: Literal["operator", "key", "command", "anonymous", "system"]
    actor_id: UUID | None
    actor_name: str | None
    address: str | None
    request_id: str | None
    action: str = Field(description="The route's operation id, or the tool's or command's name.")
    status: int = Field(description="The HTTP status. Anything else has 200, or 403 if refused.")
    project_id: UUID | None
    dataset: str | None = Field(description="Null if the dataset was erased or never existed.")
    has_dataset: bool = Field(description="Whether it is about a dataset, named or not.")
    details: Json


class AuditPage(Output):
    entries: list[AuditRead]
    project_names: dict[UUID, str] = Field(
        description="Of the projects that these entries mention. A deleted one has its last name."
    )
    next_cursor: str | None
