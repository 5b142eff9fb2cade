import json
from typing import Annotated, Literal, Self
from uuid import UUID

from pydantic import AfterValidator, Field, StringConstraints

from app.database.models import RecordVersion
from app.database.models.base import Json
from app.database.where import WhereParam
from app.kit.schemas import (
    STORABLE,
    DateOrInstant,
    Input,
    JsonObject,
    Metadata,
    Output,
    Params,
    Timestamp,
)

MAX_DATA_BYTES = 64 * 1024
MAX_BATCH = 1000
# A field's name is repeated for each value under it, so the text can be far longer than the JSON.
_MAX_TEXT_CHARS = 4 * MAX_DATA_BYTES


def _text_length(value: object, name_length: int = 0) -> int:
    if isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        value = dict(enumerate(value))
    if isinstance(value, dict) and value:
        return sum(_text_length(v, name_length + len(str(k)) + 1) for k, v in value.items())
    return name_length


def _within_limit(data: Json) -> Json:
    if len(json.dumps(data, ensure_ascii=False, separators=(",", ":")).encode()) > MAX_DATA_BYTES:
        raise ValueError(f"must not be larger than {MAX_DATA_BYTES} bytes as JSON")
    if _text_length(data) > _MAX_TEXT_CHARS:
        raise ValueError(f"its fields' full names must not exceed {_MAX_TEXT_CHARS} characters")
    return data


RecordType = Annotated[str, StringConstraints(min_length=1, max_length=100), STORABLE]
RecordId = Annotated[str, StringConstraints(min_length=1, max_length=256), STORABLE]
RecordData = Annotated[JsonObject, AfterValidator(_within_limit)]


class RecordPut(Input):
    """The whole of a version. Nothing is carried over from the one before."""

    data: RecordData
    valid_at: DateOrInstant | None = Field(None, description="When it became true. Default: now.")
    profile: bool = Field(False, description="Whether it is part of the profile.")
    metadata: Metadata | None = None


class NamedRecordPut(RecordPut):
    type: RecordType
    id: RecordId


class RecordBatch(Input):
    records: list[NamedRecordPut] = Field(min_length=1, max_length=MAX_BATCH)


class RecordQuery(Params):
    valid_at: DateOrInstant | None = Field(None, description="As it was at this time.")


class HistoryQuery(Params):
    limit: int = Field(50, ge=1, le=200)
    cursor: str | None = None


class RecordFilter(RecordQuery, HistoryQuery):
    type: RecordType | None = None
    where: WhereParam = Field(
        None,
        description="As JSON. A key is looked up in `metadata` and then in `data`, unless it "
        'begins with one of them: `{"data.status": "open"}`.',
    )


class RecordRead(Output):
    type: str
    id: str
    data: Json
    valid_at: Timestamp
    profile: bool
    metadata: Json | None
    version_id: UUID
    received_at: Timestamp = Field(description="When this version was stored.")

    @classmethod
    def of(cls, version: RecordVersion, **more: object) -> Self:
        return cls(
            type=version.type,
            id=version.key,
            data=version.data,
            valid_at=version.valid_at,
            profile=version.profile,
            metadata=version.meta,
            version_id=version.id,
            received_at=version.received_at,
            **more,
        )


class RecordReply(Output):
    record: RecordRead


class RecordSaved(Output):
    record: RecordRead = Field(description="The version that holds at the put's `validAt`.")
    changed: bool = Field(description="False if the record was in that state at that time.")
    current: bool = Field(description="False if a later version holds now, or this is to come.")


class RecordsSaved(Output):
    changed: int
    unchanged: int


class RecordPage(Output):
    records: list[RecordRead]
    next_cursor: str | None


class RecordHistory(Output):
    versions: list[RecordRead]
    next_cursor: str | None


class RecordErased(Output):
    type: str
    id: str
    deleted: Literal[True] = True
