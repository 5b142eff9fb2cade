"""What erasure must do for sources that came from a file."""

from typing import TypeVar
from uuid import UUID

from sqlalchemy import ColumnElement, Text, cast, exists, func, literal, select
from sqlalchemy.dialects.postgresql import insert

from app.database.models import Erasure, ImportedThread, Message, Thread
from app.database.models.base import DatasetRow, SourceRow
from app.database.sessions import WriteSession
from app.kit import clock
from app.memory.sources.descriptions import MemoryTable, SourceTable
from app.memory.sources.resent import mark_erased
from app.text.terms import term_hashes

_Source = TypeVar("_Source", bound=SourceRow)

IMPORTS = MemoryTable(model=ImportedThread, stored_at=ImportedThread.created_at)
ERASURES = MemoryTable(model=Erasure, stored_at=Erasure.created_at)


def is_imported(table: type[DatasetRow]) -> ColumnElement[bool]:
    """For messages, notes and claims, where only an import makes a UUID of version 5."""
    return func.substr(cast(table.id, Text), 15, 1) == "5"


async def record_erasure(
    session: WriteSession,
    dataset_id: UUID,
    source: SourceTable[_Source],
    which: ColumnElement[bool],
) -> None:
    """For rows about to be erased: no file or app brings them back, and no title repeats them."""
    table = source.model
    chosen = (table.dataset_id == dataset_id) & which & is_imported(table)
    rows = select(table.dataset_id, table.id, literal(clock.now())).where(chosen)
    await session.execute(
        insert(Erasure)
        .from_select(["dataset_id", "id", "created_at"], rows)
        .on_conflict_do_nothing()
    )
    if issubclass(table, Message):
        await mark_erased(session, dataset_id, which)
        await _drop_titles(session, dataset_id, chosen)


async def _drop_titles(
    session: WriteSession, dataset_id: UUID, erased: ColumnElement[bool]
) -> None:
    """An assistant titles a conversation after its first message, at times in other words."""
    titled = select(Thread).where(
        Thread.dataset_id == dataset_id,
        Thread.meta.has_key("title"),
        Thread.id.in_(select(Message.thread_id).where(erased)),
    )
    for thread in (await session.scalars(titled)).all():
        metadata = dict(thread.meta or {})
        words = term_hashes(str(metadata.pop("title")))
        repeated = (Message.sequence_number == 1) | Message.terms.overlap(words)
        if await session.scalar(
            select(exists().where(erased, Message.thread_id == thread.id, repeated))
        ):
            thread.meta = metadata or None
