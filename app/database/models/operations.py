from datetime import datetime
from uuid import UUID

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from app.database.models.base import Json, SharedRow


class AuditEntry(SharedRow):
    """It has no foreign keys, as it must outlive the user, key or project that it is about."""

    __tablename__ = "audit_log"
    __table_args__ = (Index(None, "created_at", "id"), Index(None, "project_id", "created_at"))

    actor_type: Mapped[str]
    actor_id: Mapped[UUID | None]
    actor_name: Mapped[str | None]
    address: Mapped[str | None]
    request_id: Mapped[str | None]
    action: Mapped[str]
    status: Mapped[int]
    project_id: Mapped[UUID | None]
    # A name may identify a person, so an erasure leaves only a digest that it can be looked up by.
    dataset_id: Mapped[UUID | None]
    dataset_digest: Mapped[str | None]
    details: Mapped[Json]


class Webhook(SharedRow):
    __tablename__ = "webhooks"

    project_id: Mapped[UUID] = mapped_column(
        ForeignKey("projects.id", ondelete="CASCADE"), index=True
    )
    url: Mapped[str]
    events: Mapped[list[str]]
    secret: Mapped[str]
    last_attempt_at: Mapped[datetime | None]
    last_error: Mapped[str | None]


class Process(SharedRow):
    """A running server or worker. It writes `seen_at` every few seconds."""

    __tablename__ = "processes"

    command: Mapped[str]
    host: Mapped[str]
    pid: Mapped[int]
    version: Mapped[str]
    workers: Mapped[int]
    embedding_model: Mapped[str | None]
    seen_at: Mapped[datetime]
