"""Base classes and field types of the wire format."""

import json
import re
from datetime import UTC, datetime
from typing import Annotated, Any
from uuid import UUID

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    StringConstraints,
    WithJsonSchema,
)
from pydantic.alias_generators import to_camel

from app.kit import clock
from app.text.cleaning import clean_json, clean_text

INT32_MAX = 2**31 - 1
MAX_METADATA_BYTES = 256 * 1024

_EARLIEST = datetime(1000, 1, 1, tzinfo=UTC)
_LATEST = datetime(9999, 12, 31, 23, 59, 59, 999_000, tzinfo=UTC)
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_DATETIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d(:?\d\d)?)")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


class Output(BaseModel):
    """A reply: camelCase on the wire, built from keywords or from a row."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        from_attributes=True,
        json_schema_serialization_defaults_required=True,
    )


class Params(BaseModel):
    """Query parameters, which arrive as strings."""

    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, allow_inf_nan=False)


class Input(Params):
    """A JSON body. Types are strict: "5" is not a number."""

    model_config = ConfigDict(strict=True)


def omitted_when_null(description: str) -> Any:
    """For the few reply fields that the contract leaves out instead of sending null."""
    return Field(default=None, exclude_if=lambda value: value is None, description=description)


def _clean(value: object) -> object:
    return clean_text(value) if isinstance(value, str) else value


def _storable(value: object) -> object:
    # Cleaning a name could make it another one, so it is refused instead.
    if isinstance(value, str) and clean_text(value) != value:
        raise ValueError("must not contain NUL or a lone surrogate")
    return value


def _uuid(value: object) -> UUID:
    if isinstance(value, UUID):
        return value
    if isinstance(value, str) and _UUID.fullmatch(value):
        return UUID(value)
    raise ValueError("must be a UUID")


def _instant(value: object) -> datetime:
    if isinstance(value, str) and _DATETIME.fullmatch(value):
        value = datetime.fromisoformat(value)
    if not isinstance(value, datetime) or value.tzinfo is None:
        raise ValueError("must be an ISO date and time with a zone, like 2026-08-16T09:14:02Z")
    # The driver would turn the very first and last instants into infinities.
    if not _EARLIEST <= value <= _LATEST:
        raise ValueError("must be between the years 1000 and 9999")
    return value


def _plausible(moment: datetime) -> datetime:
    if not 1900 <= moment.year <= 2999:
        raise ValueError("must be between the years 1900 and 2999")
    return clock.to_millisecond(moment)


def within_metadata_limit(metadata: dict[str, Any]) -> dict[str, Any]:
    compact = json.dumps(metadata, ensure_ascii=False, separators=(",", ":"))
    if len(compact.encode()) > MAX_METADATA_BYTES:
        raise ValueError(f"must not be larger than {MAX_METADATA_BYTES} bytes as JSON")
    return metadata


def _date_at(time: str) -> BeforeValidator:
    """Also take a bare date, as that time of day in UTC."""

    def read(value: object) -> datetime:
        is_date = isinstance(value, str) and _DATE.fullmatch(value)
        return clock.to_millisecond(_instant(f"{value}T{time}Z" if is_date else value))

    return BeforeValidator(read)


CLEAN = BeforeValidator(_clean)
STORABLE = BeforeValidator(_storable)

Text = Annotated[str, CLEAN]
NonEmptyText = Annotated[str, StringConstraints(min_length=1), CLEAN]
Name = Annotated[str, StringConstraints(min_length=1, max_length=100), CLEAN]
DatasetName = Annotated[str, StringConstraints(min_length=1, max_length=256), STORABLE]
BriefName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]
Question = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000), CLEAN
]
JsonObject = Annotated[dict[str, Any], BeforeValidator(lambda value: clean_json(value))]
Metadata = Annotated[JsonObject, AfterValidator(within_metadata_limit)]
Tags = Annotated[
    list[Annotated[str, StringConstraints(max_length=1000), CLEAN]], Field(max_length=1000)
]
SharedFrom = Annotated[
    str | None,
    Field(exclude_if=lambda name: name is None, description="Only if it is from a shared one."),
]
Id = Annotated[UUID, BeforeValidator(_uuid)]
Count = Annotated[int, Field(ge=0, le=INT32_MAX)]
Share = Annotated[float, Field(ge=0, le=1)]
Instant = Annotated[datetime, BeforeValidator(_instant)]
SaidAt = Annotated[Instant, AfterValidator(_plausible)]
DateOrInstant = Annotated[datetime, _date_at("00:00:00")]
UntilDateOrInstant = Annotated[datetime, _date_at("23:59:59.999")]
Timestamp = Annotated[
    datetime,
    PlainSerializer(clock.iso, when_used="json"),
    WithJsonSchema({"type": "string", "format": "date-time"}),
]
