"""Sources that came from a file, and what erasure must do for them."""

from uuid import UUID

from sqlalchemy import ColumnElement, Text, cast, exists, func, select

from app.database.models import ImportedThread, Message, Thread
from app.database.models.base import DatasetRow
from app.database.sessions import WriteSession
from app.memory.sources.descriptions import MemoryTable
from app.text.terms import term_hashes

IMPORTS = MemoryTable(model=ImportedThread, stored_at=ImportedThread.created_at)


def is_imported(table: type[DatasetRow]) -> ColumnElement[bool]:
    """For messages, notes and claims, where only an import makes a UUID of version 5."""
    return func.substr(cast(table.id, Text), 15, 1) == "5"


async def drop_titles(session: WriteSession, dataset_id: UUID, erased: ColumnElement[bool]) -> None:
    """An assistant titles a conversation after its first message, at times in other words.
    `erased` picks the messages that are about to go."""
    erased &= is_imported(Message)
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
