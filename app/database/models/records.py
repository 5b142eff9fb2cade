from datetime import datetime

from sqlalchemy import JSON, DateTime, Index, text
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.orm import Mapped, mapped_column

from app.database.models.base import Json, Passage, SourceRow, belongs_to


class RecordVersion(SourceRow):
    """One state of a record, which holds from `valid_at` until the next one does.

    A record is all the versions that have its type and key. `content` is `data` as text.
    """

    __tablename__ = "records"
    __table_args__ = (
        Index(None, "dataset_id", "type", "key", "valid_at"),
        Index(None, "dataset_id", "revision", "id"),
        Index(None, "dataset_id", "embedding_model"),
        Index(None, "dataset_id", "valid_at", postgresql_where=text("profile")),
    )

    type: Mapped[str]
    # The app's own id, and the form in which it is looked for in a text.
    key: Mapped[str]
    plain_key: Mapped[str]
    # Not jsonb, which would give the float 1e22 back as an integer.
    data: Mapped[Json] = mapped_column(JSON)
    meta: Mapped[Json | None] = mapped_column("metadata")
    profile: Mapped[bool]
    # Of `data`, `meta` and `profile`. A put with the same hash changes nothing.
    content_hash: Mapped[str]
    valid_at: Mapped[datetime]
    # Counts the versions with one `valid_at` as they were put. The highest holds.
    tie_break: Mapped[int]
    # The `validAt` of later puts that changed nothing. If another state turns out to have come
    # before one of them, this state holds again from there.
    repeated_at: Mapped[list[datetime]] = mapped_column(ARRAY(DateTime(timezone=True)))
    # When a put of the same state with an earlier `validAt` took its place. Only `asOf` sees it.
    merged_at: Mapped[datetime | None]


class RecordVector(Passage):
    __tablename__ = "record_vectors"
    __table_args__ = (belongs_to("records", "owner_id"),)
