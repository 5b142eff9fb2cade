"""The claims behind the sources that recall found, which say what in them no longer holds."""

from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import func, or_, select

from app.database.models import Claim, Fact, Message
from app.database.models.enums import Withdrawal
from app.database.statements import AnySelect, DatasetKey, is_in_parameter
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


def claim_statements(dataset_id: DatasetKey, parameter: str) -> list[AnySelect]:
    """The claims of the sources whose ids are in that parameter, and all withdrawn claims."""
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
        .outerjoin_from(Claim, Message)
        .where(Claim.dataset_id == dataset_id)
    )
    told = or_(*(is_in_parameter(source.claim_column, parameter) for source in CLAIM_SOURCES))
    return [
        claims.where(told, Claim.withdrawn.is_(None)),
        claims.where(Claim.withdrawn.is_not(None)),
    ]
