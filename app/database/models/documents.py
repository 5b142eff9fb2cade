from datetime import datetime
from uuid import UUID

from sqlalchemy import BigInteger, Index
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import Mapped, mapped_column

from app.database.models.base import DatasetRow, Json, Passage, SourceRow, belongs_to


class Document(DatasetRow):
    """A file that was put under a name. Its text is in its passages, and its bytes are not kept."""

    __tablename__ = "documents"
    __table_args__ = (
        Index(None, "dataset_id", "name", unique=True),
        Index(None, "dataset_id", "created_at", "id"),
    )

    name: Mapped[str]
    format: Mapped[str]
    title: Mapped[str | None]
    pages: Mapped[int | None]
    passage_count: Mapped[int]
    # What the reader skipped.
    warnings: Mapped[list[str]]
    # These three are of the file as it was last put.
    size: Mapped[int] = mapped_column(BigInteger)
    sha256: Mapped[str]
    content_type: Mapped[str | None]
    # The `PARSER_VERSION` that read it. Null if that is not known, as after an import.
    parser_version: Mapped[int | None]
    # A digest of the path of the folder that it was imported from, which may remove it again.
    folder: Mapped[str | None]
    meta: Mapped[Json | None] = mapped_column("metadata")
    updated_at: Mapped[datetime]


class DocumentPassage(SourceRow):
    """Its text never changes, only its place. `created_at` is when that text was put."""

    __tablename__ = "document_passages"
    __table_args__ = (
        belongs_to("documents", "document_id"),
        Index(None, "dataset_id", "document_id", "position"),
        Index(None, "dataset_id", "revision", "id"),
        Index(None, "dataset_id", "embedding_model"),
    )

    document_id: Mapped[UUID]
    # From 0, in reading order.
    position: Mapped[int]
    # The document's title or, if it has none, its name.
    title: Mapped[str]
    headings: Mapped[list[str]]
    page: Mapped[int | None]
    # Of all that it is searched by, so a passage with the same hash needs no new vector.
    content_hash: Mapped[str]
    # The start and end of each secret in `content`, as the whole document shows them.
    secret_spans: Mapped[list[list[int]] | None] = mapped_column(JSONB(none_as_null=True))


class DocumentVector(Passage):
    __tablename__ = "document_vectors"
    __table_args__ = (belongs_to("document_passages", "owner_id"),)
