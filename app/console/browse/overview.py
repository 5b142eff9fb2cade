"""One dataset at a glance: its counts, its entities, and how they are linked."""

from uuid import UUID

from sqlalchemy import func, or_, select

from app.console.browse import schemas
from app.database.models import Entity, Fact
from app.database.sessions import ReadSession
from app.database.statements import total_of
from app.database.where import icontains
from app.jobs.service import backlog
from app.memory.facts.names import entity_name
from app.memory.facts.queries import Viewpoint, as_facts, facts_from, types_of
from app.memory.sources import tables_counted_by


async def summary(session: ReadSession, dataset_id: UUID) -> schemas.DatasetSummary:
    counts = {
        table.name: await session.scalar(
            select(table.count).where(table.model.dataset_id == dataset_id, table.current())
        )
        for table in tables_counted_by(schemas.DatasetSummary)
    }
    span = select(
        func.min(Fact.valid_at).label("true_from"),
        func.max(Fact.valid_at).label("true_to"),
        func.min(Fact.created_at).label("known_from"),
    )
    times = (await session.execute(span.where(Fact.dataset_id == dataset_id))).one()
    return schemas.DatasetSummary(
        **counts, **times._asdict(), jobs=await backlog(session, dataset_id)
    )


async def list_entities(
    session: ReadSession, dataset_id: UUID, query: schemas.EntityFilter
) -> schemas.EntityRows:
    matching = select(Entity).where(Entity.dataset_id == dataset_id)
    if query.q:
        matching = matching.where(icontains(Entity.name, query.q))
    latest = matching.order_by(Entity.last_mentioned_at.desc(), Entity.name)
    page = await session.scalars(latest.limit(query.limit).offset(query.offset))
    return schemas.EntityRows(entities=page.all(), total=await total_of(session, matching))


async def graph(session: ReadSession, dataset_id: UUID, query: schemas.GraphQuery) -> schemas.Graph:
    """Lasting links come before passing ones, and then the newest."""
    linking = facts_from(dataset_id, Viewpoint()).where(Fact.object_is_entity)
    if query.focus:
        name = entity_name(query.focus)
        linking = linking.where(or_(Fact.subject == name, Fact.object == name))
    best = linking.order_by(Fact.profile_rank.desc(), Fact.valid_at.desc(), Fact.id)
    links = as_facts((await session.execute(best.limit(query.limit))).all())
    names = sorted({name for link in links for name in (link.subject, link.object)})
    types = await types_of(session, dataset_id, names)
    nodes = [schemas.Node(name=name, type=types.get(name, "THING")) for name in names]
    return schemas.Graph(nodes=nodes, links=links, total=await total_of(session, linking))
