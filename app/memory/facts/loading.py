"""Loads the claims and facts that a write can change."""

from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar
from uuid import UUID

from sqlalchemy import ColumnElement, Select, func, or_, select, true

from app.database.models import Claim, Fact
from app.database.sessions import ReadSession
from app.database.statements import is_in

_Statement = TypeVar("_Statement", Claim, Fact)

_ROWS = 200
# A history with fewer facts than this behind it is simply worked out again whole.
_LONG_HISTORY = 200


@dataclass(frozen=True)
class TouchedSlots:
    subjects: set[str]
    slots: set[str]


async def load_history(
    session: ReadSession, dataset_id: UUID, touched: TouchedSlots | None, since: datetime | None
) -> tuple[list[Claim], dict[UUID, Fact]]:
    """Of the touched slots, or of all. `since` says that claims were only added, none earlier:
    what had ended by then is settled, so one more value costs the same after thousands."""

    def own(table: type[_Statement]) -> ColumnElement[bool]:
        within = (
            is_in(table.subject, touched.subjects) & is_in(table.slot, touched.slots)
            if touched
            else true()
        )
        return (table.dataset_id == dataset_id) & within

    claims, facts = select(Claim).where(own(Claim)), select(Fact).where(own(Fact))
    if touched and since:
        settled = (Fact.valid_until < since) & Fact.retracted_at.is_(None)
        if (
            await session.scalar(select(func.count()).where(own(Fact), settled)) or 0
        ) >= _LONG_HISTORY:
            recent = await _rows(session, facts.where(settled.is_not(True)))
            by_id = {fact.id: fact for fact in recent}
            if all(fact.superseded_by in by_id for fact in recent if fact.superseded_by):
                # Endings belong to no fact, and neither do the new claims yet.
                bearing = or_(is_in(Claim.fact_id, by_id), Claim.fact_id.is_(None))
                return await _rows(session, claims.where(bearing)), by_id
    return await _rows(session, claims), {fact.id: fact for fact in await _rows(session, facts)}


async def _rows(session: ReadSession, statement: Select[_Statement]) -> list[_Statement]:
    """A few at a time, as making objects of them holds the event loop."""
    rows = await session.stream_scalars(statement.execution_options(yield_per=_ROWS))
    return [row async for part in rows.partitions() for row in part]
