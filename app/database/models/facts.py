from datetime import datetime
from uuid import UUID

from sqlalchemy import Index, SmallInteger, UniqueConstraint, text
from sqlalchemy.orm import Mapped, mapped_column

from app.database.models.base import DatasetRow, Embedded, Json, Searchable, belongs_to, refers_to
from app.database.models.enums import ClaimKind, Withdrawal


class TripleRow(DatasetRow):
    """The columns that a fact takes from its first claim."""

    __abstract__ = True

    subject: Mapped[str]
    predicate: Mapped[str]
    object: Mapped[str]
    object_is_entity: Mapped[bool]
    # A digest of the attribute. Only statements of one subject and slot affect each other.
    slot: Mapped[str]
    confidence: Mapped[float]
    source_quote: Mapped[str | None]
    # Only if a language model or a caller wrote one. `statement_of` gives every fact's.
    statement: Mapped[str | None]
    # The day, month or year that a plan is for. The plan itself holds from when it was told.
    planned_for: Mapped[str | None]
    valid_at: Mapped[datetime]
    # How exactly its start was told: "day", "week", "month" or "year".
    valid_at_precision: Mapped[str] = mapped_column(default="day", server_default="day")
    valid_until: Mapped[datetime | None]
    utc_offset: Mapped[int] = mapped_column(SmallInteger)
    episode_id: Mapped[UUID | None]


class Claim(TripleRow):
    """One thing that one message or note said, or that was written through the API."""

    __tablename__ = "claims"
    __table_args__ = (
        belongs_to("messages", "message_id"),
        belongs_to("episodes", "episode_id"),
        belongs_to("notes", "note_id"),
        refers_to("facts", "fact_id"),
        Index(None, "dataset_id", "subject", "slot"),
        Index(None, "dataset_id", "message_id"),
        Index(None, "dataset_id", "note_id"),
        Index(None, "dataset_id", "episode_id"),
        Index(None, "dataset_id", "fact_id"),
        Index(None, "dataset_id", postgresql_where=text("withdrawn IS NOT NULL")),
    )

    message_id: Mapped[UUID | None]
    note_id: Mapped[UUID | None]
    fact_id: Mapped[UUID | None]
    subject_type: Mapped[str]
    object_type: Mapped[str]
    kind: Mapped[ClaimKind]
    # Whether advice must respect it, as with an allergy.
    is_constraint: Mapped[bool] = mapped_column(default=False, server_default=text("false"))
    # Whether valid_at was stated, rather than taken from the message's time.
    dated: Mapped[bool]
    said_at: Mapped[datetime]
    # Claims are applied in the order of these three.
    holds_at: Mapped[datetime]
    sequence_number: Mapped[int]
    position: Mapped[int]
    # Digests of the value that this one was found to restate, and of those it excludes or ends.
    restates: Mapped[str | None]
    rivals: Mapped[list[str]] = mapped_column(default=list)
    # A withdrawn claim is kept, so that its fact is not extracted again.
    withdrawn: Mapped[Withdrawal | None]
    withdrawn_at: Mapped[datetime | None]
    # Of a correction, which has no source: the metadata of the fact that it corrected.
    meta: Mapped[Json | None] = mapped_column("metadata")

    @property
    def source_id(self) -> UUID | None:
        """None if it was written through the API."""
        return self.message_id or self.note_id


class Fact(TripleRow, Searchable, Embedded):
    """What follows from the claims: a value, and the span of time in which it holds."""

    __tablename__ = "facts"
    __table_args__ = (
        refers_to("episodes", "episode_id"),
        refers_to("facts", "superseded_by"),
        Index(None, "dataset_id", "subject", "slot"),
        Index(None, "dataset_id", "valid_at", "id"),
        Index(None, "dataset_id", "episode_id"),
        Index(None, "dataset_id", "superseded_by"),
        Index(None, "dataset_id", "revision", "id"),
    )

    source_message_ids: Mapped[list[UUID]]
    # A `ProfileRank`.
    profile_rank: Mapped[int] = mapped_column("standing", SmallInteger)
    superseded_by: Mapped[UUID | None]
    # The message or note whose words may have changed it, though they did not end it.
    doubted_in: Mapped[UUID | None]
    # When it stopped being a current belief: superseded, ended or retracted.
    invalid_at: Mapped[datetime | None]
    # When it stopped being believed of any time: deleted, corrected or left without a claim.
    retracted_at: Mapped[datetime | None]


class FactVersion(DatasetRow):
    """The span that a fact was believed to have from `created_at` until `replaced_at`."""

    __tablename__ = "fact_versions"
    __table_args__ = (belongs_to("facts", "fact_id"), Index(None, "dataset_id", "fact_id"))

    fact_id: Mapped[UUID]
    valid_at: Mapped[datetime]
    valid_until: Mapped[datetime | None]
    replaced_at: Mapped[datetime | None]


class Entity(Searchable, Embedded):
    __tablename__ = "entities"
    __table_args__ = (
        UniqueConstraint("dataset_id", "name"),
        Index(None, "dataset_id", "revision", "id"),
    )

    name: Mapped[str]
    type: Mapped[str]
    # The name that facts use, if this one is only another name for it.
    alias_of: Mapped[str | None]
    last_mentioned_at: Mapped[datetime]
