"""Stores messages at the end of a thread. Appends, records and imports all come through here."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC
from uuid import UUID

from sqlalchemy import insert

from app.database.models import Message, Thread
from app.database.models.base import Json
from app.database.sessions import WriteSession
from app.kit import clock
from app.kit.threads import INLINE_CHARS, by_size
from app.memory.episodes.windows import restart_timer
from app.memory.indexing.service import queue_indexing
from app.memory.messages.content import sent_role, text_of
from app.memory.messages.schemas import Appended, MessageCreate
from app.memory.sources.messages import MESSAGES, message_columns
from app.runtime import Runtime
from app.search.specs import next_revision
from app.tenancy.datasets.service import DatasetRef

# A row of no text takes as long to make as one of so many characters adds.
_ROW_CHARS = 200
_INSERT = insert(Message).execution_options(render_nulls=True)


def size_of_bodies(bodies: Iterable[MessageCreate]) -> int:
    """A message in another form may hold much that is not text."""
    return sum(
        _ROW_CHARS + (INLINE_CHARS if body.original else len(text_of(body.content)))
        for body in bodies
    )


async def rows_of(bodies: Mapping[UUID, MessageCreate]) -> list[Json]:
    """Long texts take a while, so call it before taking a connection if you can."""

    def build() -> list[Json]:
        return [_columns(body) | {"id": message_id} for message_id, body in bodies.items()]

    return await by_size(size_of_bodies(bodies.values()), build)


async def store(
    session: WriteSession,
    runtime: Runtime,
    dataset: DatasetRef,
    thread: Thread,
    rows: Sequence[Json],
) -> list[Appended]:
    """The caller has locked the dataset and then the thread."""
    now, first = clock.now(), thread.last_sequence + 1
    thread.last_sequence += len(rows)
    thread.last_activity_at = thread.updated_at = now
    thread.api_key_id = dataset.api_key_id
    restart_timer(runtime, dataset, thread)
    revision = await next_revision(session, dataset.id, MESSAGES.corpus)
    common = {"dataset_id": dataset.id, "thread_id": thread.id, "revision": revision}
    placed: list[Json] = [
        {"received_at": now, **row, **common}
        | {"sequence_number": number, "created_at": row["created_at"] or now}
        for number, row in enumerate(rows, first)
    ]
    await session.execute(_INSERT, placed)
    await queue_indexing(session, runtime, dataset, MESSAGES.index_job)
    return [
        Appended(
            message_id=row["id"],
            thread_id=thread.id,
            sequence_number=row["sequence_number"],
            role=sent_role(row["role"], row["original"]),
            created_at=row["created_at"],
        )
        for row in placed
    ]


def _columns(body: MessageCreate) -> Json:
    """A field of the body goes into the column of its name."""
    role, content, parts = body.role, text_of(body.content), None
    if body.original or isinstance(body.content, list):
        reading = body.reading()
        role, content = reading.role, reading.text
        parts = None if body.original else body.content or None
    derived = {
        "content": content,
        "role": role,
        "parts": parts,
        "key": body.id,
        "tokens": body.tokens and body.tokens.model_dump(exclude_none=True),
        "meta": body.metadata,
        "created_at": body.created_at and body.created_at.astimezone(UTC),
        "utc_offset": clock.offset_minutes(body.created_at) if body.created_at else 0,
    }
    values = dict(body) | derived | message_columns(role, content)
    del values["metadata"], values["id"]
    return values
