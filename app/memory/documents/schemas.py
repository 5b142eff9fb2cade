import unicodedata
from typing import Annotated, Literal
from uuid import UUID

import pydantic
from pydantic import AfterValidator, Field, StringConstraints, WithJsonSchema

from app.database.models import Document
from app.database.models.base import Json
from app.database.where import WhereParam
from app.kit.schemas import STORABLE, Count, Id, Metadata, Output, Params, Text, Timestamp
from app.memory.documents.parsing.results import Format
from app.text.cleaning import one_line

MAX_NAME_CHARS = 512


def composed(text: str) -> str:
    """macOS spells "é" in a file's name with two characters, and a keyboard with one."""
    return unicodedata.normalize("NFC", text)


def _addressable(name: str) -> str:
    if one_line(name) != name.strip() or any(unicodedata.category(c) == "Cc" for c in name):
        raise ValueError("must not contain a line break or a control character")
    # An HTTP client would resolve these, and so ask for another name.
    if any(part in ("", ".", "..") for part in name.split("/")):
        raise ValueError('must not start or end with "/", or have "//", "." or ".." as a part')
    return composed(name)


DocumentName = Annotated[
    str,
    StringConstraints(min_length=1, max_length=MAX_NAME_CHARS),
    STORABLE,
    AfterValidator(_addressable),
]
MetadataParam = Annotated[pydantic.Json[Metadata], WithJsonSchema({"type": "string"})]


class DocumentOptions(Params):
    metadata: MetadataParam | None = Field(
        None, description="A JSON object. Without it, a replaced document keeps what it had."
    )


class DocumentFilter(Params):
    prefix: Annotated[Text, AfterValidator(composed)] | None = Field(
        None, description="Only names that begin so."
    )
    where: WhereParam = None
    limit: int = Field(50, ge=1, le=200)
    cursor: str | None = None


class PassageQuery(Params):
    limit: int = Field(100, ge=1, le=500, description="The most passages.")
    cursor: str | None = Field(None, pattern=r"^[0-9a-f]{12}-[0-9]{1,9}$")
    passage_id: Id | None = Field(None, description="Without a cursor, start at this passage.")
    page: Count | None = Field(None, description="Without either, start at this page of the file.")


class DocumentRead(Output):
    document_id: UUID
    name: str
    format: Format
    title: str | None
    pages: int | None
    passage_count: int
    size: int = Field(description="Of the file, in bytes.")
    sha256: str
    metadata: Json | None
    warnings: list[str] = Field(description="What was skipped in reading it.")
    created_at: Timestamp
    updated_at: Timestamp

    @classmethod
    def of(cls, document: Document) -> "DocumentRead":
        return cls(
            document_id=document.id,
            name=document.name,
            format=document.format,
            title=document.title,
            pages=document.pages,
            passage_count=document.passage_count,
            size=document.size,
            sha256=document.sha256,
            metadata=document.meta,
            warnings=document.warnings,
            created_at=document.created_at,
            updated_at=document.updated_at,
        )


class DocumentSaved(Output):
    document: DocumentRead
    created: bool = Field(description="False if the name had a document already.")
    added: int = Field(description="New passages. Only these are embedded.")
    kept: int = Field(description="Passages that the earlier version had too.")
    removed: int = Field(description="Passages that only the earlier version had.")
    warnings: list[str] = Field(description="What was skipped in reading it.")


class DocumentPage(Output):
    documents: list[DocumentRead]
    next_cursor: str | None


class PassageRead(Output):
    passage_id: UUID
    position: int
    headings: list[str]
    page: int | None
    content: str


class DocumentContents(Output):
    document: DocumentRead
    passages: list[PassageRead]
    next_cursor: str | None


class DocumentErased(Output):
    document_id: UUID
    name: str
    deleted: Literal[True] = True
