"""What a file is read into. Every record knows where in the file it came from."""

from dataclasses import dataclass, field
from datetime import datetime

from pydantic import BaseModel, ValidationError

from app.database.models.base import Json
from app.kit.errors import BadRequest, first_problem
from app.memory.facts.schemas import FactCreate
from app.memory.messages.schemas import MessageCreate
from app.memory.notes.schemas import NoteCreate


class UnreadableFile(BadRequest):
    """The file as a whole cannot be read."""

    code = "unreadable_file"


@dataclass(frozen=True, eq=False)
class Conversation:
    # Stays the same when the file is exported again, which is how nothing is imported twice.
    key: str
    tags: list[str] = field(default_factory=list)
    metadata: Json | None = None
    started_at: datetime | None = None


@dataclass(frozen=True)
class Record:
    position: str


@dataclass(frozen=True)
class Problem(Record):
    message: str

    @classmethod
    def of(cls, position: str, error: ValueError) -> "Problem":
        return cls(
            position, first_problem(error) if isinstance(error, ValidationError) else str(error)
        )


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
    body: NoteCreate


@dataclass(frozen=True)
class FactRecord(Record):
    """A fact from another service's export."""

    key: str
    body: FactCreate
    quote: str | None
    invalid_at: datetime | None


@dataclass(frozen=True)
class StoredRecord(Record):
    """A row from our own export, restored as it was."""

    row: BaseModel
    parent: BaseModel | None = None
