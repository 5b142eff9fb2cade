"""The one record of what was erased. Every door that takes something in consults it.

A file or an export names its rows by id, so those ask `erased_among`. An app sends its messages
again without our ids, so `record` and appends ask `erased_messages`.
"""

import hashlib
from collections.abc import Collection, Sequence
from uuid import UUID

from sqlalchemy import ColumnElement, SQLColumnExpression, delete, func, literal, select
from sqlalchemy.dialects.postgresql import insert

from app.database.models import Message, Thread, Tombstone
from app.database.sessions import ReadSession, WriteSession
from app.database.statements import is_in
from app.kit import clock
from app.memory.sources.descriptions import MemoryTable

# An export has them in two sections.
ERASURES = MemoryTable(
    model=Tombstone,
    section="erasures",
    stored_at=Tombstone.created_at,
    exported=Tombstone.fingerprint.is_(None),
)
ERASED_MESSAGES = MemoryTable(
    model=Tombstone,
    section="erased_messages",
    stored_at=Tombstone.created_at,
    exported=Tombstone.fingerprint.is_not(None),
)


def key_digest(key: str) -> str:
    """A caller's id may itself tell something, so it does not outlive what it named."""
    return hashlib.sha256(key.encode()).hexdigest()


def _key_digest(key: SQLColumnExpression[str | None]) -> ColumnElement[str]:
    return func.encode(func.sha256(func.convert_to(key, "UTF8")), "hex")


async def add_tombstones(session: WriteSession, dataset_id: UUID, ids: Collection[UUID]) -> None:
    if ids:
        rows = [{"dataset_id": dataset_id, "id": each} for each in ids]
        await session.execute(insert(Tombstone).on_conflict_do_nothing(), rows)


async def add_message_tombstones(
    session: WriteSession, dataset_id: UUID, which: ColumnElement[bool]
) -> None:
    """For messages that are about to be erased."""
    columns = {
        "dataset_id": Message.dataset_id,
        "id": Message.id,
        "thread_id": Message.thread_id,
        "thread_key_digest": _key_digest(Thread.key),
        "thread_created_at": Thread.created_at,
        "sequence_number": Message.sequence_number,
        "key_digest": _key_digest(Message.key),
        "fingerprint": Message.fingerprint,
        "created_at": literal(clock.now()),
    }
    rows = select(*columns.values()).join_from(Message, Thread)
    chosen = rows.where(Message.dataset_id == dataset_id, which)
    await session.execute(
        insert(Tombstone).from_select(list(columns), chosen).on_conflict_do_nothing()
    )


async def remove_tombstones(session: WriteSession, dataset_id: UUID, ids: Collection[UUID]) -> None:
    """For what went without anybody asking to forget it."""
    await session.execute(
        delete(Tombstone).where(Tombstone.dataset_id == dataset_id, is_in(Tombstone.id, ids))
    )


async def erased_among(session: ReadSession, dataset_id: UUID, ids: Collection[UUID]) -> set[UUID]:
    known = select(Tombstone.id).where(Tombstone.dataset_id == dataset_id, is_in(Tombstone.id, ids))
    return set(await session.scalars(known))


async def erased_messages(
    session: ReadSession, thread: Thread, former_id: UUID | None, which: ColumnElement[bool]
) -> Sequence[Tombstone]:
    """Those of the thread, and of the erased threads that had its key or that it is named after."""
    own: ColumnElement[bool] = Tombstone.thread_id.in_([thread.id, former_id or thread.id])
    if thread.key:
        own |= Tombstone.thread_key_digest == key_digest(thread.key)
    found = select(Tombstone).where(
        Tombstone.dataset_id == thread.dataset_id, Tombstone.fingerprint.is_not(None), own, which
    )
    return (await session.scalars(found)).all()
