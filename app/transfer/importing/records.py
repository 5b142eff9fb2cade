"""What a file is read into. Every record knows where in the file it came from."""

from dataclasses import dataclass, field
from datetime import datetime

from pydantic import BaseModel, ValidationError

from app.database.models.base import Json
from app.kit.errors import BadRequest, first_problem
from app.memory.facts.schemas import FactCreate
from app.memory.messages.schemas import MessageCreate
from app.memory.notes.schemas import NoteCreate
from app.memory.records.schemas import NamedRecordPut
from app.transfer.importing.times import AmbiguousDate

# Keys of an imported note's metadata: whose Mem0 memory it was, and the headings above its own.
MEM0_OWNERS = ("user_id", "agent_id", "app_id", "run_id")
HEADINGS = "headings"
# The `source` of a note that is a Mem0 memory, and the dataset for those that have no user.
MEM0_SHARED = "mem0:shared"
DOCUMENTS_HINT = (
    "A PDF, office or HTML file is a document: PUT it to "
    "/v1/memory/documents/datasets/{dataset}/documents/{name}, or run: "
    "memshelf import FILE --format document"
)


class UnreadableFile(BadRequest):
    """The file as a whole cannot be read."""

    code = "unreadable_file"

    def __init__(self, message: str, *, option: str | None = None) -> None:
        super().__init__(message)
        # The import option that would help. Each front door has its own name for it.
        self.option = option


class NotText(UnreadableFile):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"{name} is not a text file that Memshelf reads: it is not JSON, CSV, Markdown or "
            f"plain text, nor a zip or gzip of them. {DOCUMENTS_HINT}"
        )


@dataclass(frozen=True, eq=False)
class Conversation:
    # Stays the same when the file is exported again, which is how nothing is imported twice.
    key: str
    tags: list[str] = field(default_factory=list)
    metadata: Json | None = None
    started_at: datetime | None = None
    # For a key like "1", which other files use too: the file in which it means this conversation.
    only_in: str | None = None

    @property
    def identity(self) -> tuple[str, str | None]:
        """Tells it from the others in one upload."""
        return self.key, self.only_in


@dataclass(frozen=True)
class Record:
    position: str


@dataclass(frozen=True)
class Problem(Record):
    message: str
    # The import option that would help.
    option: str | None = None

    @classmethod
    def of(cls, position: str, error: ValueError) -> "Problem":
        message = first_problem(error) if isinstance(error, ValidationError) else str(error)
        return cls(position, message, "dateOrder" if isinstance(error, AmbiguousDate) else None)


@dataclass(frozen=True)
class Skipped(Record):
    """Something that is not memory, such as a title line or a hidden system turn."""

    reason: str


@dataclass(frozen=True)
class MessageRecord(Record):
    conversation: Conversation
    key: str
    body: MessageCreate


@dataclass(frozen=True)
class NoteRecord(Record):
    # A digest of its text and of what tells it from the same text elsewhere, such as its heading.
    key: str
    body: NoteCreate
    # Where it goes, if the file is split by user.
    dataset: str | None = None


@dataclass(frozen=True)
class FactRecord(Record):
    """A fact from another service's export."""

    key: str
    body: FactCreate
    quote: str | None
    invalid_at: datetime | None


@dataclass(frozen=True)
class AppRecord(Record):
    """A row that becomes a version of one of the app's own records."""

    body: NamedRecordPut

    @property
    def slot(self) -> tuple[str, datetime | None]:
        return self.body.id, self.body.valid_at


@dataclass(frozen=True)
class StoredRecord(Record):
    """A row from our own export, restored as it was."""

    row: BaseModel
    parent: BaseModel | None = None
