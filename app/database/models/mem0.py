from uuid import UUID

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from app.database.models.base import SharedRow


class Mem0Event(SharedRow):
    """A finished write through Mem0's API, whose clients poll for it. It holds no text."""

    __tablename__ = "mem0_events"
    __table_args__ = (
        Index(None, "project_id", "created_at"),
        Index(None, "dataset_id"),
        Index(None, "created_at"),
    )

    # Not a foreign key, which would lock the project after the dataset. Old rows go by their age.
    project_id: Mapped[UUID]
    # Null for a deletion, which may take several datasets, or the dataset itself.
    dataset_id: Mapped[UUID | None] = mapped_column(ForeignKey("datasets.id", ondelete="CASCADE"))
    api_key_id: Mapped[UUID | None]
    kind: Mapped[str]
    # The notes that an add gave back, and those among them that were there before.
    note_ids: Mapped[list[UUID]]
    known_ids: Mapped[list[UUID]]
