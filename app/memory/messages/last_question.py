"""Recognises the last question again when the app had added context to it.

Many apps put search results or the time into the user's newest message, and keep it without them
in their history. That plain form is no edit and no new turn.
"""

from collections.abc import Sequence
from uuid import uuid4

from sqlalchemy import select

from app.database.models import Message, Thread, Tombstone
from app.database.sessions import WriteSession
from app.memory.messages import conditions
from app.memory.messages.alignment import Mark
from app.memory.messages.editing import HistoryEditor
from app.memory.messages.fingerprints import words_of
from app.memory.messages.schemas import MessageCreate
from app.memory.messages.storing import rows_of
from app.memory.sources.tombstones import erased_messages

_PLACE = ("dataset_id", "thread_id", "thread_key_digest", "thread_created_at", "sequence_number")


async def settle_last_question(
    session: WriteSession,
    editor: HistoryEditor,
    thread: Thread,
    sent: Sequence[tuple[MessageCreate, Mark]],
) -> None:
    """Afterwards the stored question, or its tombstone, matches what was sent."""
    asked = [at for at, (_, mark) in enumerate(sent) if mark.is_user]
    if len(asked) < 2:
        return
    (body, mark), following = sent[asked[-2]], sent[asked[-2] + 1][1]
    current = select(Message).where(conditions.of_thread(thread), Message.replaced_at.is_(None))
    current = current.where(~Message.is_summary).order_by(Message.sequence_number.desc())
    last = await session.scalar(current.where(Message.role == "user").limit(1))
    if last and any(last.fingerprint == each.fingerprint for _, each in sent[asked[-2] :]):
        return
    plain, is_same_id = words_of(body.reading().text), last and last.key in (None, body.id)
    if last and is_same_id and plain and plain in words_of(last.content):
        [row] = await rows_of({last.id: body})
        await editor.rewrite(last.id, row | {"fingerprint": mark.fingerprint})
        return
    # If it was erased, its words are gone, and only the reply that follows it can tell.
    after = Message.sequence_number > (last.sequence_number if last else 0)
    reply = await session.scalar(current.where(after, Message.fingerprint == following.fingerprint))
    if reply and not following.is_user:
        before = Tombstone.sequence_number == reply.sequence_number - 1
        erased = await erased_messages(session, thread, None, before)
        erased = [each for each in erased if each.thread_id == thread.id]
        if erased and all(each.fingerprint != mark.fingerprint for each in erased):
            place = {name: getattr(erased[0], name) for name in _PLACE}
            session.add(Tombstone(id=uuid4(), fingerprint=mark.fingerprint, **place))
