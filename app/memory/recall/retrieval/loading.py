"""Loads the messages, facts and claims that ranking chose.

Text always comes from the database, so a row that was erased a moment ago is not returned.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import DateTime, Integer, Text, Uuid, any_, bindparam, func, or_, select, union
from sqlalchemy.dialects.postgresql import ARRAY

from app.database.models import Claim, Entity, Fact, Message
from app.database.models.base import Json
from app.database.models.enums import Withdrawal
from app.database.sessions import ReadSession
from app.database.statements import is_in
from app.memory.facts.deletions import Deletion, read_deletions, withdrawn_claims
from app.memory.facts.queries import facts_at, facts_from
from app.memory.recall.query.understanding import Search
from app.memory.recall.schemas import RecalledFact
from app.memory.sources import CLAIM_SOURCES
from app.memory.sources.metadata import fact_metadata, message_metadata
from app.text.terms import term_hashes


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
    themes: int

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
    valid_until: datetime | None
    invalid_at: datetime | None
    dataset_id: UUID


# Every recall runs these, and building a statement takes longer than running it.
_DATASET, _IDS = bindparam("dataset", type_=Uuid), any_(bindparam("ids", type_=ARRAY(Uuid)))
_MESSAGES = select(*(getattr(Message, name) for name in FoundMessage._fields)).where(
    Message.dataset_id == _DATASET, Message.id == _IDS
)
_SOURCES = [source.claim_column for source in CLAIM_SOURCES]
_CLAIMS = (
    select(
        func.coalesce(*_SOURCES),
        *(Claim.fact_id, Claim.predicate, Claim.object, Claim.source_quote),
        *(Claim.withdrawn, Fact.valid_until, Fact.invalid_at, Claim.dataset_id),
    )
    .join_from(Claim, Fact)
    .where(Claim.dataset_id == _DATASET, or_(*(source == _IDS for source in _SOURCES)))
)
_THEIR_TERMS = union(
    *(
        select(func.unnest(table.terms))
        .where(table.dataset_id == _DATASET, table.id == _IDS)
        .correlate(None)
        for table in (source.model for source in CLAIM_SOURCES)
    )
)
_DELETIONS = withdrawn_claims(_DATASET).where(
    Fact.terms.overlap(func.array(_THEIR_TERMS.scalar_subquery()))
    | Fact.terms.overlap(bindparam("terms", type_=ARRAY(Integer)))
)
_ENTITY_TYPES = select(Entity.name, Entity.type).where(
    Entity.dataset_id == _DATASET, Entity.name == any_(bindparam("names", type_=ARRAY(Text)))
)
_FACT_METADATA = fact_metadata(_DATASET, None).where(Claim.fact_id == _IDS)
_MOMENT = bindparam("moment", type_=DateTime(timezone=True))
_CURRENT_FACTS = facts_at(_DATASET, _MOMENT).where(Fact.id == _IDS)


async def load_messages(
    session: ReadSession, dataset_id: UUID, ids: Sequence[UUID]
) -> dict[UUID, FoundMessage]:
    if not ids:
        return {}
    rows = await session.execute(_MESSAGES, {"dataset": dataset_id, "ids": ids})
    return {row.id: FoundMessage._make(row) for row in rows}


async def load_message_metadata(
    session: ReadSession, dataset_id: UUID, ids: Sequence[UUID]
) -> dict[UUID, Json | None]:
    rows = await session.execute(message_metadata(dataset_id).where(is_in(Message.id, ids)))
    return dict(rows.all())


async def load_claims(
    session: ReadSession, dataset_id: UUID, source_ids: Sequence[UUID]
) -> list[ClaimState]:
    """Those of these messages and notes."""
    rows = await session.execute(_CLAIMS, {"dataset": dataset_id, "ids": source_ids})
    return [ClaimState._make(row) for row in rows]


async def load_deletions(
    session: ReadSession, dataset_id: UUID, source_ids: Sequence[UUID], texts: Sequence[str]
) -> list[Deletion]:
    """Those that share a word with these messages and notes, or with the other texts."""
    values = {"dataset": dataset_id, "ids": source_ids, "terms": term_hashes(" ".join(texts))}
    return await read_deletions(session, _DELETIONS, values)


async def load_facts(
    session: ReadSession, search: Search, ids: Sequence[UUID]
) -> dict[UUID, RecalledFact]:
    """With their metadata if the reply lists them. They have no score yet."""
    if not ids:
        return {}
    request, dataset_id = search.request, search.dataset.id
    values = {"dataset": dataset_id, "ids": ids, "moment": search.view.moment}
    metadata: dict[UUID, Json | None] = {}
    if "raw" in request.include or "profile" in request.include:
        sources = _FACT_METADATA
        if request.where:
            sources = fact_metadata(dataset_id, request.where).where(Claim.fact_id == _IDS)
        metadata = dict((await session.execute(sources, values)).all())
    facts = _CURRENT_FACTS
    if request.as_of:
        facts = facts_from(dataset_id, search.view).where(Fact.id == _IDS)
    rows = await session.execute(facts, values)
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
    rows = await session.execute(_ENTITY_TYPES, {"dataset": dataset_id, "names": list(names)})
    return dict(rows.all())
