"""Writing, correcting and deleting facts by hand. Each is a change to claims."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from datetime import datetime
from uuid import UUID, uuid4

from sqlalchemy import or_, select

from app.database.models import Claim, Fact
from app.database.models.enums import ClaimKind, Withdrawal
from app.database.sessions import WriteSession
from app.database.statements import is_in
from app.jobs import queue
from app.jobs.kinds import JobKind
from app.jobs.service import admit
from app.kit import clock
from app.kit.errors import InvalidField, NotFound
from app.memory.facts import names
from app.memory.facts.attributes import meaning
from app.memory.facts.corrections import would_outlast
from app.memory.facts.history import ending_of
from app.memory.facts.redacting import redact, redacted
from app.memory.facts.schemas import FactCorrection, FactCreate
from app.memory.facts.statements import in_plain_words, tells_of
from app.memory.facts.writer import FactWriter, write_facts
from app.memory.sources.metadata import fact_metadata
from app.runtime import Caller, Runtime
from app.tenancy.datasets.service import Lock, ensure_dataset, find_dataset
from app.text.predicates import is_quote
from app.text.terms import term_hashes

# Later quotes are searched for the words of so many of a fact's sources.
_QUOTES = 100


async def create_fact(
    runtime: Runtime, caller: Caller, dataset_name: str, body: FactCreate
) -> Fact:
    """The fact that the statement became or, if it was already known, joined."""
    await admit(runtime, caller)
    async with runtime.db.write() as session:
        dataset = await ensure_dataset(session, caller, dataset_name)
        async with write_facts(session, runtime, dataset) as writer:
            claim = manual_claim(writer, body, holds_at=None)
            await _state(writer, claim)
        return await session.get_one(Fact, (dataset.id, claim.fact_id))


async def correct_fact(
    runtime: Runtime, caller: Caller, dataset_name: str, fact_id: UUID, body: FactCorrection
) -> Fact:
    """The old fact is retracted as never true, and a new one takes its place in time."""
    changes = body.model_dump(exclude_none=True)
    if "valid_until" in body.model_fields_set:
        changes["valid_until"] = body.valid_until
    if not changes:
        raise InvalidField("object", "give at least one field to correct")
    async with runtime.db.write() as session:
        async with _editing(session, runtime, caller, dataset_name, fact_id) as (writer, old):
            claim = await _correction(writer, old, changes)
            await _state(writer, claim)
        old.superseded_by = claim.fact_id
        return await session.get_one(Fact, (old.dataset_id, claim.fact_id))


async def _correction(writer: FactWriter, old: Fact, changes: Mapping[str, object]) -> Claim:
    """Withdraws the old fact's claims, and gives one that differs from them only as asked."""
    claims = await _withdraw(writer, old, Withdrawal.CORRECTED)
    stated = {name: getattr(old, name) for name in FactCreate.model_fields}
    # An end that a later fact caused is left to follow from that fact again, if it will.
    stated["valid_until"] = max(filter(None, (c.valid_until for c in claims)), default=None)
    stated.update({"confidence": 1.0, "statement": None, **changes})
    corrected = FactCreate.model_construct(**stated)
    start, end = corrected.valid_at or old.valid_at, old.valid_until
    if corrected.valid_until and corrected.valid_until < start:
        raise InvalidField("validUntil", "must not be earlier than validAt")
    holds_at = None if "valid_at" in changes else max(claim.holds_at for claim in claims)
    claim = manual_claim(writer, corrected, holds_at=holds_at)
    if "valid_until" in changes:
        # It comes after a "no longer", which would otherwise put the old end back.
        if ending := await ending_of(writer.session, claims):
            claim.holds_at = max(claim.holds_at, ending.holds_at)
        # With no end it holds now, also against the value that had taken its place.
        if corrected.valid_until is None and old.superseded_by:
            claim.holds_at = max(claim.holds_at, clock.now())
    elif end and start <= end and await would_outlast(writer.session, claim, end):
        claim.valid_until = end
    metadata = fact_metadata(old.dataset_id, None).where(Claim.fact_id == old.id)
    claim.meta = (await writer.session.execute(metadata)).one()[1]
    claim.is_constraint = any(each.is_constraint for each in claims)
    if "valid_at" not in changes:
        claim.utc_offset, claim.valid_at_precision = old.utc_offset, old.valid_at_precision
        claim.planned_for = None if "valid_until" in changes else old.planned_for
    return claim


async def delete_fact(runtime: Runtime, caller: Caller, dataset_name: str, fact_id: UUID) -> None:
    async with (
        runtime.db.write() as session,
        _editing(session, runtime, caller, dataset_name, fact_id) as (writer, fact),
    ):
        await _withdraw_endings(writer, fact)
        await _withdraw(writer, fact, Withdrawal.DELETED)
        # A retracted fact points only at its correction.
        fact.superseded_by = None


