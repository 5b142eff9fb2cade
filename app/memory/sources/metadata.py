"""What a `where` filter means for the rows whose metadata is not, or not all, their own."""

from uuid import UUID

from sqlalchemy import ColumnElement, exists, func, literal, select, true
from sqlalchemy.dialects.postgresql import JSONB

from app.database.models import Claim, Episode, Fact, Message, Note, Thread
from app.database.models.base import Json
from app.database.statements import AnySelect
from app.database.where import Condition, matching

# A message has its thread's metadata, with its own keys on top.
_OF_MESSAGE = (Message.meta, Thread.meta)
# A claim has its source's. One that was written through the API has none.
_OF_CLAIM = (*_OF_MESSAGE, Note.meta)


def message_metadata() -> ColumnElement[Json]:
    """For a statement that joins messages to their threads."""
    empty = literal({}, JSONB)
    own, inherited = (func.coalesce(column, empty) for column in _OF_MESSAGE)
    return func.nullif(inherited.op("||")(own), empty, type_=JSONB)


def matching_messages(dataset_id: UUID, where: Json | None) -> AnySelect:
    return (
        select(Message.id)
        .join(Thread)
        .where(Message.dataset_id == dataset_id, matching(where, *_OF_MESSAGE))
    )


def matching_claims(dataset_id: UUID, where: Json | None) -> AnySelect:
    """The ids of their facts."""
    return (
        select(Claim.fact_id)
        .outerjoin(Message)
        .outerjoin(Thread)
        .outerjoin(Note, (Note.dataset_id == Claim.dataset_id) & (Note.id == Claim.note_id))
        .where(Claim.dataset_id == dataset_id, matching(where, *_OF_CLAIM))
    )


def fact_matches(dataset_id: UUID, where: Json | None) -> Condition:
    """If one of its sources does."""
    return Fact.id.in_(matching_claims(dataset_id, where)) if where else true()


def episode_matches(dataset_id: UUID, where: Json | None) -> Condition:
    """A summary tells of its thread so far, so all of those messages must match."""
    if not where:
        return true()
    told = (
        select(func.bool_and(matching(where, *_OF_MESSAGE)))
        .where(
            Message.dataset_id == dataset_id,
            Message.thread_id == Thread.id,
            Message.sequence_number <= Episode.end_sequence,
            ~Message.is_summary,
        )
        .correlate(Thread, Episode)
    )
    return (
        exists()
        .where(
            Thread.dataset_id == dataset_id,
            Thread.id == Episode.thread_id,
            func.coalesce(told.scalar_subquery(), matching(where, Thread.meta)),
        )
        .correlate(Episode)
    )
