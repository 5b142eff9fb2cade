"""Reads facts along both time axes: when they were true, and when they were believed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from sqlalchemy import ColumnElement, and_, func, literal, or_, select, union

from app.database.models import Claim, Entity, Fact, FactVersion
from app.database.models.enums import ClaimKind
from app.database.paging import page_of
from app.database.sessions import ReadSession
from app.database.statements import AnyRow, AnySelect, DatasetKey, is_in, total_of
from app.database.where import icontains
from app.kit import clock
from app.memory.facts import names, schemas
from app.memory.facts.schemas import FactRead
from app.memory.sources.derived import covers
from app.memory.sources.metadata import fact_matches
from app.text.terms import term_hashes

_COLUMNS = [Fact.id, *(getattr(Fact, name) for name in list(FactRead.model_fields)[1:])]


@dataclass(frozen=True)
class Viewpoint:
    """With neither time, what is true now. With `as_of` alone, what seemed true then."""

    as_of: datetime | None = None
    valid_at: datetime | None = None

    @property
    def moment(self) -> datetime:
        return self.valid_at or self.as_of or clock.now()


def all_facts(dataset_id: DatasetKey) -> AnySelect:
    return select(*_COLUMNS).where(Fact.dataset_id == dataset_id)


def facts_from(dataset_id: UUID, view: Viewpoint) -> AnySelect:
    if not view.as_of:
        return all_facts(dataset_id).where(Fact.retracted_at.is_(None), covers(Fact, view.moment))
    span = FactVersion
    columns = [
        getattr(span, c.key) if c.key in ("valid_at", "valid_until") else c for c in _COLUMNS
    ]
    believed = and_(
        span.dataset_id == Fact.dataset_id,
        span.fact_id == Fact.id,
        span.created_at <= view.as_of,
        or_(span.replaced_at.is_(None), span.replaced_at > view.as_of),
    )
    statement = select(*columns).join_from(Fact, span, believed)
    return statement.where(Fact.dataset_id == dataset_id, covers(span, view.moment))


def as_facts(rows: Sequence[AnyRow]) -> list[FactRead]:
    return [FactRead.model_validate(row._asdict()) for row in rows]


def _has_words(text: str) -> ColumnElement[bool]:
    wanted = term_hashes(text, query=True)
    return and_(Fact.terms.contains(wanted), literal(bool(wanted)))


def _has_parts(text: str) -> ColumnElement[bool]:
    """Each word whole, in any of its forms, or as it is typed within a longer one."""
    statement = func.concat_ws(" ", Fact.statement, Fact.subject, Fact.predicate, Fact.object)
    words = dict.fromkeys(text.split())
    # A stop word may be the start of a name, but need not occur if the other words do.
    within = [_has_words(word) | icontains(statement, word) for word in words]
    return _has_words(text) | and_(*within)


async def list_facts(
    session: ReadSession, dataset_id: UUID, query: schemas.FactFilter
) -> schemas.FactPage:
    if query.include_invalidated and not (query.as_of or query.valid_at):
        statement = all_facts(dataset_id)
    else:
        statement = facts_from(dataset_id, Viewpoint(query.as_of, query.valid_at))
    if query.q and query.q.strip():
        statement = statement.where(_has_parts(query.q) if query.partial else _has_words(query.q))
    if query.episode_id:
        told = [Claim.dataset_id == dataset_id, Claim.episode_id == query.episode_id]
        statement = statement.where(Fact.id.in_(select(Claim.fact_id).where(*told)))
    statement = statement.where(fact_matches(dataset_id, query.where))
    total = await total_of(session, statement)
    start = statement.selected_columns.valid_at
    page, cursor = await page_of(
        session, statement, start, Fact.id, cursor=query.cursor, limit=query.limit
    )
    return schemas.FactPage(facts=as_facts(page), total=total, next_cursor=cursor)


async def list_entities(session: ReadSession, dataset_id: UUID) -> list[schemas.EntityRead]:
    """Not those that only deleted or corrected facts name."""
    believed = (
        Claim.dataset_id == dataset_id,
        Claim.withdrawn.is_(None),
        Claim.kind != ClaimKind.END,
    )
    named = union(
        select(Claim.subject).where(*believed),
        select(Claim.object).where(*believed, Claim.object_is_entity),
    )
    main = select(Entity.alias_of).where(Entity.dataset_id == dataset_id, Entity.name.in_(named))
    rows = await session.scalars(
        select(Entity)
        .where(
            Entity.dataset_id == dataset_id,
            Entity.name.in_(named) | Entity.name.in_(main.correlate(None)),
        )
        .order_by(Entity.last_mentioned_at.desc(), Entity.name)
    )
    spellings = defaultdict(list)
    for entity in rows:
        spellings[entity.alias_of or entity.name].append(entity)
    return [
        schemas.EntityRead(
            entity_id=entity.id,
            name=entity.name,
            type=entity.type,
            aliases=[alias.name for alias in same if alias.alias_of],
        )
        for same in spellings.values()
        for entity in same
        if entity.alias_of is None
    ]


async def types_of(
    session: ReadSession, dataset_id: UUID, entity_names: Iterable[str]
) -> dict[str, str]:
    types = select(Entity.name, Entity.type).where(
        Entity.dataset_id == dataset_id, is_in(Entity.name, entity_names)
    )
    return dict((await session.execute(types)).all())


async def facts_about(session: ReadSession, dataset_id: UUID, name: str) -> list[FactRead]:
    name = names.entity_name(name)
    alias = select(Entity.alias_of).where(Entity.dataset_id == dataset_id, Entity.name == name)
    name = (await session.scalars(alias)).first() or name
    rows = await session.execute(
        facts_from(dataset_id, Viewpoint())
        .where(or_(Fact.subject == name, func.lower(Fact.object) == name))
        .order_by(Fact.valid_at.desc(), Fact.id)
    )
    return as_facts(rows.all())
