"""Facts, entities and episodes, and the claims that facts follow from."""

import math
from datetime import datetime
from typing import Protocol

from sqlalchemy import (
    ColumnElement,
    Integer,
    SQLColumnExpression,
    Text,
    and_,
    case,
    cast,
    func,
    or_,
)

from app.database.models import Claim, Entity, Episode, Fact, FactVersion
from app.jobs.kinds import JobKind
from app.kit import clock
from app.memory.sources.descriptions import DerivedTable, MemoryTable
from app.search.specs import CorpusSpec, epoch_seconds, own_vector


class HasTriple(Protocol):
    @property
    def subject(self) -> str: ...
    @property
    def predicate(self) -> str: ...
    @property
    def object(self) -> str: ...


def fact_text(fact: HasTriple) -> str:
    return f"{fact.subject} {fact.predicate.replace('_', ' ')} {fact.object}"


def searched_text(fact: Fact | Claim) -> str:
    """A sentence in the user's language, and an English predicate, are each found by their own."""
    return f"{fact.statement} {fact_text(fact)}" if fact.statement else fact_text(fact)


def holding_now() -> ColumnElement[bool]:
    return Fact.retracted_at.is_(None) & covers(Fact, clock.now())


def covers(
    span: type[Fact | FactVersion], moment: datetime | SQLColumnExpression[datetime]
) -> ColumnElement[bool]:
    return and_(span.valid_at <= moment, or_(span.valid_until.is_(None), span.valid_until > moment))


FACT_CORPUS = CorpusSpec(
    Fact,
    "facts",
    own_vector(Fact),
    numbers={
        "valid_at": epoch_seconds(Fact.valid_at),
        "valid_until": func.coalesce(epoch_seconds(Fact.valid_until), math.inf),
        "retracted": cast(Fact.retracted_at.is_not(None), Integer),
        "confidence": Fact.confidence,
        "profile_rank": Fact.profile_rank,
    },
    labels={
        "subject": Fact.subject,
        "entity": case((Fact.object_is_entity, Fact.object)),
        "sources": cast(Fact.source_message_ids, Text),
    },
)
ENTITY_CORPUS = CorpusSpec(
    Entity,
    "facts",
    own_vector(Entity),
    numbers={},
    labels={"name": Entity.name, "canonical": func.coalesce(Entity.alias_of, Entity.name)},
)

CLAIMS = MemoryTable(model=Claim, stored_at=Claim.created_at, export_order=(Claim.said_at,))

FACTS = DerivedTable(
    model=Fact,
    stored_at=Fact.created_at,
    export_order=(Fact.valid_at,),
    current=holding_now,
    index_job=JobKind.INDEX_DERIVED,
    embedding_model=Fact.embedding_model,
    preview=func.coalesce(Fact.statement, Fact.subject + " " + Fact.predicate + " " + Fact.object),
    text=searched_text,
)

ENTITIES = DerivedTable(
    model=Entity,
    stored_at=Entity.created_at,
    export_order=(Entity.name,),
    current=lambda: Entity.alias_of.is_(None),
    index_job=JobKind.INDEX_DERIVED,
    embedding_model=Entity.embedding_model,
    text=lambda entity: entity.name,
)

EPISODES = DerivedTable(
    model=Episode,
    stored_at=Episode.created_at,
    export_order=(Episode.started_at, Episode.start_sequence),
    index_job=JobKind.INDEX_DERIVED,
    embedding_model=Episode.embedding_model,
    embeddable=Episode.summary.is_not(None),
    text=lambda episode: episode.summary or "",
)
