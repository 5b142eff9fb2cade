"""What erasure must do for messages that an app may send again."""

import hashlib
from uuid import UUID

from sqlalchemy import ColumnElement, SQLColumnExpression, func, literal, select
from sqlalchemy.dialects.postgresql import insert

from app.database.models import ErasedMessage, Message, Thread
from app.database.sessions import WriteSession
from app.kit import clock
from app.memory.sources.descriptions import MemoryTable

ERASED_MESSAGES = MemoryTable(model=ErasedMessage, stored_at=ErasedMessage.created_at)


def key_digest(key: str) -> str:
    """A caller's id may itself tell something, so it does not outlive what it named."""
    return hashlib.sha256(key.encode()).hexdigest()


def _key_digest(key: SQLColumnExpression[str | None]) -> ColumnElement[str]:
    return func.encode(func.sha256(func.convert_to(key, "UTF8")), "hex")


async def mark_erased(session: WriteSession, dataset_id: UUID, which: ColumnElement[bool]) -> None:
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
    rows = (
        select(*columns.values())
        .join_from(Message, Thread)
        .where(Message.dataset_id == dataset_id, which, Message.fingerprint.is_not(None))
    )
    await session.execute(
        insert(ErasedMessage).from_select(list(columns), rows).on_conflict_do_nothing()
    )
