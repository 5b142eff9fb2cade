from typing import Annotated, Any, Literal, Self
from uuid import UUID

from pydantic import (
    AliasChoices,
    BaseModel,
    Field,
    PlainValidator,
    StringConstraints,
    ValidationInfo,
    WithJsonSchema,
    field_validator,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema

from app.database.models import Message
from app.database.models.base import Json
from app.database.where import WhereParam
from app.kit.schemas import (
    CLEAN,
    INT32_MAX,
    Count,
    DatasetName,
    DateOrInstant,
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
from app.memory.messages import formats
from app.memory.messages.content import (
    Content,
    checked_content,
    in_our_fields,
    sent_content,
    sent_role,
)
from app.memory.messages.formats import FormatName, ParsedMessage
from app.memory.messages.formats.inner import ROLES, Role
from app.memory.threads.schemas import Key
from app.text.cleaning import MAX_JSON_DEPTH

MAX_BATCH = 1000

Label = Annotated[str, StringConstraints(min_length=1, max_length=256), CLEAN]


def reading_of(message: "Message | MessageCreate") -> ParsedMessage:
    if (sent := message.original) is None:
        parts = message.parts if isinstance(message, Message) else None
        sent = {name: getattr(message, name) for name in ("role", "name", "tool_calls")}
        sent |= {"content": parts or message.content, "tool_call_id": message.tool_call_id}
    reading = formats.read(sent)
    assert reading
    return reading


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
    """A message as another library writes it is taken too, with any of these fields beside it."""

    role: Annotated[Role, WithJsonSchema({"type": "string", "enum": list(ROLES)})]
    id: Key | None = Field(
        None, description="Your own. A message that the thread has under it is not stored again."
    )
    original: SkipJsonSchema[Json | None] = None
    tool_calls: list[JsonObject] | None = Field(
        None,
        validation_alias=AliasChoices("toolCalls", "tool_calls"),
        description="An assistant's calls, in OpenAI's form. They are kept as sent.",
    )
    tool_call_id: Label | None = Field(
        None, validation_alias=AliasChoices("toolCallId", "tool_call_id")
    )
    content: Annotated[Content, PlainValidator(checked_content, json_schema_input_type=Content)] = (
        Field(
            None,
            validate_default=True,
            description="Text, or OpenAI-style parts. It may be empty only beside `toolCalls`, "
            "or as a tool's result. Only text is searched; no URL is fetched.",
        )
    )
    name: Label | None = Field(None, description='The speaker: "I" then means this name.')
    created_at: SaidAt | None = Field(
        None, description='When it was said. The offset is kept, for reading "today".'
    )
    tokens: Tokens | None = None
    metadata: Metadata | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_any_form(cls, given: object) -> object:
        try:
            return in_our_fields(given) if isinstance(given, dict) else given
        except RecursionError:
            raise ValueError(f"nested more than {MAX_JSON_DEPTH} levels deep") from None

    def reading(self) -> ParsedMessage:
        return reading_of(self)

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
        others = info.data.get("tool_calls") or info.data.get("original")
        if not content and not others and info.data.get("role") != "tool":
            raise ValueError("must not be empty")
        return content


class MessageBatch(Input):
    messages: list[MessageCreate] = Field(min_length=1, max_length=MAX_BATCH)


class MessageFilter(Params):
    limit: int = Field(20, ge=1, le=100)
    before: int | None = Field(None, gt=0, description="Only lower sequence numbers.")
    after: Count | None = Field(None, description="Only higher sequence numbers.")
    order: Literal["asc", "desc"] = "asc"
    where: WhereParam = None
    q: Text | None = Field(
        None,
        max_length=200,
        description="Only messages with each of these words, or parts of words.",
    )
    since: DateOrInstant | None = Field(None, alias="from", description="Only those said since.")


class Prepare(Input):
    message_limit: int = Field(20, ge=1, le=100)
    max_tokens: int | None = Field(
        None, ge=1, le=INT32_MAX, description="A budget for the whole window, summary included."
    )
    format: FormatName | None = Field(
        None, description="Also give the window as `prompt`, in this library's form."
    )
    stepped: bool = Field(
        False,
        description="Drop the oldest messages several at a time, so that the window keeps its "
        "start for some turns and the provider's prompt cache stays valid.",
    )
    thinking: bool = Field(
        True,
        description="Keep Claude's thinking in a turn that is still under way. Pass false if the "
        "system prompt or the recalled block has changed since the turn began.",
    )


class ThreadName(Input):
    dataset: DatasetName
    thread: Key = Field(description="The thread's key: your own name for it. Its id does too.")


class PrepareByKey(Prepare, ThreadName):
    message_limit: int = Field(20, ge=0, le=100)
    format: FormatName = Field("openai", description="The library whose form `messages` has.")
    stepped: bool = Field(True, description=Prepare.model_fields["stepped"].description)


class Record(ThreadName):
    messages: list[dict[str, Any]] = Field(
        max_length=MAX_BATCH, description="In any library's form, oldest first."
    )
    history: bool = Field(
        True,
        description="They are the conversation as the app holds it, whole or trimmed, so only what "
        "is new is stored, and no system prompt. If false, each is new unless its `id` is known.",
    )


class Appended(Output):
    message_id: UUID
    thread_id: UUID
    sequence_number: int
    role: Role
    created_at: Timestamp
    compacted: bool = False
    id: str | None = omitted_when_null("Your own, if you gave one.")
    outcome: Literal["stored", "known", "erased"] | None = omitted_when_null(
        "Only where messages are told apart, as by `id`. One that was erased is not stored again."
    )


class Recorded(Output):
    thread_id: UUID
    stored: list[Appended]
    known: int = Field(description="How many the thread had already.")
    erased: int = Field(description="How many were erased from it, and so stay out.")
    skipped: int = Field(description="System prompts, recalled blocks and empty messages.")


class BatchAppended(Output):
    messages: list[Appended]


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
    id: str | None = omitted_when_null("Your own, if you gave one.")
    original: Json | None = omitted_when_null("As its library wrote it, unless these fields tell.")
    replaced_at: Timestamp | None = omitted_when_null(
        "Only if the app went on without it, as after an edit. `prepare` leaves it out."
    )

    @classmethod
    def of(cls, message: Message) -> Self:
        details = {name: getattr(message, name) for name in MessageDetails.model_fields}
        return cls(
            message_id=message.id,
            content=sent_content(message),
            metadata=message.meta,
            thread_id=message.thread_id,
            id=message.key,
            original=message.original,
            replaced_at=message.replaced_at,
            role=sent_role(message.role, message.original),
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
    prompt: list[Json] | None = omitted_when_null("Only with `format`: ready for that library.")
    system: str | None = omitted_when_null(
        "Only with a `format` that takes system messages, such as the summary, beside the others."
    )
    shown_count: SkipJsonSchema[int] = Field(0, exclude=True)
    message_count: int = Field(description="All messages not yet compacted, shown or not.")
    token_count: int
    truncated: bool
    compacted: bool
    warning: str | None = omitted_when_null("Only if `messageLimit` is below the threshold.")


class Window(Output):
    thread_id: UUID | None = Field(None, description="Null until something is recorded.")
    messages: list[Json] = Field([], description="Ready for the library that `format` names.")
    system: str | None = Field(
        None, description="System messages, such as the summary, if it takes them apart."
    )
    shown_count: int = Field(0, description="The stored messages in it: recall's `threadWindow`.")
    message_count: int = Field(0, description="All messages not yet compacted, shown or not.")
    token_count: int = 0
    truncated: bool = False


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
