"""Recall's last round trip: one statement brings the chosen messages and facts, and their claims.

Text always comes from the database, so a row that was erased a moment ago is not returned.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from uuid import UUID

from pydantic import TypeAdapter
from sqlalchemy import JSON, DateTime, Uuid, bindparam, case, func, literal_column, select

from app.database.models import Claim, Entity, Fact, Message
from app.database.models.base import Json
from app.database.statements import AnySelect, DatasetKey, as_json_rows, is_in_parameter
from app.memory.facts.queries import all_facts, facts_from
from app.memory.facts.schemas import FactRead
from app.memory.recall.claim_states import ClaimState, claim_statements
from app.memory.recall.found_message import FoundMessage
from app.memory.recall.schemas import RecalledFact
from app.memory.recall.understanding import Search
from app.memory.sources.derived import covers
from app.memory.sources.metadata import fact_metadata, message_metadata
from app.search.query import Hit

_CLAIMS = TypeAdapter(list[ClaimState])


@dataclass(frozen=True)
class Loaded:
    messages: dict[UUID, FoundMessage] = field(default_factory=dict)
    claims: Sequence[ClaimState] = ()
    # The fields of each fact.
    facts: dict[UUID, Json] = field(default_factory=dict)
    # Of the entities that facts are grouped under.
    entity_types: dict[str, str] = field(default_factory=dict)
    # Only of what the reply lists.
    metadata: dict[UUID, Json | None] = field(default_factory=dict)

    def facts_of(self, hits: Sequence[Hit]) -> list[RecalledFact]:
        return [
            RecalledFact(**fields, relevance_score=hit.score, metadata=self.metadata.get(hit.id))
            for hit in hits
            if (fields := self.facts.get(hit.id))
        ]


async def load(
    search: Search, *, message_ids: list[UUID], note_ids: list[UUID], fact_ids: list[UUID]
) -> Loaded:
    request, dataset_id = search.request, search.dataset.id
    of_messages = "messages" in request.include
    of_facts = "raw" in request.include or "profile" in request.include
    if request.as_of or (request.where and of_facts):
        facts = facts_from(dataset_id, search.view)
        statement = _statement(dataset_id, facts, request.where, of_messages, of_facts)
    else:
        statement = _usual(of_messages, of_facts)
    values = {
        "dataset": dataset_id,
        "moment": search.view.moment,
        "messages": message_ids,
        "sources": [*message_ids, *note_ids],
        "facts": fact_ids,
    }
    async with search.runtime.db.autocommit() as connection:
        rows = (await connection.execute(statement, values)).all()
    told, withdrawn, stated, *metadata = next(row[-1] for row in rows if row[-1])
    facts_by_id, types = {}, {}
    for *columns, anchor, entity_type in stated:
        facts_by_id[UUID(columns[0])] = dict(zip(FactRead.model_fields, columns, strict=True))
        if entity_type:
            types[anchor] = entity_type
    return Loaded(
        {row[0]: FoundMessage(*row[:-1]) for row in rows if row[0]},
        _CLAIMS.validate_python([*told, *withdrawn]),
        facts_by_id,
        types,
        {UUID(row_id): each for part in metadata for row_id, each in part},
    )


@cache
def _usual(of_messages: bool, of_facts: bool) -> AnySelect:
    """Building the statement takes longer than running it."""
    dataset_id = bindparam("dataset", type_=Uuid)
    moment = bindparam("moment", type_=DateTime(timezone=True))
    facts = all_facts(dataset_id).where(Fact.retracted_at.is_(None), covers(Fact, moment))
    return _statement(dataset_id, facts, None, of_messages, of_facts)


def _statement(
    dataset_id: DatasetKey, facts: AnySelect, where: Json | None, of_messages: bool, of_facts: bool
) -> AnySelect:
    """A row for each message, or one with none. The first has all the rest beside it."""
    anchor = case((Fact.object_is_entity, Fact.object), else_=Fact.subject)
    entity_type = select(Entity.type).where(Entity.dataset_id == dataset_id, Entity.name == anchor)
    parts = [
        *claim_statements(dataset_id, "sources"),
        facts.where(is_in_parameter(Fact.id, "facts")).add_columns(
            anchor, entity_type.correlate(Fact).scalar_subquery()
        ),
    ]
    if of_messages:
        parts.append(message_metadata(dataset_id).where(is_in_parameter(Message.id, "messages")))
    if of_facts:
        parts.append(
            fact_metadata(dataset_id, where).where(is_in_parameter(Claim.fact_id, "facts"))
        )
    rest = func.json_build_array(
        *(as_json_rows(part.correlate(None)) for part in parts), type_=JSON
    )
    chosen = (Message.dataset_id == dataset_id) & is_in_parameter(Message.id, "messages")
    columns = (getattr(Message, name) for name in FoundMessage._fields)
    return (
        select(*columns, case((func.row_number().over() == 1, rest)))
        .select_from(select(literal_column("1")).subquery())
        .outerjoin(Message, chosen)
    )
