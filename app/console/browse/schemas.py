from uuid import UUID

from pydantic import Field

from app.database.models.base import Json
from app.jobs.schemas import Backlog, KindBacklog
from app.kit.schemas import Count, DatasetName, Id, Output, Params, Text, Timestamp
from app.memory.facts.schemas import FactRead
from app.memory.messages.schemas import MessageRead


class Page(Params):
    limit: int = Field(50, ge=1, le=100)
    offset: Count = 0


class DatasetFilter(Page):
    q: Text | None = Field(None, description="Part of the name, in any case.")


class ThreadRowFilter(Page):
    dataset: DatasetName | None = None
    dataset_prefix: Text | None = Field(None, description="Only datasets whose names begin so.")


class DatasetRow(Output):
    dataset: str
    thread_count: int
    fact_count: int
    document_count: int
    record_count: int
    last_activity_at: Timestamp


class DatasetRows(Output):
    datasets: list[DatasetRow]
    total: int


class ThreadRow(Output):
    thread_id: UUID
    dataset: str
    project_id: UUID
    tags: list[str]
    message_count: int
    metadata: Json | None
    opening: str | None = Field(description="How the first message that a user wrote in it begins.")
    created_at: Timestamp
    updated_at: Timestamp
    last_activity_at: Timestamp


class ThreadRows(Output):
    threads: list[ThreadRow]
    total: int


class BrowsedMessage(MessageRead):
    compacted_at: Timestamp | None = Field(exclude=True)


class ThreadMessages(Output):
    thread: ThreadRow
    messages: list[BrowsedMessage]


class DatasetSummary(Output):
    threads: int = 0
    messages: int = 0
    episodes: int = 0
    facts: int = Field(0, description="Those that hold now.")
    entities: int = 0
    notes: int = 0
    documents: int = 0
    records: int = 0
    jobs: Backlog = Backlog(pending=0, failed=0)
    true_from: Timestamp | None = Field(None, description="The earliest start of a fact.")
    true_to: Timestamp | None = Field(None, description="The latest start of one.")
    known_from: Timestamp | None = Field(None, description="When the first one was learned.")


class EntityFilter(Page):
    q: Text | None = Field(None, description="Part of the name, in any case.")


class EntityRow(Output):
    name: str
    type: str
    alias_of: str | None
    last_mentioned_at: Timestamp


class EntityRows(Output):
    entities: list[EntityRow]
    total: int


class GraphQuery(Params):
    focus: Text | None = Field(None, description="Only the links of this entity.")
    limit: int = Field(40, ge=1, le=200, description="The most links.")


class Node(Output):
    name: str
    type: str


class Graph(Output):
    nodes: list[Node]
    links: list[FactRead] = Field(description="Current facts whose object is an entity.")
    total: int = Field(description="How many links there are, shown or not.")


class Place(Output):
    """Where a message, an episode, a document's passage or a record's version is."""

    thread_id: UUID | None = None
    sequence_number: int | None = Field(None, description="Of an episode, its first message's.")
    document: str | None = None
    record_type: str | None = None
    record_id: str | None = None


class ErasedMessage(Params):
    message_id: Id | None = Field(None, description="Without it, the whole thread.")


class ErasurePreview(Output):
    """Each list has the first 200 facts."""

    current: list[str] = Field([], description="The facts that hold now, and would go.")
    current_count: int = 0
    others: list[str] = Field([], description="The past and future facts that would go.")
    other_count: int = 0
    restored: list[str] = Field([], description="The facts that would hold now, and do not yet.")
    restored_count: int = 0


class ProjectBacklog(Output):
    kinds: list[KindBacklog]
