"""What Mem0's clients send. Its three versions of a call differ so little that they share one."""

import ast
import json
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Annotated, Any, Literal, TypeVar

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)

from app.database.models.base import Json
from app.kit.schemas import CLEAN, DatasetName, JsonObject, SaidAt, Text
from app.memory.notes.schemas import Content
from app.server.mem0.errors import NotSupported
from app.text.cleaning import clean_json

MAX_ITEMS = 1000
# Each memory of an add has a copy.
_MAX_METADATA_BYTES = 16 * 1024
# These name the caller or its version, or choose between ways that are the same here.
_WITHOUT_EFFECT = {
    *("org_id", "org_name", "project_id", "project_name", "source"),
    *("version", "api_version", "async_mode", "keyword_search"),
}
_GUIDANCE = ("custom_instructions", "agent_custom_instructions", "custom_categories")
_OFF: tuple[object, ...] = (None, False, "", "false", "False", [], {})


def read_time(value: object) -> datetime:
    """Unix seconds, or an ISO date or time, which keeps its offset, or else is in UTC."""
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(value, str):
            moment = datetime.fromisoformat(value)
            zone = moment.tzinfo or UTC
            # By way of UTC, which refuses a time that only its offset keeps within the calendar.
            return moment.replace(tzinfo=zone).astimezone(UTC).astimezone(zone)
        if isinstance(value, int | float) and not isinstance(value, bool):
            return datetime.fromtimestamp(value, UTC)
    raise ValueError("must be Unix seconds, or an ISO date or time")


def _small(metadata: Json) -> Json:
    if len(json.dumps(metadata, ensure_ascii=False).encode()) > _MAX_METADATA_BYTES:
        raise ValueError(f"must not be larger than {_MAX_METADATA_BYTES} bytes as JSON")
    return metadata


def _object(value: object) -> object:
    """In a query string it is JSON or, from Mem0's Python client, a dict as Python prints it."""
    if isinstance(value, str):
        for read in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return json.loads(json.dumps(read(value)))
        raise ValueError("must be a JSON object")
    return value


def _unaltered(value: object) -> object:
    # Cleaning a user's name could make it another's, so it is refused instead.
    if clean_json(value) != value:
        raise ValueError("must not contain NUL or a lone surrogate")
    return value


def _list(value: object) -> object:
    return value.split(",") if isinstance(value, str) else value


def _messages(value: object) -> object:
    return [{"role": "user", "content": value}] if isinstance(value, str) else value


Time = Annotated[SaidAt, BeforeValidator(read_time)]
Metadata = Annotated[JsonObject, AfterValidator(_small)]
Object = Annotated[JsonObject, BeforeValidator(_object)]
Filters = Annotated[Json, BeforeValidator(_unaltered), BeforeValidator(_object)]
Names = Annotated[list[Text], Field(max_length=100), BeforeValidator(_list)]


class Options(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)

    output_format: Literal["v1.0", "v1.1"] | None = None

    @model_validator(mode="before")
    @classmethod
    def _refuse_the_rest(cls, given: object) -> object:
        """An option that is switched off asks for nothing, and null is the same as leaving out."""
        if not isinstance(given, dict):
            return given
        known = {*cls.model_fields, *_WITHOUT_EFFECT}
        for field in cls.model_fields.values():
            known.update(getattr(field.validation_alias, "choices", ()))
        for name, value in given.items():
            if name not in known and value not in _OFF:
                raise NotSupported(f"Mem0's option {name[:60]!r} in this call", "Leave it out.")
        return {k: v for k, v in given.items() if v is not None or k == "expiration_date"}


class Owners(Options):
    user_id: DatasetName | None = None
    agent_id: DatasetName | None = None
    app_id: DatasetName | None = None
    run_id: DatasetName | None = None


class Message(BaseModel):
    role: Literal["user", "assistant", "system", "developer", "tool", "function"]
    content: Text | Json | list[Json] | None = None
    name: Annotated[str, StringConstraints(max_length=100), CLEAN] | None = None


class Add(Owners):
    messages: Annotated[
        list[Message], Field(min_length=1, max_length=MAX_ITEMS), BeforeValidator(_messages)
    ]
    # Where the typed options of Mem0's Python client put the owners.
    filters: Owners | None = None
    metadata: Metadata | None = None
    infer: bool = True
    immutable: bool = False
    timestamp: Time | None = None
    expiration_date: date | None = None
    # Mem0's OpenClaw plugin sends these as the memories, and joins them into its one message.
    deduced_memories: Annotated[list[Content], Field(max_length=MAX_ITEMS)] = []
    custom_instructions: object = None
    agent_custom_instructions: object = None
    custom_categories: object = None

    @model_validator(mode="after")
    def _take_deduced_memories(self) -> "Add":
        if self.deduced_memories and not self.infer:
            self.messages = [Message(role="user", content=text) for text in self.deduced_memories]
        return self

    @property
    def ignored_options(self) -> list[str]:
        """Those that guide the model with which Mem0 writes memories. Here no model does."""
        names = (*_GUIDANCE, "deduced_memories") if self.infer else _GUIDANCE
        return [name for name in names if getattr(self, name) not in _OFF]


class Selection(Owners):
    filters: Filters | None = None
    metadata: Object | None = None


class ReadOptions(Selection):
    categories: Names | None = None
    keywords: Text | None = None
    start_date: Text | None = None
    end_date: Text | None = None
    show_expired: bool = False
    latest_only: bool = False
    fields: Names | None = None


class Paging(Options):
    page: int | None = Field(None, ge=1, le=1_000_000)
    page_size: int | None = Field(
        None, ge=1, le=MAX_ITEMS, validation_alias=AliasChoices("page_size", "limit", "top_k")
    )


class Listing(ReadOptions, Paging):
    pass


class Search(ReadOptions):
    query: Content
    top_k: int = Field(10, ge=1, le=MAX_ITEMS, validation_alias=AliasChoices("top_k", "limit"))
    threshold: float | None = Field(None, ge=0, le=1)
    rerank: bool = False


class Update(Options):
    text: Content | None = None
    metadata: Metadata | None = None
    timestamp: Time | None = None
    # Null takes the date away.
    expiration_date: date | None = None

    @model_validator(mode="after")
    def _changes_something(self) -> "Update":
        if self.model_fields_set.isdisjoint(("text", "metadata", "timestamp", "expiration_date")):
            raise ValueError("give text, metadata, timestamp or expiration_date")
        return self


class Target(Options):
    memory_id: str


class TargetedUpdate(Update, Target):
    pass


class BatchUpdate(Options):
    memories: list[TargetedUpdate] = Field(max_length=MAX_ITEMS)


class BatchDelete(Options):
    memories: list[Target] = Field(max_length=MAX_ITEMS)


_Options = TypeVar("_Options", bound=Options)


def from_query(request: Request, model: type[_Options], body: Json | None = None) -> _Options:
    """The query string, over the body if there is one. A repeated parameter is a list."""
    query = request.query_params
    given: dict[str, Any] = dict(body or {})
    for name in query:
        values = query.getlist(name)
        given[name] = values if len(values) > 1 else values[0]
    try:
        return model.model_validate(given)
    except ValidationError as error:
        part = "body" if body else "query"
        problems = [problem | {"loc": (part, *problem["loc"])} for problem in error.errors()]
        raise RequestValidationError(problems) from None
