from datetime import datetime
from uuid import UUID

from sqlalchemy import Index, SmallInteger, UniqueConstraint, text
from sqlalchemy.orm import Mapped, mapped_column

from app.database.models.base import (
    Base,
    DatasetRow,
    Json,
    Passage,
    SourceRow,
    belongs_to,
)
from app.kit import clock


class Thread(DatasetRow):
    __tablename__ = "threads"
    __table_args__ = (
        Index(None, "id"),
        Index(None, "episode_due_at", postgresql_where=text("episode_due_at IS NOT NULL")),
        Index(None, "uncovered_since", postgresql_where=text("uncovered_since IS NOT NULL")),
    )

    tags: Mapped[list[str]] = mapped_column(default=list)
    meta: Mapped[Json | None] = mapped_column("metadata")
    auto_compact_threshold: Mapped[int | None]
    episodic_settings: Mapped[Json] = mapped_column(default=dict)
    updated_at: Mapped[datetime] = mapped_column(default=clock.now)
    last_activity_at: Mapped[datetime] = mapped_column(default=clock.now)
    last_sequence: Mapped[int] = mapped_column(default=0)
    last_compacted_at: Mapped[datetime | None]
    last_compacted_sequence: Mapped[int] = mapped_column(default=0)
    # Messages up to this number are in an episode; the oldest one past it came at uncovered_since.
    covered_sequence: Mapped[int] = mapped_column(default=0)
    uncovered_since: Mapped[datetime | None]
    episode_due_at: Mapped[datetime | None]
    # The key of the last append. Episodes that a timer opens are charged to it.
    api_key_id: Mapped[UUID | None]


class Message(SourceRow):
    """`content` is its text. If it came as content parts, they are kept in `parts`."""

    __tablename__ = "messages"
    __table_args__ = (
        belongs_to("threads", "thread_id"),
        UniqueConstraint("dataset_id", "thread_id", "sequence_number"),
        Index(None, "dataset_id", "revision", "id"),
        Index(None, "dataset_id", "embedding_model"),
    )

    thread_id: Mapped[UUID]
    sequence_number: Mapped[int]
    role: Mapped[str]
    name: Mapped[str | None]
    parts: Mapped[list[Json] | None]
    tool_calls: Mapped[list[Json] | None]
    tool_call_id: Mapped[str | None]
    tokens: Mapped[Json | None]
    model: Mapped[str | None]
    latency_ms: Mapped[int | None]
    meta: Mapped[Json | None] = mapped_column("metadata")
    is_summary: Mapped[bool] = mapped_column(default=False)
    compacted_at: Mapped[datetime | None]
    # 1 for first person, plus 2 for a date. Boosts ranking.
    self_disclosure: Mapped[int] = mapped_column("telling", SmallInteger, default=0)


class MessagePassage(Passage):
    __tablename__ = "message_passages"
    __table_args__ = (belongs_to("messages", "owner_id"),)


class IdempotencyKey(Base):
    __tablename__ = "idempotency_keys"
    __table_args__ = (belongs_to("threads", "thread_id"),)

    dataset_id: Mapped[UUID] = mapped_column(primary_key=True)
    thread_id: Mapped[UUID] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    request_hash: Mapped[str]
    replies: Mapped[list[Json]]
    created_at: Mapped[datetime] = mapped_column(default=clock.now, index=True)
