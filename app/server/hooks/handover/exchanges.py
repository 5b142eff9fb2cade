"""Loads a repository's latest sessions as exchanges: a prompt, and all that followed it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from uuid import UUID

from sqlalchemy import exists, func, select

from app.database.models import Claim, Message, Thread
from app.database.sessions import ReadSession
from app.database.statements import AnyRow
from app.kit import clock
from app.memory.sources.descriptions import readable_text
from app.tenancy.datasets.service import DatasetRef
from app.text.commands import COMMANDS
from app.text.terms import terms
from app.transfer.importing.transcripts.layouts import LAYOUTS, REFUSED, split_answer

_MESSAGES = 2000
_CHARS = 3000

MessageRow = AnyRow


@dataclass(eq=False)
class Exchange:
    said_at: datetime
    ended_at: datetime
    prompt: str
    # What the user typed on refusing a tool, and the agent's questions with their answers.
    refusals: list[str] = field(default_factory=list)
    answers: list[tuple[str, str]] = field(default_factory=list)
    replies: list[str] = field(default_factory=list)
    # Each with whether it succeeded.
    commands: list[tuple[str, bool]] = field(default_factory=list)

    @property
    def closing(self) -> str:
        return self.replies[-1] if self.replies else ""

    @cached_property
    def terms(self) -> frozenset[str]:
        answers = [text for pair in self.answers for text in pair]
        return frozenset(terms(" ".join([self.prompt, *self.refusals, *answers, *self.replies])))


async def load_messages(session: ReadSession, dataset: DatasetRef) -> Sequence[MessageRow]:
    """Newest first. One that states a deleted or corrected fact counts as off the record."""
    withdrawn = exists().where(
        Claim.dataset_id == dataset.id, Claim.message_id == Message.id, Claim.withdrawn.is_not(None)
    )
    rows = await session.execute(
        select(
            *(Message.thread_id, Message.sequence_number, Message.role, Message.meta),
            *(Message.created_at, Message.utc_offset),
            func.left(Message.content, _CHARS).label("content"),
            (Message.is_private | withdrawn).label("is_hidden"),
        )
        .join(Thread)
        .where(Message.dataset_id == dataset.id, ~Message.is_summary, ~Message.is_discarded)
        .where(Thread.tags.overlap([each.tag for each in LAYOUTS]))
        .order_by(Message.created_at.desc(), Message.sequence_number.desc())
        .limit(_MESSAGES)
    )
    return rows.all()


def as_exchanges(rows: Sequence[MessageRow], *, mask: bool) -> list[Exchange]:
    """Oldest first. What follows something off the record may repeat it, and is left out too."""
    found: list[Exchange] = []
    latest: dict[UUID, Exchange | None] = {}
    for row in sorted(rows, key=lambda row: (row.thread_id, row.sequence_number)):
        text, metadata = readable_text(row, mask=mask), row.meta or {}
        exchange = latest.get(row.thread_id)
        if row.is_hidden:
            latest[row.thread_id] = None
        elif row.role == "assistant" and exchange:
            exchange.replies.append(text)
            exchange.ended_at = row.created_at
            exchange.commands += _commands(metadata.get(COMMANDS))
        elif row.role == "user" and exchange and metadata.get(REFUSED):
            exchange.refusals.append(text)
        elif row.role == "user" and exchange and (answers := split_answer(text)):
            exchange.answers += answers
        elif row.role == "user":
            said_at = clock.at_offset(row.created_at, row.utc_offset)
            found.append(Exchange(said_at, said_at, text))
            latest[row.thread_id] = found[-1]
    return sorted(found, key=lambda exchange: exchange.said_at)


def _commands(stored: object) -> list[tuple[str, bool]]:
    """Anybody may write metadata."""
    listed = [each for each in stored if isinstance(each, dict)] if isinstance(stored, list) else []
    return [(str(each.get("command")), each.get("succeeded") is True) for each in listed]
