"""What a message is recognised by when an app sends it again."""

import hashlib
import json
from collections.abc import Sequence

from sqlalchemy import ColumnElement, select

from app.database.models import Message
from app.database.sessions import WriteSession
from app.kit.threads import by_size
from app.memory.messages.alignment import Mark
from app.memory.messages.exchanges import size_of
from app.memory.messages.formats import ParsedMessage
from app.memory.messages.formats.inner import arguments_of, name_of
from app.memory.messages.schemas import MessageCreate, reading_of
from app.memory.messages.storing import size_of_bodies
from app.memory.sources.messages import MESSAGES
from app.memory.sources.tombstones import key_digest
from app.search.specs import next_revision
from app.text.recalled import without_recalled

_PAGE = 1000


def fingerprint(reading: ParsedMessage) -> str:
    """Leaves out what apps change in a message that they send again: cache marks, reasoning, the
    recalled block, images beside a text, a call's arguments and an old result's text. It is
    stored, so it must not change."""
    said: list[object] = []
    for step in reading.steps:
        calls = [(name_of(call), call.get("id") or arguments_of(call)) for call in step.calls]
        rest = [each.url for each in step.attachments] or step.unsaid
        text = words_of(step.text)
        said.append((step.role, step.speaker, calls, step.call_id or text or bool(calls) or rest))
    return hashlib.sha256(json.dumps(said, sort_keys=True).encode()).hexdigest()[:32]


def words_of(text: str) -> str:
    return " ".join(without_recalled(text).split())


def files_of(reading: ParsedMessage) -> set[str]:
    """A signed link is signed anew each time, so its signature does not count."""
    urls = (each.url for step in reading.steps for each in step.attachments)
    return {url.partition("?")[0] if "sig" in url[-2000:].lower() else url for url in urls}


async def marks_of(bodies: Sequence[MessageCreate]) -> list[Mark]:
    def mark(body: MessageCreate) -> Mark:
        reading = body.reading()
        return Mark(fingerprint(reading), body.id and key_digest(body.id), reading.role == "user")

    return await by_size(size_of_bodies(bodies), lambda: list(map(mark, bodies)))


async def add_fingerprints(session: WriteSession, which: ColumnElement[bool]) -> bool:
    """A plain append or an import leaves them out. `which` keeps to one dataset. Returns whether
    any were missing."""
    added = False
    lacking = select(Message).where(which, Message.fingerprint.is_(None), ~Message.is_summary)
    while messages := (await session.scalars(lacking.limit(_PAGE))).all():
        # The revision comes before the rows in the lock order, or an index job could deadlock.
        await next_revision(session, messages[0].dataset_id, MESSAGES.corpus)
        made = await by_size(size_of(messages), _fingerprints, messages)
        for message, each in zip(messages, made, strict=True):
            message.fingerprint = each
        await session.flush()
        added = True
    return added


def _fingerprints(messages: Sequence[Message]) -> list[str]:
    return [fingerprint(reading_of(message)) for message in messages]
