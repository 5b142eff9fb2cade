"""Loads the messages, facts and claims that ranking chose.

Text always comes from the database, so a row that was erased a moment ago is not returned.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import func, or_, select

from app.database.models import Claim, Entity, Fact, Message
from app.database.models.base import Json
from app.database.models.enums import Withdrawal
from app.database.sessions import ReadSession
from app.database.statements import is_in
from app.memory.facts.queries import facts_from
from app.memory.recall.query.understanding import Search
from app.memory.recall.schemas import RecalledFact
from app.memory.sources import CLAIM_SOURCES
from app.memory.sources.metadata import fact_metadata, message_metadata


class FoundMessage(NamedTuple):
    """Each field is the column of its name."""

    id: UUID
    dataset_id: UUID
    thread_id: UUID
    sequence_number: int
    role: str
    name: str | None
    content: str
    created_at: datetime
    utc_offset: int
    received_at: datetime

    @property
    def speaker(self) -> str:
        return self.name or self.role

    @property
    def place(self) -> tuple[UUID, int]:
        return self.thread_id, self.sequence_number


class ClaimState(NamedTuple):
    """A claim, with the state of its fact. It says what in its source no longer holds."""

    source_id: UUID | None
    fact_id: UUID
    predicate: str
    object: str
    source_quote: str | None
    withdrawn: Withdrawal | None
    withdrawn_at: datetime | None
    valid_until: datetime | None
    invalid_at: datetime | None
    profile_rank: int
    thread_id: UUID | None
    sequence_number: int
    dataset_id: UUID


async def load_messages(
    session: ReadSession, dataset_id: UUID, ids: Sequence[UUID]
) -> dict[UUID, FoundMessage]:
    if not ids:
        return {}
    columns = select(*(getattr(Message, name) for name in FoundMessage._fields))
    rows = await session.execute(
        columns.where(Message.dataset_id == dataset_id, is_in(Message.id, ids))
    )
    return {row.id: FoundMessage(*row) for row in rows}


async def load_message_metadata(
    session: ReadSession, dataset_id: UUID, ids: Sequence[UUID]
) -> dict[UUID, Json | None]:
    rows = await session.execute(message_metadata(dataset_id).where(is_in(Message.id, ids)))
    return dict(rows.all())


async def load_claims(
    session: ReadSession, dataset_id: UUID, source_ids: Sequence[UUID]
) -> list[ClaimState]:
    """Those of these messages and notes, and all that were withdrawn."""
    sources = [source.claim_column for source in CLAIM_SOURCES]
    claims = (
        select(
            func.coalesce(*sources),
            *(Claim.fact_id, Claim.predicate, Claim.object, Claim.source_quote),
            *(Claim.withdrawn, Claim.withdrawn_at),
            *(Fact.valid_until, Fact.invalid_at, Fact.profile_rank),
            *(Message.thread_id, Claim.sequence_number, Claim.dataset_id),
        )
        .join_from(Claim, Fact)
        .outerjoin_from(Claim, Message)
        .where(Claim.dataset_id == dataset_id)
        .where(or_(Claim.withdrawn.is_not(None), *(is_in(each, source_ids) for each in sources)))
    )
    return [ClaimState._make(row) for row in await session.execute(claims)]


async def load_facts(
    session: ReadSession, search: Search, ids: Sequence[UUID]
) -> dict[UUID, RecalledFact]:
    """With their metadata if the reply lists them. They have no score yet."""
    if not ids:
        return {}
    request, dataset_id = search.request, search.dataset.id
    metadata: dict[UUID, Json | None] = {}
    if "raw" in request.include or "profile" in request.include:
        own = fact_metadata(dataset_id, request.where).where(is_in(Claim.fact_id, ids))
        metadata = dict((await session.execute(own)).all())
    rows = await session.execute(facts_from(dataset_id, search.view).where(is_in(Fact.id, ids)))
    return {
        row.id: RecalledFact(**row._asdict(), relevance_score=0, metadata=metadata.get(row.id))
        for row in rows
    }


async def load_entity_types(
    session: ReadSession, dataset_id: UUID, facts: Sequence[RecalledFact]
) -> dict[str, str]:
    """Of the entities that these facts are grouped under."""
    if not (names := {fact.object if fact.object_is_entity else fact.subject for fact in facts}):
        return {}
    typed = select(Entity.name, Entity.type).filter_by(dataset_id=dataset_id)
    return dict((await session.execute(typed.where(is_in(Entity.name, names)))).all())
