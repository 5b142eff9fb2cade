from typing import Annotated, Literal, Self
from uuid import UUID

from pydantic import (
    AliasChoices,
    BaseModel,
    Field,
    PlainValidator,
    StringConstraints,
    ValidationInfo,
    field_validator,
)

from app.database.models import Message
from app.database.models.base import Json
from app.kit.schemas import (
    CLEAN,
    INT32_MAX,
    Count,
    Input,
    JsonObject,
    Metadata,
    Output,
    Params,
    SaidAt,
    Text,
    Timestamp,
    omitted_when_null,
)
from app.text.cleaning import clean_json

MAX_BATCH = 1000

Role = Literal["user", "assistant", "system", "tool"]
Content = str | list[Json] | None
Label = Annotated[str, StringConstraints(min_length=1, max_length=256), CLEAN]


def _content(value: object) -> object:
    if isinstance(value, list):
        for part in value:
            if not isinstance(part, dict) or not isinstance(part.get("type"), str):
                raise ValueError('each part must be an object with a "type"')
            if part["type"] == "text" and not isinstance(part.get("text"), str):
                raise ValueError('a text part must have a "text" string')
    elif not isinstance(value, str | None):
        raise ValueError("must be a string or a list of parts")
    return clean_json(value)


def text_of(content: Content) -> str:
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if isinstance(part.get("text"), str))
    return content or ""


class Tokens(Input):
    input: Count | None = None
    output: Count | None = None
    total: Count | None = None


class MessageDetails(BaseModel):
    """Fields that are kept as sent. One that is added here, with a column of its name, is
    accepted, stored, listed, exported and restored."""

    model: Text | None = None
    latency_ms: Count | None = None


class MessageCreate(Input, MessageDetails):
    role: Role
    tool_calls: list[JsonObject] | None = Field(
        None,
        validation_alias=AliasChoices("toolCalls", "tool_calls"),
        description="An assistant's calls, in OpenAI's form. They are kept as sent.",
    )
    tool_call_id: Label | None = Field(
        None, validation_alias=AliasChoices("toolCallId", "tool_call_id")
    )
    content: Annotated[Content, PlainValidator(_content, json_schema_input_type=Content)] = Field(
        None,
        validate_default=True,
        description="Text, or OpenAI-style parts. It may be null only beside `toolCalls`. "
        "Only text is searched; no URL is fetched.",
    )
    name: Label | None = Field(None, description='The speaker: "I" then means this name.')
    created_at: SaidAt | None = Field(
        None, description='When it was said. The offset is kept, for reading "today".'
    )
    tokens: Tokens | None = None
    metadata: Metadata | None = None

    @field_validator("tool_calls")
    @classmethod
    def _only_assistants_call(
        cls, calls: list[Json] | None, info: ValidationInfo
    ) -> list[Json] | None:
        if calls and info.data.get("role", "assistant") != "assistant":
            raise ValueError("only an assistant message can have tool calls")
        return calls or None

    @field_validator("content")
    @classmethod
    def _says_something(cls, content: Content, info: ValidationInfo) -> Content:
        if not content and not info.data.get("tool_calls"):
            raise ValueError("must not be empty")
        return content


class MessageBatch(Input):
    messages: list[MessageCreate] = Field(min_length=1, max_length=MAX_BATCH)


class MessageFilter(Params):
    limit: int = Field(20, ge=1, le=100)
    before: int | None = Field(None, gt=0, description="Only lower sequence numbers.")
    after: Count | None = Field(None, description="Only higher sequence numbers.")
    order: Literal["asc", "desc"] = "asc"


class Prepare(Input):
    message_limit: int = Field(20, ge=1, le=100)
    max_tokens: int | None = Field(
        None, ge=1, le=INT32_MAX, description="A budget for the whole window, summary included."
    )


class Appended(Output):
    message_id: UUID
    thread_id: UUID
    sequence_number: int
    role: Role
    created_at: Timestamp
    compacted: bool = False


class BatchAppended(Output):
    messages: list[Appended]


def sent_content(message: Message) -> Content:
    return message.parts or message.content or None


class MessageRead(Output, MessageDetails):
    message_id: UUID
    thread_id: UUID
    role: Role
    name: str | None
    content: Content
    tool_calls: list[Json] | None
    tool_call_id: str | None
    sequence_number: int
    tokens: dict[str, int] | None
    metadata: Json | None
    compacted_at: Timestamp | None
    created_at: Timestamp

    @classmethod
    def of(cls, message: Message) -> Self:
        details = {name: getattr(message, name) for name in MessageDetails.model_fields}
        return cls(
            message_id=message.id,
            content=sent_content(message),
            metadata=message.meta,
            thread_id=message.thread_id,
            role=message.role,
            name=message.name,
            tool_calls=message.tool_calls,
            tool_call_id=message.tool_call_id,
            sequence_number=message.sequence_number,
            tokens=message.tokens,
            compacted_at=message.compacted_at,
            created_at=message.created_at,
            **details,
        )


class MessagePage(Output):
    messages: list[MessageRead]
    total: int
    has_more: bool


class PromptMessage(Output):
    role: Role
    content: Content
    name: str | None = omitted_when_null("Only if the message has one.")
    tool_calls: list[Json] | None = omitted_when_null("Only if the message has any.")
    tool_call_id: str | None = omitted_when_null("Only if the message has one.")


class Prepared(Output):
    thread_id: UUID
    dataset: str
    messages: list[PromptMessage]
    message_count: int = Field(description="All messages not yet compacted, shown or not.")
    token_count: int
    truncated: bool
    compacted: bool
    warning: str | None = omitted_when_null("Only if `messageLimit` is below the threshold.")


class Compacted(Output):
    thread_id: UUID
    summary_message_id: UUID
    compacted_count: int
    from_sequence: int
    to_sequence: int


class NotCompacted(Output):
    ok: Literal[True] = True
    compacted: Literal[False] = False
    message: str = "Nothing to compact"


class TokenUsage(Output):
    total_input: int
    total_output: int
    total_tokens: int
    average_per_message: int


class Duration(Output):
    ms: int
    seconds: int


class Stats(Output):
    thread_id: UUID
    message_count: int
    token_usage: TokenUsage | None
    session_duration: Duration | None
    created_at: Timestamp
    last_activity_at: Timestamp
