"""Stores only those messages that a thread has not had before, erased ones included."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID, uuid4

from sqlalchemy import or_, select

from app.database.models import ErasedMessage, Message, Thread
from app.database.sessions import WriteSession
from app.database.statements import is_in
from app.kit import clock
from app.kit.threads import by_size
from app.memory.messages import conditions
from app.memory.messages.alignment import Mark, State, align
from app.memory.messages.discarding import discard
from app.memory.messages.exchanges import size_of
from app.memory.messages.formats import ParsedMessage
from app.memory.messages.formats.inner import arguments_of, name_of
from app.memory.messages.schemas import Appended, MessageCreate, reading_of
from app.memory.messages.storing import rows_of, size_of_bodies, store
from app.memory.sources.messages import MESSAGES
from app.memory.sources.resent import key_digest
from app.memory.threads.service import as_uuid
from app.runtime import Runtime
from app.search.specs import next_revision
from app.tenancy.datasets.service import DatasetRef
from app.text.recalled import without_recalled

# A history is compared with so many of the thread's latest messages, and older ones like its own.
_LATEST = 1000
# Comparing one message takes as long as reading so many characters.
_MARK_CHARS = 20


@dataclass(frozen=True)
class _Known:
    # When its thread began, since a key may have had several.
    since: datetime
    id: UUID
    sequence_number: int
    created_at: datetime
    mark: Mark


def fingerprint(reading: ParsedMessage) -> str:
    """Leaves out what apps change in a message that they send again: cache marks, reasoning, the
    recalled block, images beside a text, a call's arguments and an old result's text. It is
    stored, so it must not change."""
    said: list[object] = []
    for step in reading.steps:
        text = " ".join(without_recalled(step.text).split())
        calls = [(name_of(call), call.get("id") or arguments_of(call)) for call in step.calls]
        rest = [each.url for each in step.attachments] or step.unsaid
        said.append((step.role, step.speaker, calls, step.call_id or text or bool(calls) or rest))
    return hashlib.sha256(json.dumps(said, sort_keys=True).encode()).hexdigest()[:32]


async def marks_of(bodies: Sequence[MessageCreate]) -> list[Mark]:
    def mark(body: MessageCreate) -> Mark:
        reading = body.reading()
        return Mark(fingerprint(reading), body.id and key_digest(body.id), reading.role == "user")

    return await by_size(size_of_bodies(bodies), lambda: list(map(mark, bodies)))


async def store_new(
    session: WriteSession,
    runtime: Runtime,
    dataset: DatasetRef,
    thread: Thread,
    sent: Sequence[tuple[MessageCreate, Mark]],
    *,
    history: bool,
) -> list[Appended]:
    """A reply for each message. The thread must be locked."""
    # The same id with the same words is one message, also within a request.
    firsts: dict[object, int] = {}
    same = [firsts.setdefault(mark if mark.key else i, i) for i, (_, mark) in enumerate(sent)]
    distinct = list(firsts.values())
    marks = [sent[i][1] for i in distinct]
    known = await _erased(session, thread, marks)
    known += await _present(session, thread, sent, history=history)
    known.sort(key=lambda each: (each.since, each.sequence_number))
    size = _MARK_CHARS * (len(marks) + len(known))
    found = await by_size(size, align, marks, [each.mark for each in known], history=history)

    now = clock.now()
    for places, moment in ((found.replaced, now), (found.restored, None)):
        if places:
            await discard(session, runtime, dataset, thread, [known[j].id for j in places], moment)
    replies = {
        distinct[i]: Appended(
            message_id=known[j].id,
            thread_id=thread.id,
            sequence_number=known[j].sequence_number,
            role=sent[distinct[i]][0].role,
            created_at=known[j].created_at,
            outcome="erased" if known[j].mark.state == "erased" else "known",
        )
        for i, j in found.known.items()
    }
    if new := {uuid4(): i for i in range(len(marks)) if i not in found.known}:
        rows = await rows_of({message_id: sent[distinct[i]][0] for message_id, i in new.items()})
        for row, i in zip(rows, new.values(), strict=True):
            row["fingerprint"], row["received_at"] = marks[i].fingerprint, now
            row["replaced_at"] = now if i in found.late else None
        appended = await store(session, runtime, dataset, thread, rows)
        for i, reply in zip(new.values(), appended, strict=True):
            replies[distinct[i]] = reply.model_copy(update={"outcome": "stored"})
    return [_reply(replies[first], sent[i][0], first != i) for i, first in enumerate(same)]


def _reply(reply: Appended, body: MessageCreate, is_repeat: bool) -> Appended:
    outcome = "known" if is_repeat and reply.outcome == "stored" else reply.outcome
    return reply.model_copy(update={"id": body.id, "outcome": outcome})


async def _erased(session: WriteSession, thread: Thread, marks: Sequence[Mark]) -> list[_Known]:
    own = ErasedMessage.thread_id == thread.id
    if thread.key:
        own |= ErasedMessage.thread_key_digest == key_digest(thread.key)
    if former_id := as_uuid(thread.key):
        own |= ErasedMessage.thread_id == former_id
    alike = is_in(ErasedMessage.fingerprint, {mark.fingerprint for mark in marks}) | is_in(
        ErasedMessage.key_digest, {mark.key for mark in marks if mark.key}
    )
    rows = await session.scalars(
        select(ErasedMessage).where(ErasedMessage.dataset_id == thread.dataset_id, own, alike)
    )
    return [
        _Known(
            thread.created_at if row.thread_id == thread.id else row.thread_created_at,
            *(row.id, row.sequence_number, row.created_at),
            Mark(row.fingerprint, row.key_digest, state="erased"),
        )
        for row in rows
    ]


async def _present(
    session: WriteSession,
    thread: Thread,
    sent: Sequence[tuple[MessageCreate, Mark]],
    *,
    history: bool,
) -> list[_Known]:
    wanted = [is_in(Message.key, {body.id for body, _ in sent if body.id})]
    if history:
        await _add_fingerprints(session, thread)
        wanted.append(Message.sequence_number > thread.last_sequence - _LATEST)
        wanted.append(is_in(Message.fingerprint, {mark.fingerprint for _, mark in sent}))
    rows = await session.execute(
        select(
            *(Message.id, Message.sequence_number, Message.created_at, Message.fingerprint),
            *(Message.key, Message.role, Message.replaced_at, Message.received_at),
        ).where(conditions.of_thread(thread), Message.fingerprint.is_not(None), or_(*wanted))
    )
    known = []
    for row in rows:
        state: State = "current"
        if row.replaced_at:
            state = "late" if row.replaced_at == row.received_at else "replaced"
        mark = Mark(row.fingerprint, row.key and key_digest(row.key), row.role == "user", state)
        known.append(_Known(thread.created_at, row.id, row.sequence_number, row.created_at, mark))
    return known


async def _add_fingerprints(session: WriteSession, thread: Thread) -> None:
    """A plain append or an import leaves them out. No history holds a system message."""
    lacking = select(Message).where(
        conditions.of_thread(thread), Message.fingerprint.is_(None), Message.role != "system"
    )
    # An earlier history saw to all that came before it, so the first page without any is the last.
    for end in range(thread.last_sequence, 0, -_LATEST):
        page = lacking.where(Message.sequence_number.between(end - _LATEST + 1, end))
        if not (messages := (await session.scalars(page)).all()):
            break
        await _lock_messages(session, thread)
        made = await by_size(size_of(messages), _fingerprints, messages)
        for message, each in zip(messages, made, strict=True):
            message.fingerprint = each
        await session.flush()


async def _lock_messages(session: WriteSession, thread: Thread) -> None:
    """The revision comes before the rows in the lock order, or an index job could deadlock."""
    await next_revision(session, thread.dataset_id, MESSAGES.corpus)


def _fingerprints(messages: Sequence[Message]) -> list[str]:
    return [fingerprint(reading_of(message)) for message in messages]
