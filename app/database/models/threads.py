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


def _index_where_set(*columns: str, unique: bool = False) -> Index:
    is_set = text(f"{columns[-1]} IS NOT NULL")
    return Index(None, "dataset_id", *columns, unique=unique, postgresql_where=is_set)


class Thread(DatasetRow):
    __tablename__ = "threads"
    __table_args__ = (
        Index(None, "id"),
        Index(None, "episode_due_at", postgresql_where=text("episode_due_at IS NOT NULL")),
        Index(None, "uncovered_since", postgresql_where=text("uncovered_since IS NOT NULL")),
        _index_where_set("key", unique=True),
    )

    # The caller's own name for it.
    key: Mapped[str | None]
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
    # The span of the last append, whose trace those episodes continue.
    traceparent: Mapped[str | None]


class Message(SourceRow):
    """`content` is its text. If it came as OpenAI's content parts, they are kept in `parts`, and
    if it came in any other form, all of it is kept in `original`."""

    __tablename__ = "messages"
    __table_args__ = (
        belongs_to("threads", "thread_id"),
        UniqueConstraint("dataset_id", "thread_id", "sequence_number"),
        Index(None, "dataset_id", "revision", "id"),
        Index(None, "dataset_id", "embedding_model"),
        _index_where_set("thread_id", "key"),
        _index_where_set("thread_id", "fingerprint"),
    )

    thread_id: Mapped[UUID]
    sequence_number: Mapped[int]
    role: Mapped[str]
    name: Mapped[str | None]
    parts: Mapped[list[Json] | None]
    original: Mapped[Json | None]
    # The caller's own id. Each version of an edited message has it.
    key: Mapped[str | None]
    # A digest of what it says. Only messages that an app may send again have one.
    fingerprint: Mapped[str | None]
    # When the app went on without it. It is `received_at` if it came after those that follow it.
    replaced_at: Mapped[datetime | None]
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
    # Some or all of it is off the record, and so is the reply, which may repeat it.
    is_private: Mapped[bool] = mapped_column(default=False, server_default=text("false"))
    # It is not part of memory: it was edited or regenerated, or it repeats what was erased.
    is_discarded: Mapped[bool] = mapped_column(default=False, server_default=text("false"))
    # A `Theme` for each part of their life that the writer tells of.
    themes: Mapped[int] = mapped_column(default=0, server_default="0")


class MessagePassage(Passage):
    __tablename__ = "message_passages"
    __table_args__ = (belongs_to("messages", "owner_id"),)

    # A bit for each dimension of each token with content. Null if the embedder gives none.
    tokens: Mapped[bytes | None]


class IdempotencyKey(Base):
    __tablename__ = "idempotency_keys"
    __table_args__ = (belongs_to("threads", "thread_id"),)

    dataset_id: Mapped[UUID] = mapped_column(primary_key=True)
    thread_id: Mapped[UUID] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    # Null if it is not known, and then any request with the key is taken for a retry.
    request_hash: Mapped[str | None]
    replies: Mapped[list[Json]]
    created_at: Mapped[datetime] = mapped_column(default=clock.now, index=True)
