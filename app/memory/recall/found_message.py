"""What recall reads of a message. The ORM would take longer over a hundred than Postgres does."""

from datetime import datetime
from typing import NamedTuple
from uuid import UUID


class FoundMessage(NamedTuple):
    """Each field is the column of its name."""

    id: UUID
    dataset_id: UUID
    thread_id: UUID
    sequence_number: int
    role: str
    name: str | None
    content: str
    created_at: datetime
    utc_offset: int
    received_at: datetime

    @property
    def speaker(self) -> str:
        return self.name or self.role

    @property
    def place(self) -> tuple[UUID, int]:
        return self.thread_id, self.sequence_number
