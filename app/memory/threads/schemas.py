from typing import Annotated
from uuid import UUID

from pydantic import Field, StringConstraints

from app.database.models.base import Json
from app.database.where import WhereParam
from app.kit.schemas import (
    INT32_MAX,
    STORABLE,
    DatasetName,
    Input,
    Metadata,
    Output,
    Params,
    Tags,
    Text,
    Timestamp,
    omitted_when_null,
)
from app.tenancy.projects.settings import ThreadEpisodicSettings

Key = Annotated[str, StringConstraints(min_length=1, max_length=256), STORABLE]


class ThreadSettingsPatch(Input):
    episodic: ThreadEpisodicSettings | None = None


class ThreadCreate(Input):
    dataset: DatasetName | None = Field(
        None, description="Whose memory this is, such as a user id. Generated if not given."
    )
    key: Key | None = Field(
        None,
        description="Your own name for it, such as a chat's id. If the dataset has a thread with "
        "this key, that one is returned unchanged.",
    )
    tags: Tags = []
    metadata: Metadata | None = None
    auto_compact_threshold: Annotated[int, Field(ge=2, le=INT32_MAX)] | None = None
    settings: ThreadSettingsPatch | None = None


class ThreadUpdate(Input):
    metadata: Metadata = Field(description="Merged into the stored metadata at the top level.")


class ThreadFilter(Params):
    dataset: DatasetName | None = None
    key: Key | None = None
    tag: Text | None = None
    where: WhereParam = None
    limit: int = Field(50, ge=1, le=100)
    cursor: str | None = None


class ThreadSettings(Output):
    auto_compact_threshold: int | None
    episodic: ThreadEpisodicSettings


class ThreadRead(Output):
    thread_id: UUID
    dataset: str
    key: str | None = omitted_when_null("Only if the thread has one.")
    tags: list[str]
    metadata: Json | None
    created_at: Timestamp
    last_activity_at: Timestamp
    settings: ThreadSettings
    last_compacted_at: Timestamp | None
    last_compacted_sequence: int


class ThreadCreated(Output):
    thread_id: UUID
    project_id: UUID
    dataset: str
    key: str | None = omitted_when_null("Only if the thread has one.")
    created_at: Timestamp
    settings: ThreadSettings


class ThreadList(Output):
    threads: list[ThreadRead]
    next_cursor: str | None


class ThreadEnded(Output):
    thread_id: UUID
    episode_queued: bool
