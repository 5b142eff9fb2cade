"""What a `where` filter means for the rows whose metadata is not, or not all, their own."""

from functools import reduce
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    SQLColumnExpression,
    exists,
    func,
    literal,
    select,
    true,
)
from sqlalchemy.dialects.postgresql import JSONB, distinct_on

from app.database.models import Claim, Episode, Fact, Message, Note, Thread
from app.database.models.base import Json
from app.database.statements import AnySelect, DatasetKey
from app.database.where import Condition, matching
from app.memory.sources.notes import SHOWN_METADATA

# A message has its thread's metadata, with its own keys on top.
_OF_MESSAGE = (Message.meta, Thread.meta)
# A claim has its source's, and a correction has that of what it corrected.
_OF_CLAIM = (*_OF_MESSAGE, SHOWN_METADATA, Claim.meta)


def _merged(*columns: SQLColumnExpression[Json | None]) -> ColumnElement[Json]:
    empty = literal({}, JSONB)
    layers: list[ColumnElement[Json]] = [func.coalesce(each, empty) for each in reversed(columns)]
    return func.nullif(reduce(lambda low, top: low.op("||")(top), layers), empty, type_=JSONB)


def message_metadata(dataset_id: DatasetKey) -> AnySelect:
    """Not a join: Postgres plans for a dataset of average size, and would reach a few messages
    of a large one by reading all its threads' messages."""
    of_thread = select(Thread.meta).where(
        Thread.dataset_id == dataset_id, Thread.id == Message.thread_id
    )
    merged = _merged(Message.meta, of_thread.correlate(Message).scalar_subquery())
    return select(Message.id, merged).where(Message.dataset_id == dataset_id)


def fact_metadata(dataset_id: DatasetKey, where: Json | None) -> AnySelect:
    """A fact has that of its latest source that matches."""
    return (
        matching_claims(dataset_id, where)
        .add_columns(_merged(*_OF_CLAIM))
        .ext(distinct_on(Claim.fact_id))
        .order_by(Claim.fact_id, Claim.said_at.desc())
    )


def matching_messages(dataset_id: UUID, where: Json) -> AnySelect:
    return (
        select(Message.id)
        .join_from(Message, Thread)
        .where(Message.dataset_id == dataset_id, matching(where, *_OF_MESSAGE))
    )


def matching_claims(
    dataset_id: DatasetKey, where: Json | None, *, lenient: bool = False
) -> AnySelect:
    """The ids of their facts."""
    return (
        select(Claim.fact_id)
        .outerjoin_from(Claim, Message)
        .outerjoin_from(Message, Thread)
        .outerjoin_from(
            Claim, Note, (Note.dataset_id == Claim.dataset_id) & (Note.id == Claim.note_id)
        )
        .where(Claim.dataset_id == dataset_id, matching(where, *_OF_CLAIM, lenient=lenient))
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
