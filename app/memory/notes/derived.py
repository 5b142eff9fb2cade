"""Keeps what was made from a note, its facts and narratives, in step when it changes or moves."""

from collections.abc import Sequence
from uuid import UUID, uuid4

from sqlalchemy import Text, func, literal, select, update

from app.database.models import Claim, Note
from app.database.models.base import columns_of
from app.database.sessions import WriteSession
from app.jobs import queue
from app.jobs.kinds import JobKind
from app.memory.facts.erasing import erase_claims
from app.memory.facts.writer import write_facts
from app.runtime import Runtime
from app.tenancy.datasets.service import DatasetRef


async def read_for_facts(session: WriteSession, dataset: DatasetRef, note: Note) -> None:
    note.extract_facts = True
    await queue.enqueue(session, dataset, JobKind.EXTRACT_NOTE, note_id=note.id)


async def after_edit(
    session: WriteSession, runtime: Runtime, dataset: DatasetRef, note: Note
) -> None:
    """What the note still states keeps its fact, or stays deleted. The rest is erased."""
    if note.extract_facts:
        text = func.lower(literal(note.content, Text))
        quoted = func.strpos(text, func.lower(Claim.source_quote)) > 0
        named = Claim.withdrawn.is_not(None) & (func.strpos(text, func.lower(Claim.object)) > 0)
        await erase_claims(
            session, runtime, dataset, (Claim.note_id == note.id) & ~(quoted | named)
        )
        await read_for_facts(session, dataset, note)
    await narrate_again(session, dataset, [note.id])


async def hand_over(
    session: WriteSession,
    runtime: Runtime,
    dataset: DatasetRef,
    note: Note,
    home: DatasetRef,
    heir: Note,
) -> None:
    """For a note that is about to be erased, because `heir` in `home` takes its place."""
    own = (Claim.dataset_id == dataset.id) & (Claim.note_id == note.id)
    if home.id == dataset.id:
        await session.execute(update(Claim).where(own).values(note_id=heir.id))
        await session.execute(
            update(Note)
            .where(Note.dataset_id == dataset.id, Note.drawn_from.contains([note.id]))
            .values(drawn_from=func.array_replace(Note.drawn_from, note.id, heir.id))
        )
    else:
        withdrawn = await session.scalars(select(Claim).where(own, Claim.withdrawn.is_not(None)))
        await _copy_claims(session, runtime, withdrawn.all(), home, heir)
    if note.extract_facts:
        await read_for_facts(session, home, heir)


async def _copy_claims(
    session: WriteSession, runtime: Runtime, claims: Sequence[Claim], home: DatasetRef, heir: Note
) -> None:
    if not claims:
        return
    async with write_facts(session, runtime, home) as writer:
        place = {"dataset_id": home.id, "note_id": heir.id}
        await writer.add(
            [Claim(**columns_of(c) | place | {"id": uuid4(), "fact_id": uuid4()}) for c in claims]
        )


async def narrate_again(
    session: WriteSession, dataset: DatasetRef, note_ids: list[UUID], *, erasing: bool = False
) -> list[UUID]:
    """Queue the narratives that drew on these notes to be written anew, and return their ids."""
    drawing = select(Note).where(Note.dataset_id == dataset.id, Note.drawn_from.overlap(note_ids))
    narratives = (await session.scalars(drawing)).all()
    gone = set(note_ids if erasing else ())
    for told in narratives:
        sources = [str(source) for source in told.drawn_from if source not in gone]
        if sources and told.copy_of is None and told.id not in gone:
            turn = {"scope": told.scope, "scopeId": told.scope_id or None, "turnId": told.turn_id}
            payload = turn | {
                "narrativeId": str(told.id),
                "sources": sources,
                "pinned": told.pinned,
            }
            await queue.enqueue(session, dataset, JobKind.NARRATE, payload=payload)
    return [told.id for told in narratives]
