"""Finds what took the place of the facts in a message that no longer hold."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import select

from app.database.models import Claim, Fact
from app.database.models.enums import Withdrawal
from app.database.sessions import ReadSession
from app.memory.facts.history import ending_of
from app.memory.facts.statements import in_plain_words
from app.memory.recall.query.understanding import Search
from app.memory.recall.retrieval.loading import ClaimState

# A value that has changed more often than this since is marked without its successor.
_LONGEST_CHAIN = 20


class Successor(NamedTuple):
    text: str
    # When it reached us, since a fact that was deleted after that must not come back through it.
    received_at: datetime
    # The messages or the note that say so.
    source_ids: Sequence[UUID]


def is_outdated(claim: ClaimState, moment: datetime) -> bool:
    is_over = claim.invalid_at and claim.valid_until and claim.valid_until <= moment
    return claim.withdrawn == Withdrawal.CORRECTED or bool(is_over)


async def find_successors(
    search: Search, claims: Sequence[ClaimState], source_ids: Collection[UUID]
) -> dict[UUID, Successor]:
    """By the id of the outdated fact. Under a filter there are none, as they may be outside it."""
    request, moment = search.request, search.view.moment
    outdated = {c.fact_id for c in claims if c.source_id in source_ids and is_outdated(c, moment)}
    if not outdated or request.where or search.threads is not None or request.as_of:
        return {}
    async with search.runtime.db.read() as session:
        found = {i: await _successor(session, search.dataset.id, i, moment) for i in outdated}
    return {fact_id: successor for fact_id, successor in found.items() if successor}


async def _successor(
    session: ReadSession, dataset_id: UUID, fact_id: UUID, moment: datetime
) -> Successor | None:
    """The value that holds now or, if none does, the words that ended the last one."""
    fact = await session.get(Fact, (dataset_id, fact_id))
    for _ in range(_LONGEST_CHAIN):
        if fact is None or fact.valid_at > moment:
            break
        if not fact.retracted_at and (fact.valid_until is None or fact.valid_until > moment):
            text = fact.statement or in_plain_words(fact)
            return Successor(text.removesuffix("."), fact.created_at, fact.source_message_ids)
        if fact.superseded_by:
            fact = await session.get(Fact, (dataset_id, fact.superseded_by))
            continue
        own = select(Claim).filter_by(dataset_id=dataset_id, fact_id=fact.id, withdrawn=None)
        ending = await ending_of(session, (await session.scalars(own)).all())
        if ending and ending.source_quote:
            said = f'{ending.subject} said "{ending.source_quote}"'
            return Successor(said, ending.created_at, [*filter(None, [ending.source_id])])
        break
    return None
