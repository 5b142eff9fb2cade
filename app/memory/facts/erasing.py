"""Removes sources and claims for good, with every other trace of the words that they came from."""

from collections.abc import Sequence
from typing import TypeVar
from uuid import UUID

from sqlalchemy import ColumnElement, delete, exists, func, or_, select, update
from sqlalchemy.orm import aliased

from app.database.models import Claim, Fact, Message
from app.database.models.base import SourceRow
from app.database.sessions import WriteSession
from app.database.statements import is_in
from app.memory.facts.borrowing import OUR_WORDS, take_back
from app.memory.facts.corrections import erase_corrections
from app.memory.facts.redacting import redact, without_context
from app.memory.facts.writer import write_facts
from app.memory.sources.descriptions import ClaimSourceTable
from app.memory.sources.imported import drop_titles
from app.memory.sources.tombstones import add_message_tombstones, add_tombstones
from app.memory.sources.traces import erase_queries, erase_traces
from app.runtime import Runtime
from app.search.specs import next_revision
from app.tenancy.datasets.service import DatasetRef

_Source = TypeVar("_Source", bound=SourceRow)
# How many messages back a quote's context may be from, with tools' turns in between.
_CONTEXT_REACH = 50
_UNSYNCED = {"synchronize_session": False}


async def erase_sources(
    session: WriteSession,
    runtime: Runtime,
    dataset: DatasetRef,
    source: ClaimSourceTable[_Source],
    which: ColumnElement[bool],
) -> None:
    """Erase messages, notes or the like, with their passages and what was extracted from them."""
    chosen = (source.model.dataset_id == dataset.id) & which
    if source.model is Message:
        await add_message_tombstones(session, dataset.id, which)
        await drop_titles(session, dataset.id, chosen)
    else:
        kept = await session.scalars(select(source.model.id).where(chosen, source.exported))
        await add_tombstones(session, dataset.id, kept.all())
    ids = (await session.scalars(select(source.model.id).where(chosen))).all()
    words = set(
        await session.scalars(select(func.unnest(source.model.terms)).where(chosen).distinct())
    )
    claims = await erase_claims(session, runtime, dataset, is_in(source.claim_column, ids), ids)
    if source.model is Message:
        await _erase_from_quotes(session, runtime, dataset, ids)
    await session.execute(delete(source.model).where(chosen), execution_options=_UNSYNCED)
    await next_revision(session, dataset.id, source.corpus, erasing=True)
    await erase_queries(session, runtime, dataset, words)
    if borrowers := await take_back(session, runtime, dataset, words, claims):
        await erase_claims(session, runtime, dataset, is_in(Claim.id, borrowers))


async def _erase_from_quotes(
    session: WriteSession, runtime: Runtime, dataset: DatasetRef, ids: Sequence[UUID]
) -> None:
    """A quote may repeat a sentence of the turns just before it. Its own sentence stays."""
    erased = aliased(Message)
    rows = await session.execute(
        select(Claim, func.array_agg(erased.content))
        .join(Message)
        .join(erased, (erased.dataset_id == dataset.id) & (erased.thread_id == Message.thread_id))
        .where(
            Claim.dataset_id == dataset.id,
            Claim.object.startswith('"'),
            is_in(erased.id, ids),
            (Message.sequence_number - erased.sequence_number).between(1, _CONTEXT_REACH),
        )
        .group_by(Claim.dataset_id, Claim.id)
    )
    left = {quote: without_context(quote, texts) for quote, texts in rows}
    if changed := {quote: text for quote, text in left.items() if text and text != quote.object}:
        async with write_facts(session, runtime, dataset) as writer:
            writer.touch(changed)
            for quote, text in changed.items():
                redact(quote, text)
    if emptied := [quote.id for quote, text in left.items() if text is None]:
        await erase_claims(session, runtime, dataset, is_in(Claim.id, emptied))


async def erase_claims(
    session: WriteSession,
    runtime: Runtime,
    dataset: DatasetRef,
    which: ColumnElement[bool],
    source_ids: Sequence[UUID] = (),
) -> list[Claim]:
    """Facts with another source stay, in that source's words. The rest go, history and all."""
    async with write_facts(session, runtime, dataset) as writer:
        gone = delete(Claim).where(Claim.dataset_id == dataset.id, which).returning(Claim)
        claims = list(await session.scalars(gone, execution_options=_UNSYNCED))
        claims += await erase_corrections(session, dataset.id, claims, OUR_WORDS)
        writer.touch(claims)
        await add_tombstones(session, dataset.id, [c.id for c in claims if c.source_id is None])
        unsupported = await session.scalars(
            delete(Fact)
            .where(
                Fact.dataset_id == dataset.id,
                or_(
                    is_in(Fact.id, {claim.fact_id for claim in claims if claim.fact_id}),
                    Fact.source_message_ids.overlap(list(source_ids)),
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
    await erase_traces(session, dataset.id)
    return claims
