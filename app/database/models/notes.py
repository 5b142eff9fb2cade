from datetime import datetime
from uuid import UUID

from sqlalchemy import BigInteger, Index, text
from sqlalchemy.orm import Mapped, mapped_column

from app.database.models.base import Json, Passage, SourceRow, belongs_to

_CURRENT = text("copy_of IS NULL")


class Note(SourceRow):
    __tablename__ = "notes"
    __table_args__ = (
        belongs_to("notes", "copy_of"),
        Index(
            None,
            "dataset_id",
            "scope",
            "scope_id",
            "content_hash",
            unique=True,
            postgresql_where=_CURRENT,
        ),
        Index(None, "id"),
        Index(None, "dataset_id", "number"),
        Index(None, "dataset_id", "copy_of"),
        Index(None, "dataset_id", "created_at", "id"),
        Index(None, "dataset_id", "revision", "id"),
        Index(None, "dataset_id", "embedding_model"),
        Index(
            "ix_notes_topic",
            "dataset_id",
            text("translate(lower(title), ' _-', '')"),
            "created_at",
            postgresql_where=text("title IS NOT NULL"),
        ),
    )

    # What the MCP tools call doc_id.
    number: Mapped[int] = mapped_column(
        BigInteger, server_default=text("nextval('notes_number_seq')")
    )
    scope: Mapped[str]
    # Empty for a scope that has no id.
    scope_id: Mapped[str]
    kind: Mapped[str]
    category: Mapped[str | None]
    title: Mapped[str | None]
    content_hash: Mapped[str]
    source: Mapped[str | None]
    tool_name: Mapped[str | None]
    files_read: Mapped[list[str]]
    files_modified: Mapped[list[str]]
    turn_id: Mapped[str | None]
    meta: Mapped[Json | None] = mapped_column("metadata")
    # For a narrative, the notes that it was written from.
    drawn_from: Mapped[list[UUID]]
    # Whether its date is part of what it says.
    dated: Mapped[bool]
    # Whether it is read for facts.
    extract_facts: Mapped[bool] = mapped_column(server_default=text("false"))
    # As for an episode.
    extractor: Mapped[str | None]
    pinned: Mapped[bool]
    recall_count: Mapped[int]
    updated_at: Mapped[datetime]
    last_seen_at: Mapped[datetime]
    last_accessed_at: Mapped[datetime | None]
    last_verified_at: Mapped[datetime | None]
    promoted_at: Mapped[datetime | None]
    # A snapshot sees the rows with born <= its watermark < retired. When a note that a snapshot
    # can see is changed, a retired copy is left behind.
    born: Mapped[int] = mapped_column(BigInteger)
    retired: Mapped[int | None] = mapped_column(BigInteger)
    copy_of: Mapped[UUID | None]


class NotePassage(Passage):
    __tablename__ = "note_passages"
    __table_args__ = (belongs_to("notes", "owner_id"),)
