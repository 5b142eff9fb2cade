from datetime import datetime
from typing import Annotated, Literal, Self
from uuid import UUID

from pydantic import (
    AfterValidator,
    AliasChoices,
    BeforeValidator,
    Field,
    StringConstraints,
    ValidationInfo,
    field_validator,
    model_validator,
)

from app.database.where import WhereParam
from app.kit.schemas import CLEAN, DateOrInstant, Id, Input, Output, Params, Share, Timestamp
from app.memory.facts import names
from app.memory.facts.attributes import meaning
from app.memory.facts.statements import statement_of
from app.text.dates import Precision


def _not_blank(text: str) -> str:
    if not text:
        raise ValueError("must have a word in it")
    return text


def _states_something(predicate: str) -> str:
    if meaning(predicate, "").ends:
        raise ValueError("ends a fact instead of stating one; correct that fact's validUntil")
    return predicate


Subject = Annotated[
    str,
    StringConstraints(max_length=names.MAX_NAME),
    CLEAN,
    AfterValidator(names.entity_name),
    AfterValidator(_not_blank),
]
Predicate = Annotated[
    str,
    StringConstraints(max_length=names.MAX_NAME),
    CLEAN,
    AfterValidator(names.predicate_name),
    AfterValidator(_states_something),
    AfterValidator(_not_blank),
]
Value = Annotated[
    str,
    StringConstraints(max_length=names.MAX_OBJECT),
    CLEAN,
    AfterValidator(names.literal),
    AfterValidator(_not_blank),
]
Statement = Annotated[
    Annotated[
        str,
        StringConstraints(max_length=names.MAX_STATEMENT),
        CLEAN,
        AfterValidator(names.literal),
        AfterValidator(_not_blank),
    ]
    | None,
    Field(description="The fact as one sentence. Without it, the triple is put in plain words."),
]


class FactCreate(Input):
    subject: Subject
    predicate: Predicate
    object: Value
    object_is_entity: bool = False
    statement: Statement = None
    confidence: Share = 1.0
    valid_at: DateOrInstant | None = Field(None, description="Now, if not given.")
    valid_until: DateOrInstant | None = None

    @field_validator("valid_until")
    @classmethod
    def _follows_the_start(cls, end: datetime | None, info: ValidationInfo) -> datetime | None:
        if end and end < (info.data.get("valid_at") or end):
            raise ValueError("must not be earlier than validAt")
        return end


class FactCorrection(Input):
    """What is left out stays as it was, but for `statement`, which might contradict the change.
    A null `validUntil` removes the end date."""

    subject: Subject | None = None
    predicate: Predicate | None = None
    object: Value | None = None
    object_is_entity: bool | None = None
    statement: Statement = None
    confidence: Share | None = None
    valid_at: DateOrInstant | None = None
    valid_until: DateOrInstant | None = None


class FactFilter(Params):
    q: Annotated[str, StringConstraints(max_length=1000), CLEAN] | None = Field(
        None, description="Words that must all occur."
    )
    partial: bool = Field(False, description="A word of `q` may also be part of a longer one.")
    limit: int = Field(50, ge=1, le=200)
    include_invalidated: Annotated[bool, BeforeValidator(lambda v: v in ("true", "1", True))] = (
        False
    )
    as_of: DateOrInstant | None = Field(None, description="What was believed at this time.")
    valid_at: DateOrInstant | None = Field(None, description="What was true at this time.")
    episode_id: Id | None = None
    where: WhereParam = None
    cursor: str | None = None


class FactRead(Output):
    fact_id: UUID = Field(validation_alias=AliasChoices("id", "fact_id"))
    statement: Annotated[str, BeforeValidator(lambda text: text or "")] = Field(
        description="The fact as one sentence, fit to show to the user."
    )
    subject: str
    predicate: str
    object: str
    object_is_entity: bool
    confidence: float
    source_quote: str | None
    valid_at: Timestamp
    valid_at_precision: Precision = Field(
        description='How exactly the start was told. For "last year" it is `year`, and only the '
        "year of `validAt` has a meaning."
    )
    valid_until: Timestamp | None
    planned_for: str | None = Field(
        description="When a plan begins: YYYY-MM-DD, YYYY-MM or YYYY. `validAt` is when it was "
        "told."
    )
    invalid_at: Timestamp | None = Field(description="When it was superseded or deleted.")
    retracted_at: Timestamp | None = Field(description="When it was deleted or corrected.")
    episode_id: UUID | None
    source_message_ids: list[UUID]
    superseded_by: UUID | None
    doubted_in: UUID | None = Field(
        description="The later message or note that may have changed it, though it did not end it."
    )
    created_at: Timestamp
    utc_offset: int = Field(description="The speaker's minutes from UTC, for showing the dates.")

    @model_validator(mode="after")
    def _has_a_statement(self) -> Self:
        self.statement = statement_of(self)
        return self


class FactReply(Output):
    fact: FactRead


class FactPage(Output):
    facts: list[FactRead]
    total: int
    next_cursor: str | None


class FactList(Output):
    facts: list[FactRead]


class FactDeleted(Output):
    fact_id: UUID
    deleted: Literal[True] = True


class Version(Output):
    valid_at: Timestamp
    valid_until: Timestamp | None
    known_from: Timestamp = Field(validation_alias="created_at")
    known_until: Timestamp | None = Field(validation_alias="replaced_at")


class Source(Output):
    message_id: UUID | None = Field(description="Null if it came from a note or the API.")
    thread_id: UUID | None
    sequence_number: int | None
    note_id: UUID | None
    quote: str | None
    said_at: Timestamp
    withdrawn: Literal["deleted", "corrected"] | None


class FactHistory(Output):
    fact: FactRead
    versions: list[Version] = Field(description="The spans it was believed to have, oldest first.")
    sources: list[Source]
    ended_by: Source | None = Field(
        description="What closed it: an ending, or the first source of the fact that took its "
        "place. Null if it holds still, or ran to an end date of its own."
    )
    chain: list[FactRead] = Field(
        description="It, the facts that it replaced and those that replaced it, oldest first."
    )


class EntityRead(Output):
    entity_id: UUID
    name: str
    type: str
    aliases: list[str]


class EntityList(Output):
    entities: list[EntityRead]
