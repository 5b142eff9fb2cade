"""What the tools return. The names and shapes are those of the servers that they replace."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

Warnings = Annotated[
    list[str],
    Field(exclude_if=lambda warnings: not warnings, description="What was passed over, and why."),
]


def plain_time(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S}"


class Done(BaseModel):
    status: Literal["success"] = "success"
    message: str


class Changed(Done):
    doc_id: int


class Saved(BaseModel):
    status: Literal["success"] = "success"
    doc_id: int
    topic: str
    category: str


class Contradicted(BaseModel):
    doc_id: int
    topic: str
    content: str
    timestamp: str = Field(description="In UTC.")


class Added(Saved):
    contradicts: list[Contradicted] = Field(
        [],
        exclude_if=lambda older: not older,
        description="Older memories that seem to say otherwise. Delete those that no longer hold.",
    )
    warnings: Warnings = []


class Updated(Saved):
    message: str


class Memory(BaseModel):
    id: int = Field(description="The doc_id.")
    category: str
    topic: str
    content: str
    timestamp: str = Field(description="In UTC.")
    last_verified: str
    score: float
    dataset: str | None = Field(
        None,
        exclude_if=lambda dataset: dataset is None,
        description="Only for a memory of a read-only shared dataset, which you cannot change.",
    )


class Ingested(BaseModel):
    status: Literal["queued"] = "queued"
    request_id: str
    warning: str | None = Field(None, exclude_if=lambda warning: warning is None)


class RequestState(BaseModel):
    request_id: str
    status: Literal["queued", "processing", "completed", "failed"]
    doc_id: int
    error: str | None


class ContextBlock(BaseModel):
    context: str
    token_count: int


class Recalled(ContextBlock):
    warnings: Warnings = []


class Cited(BaseModel):
    kind: str
    text: str
    quote: str | None


class Answered(BaseModel):
    answer: str
    known: bool = Field(description="False if memory does not hold the answer.")
    citations: list[Cited]
    tokens: int = Field(description="Those that the language model used.")
    warnings: Warnings = []


class DocumentPut(BaseModel):
    status: Literal["success"] = "success"
    name: str
    passages: int
    replaced: bool
    warnings: Warnings = []


class Document(BaseModel):
    name: str
    dataset: str
    title: str | None
    pages: int | None
    passages: int
    metadata: dict[str, Any] | None
    timestamp: str = Field(description="When it was last put, in UTC.")


class DocumentList(BaseModel):
    documents: list[Document]
    next_cursor: str | None
    other_datasets: list[str]


class Passage(BaseModel):
    heading: str
    page: int | None
    text: str


class DocumentText(BaseModel):
    document: Document
    passages: list[Passage]
    next_cursor: str | None
