"""One fact's history: the words that began and ended it, and the facts before and after it."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from uuid import UUID

from sqlalchemy import ColumnElement, and_, false, or_, select

from app.database.models import Claim, Fact, FactVersion, Message
from app.database.sessions import ReadSession
from app.kit.errors import NotFound
from app.kit.threads import in_thread
from app.memory.facts import schemas
from app.memory.facts.entities import aliases_in, claims_beside
from app.memory.facts.queries import all_facts, as_facts
from app.memory.facts.schemas import FactRead
from app.memory.facts.timeline import timeline


async def fact_history(
    session: ReadSession, dataset_id: UUID, fact_id: UUID
) -> schemas.FactHistory:
    chain: dict[UUID, FactRead] = {}
    linked = Fact.id == fact_id
    while found := as_facts((await session.execute(all_facts(dataset_id).where(linked))).all()):
        chain.update((fact.fact_id, fact) for fact in found)
        later = {fact.superseded_by for fact in found if fact.superseded_by}
        earlier = Fact.superseded_by.in_([fact.fact_id for fact in found])
        linked = and_(or_(Fact.id.in_(later), earlier), Fact.id.not_in(chain))
    if not chain:
        raise NotFound("Fact")
    versions = await session.scalars(
        select(FactVersion)
        .where(FactVersion.dataset_id == dataset_id, FactVersion.fact_id == fact_id)
        .order_by(FactVersion.created_at, FactVersion.replaced_at)
    )
    fact = chain[fact_id]
    ending = await _sources(session, dataset_id, await _ending(session, dataset_id, fact))
    return schemas.FactHistory(
        fact=fact,
        versions=versions.all(),
        sources=await _sources(session, dataset_id, Claim.fact_id == fact_id),
        ended_by=ending[0] if ending else None,
        chain=sorted(chain.values(), key=lambda fact: (fact.valid_at, fact.created_at)),
    )


async def _sources(
    session: ReadSession, dataset_id: UUID, which: ColumnElement[bool]
) -> list[schemas.Source]:
    quote = Claim.source_quote.label("quote")
    rows = await session.execute(
        select(Claim.message_id, Claim.note_id, quote, Claim.said_at, Claim.withdrawn)
        .add_columns(Message.thread_id, Message.sequence_number)
        .outerjoin(Message)
        .where(Claim.dataset_id == dataset_id, which)
        .order_by(Claim.said_at, Claim.sequence_number)
    )
    return [schemas.Source(**row._asdict()) for row in rows]


async def _ending(session: ReadSession, dataset_id: UUID, fact: FactRead) -> ColumnElement[bool]:
    """The claims that closed it: a "no longer", or else those of the fact that took its place."""
    if fact.valid_until is None:
        return false()
    own = select(Claim).where(Claim.dataset_id == dataset_id, Claim.fact_id == fact.fact_id)
    claims = (await session.scalars(own)).all()
    if ending := await ending_of(session, claims):
        return Claim.id == ending.id
    if fact.superseded_by and not fact.retracted_at:
        return Claim.fact_id == fact.superseded_by
    return false()


async def ending_of(session: ReadSession, claims: Sequence[Claim]) -> Claim | None:
    """The "no longer" that gave the fact of these claims its end date, if one did."""
    if not claims:
        return None
    first = claims[0]
    fact = await session.get_one(Fact, (first.dataset_id, first.fact_id))
    if fact.valid_until is None:
        return None
    aliases = await aliases_in(session, fact.dataset_id)
    # An ending is a claim that belongs to no fact.
    in_time = Claim.valid_at <= fact.valid_until
    endings = await session.scalars(
        claims_beside(fact, aliases).where(Claim.fact_id.is_(None), in_time)
    )
    return await in_thread(_closing, claims, endings.all(), aliases, fact.valid_until)


def _closing(
    claims: Sequence[Claim], endings: Sequence[Claim], aliases: Mapping[str, str], end: datetime
) -> Claim | None:
    sources = {span.ended_in for span in timeline([*claims, *endings], aliases) if span.end == end}
    said = [ending for ending in endings if ending.source_id in sources]
    # One message may end several values, each in words of its own.
    for ending in sorted(said, key=lambda ending: ending.position):
        if any(span.cut_short for span in timeline([*claims, ending], aliases)):
            return ending
    return None
