"""What lets a file be imported again without adding anything twice. It holds no text."""

from uuid import UUID

from sqlalchemy import Index
from sqlalchemy.orm import Mapped

from app.database.models.base import DatasetRow


class ImportedThread(DatasetRow):
    """Ties a conversation in a file to its thread. The ids of its messages follow from `id`."""

    __tablename__ = "imports"
    __table_args__ = (Index(None, "dataset_id", "key"),)

    # A digest of what the file calls it. Null if version 0.1.0, which kept none, imported it.
    key: Mapped[str | None]
    # Not a foreign key: this row outlives an erased thread.
    thread_id: Mapped[UUID]
    message_count: Mapped[int]
