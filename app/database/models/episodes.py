from datetime import datetime
from uuid import UUID

from sqlalchemy import BigInteger, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from app.database.models.base import DatasetRow, Embedded, Json, belongs_to
from app.database.models.enums import ArchivedBy, EpisodeProgress
from app.kit import clock


class Episode(DatasetRow, Embedded):
    __tablename__ = "episodes"
    __table_args__ = (
        belongs_to("threads", "thread_id"),
        UniqueConstraint("dataset_id", "thread_id", "start_sequence"),
        Index(None, "id"),
    )

    thread_id: Mapped[UUID]
    start_sequence: Mapped[int]
    end_sequence: Mapped[int]
    message_count: Mapped[int]
    token_count: Mapped[int | None] = mapped_column(BigInteger)
    started_at: Mapped[datetime]
    ended_at: Mapped[datetime]
    # Archiving is kept apart, as it does not stop the work.
    progress: Mapped[EpisodeProgress] = mapped_column(default=EpisodeProgress.PENDING)
    archived_by: Mapped[ArchivedBy | None]
    summary: Mapped[str | None]
    key_learnings: Mapped[list[str] | None]
    processing_started_at: Mapped[datetime | None]
    processing_completed_at: Mapped[datetime | None]
    error: Mapped[str | None]
    retry_count: Mapped[int] = mapped_column(default=0)
    meta: Mapped[Json | None] = mapped_column("metadata")
    # The proposals that did not hold up. They may quote any source, so any erasure clears them.
    rejections: Mapped[list[Json] | None]
    extracted_at: Mapped[datetime | None]
    # What read it for facts: a language model, or a version of the local extractor.
    extractor: Mapped[str | None]
    updated_at: Mapped[datetime] = mapped_column(default=clock.now, onupdate=clock.now)
