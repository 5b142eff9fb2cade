"""Tells what an earlier import stored, by ids that follow from the records."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime, time
from uuid import UUID, uuid5

from sqlalchemy import select

from app.database.models.base import DatasetRow
from app.database.sessions import ReadSession
from app.database.statements import is_in
from app.tenancy.datasets.service import DatasetRef
from app.transfer.importing.records import AppRecord, MessageRecord, NoteRecord, Record

_NAMESPACE = UUID("6d656d73-6865-4c66-8000-696d706f7274")
_OPENING_MESSAGES = 16

# The keys of a conversation's first messages, and whether each has a time of day.
Opening = dict[str, bool]


def id_of(key: str) -> UUID:
    """The same in every dataset, so it is still right after an export was restored."""
    return uuid5(_NAMESPACE, key)


async def present(
    session: ReadSession, dataset: DatasetRef, table: type[DatasetRow], ids: Collection[UUID]
) -> set[UUID]:
    known = select(table.id).where(table.dataset_id == dataset.id, is_in(table.id, ids))
    return set(await session.scalars(known))


@dataclass
class Outline:
    """What storing one batch needs to know of the whole file. The checking pass collects it."""

    total: int = 0
    # By `Conversation.identity`.
    openings: dict[tuple[str, str | None], Opening] = field(default_factory=dict)
    note_ids: set[UUID] = field(default_factory=set)
    # By `AppRecord.slot`, the position of the last row that has it.
    last_rows: dict[tuple[str, datetime | None], str] = field(default_factory=dict)

    def add(self, record: Record) -> None:
        self.total += 1
        if isinstance(record, NoteRecord):
            self.note_ids.add(id_of(record.key))
        elif isinstance(record, AppRecord):
            self.last_rows[record.slot] = record.position
        elif isinstance(record, MessageRecord):
            opening = self.openings.setdefault(record.conversation.identity, {})
            if len(opening) < _OPENING_MESSAGES:
                said = record.body.created_at
                opening[record.key] = said is not None and said.time() != time()
