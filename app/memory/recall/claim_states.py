"""The claims behind the sources that recall found, which say what in them no longer holds."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import func, or_, select, union_all

from app.database.models import Claim, Fact, Message
from app.database.models.enums import Withdrawal
from app.database.sessions import ReadSession
from app.database.statements import is_in
from app.memory.sources import CLAIM_SOURCES


class ClaimState(NamedTuple):
    """A claim, with the state of its fact."""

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


async def load_claims(
    session: ReadSession, dataset_id: UUID, source_ids: Sequence[UUID]
) -> list[ClaimState]:
    """The claims of these sources, and all withdrawn claims."""
    claims = (
        select(
            func.coalesce(*(source.claim_column for source in CLAIM_SOURCES)).label("source_id"),
            Claim.fact_id,
            Claim.predicate,
            Claim.object,
            Claim.source_quote,
            Claim.withdrawn,
            Claim.withdrawn_at,
            Fact.valid_until,
            Fact.invalid_at,
            Fact.profile_rank,
            Message.thread_id,
            Claim.sequence_number,
            Claim.dataset_id,
        )
        .join_from(Claim, Fact)
        .outerjoin(Message)
        .where(Claim.dataset_id == dataset_id)
    )
    told = or_(*(is_in(source.claim_column, source_ids) for source in CLAIM_SOURCES))
    own = claims.where(told, Claim.withdrawn.is_(None))
    rows = await session.execute(union_all(own, claims.where(Claim.withdrawn.is_not(None))))
    return [ClaimState._make(row) for row in rows]