async def _withdraw_endings(writer: FactWriter, fact: Fact) -> None:
    """ "Hazelnuts, not walnuts": if the hazelnuts go, so does the end of the walnuts."""
    replaced = select(Fact.id).filter_by(dataset_id=fact.dataset_id, superseded_by=fact.id)
    for earlier in (await writer.session.scalars(replaced.filter_by(retracted_at=None))).all():
        own = select(Claim).filter_by(dataset_id=fact.dataset_id, fact_id=earlier)
        if ending := await ending_of(writer.session, (await writer.session.scalars(own)).all()):
            ending.withdrawn, ending.withdrawn_at = Withdrawal.DELETED, clock.now()
            writer.touch([ending])


@asynccontextmanager
async def _editing(
    session: WriteSession, runtime: Runtime, caller: Caller, dataset_name: str, fact_id: UUID
) -> AsyncIterator[tuple[FactWriter, Fact]]:
    dataset = await find_dataset(session, caller, dataset_name, Lock.SHARED)
    if dataset is None:
        raise NotFound("Fact")
    async with write_facts(session, runtime, dataset) as writer:
        fact = await session.get(Fact, (dataset.id, fact_id))
        if fact is None or fact.retracted_at:
            raise NotFound("Fact")
        yield writer, fact


async def _withdraw(writer: FactWriter, fact: Fact, reason: Withdrawal) -> list[Claim]:
    of_fact = select(Claim).where(Claim.dataset_id == fact.dataset_id, Claim.fact_id == fact.id)
    claims = list(await writer.session.scalars(of_fact))
    for claim in claims:
        claim.withdrawn, claim.withdrawn_at = reason, clock.now()
    writer.touch(claims)
    await _drop_statements_on(writer, fact)
    sources = {claim.source_id for claim in claims} - {None}
    repeats = or_(
        is_in(Claim.message_id, sources),
        is_in(Claim.note_id, sources),
        *(
            Claim.object.contains(words, autoescape=True)
            for words in {c.source_quote for c in claims[:_QUOTES]}
            if words
        ),
    )
    others = select(Claim).where(
        Claim.dataset_id == fact.dataset_id, Claim.withdrawn.is_(None), repeats
    )
    for quote in filter(is_quote, (await writer.session.scalars(others)).all() if sources else ()):
        # Deleting a quote says nothing against another of the same sentence, such as a request.
        gone = [c for c in claims if not (is_quote(c) and c.source_id == quote.source_id)]
        writer.touch([quote])
        if text := redacted(quote, gone):
            redact(quote, text)
        else:
            quote.withdrawn, quote.withdrawn_at = reason, clock.now()
    return claims


async def _drop_statements_on(writer: FactWriter, gone: Fact) -> None:
    """ "Anna, who lives in Bergen, is vegan" would bring a deleted home back."""
    worded = (
        select(Claim)
        .join(Fact)
        .where(
            Claim.dataset_id == gone.dataset_id,
            Claim.statement.is_not(None),
            Fact.terms.overlap(term_hashes(gone.object)) | (Fact.statement != Claim.statement),
        )
    )
    for claim in (await writer.session.scalars(worded)).all():
        if tells_of(claim, [gone.object]):
            claim.statement = None
            writer.touch([claim])


def manual_claim(writer: FactWriter, body: FactCreate, *, holds_at: datetime | None) -> Claim:
    now = clock.now()
    start = body.valid_at or (now if body.valid_until is None else min(now, body.valid_until))
    value = names.entity_name(body.object) if body.object_is_entity else body.object
    sense = meaning(body.predicate, value)
    is_over = body.valid_until is not None and body.valid_until <= now
    claim = Claim(
        dataset_id=writer.dataset.id,
        id=uuid4(),
        subject=body.subject,
        statement=body.statement,
        subject_type="THING",
        predicate=body.predicate,
        object=value,
        object_is_entity=body.object_is_entity,
        object_type="THING",
        slot=sense.slot,
        kind=ClaimKind.STATE,
        confidence=body.confidence,
        dated=body.valid_at is not None,
        valid_at=start,
        valid_until=body.valid_until,
        utc_offset=clock.offset_minutes(start),
        said_at=now,
        holds_at=start if is_over else max(start, holds_at or start),
        # Two writes within a millisecond still have an order.
        sequence_number=writer.revision % 2**31,
        position=0,
        rivals=[],
    )
    # The triple cannot keep the spelling of a name such as "iPhone".
    if not claim.statement and (spelt := in_plain_words(claim, body.object)) != in_plain_words(
        claim
    ):
        claim.statement = spelt
    return claim


async def _state(writer: FactWriter, claim: Claim) -> None:
    await writer.add([claim])
    payload = {"claimId": str(claim.id)}
    await queue.enqueue(writer.session, writer.dataset, JobKind.REVIEW, payload=payload)
