"""Removes claims for good, with every other trace of the words that they came from."""

from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import ColumnElement, delete, exists, func, or_, update
from sqlalchemy.ext.asyncio import AsyncSession

from app.database.engine import is_in
from app.database.models import Claim, Fact, Job, RecallLog
from app.memory.facts.writer import FactWriter
from app.memory.indexing.jobs import index_if_needed
from app.runtime import Runtime
from app.tenancy.datasets.service import DatasetRef

_UNSYNCED = {"synchronize_session": False}


async def erase_claims(
    session: AsyncSession,
    runtime: Runtime,
    dataset: DatasetRef,
    which: ColumnElement[bool],
    message_ids: Sequence[UUID] = (),
) -> None:
    """Facts with another source stay, in that source's words. The rest go, history and all."""
    writer = await FactWriter.begin(session, dataset)
    gone = delete(Claim).where(Claim.dataset_id == dataset.id, which).returning(Claim)
    claims = (await session.scalars(gone, execution_options=_UNSYNCED)).all()
    writer.touch(claims)
    unsupported = await session.scalars(
        delete(Fact)
        .where(
            Fact.dataset_id == dataset.id,
            or_(
                is_in(Fact.id, {claim.fact_id for claim in claims if claim.fact_id}),
                Fact.source_message_ids.overlap(list(message_ids)),
            ),
            ~exists().where(Claim.dataset_id == dataset.id, Claim.fact_id == Fact.id),
        )
        .returning(Fact.id),
        execution_options=_UNSYNCED,
    )
    writer.erased.extend(unsupported)
    pointing = [Fact.dataset_id == dataset.id, is_in(Fact.superseded_by, writer.erased)]
    await session.execute(update(Fact).where(*pointing).values(superseded_by=None))
    await writer.forget_unmentioned()
    await writer.finish()
    await index_if_needed(session, runtime, dataset, writer.changed)
    # A provider's error can quote what it was sent, and a query often repeats a message.
    quoting = [Job.dataset_id == dataset.id, Job.last_error.is_not(None)]
    code_only = func.split_part(Job.last_error, ":", 1)
    await session.execute(update(Job).where(*quoting).values(last_error=code_only))
    await session.execute(delete(RecallLog).where(RecallLog.dataset_id == dataset.id))
