"""A message or a note, in the one form that extraction reads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from uuid import UUID

from sqlalchemy import select

from app.database.models import Message, Note
from app.database.sessions import ReadSession
from app.extractor.protocols import Turn
from app.kit import clock
from app.kit.threads import by_size
from app.memory.sources.descriptions import readable_text
from app.memory.sources.notes import has_expired
from app.tenancy.datasets.service import DatasetRef


@dataclass(frozen=True)
class Utterance:
    dataset_id: UUID
    # One of these two is set.
    message_id: UUID | None
    note_id: UUID | None
    number: int
    role: str
    name: str | None
    # Without what recall wrote into it and, if the project says so, without secrets.
    text: str
    # On the speaker's own clock.
    said_at: datetime
    received_at: datetime

    @classmethod
    def of(cls, source: Message | Note, dataset: DatasetRef) -> "Utterance":
        """A note is read as the user's own words, until it expires."""
        message = source if isinstance(source, Message) else None
        return cls(
            dataset_id=source.dataset_id,
            message_id=source.id if message else None,
            note_id=None if message else source.id,
            number=message.sequence_number if message else 1,
            role=message.role if message else "user",
            name=message.name if message else None,
            text=""
            if isinstance(source, Note) and has_expired(source)
            else readable_text(source, mask=dataset.masks_secrets),
            said_at=clock.at_offset(source.created_at, source.utc_offset),
            received_at=source.received_at,
        )

    def as_turn(self) -> Turn:
        return Turn(self.number, self.role, self.name, self.text, self.said_at)


async def utterances_of(
    session: ReadSession, messages: Sequence[Message], dataset: DatasetRef
) -> list[Utterance]:
    """Of a run of one thread's messages. One that was discarded has no text, nor has what
    answers a private one."""
    is_hidden = False
    if messages and (first := messages[0]).role != "user" and first.sequence_number > 1:
        asked = (
            select(Message.is_private)
            .filter_by(dataset_id=dataset.id, thread_id=first.thread_id, role="user")
            .where(Message.sequence_number < first.sequence_number)
            .order_by(Message.sequence_number.desc())
        )
        is_hidden = bool(await session.scalar(asked.limit(1)))
    size = sum(len(message.content) for message in messages)
    read = await by_size(size, lambda: [Utterance.of(message, dataset) for message in messages])
    for at, message in enumerate(messages):
        if message.role == "user":
            is_hidden = message.is_private
        if message.is_discarded or (is_hidden and message.role != "user"):
            read[at] = replace(read[at], text="")
    return read
