from datetime import datetime
from uuid import UUID

from sqlalchemy import Index, text
from sqlalchemy.orm import Mapped

from app.database.models.base import DatasetRow


class Tombstone(DatasetRow):
    """Stands for something that was erased, under its id, so that no door lets it in again. It
    holds digests and no text, and lasts as long as its dataset."""

    __tablename__ = "tombstones"
    __table_args__ = (
        Index(None, "dataset_id", "thread_id"),
        Index(
            None,
            "dataset_id",
            "thread_key_digest",
            postgresql_where=text("thread_key_digest IS NOT NULL"),
        ),
    )

    # The rest is for a message, which an app may send again without our id.
    fingerprint: Mapped[str | None]
    # Not a foreign key: this row outlives an erased thread, whose key may be used again.
    thread_id: Mapped[UUID | None]
    thread_key_digest: Mapped[str | None]
    thread_created_at: Mapped[datetime | None]
    sequence_number: Mapped[int | None]
    # Of the caller's own id.
    key_digest: Mapped[str | None]
