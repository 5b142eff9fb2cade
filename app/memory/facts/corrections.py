"""What a correction takes over from the fact that it replaces: its end, and its sources' fate."""

from collections.abc import Collection, Sequence
from datetime import datetime
from uuid import UUID

from sqlalchemy import delete, exists, or_, select

from app.database.models import Claim, Fact
from app.database.models.enums import Withdrawal
from app.database.sessions import ReadSession, WriteSession
from app.database.statements import is_in
from app.kit.threads import in_thread
from app.memory.facts.entities import aliases_in, claims_beside
from app.memory.facts.timeline import timeline
from app.text.terms import term_hashes


async def would_outlast(session: ReadSession, claim: Claim, end: datetime) -> bool:
    """Whether a claim that is not stored yet would hold past `end` with no other to say so.

    What ended the old value, such as "I no longer play golf", says nothing of the new one.
    """
    aliases = await aliases_in(session, claim.dataset_id)
    others = await session.scalars(claims_beside(claim, aliases))
    spans = await in_thread(timeline, [*others, claim], aliases)
    [span] = [span for span in spans if claim in span.claims]
    joins_another = any(each.valid_at <= end for each in span.claims if each is not claim)
    return span.runs_past(end) and not joins_another


async def erase_corrections(
    session: WriteSession, dataset_id: UUID, erased: Sequence[Claim], ignoring: Collection[int]
) -> list[Claim]:
    """Erase the corrections that repeat words of these erased claims, and return them.

    `ignoring` has the terms that are nobody's words. A correction of a correction goes too.
    """
    found: list[Claim] = []
    latest = [claim for claim in erased if claim.source_id]
    while corrected := {c.fact_id: c for c in latest if c.withdrawn == Withdrawal.CORRECTED}:
        supported = exists().where(Claim.dataset_id == dataset_id, Claim.fact_id == Fact.id)
        facts = select(Fact).where(Fact.dataset_id == dataset_id, is_in(Fact.id, corrected))
        latest = [
            correction
            for fact in (await session.scalars(facts.where(~supported))).all()
            for correction in await _corrections_of(session, fact, corrected[fact.id])
            if await _repeats(session, correction, fact, ignoring)
        ]
        await session.execute(
            delete(Claim).where(
                Claim.dataset_id == dataset_id, is_in(Claim.id, [claim.id for claim in latest])
            ),
            execution_options={"synchronize_session": False},
        )
        found += latest
    return found


async def _corrections_of(session: ReadSession, fact: Fact, withdrawn: Claim) -> Sequence[Claim]:
    """A correction withdraws the claims, writes its own and retracts the fact, under one lock."""
    written = select(Claim).where(
        Claim.dataset_id == fact.dataset_id,
        Claim.message_id.is_(None),
        Claim.note_id.is_(None),
        Claim.said_at.between(withdrawn.withdrawn_at, fact.retracted_at),
    )
    return (await session.scalars(written)).all()


async def _repeats(
    session: ReadSession, correction: Claim, old: Fact, ignoring: Collection[int]
) -> bool:
    """Whether it keeps a word of the value, or a name that no other source gave."""

    def words(text: str) -> set[int]:
        return set(term_hashes(text)).difference(ignoring)

    kept = words(f"{correction.subject} {correction.object}")
    if correction.object.lower() == old.object.lower() or kept & words(old.object):
        return True
    if not kept & words(old.subject):
        return False
    names_it = exists().where(
        Claim.dataset_id == old.dataset_id,
        or_(Claim.message_id.is_not(None), Claim.note_id.is_not(None)),
        or_(Claim.subject == old.subject, Claim.object == old.subject),
    )
    return not await session.scalar(select(names_it))
