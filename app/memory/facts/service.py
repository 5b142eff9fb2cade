"""Writing, correcting and deleting facts by hand. Each is a change to claims."""

from datetime import datetime
from uuid import UUID, uuid4

from sqlalchemy import select
from sqlalchemy.ext.asyncio import AsyncSession

from app.database.models import Claim, Fact
from app.jobs import queue
from app.jobs.service import admit
from app.kit import clock
from app.kit.errors import InvalidField, NotFound
from app.memory.extraction.jobs import REVIEW
from app.memory.facts import names
from app.memory.facts.attributes import meaning
from app.memory.facts.schemas import FactCorrection, FactCreate
from app.memory.facts.writer import FactWriter
from app.memory.indexing.jobs import index_if_needed
from app.runtime import Caller, Runtime
from app.tenancy.datasets.service import Lock, ensure_dataset, find_dataset


async def create_fact(runtime: Runtime, caller: Caller, dataset: str, body: FactCreate) -> Fact:
    """The fact that the statement became or, if it was already known, joined."""
    await admit(runtime, caller)
    async with runtime.db.write() as session:
        writer = await FactWriter.begin(session, await ensure_dataset(session, caller, dataset))
        return await _state(runtime, writer, body, holds_at=None)


async def correct_fact(
    runtime: Runtime, caller: Caller, dataset: str, fact_id: UUID, body: FactCorrection
) -> Fact:
    """The old fact is retracted as never true, and a new one takes its place in time."""
    changes = body.model_dump(exclude_none=True)
    if "valid_until" in body.model_fields_set:
        changes["valid_until"] = body.valid_until
    if not changes:
        raise InvalidField("object", "give at least one field to correct")
    async with runtime.db.write() as session:
        writer, old = await _open_fact(session, caller, dataset, fact_id)
        claims = await _withdraw(writer, old, "corrected")
        stated = {name: getattr(old, name) for name in FactCreate.model_fields}
        # An end that a later fact caused will follow again from that fact.
        stated["valid_until"] = max(filter(None, (c.valid_until for c in claims)), default=None)
        stated.update({"confidence": 1.0} | changes)
        corrected = FactCreate.model_construct(**stated)
        if corrected.valid_until and corrected.valid_until < (corrected.valid_at or old.valid_at):
            raise InvalidField("validUntil", "must not be earlier than validAt")
        holds_at = None if "valid_at" in changes else max(claim.holds_at for claim in claims)
        new = await _state(runtime, writer, corrected, holds_at=holds_at)
        old.superseded_by = new.id
        return new


async def delete_fact(runtime: Runtime, caller: Caller, dataset: str, fact_id: UUID) -> None:
    async with runtime.db.write() as session:
        writer, fact = await _open_fact(session, caller, dataset, fact_id)
        if fact.invalid_at:
            raise NotFound("Fact")
        await _withdraw(writer, fact, "deleted")
        await writer.finish()
        await index_if_needed(session, runtime, writer.dataset, writer.changed)


async def _open_fact(
    session: AsyncSession, caller: Caller, dataset_name: str, fact_id: UUID
) -> tuple[FactWriter, Fact]:
    if dataset := await find_dataset(session, caller, dataset_name, Lock.SHARED):
        writer = await FactWriter.begin(session, dataset)
        fact = await session.get(Fact, (dataset.id, fact_id))
        if fact and fact.retracted_at is None:
            return writer, fact
    raise NotFound("Fact")


async def _withdraw(writer: FactWriter, fact: Fact, reason: str) -> list[Claim]:
    of_fact = select(Claim).where(Claim.dataset_id == fact.dataset_id, Claim.fact_id == fact.id)
    claims = list(await writer.session.scalars(of_fact))
    for claim in claims:
        claim.withdrawn, claim.withdrawn_at = reason, clock.now()
    writer.touch(claims)
    return claims


def manual_claim(writer: FactWriter, body: FactCreate, *, holds_at: datetime | None) -> Claim:
    now = clock.now()
    start = body.valid_at or (now if body.valid_until is None else min(now, body.valid_until))
    value = names.entity_name(body.object) if body.object_is_entity else body.object
    sense = meaning(body.predicate, value)
    is_over = body.valid_until is not None and body.valid_until <= now
    return Claim(
        dataset_id=writer.dataset.id,
        id=uuid4(),
        subject=body.subject,
        subject_type="THING",
        predicate=body.predicate,
        object=value,
        object_is_entity=body.object_is_entity,
        object_type="THING",
        slot=sense.slot,
        kind="state",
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


async def _state(
    runtime: Runtime, writer: FactWriter, body: FactCreate, *, holds_at: datetime | None
) -> Fact:
    claim = manual_claim(writer, body, holds_at=holds_at)
    await writer.add([claim])
    await writer.finish()
    await queue.enqueue(writer.session, writer.dataset, REVIEW, payload={"claimId": str(claim.id)})
    await index_if_needed(writer.session, runtime, writer.dataset, writer.changed)
    return await writer.session.get_one(Fact, (writer.dataset.id, claim.fact_id))
