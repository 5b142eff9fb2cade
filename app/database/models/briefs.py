from datetime import datetime
from uuid import UUID, uuid4

from sqlalchemy import BigInteger, Index
from sqlalchemy.orm import Mapped, mapped_column

from app.database.models.base import DatasetRow, Json


class Brief(DatasetRow):
    """A saved question, and the answer that a language model last wrote to it."""

    __tablename__ = "briefs"
    __table_args__ = (Index(None, "dataset_id", "name", unique=True),)

    name: Mapped[str]
    question: Mapped[str]
    # False if the question is a copy of one in the project's settings.
    is_own: Mapped[bool]
    # Changes with the question and with each erasure. A refresh that began before is not stored.
    version: Mapped[UUID] = mapped_column(default=uuid4)
    # A `WrittenAnswer`. It holds all of the row's remembered text, so an erasure clears only this.
    written: Mapped[Json | None]
    # When the last refresh ended, and the sum of the dataset's revisions when it began.
    tried_at: Mapped[datetime | None]
    revision: Mapped[int | None] = mapped_column(BigInteger)
    # The error code of the last refresh, if it failed.
    error: Mapped[str | None]
