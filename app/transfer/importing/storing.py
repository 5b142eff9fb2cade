"""Stores imported records under ids that follow from them, so none can be stored twice."""

from collections import defaultdict
from collections.abc import Sequence
from uuid import UUID, uuid5

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from app.database.models import Claim, Message, Thread
from app.database.models.base import DatasetRow
from app.database.models.enums import Withdrawal
from app.database.sessions import ReadSession, WriteSession
from app.database.statements import is_in
from app.kit import clock
from app.kit.errors import Conflict
from app.memory.facts.service import manual_claim
from app.memory.facts.writer import write_facts
from app.memory.messages.storing import store
from app.memory.notes.service import save_notes
from app.runtime import Runtime
from app.tenancy.datasets.service import DatasetRef, Lock, dataset_by_id
from app.text.cleaning import clean_text
from app.transfer.importing.records import Conversation, FactRecord, MessageRecord, NoteRecord
from app.transfer.importing.schemas import Counts


async def lock_dataset(session: WriteSession, dataset: DatasetRef) -> None:
    if await dataset_by_id(session, dataset.id, Lock.SHARED) is None:
        raise Conflict("The dataset was erased during the import")


async def present(
    session: ReadSession, dataset: DatasetRef, table: type[DatasetRow], ids: Sequence[UUID]
) -> set[UUID]:
    known = select(table.id).where(table.dataset_id == dataset.id, is_in(table.id, ids))
    return set(await session.scalars(known))


async def store_messages(
    runtime: Runtime, dataset: DatasetRef, records: Sequence[MessageRecord], imported: Counts
) -> None:
    by_thread = defaultdict(list)
    for record in records:
        by_thread[record.conversation.key].append(record)
    # One transaction for each thread, as each locks its thread and then the dataset's revision.
    for own in by_thread.values():
        async with runtime.db.write() as session:
            await lock_dataset(session, dataset)
            thread = await _thread(session, dataset, own[0])
            bodies = {uuid5(thread.id, record.key): record.body for record in own}
            for known in await present(session, dataset, Message, list(bodies)):
                del bodies[known]
            imported.threads += thread.last_sequence == 0
            imported.messages += len(bodies)
            if bodies:
                await store(session, runtime, dataset, thread.id, bodies)


async def _thread(session: WriteSession, dataset: DatasetRef, first: MessageRecord) -> Thread:
    conversation: Conversation = first.conversation
    key = (dataset.id, uuid5(dataset.id, clean_text(conversation.key)))
    new = insert(Thread).values(
        dataset_id=dataset.id,
        id=key[1],
        tags=conversation.tags,
        meta=conversation.metadata,
        created_at=first.body.created_at or clock.now(),
    )
    await session.execute(new.on_conflict_do_nothing())
    return await session.get_one(Thread, key, with_for_update={"key_share": True})


async def store_notes(
    runtime: Runtime, dataset: DatasetRef, records: Sequence[NoteRecord], imported: Counts
) -> None:
    async with runtime.db.write() as session:
        await lock_dataset(session, dataset)
        saved = await save_notes(session, runtime, dataset, [record.body for record in records])
    imported.notes += sum(created for _, created in saved)


async def store_facts(
    runtime: Runtime, dataset: DatasetRef, records: Sequence[FactRecord], imported: Counts
) -> None:
    """One that the other service had invalidated comes in retracted, and stays so."""
    async with runtime.db.write() as session:
        await lock_dataset(session, dataset)
        async with write_facts(session, runtime, dataset) as writer:
            wanted = {uuid5(dataset.id, record.key): record for record in records}
            for known in await present(session, dataset, Claim, list(wanted)):
                del wanted[known]
            claims = []
            for claim_id, record in wanted.items():
                claim = manual_claim(writer, record.body, holds_at=None)
                claim.id, claim.source_quote = claim_id, record.quote
                claim.said_at = min(claim.said_at, claim.valid_at)
                if record.invalid_at:
                    claim.withdrawn, claim.withdrawn_at = Withdrawal.CORRECTED, clock.now()
                    claim.fact_id = uuid5(claim_id, "fact")
                    writer.invalid_since[claim.fact_id] = record.invalid_at
                claims.append(claim)
            await writer.add(claims)
    imported.facts += len(claims)
