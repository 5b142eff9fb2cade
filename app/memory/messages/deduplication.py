"""Stores only those messages that a thread has not had before, erased ones included."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID, uuid4

from sqlalchemy import ColumnElement, or_, select

from app.database.models import Message, Thread, Tombstone
from app.database.sessions import WriteSession
from app.database.statements import is_in
from app.kit import clock
from app.kit.threads import by_size
from app.memory.messages import conditions
from app.memory.messages.alignment import Alignment, Mark, State, align
from app.memory.messages.editing import HistoryEditor
from app.memory.messages.fingerprints import add_fingerprints, files_of
from app.memory.messages.last_question import settle_last_question
from app.memory.messages.schemas import Appended, MessageCreate, reading_of
from app.memory.messages.storing import rows_of, store
from app.memory.sources.tombstones import erased_messages, key_digest
from app.memory.threads.service import as_uuid
from app.runtime import Runtime
from app.tenancy.datasets.service import DatasetRef
from app.text.pleasantries import is_small_talk

# A history is compared with so many of the thread's latest messages, and older ones like its own.
_LATEST = 1000
# Comparing one message takes as long as reading so many characters.
_MARK_CHARS = 20

_Sent = Sequence[tuple[MessageCreate, Mark]]


@dataclass(frozen=True)
class _Known:
    # When its thread began, since a key may have had several.
    since: datetime
    id: UUID
    sequence_number: int
    created_at: datetime
    mark: Mark


async def store_new(
    session: WriteSession,
    runtime: Runtime,
    dataset: DatasetRef,
    thread: Thread,
    sent: _Sent,
    *,
    history: bool,
) -> list[Appended]:
    """A reply for each message. The thread must be locked."""
    # The same id with the same words is one message, also within a request.
    firsts: dict[object, int] = {}
    same = [firsts.setdefault(mark if mark.key else i, i) for i, (_, mark) in enumerate(sent)]
    distinct = [sent[i] for i in firsts.values()]
    editor = HistoryEditor(session, runtime, dataset, thread)
    if history:
        # An earlier history saw to all that came before it, so only the end need be looked at.
        own = conditions.of_thread(thread)
        if await add_fingerprints(session, own & _is_latest(thread)):
            await add_fingerprints(session, own)
        await settle_last_question(session, editor, thread, distinct)
    known = await _erased(session, thread, distinct)
    known += await _present(session, thread, distinct, history=history)
    known.sort(key=lambda each: (each.since, each.sequence_number))
    size, marks = _MARK_CHARS * (len(distinct) + len(known)), [mark for _, mark in distinct]
    found = await by_size(size, align, marks, [each.mark for each in known], history=history)
    await _note_other_files(session, thread, distinct, known, found)

    replies = {
        i: Appended(
            message_id=known[j].id,
            thread_id=thread.id,
            sequence_number=known[j].sequence_number,
            role=distinct[i][0].role,
            created_at=known[j].created_at,
            outcome="erased" if known[j].mark.state == "erased" else "known",
        )
        for i, j in found.known.items()
    }
    now = clock.now()
    await _follow(editor, found, known, now)
    if new := {uuid4(): i for i in range(len(marks)) if i not in found.known}:
        rows = await rows_of({message_id: distinct[i][0] for message_id, i in new.items()})
        for row, i in zip(rows, new.values(), strict=True):
            row["fingerprint"], row["received_at"] = marks[i].fingerprint, now
            row["replaced_at"] = now if i in found.late else None
        appended = await store(session, runtime, dataset, thread, rows)
        for i, reply in zip(new.values(), appended, strict=True):
            replies[i] = reply.model_copy(update={"outcome": "stored"})
    for i, j in found.revised.items():
        replies[i].sequence_number = await editor.swap(known[j].id, replies[i].message_id)
    places = {first: i for i, first in enumerate(firsts.values())}
    return [_reply(replies[places[first]], sent[i][0], first != i) for i, first in enumerate(same)]


async def _follow(
    editor: HistoryEditor, found: Alignment, known: Sequence[_Known], now: datetime
) -> None:
    removed, replaced, restored = (
        [known[j].id for j in places] for places in (found.removed, found.replaced, found.restored)
    )
    await editor.change(removed, replaced_at=now)
    numbers = [*await editor.change(replaced, replaced_at=now, is_discarded=True)]
    # What was only left out of the window never left memory.
    back = [known[j].id for j in found.restored if known[j].mark.state == "replaced"]
    numbers += await editor.change(back, is_discarded=False)
    await editor.change(restored, replaced_at=None)
    await editor.read_again(numbers)


async def _note_other_files(
    session: WriteSession, thread: Thread, sent: _Sent, known: Sequence[_Known], found: Alignment
) -> None:
    """The same words with another image are an edit. Without their image they are not, as apps
    drop old ones to save tokens."""
    files = {
        known[j].id: (i, own)
        for i, j in found.known.items()
        if known[j].mark.state == "current" and sent[i][1].is_user and _has_parts(sent[i][0])
        if (own := files_of(sent[i][0].reading()))
    }
    stored = select(Message).where(conditions.of_thread(thread), is_in(Message.id, files))
    for message in await session.scalars(stored) if files else ():
        i, own = files[message.id]
        if not own <= files_of(reading_of(message)):
            found.revised[i] = found.known.pop(i)


def _has_parts(body: MessageCreate) -> bool:
    return bool(body.original) or isinstance(body.content, list)


def _reply(reply: Appended, body: MessageCreate, is_repeat: bool) -> Appended:
    outcome = "known" if is_repeat and reply.outcome == "stored" else reply.outcome
    return reply.model_copy(update={"id": body.id, "outcome": outcome})


async def _erased(session: WriteSession, thread: Thread, sent: _Sent) -> list[_Known]:
    """A new chat may have an erased thread's key, its ids and its greeting. It is taken for the
    erased one only if it repeats words of that one which tell something."""
    bodies = {mark.fingerprint: body for body, mark in sent}
    alike = is_in(Tombstone.fingerprint, bodies) | (
        is_in(Tombstone.key_digest, {mark.key for _, mark in sent if mark.key})
        & (Tombstone.thread_id == thread.id)
    )
    rows = await erased_messages(session, thread, as_uuid(thread.key), alike)
    former = (bodies[row.fingerprint or ""] for row in rows if row.thread_id != thread.id)
    is_resent = not all(is_small_talk(body.reading().text) for body in former)
    return [
        _Known(
            thread.created_at if row.thread_id == thread.id else row.thread_created_at,
            *(row.id, row.sequence_number, row.created_at),
            Mark(row.fingerprint, row.key_digest, state="erased"),
        )
        for row in rows
        if row.fingerprint and row.thread_created_at and row.sequence_number
        if is_resent or row.thread_id == thread.id
    ]


def _is_latest(thread: Thread) -> ColumnElement[bool]:
    return Message.sequence_number > thread.last_sequence - _LATEST


async def _present(
    session: WriteSession, thread: Thread, sent: _Sent, *, history: bool
) -> list[_Known]:
    wanted = [is_in(Message.key, {body.id for body, _ in sent if body.id})]
    if history:
        # No history holds a system message.
        wanted.append(_is_latest(thread) & (Message.role != "system"))
        wanted.append(is_in(Message.fingerprint, {mark.fingerprint for _, mark in sent}))
    rows = await session.execute(
        select(
            *(Message.id, Message.sequence_number, Message.created_at, Message.fingerprint),
            *(Message.key, Message.role, Message.replaced_at, Message.received_at),
            Message.is_discarded,
        ).where(conditions.of_thread(thread), Message.fingerprint.is_not(None), or_(*wanted))
    )
    known = []
    for row in rows:
        state: State = "current"
        if row.replaced_at == row.received_at:
            state = "late"
        elif row.replaced_at:
            state = "replaced" if row.is_discarded else "removed"
        mark = Mark(row.fingerprint, row.key and key_digest(row.key), row.role == "user", state)
        known.append(_Known(thread.created_at, row.id, row.sequence_number, row.created_at, mark))
    return known
