"""Keeps what was made from a note, its facts and narratives, in step when it changes or moves."""

from collections.abc import Collection, Mapping, Sequence
from uuid import UUID, uuid4

from sqlalchemy import func, select, update

from app.database.models import Claim, Note
from app.database.models.base import columns_of
from app.database.sessions import WriteSession
from app.database.statements import is_in
from app.jobs import queue
from app.jobs.kinds import JobKind
from app.kit.threads import by_size
from app.memory.facts.erasing import erase_claims
from app.memory.facts.writer import write_facts
from app.memory.sources.notes import has_expired, unexpired
from app.runtime import Runtime
from app.tenancy.datasets.service import DatasetRef, Lock, dataset_by_id


async def read_for_facts(session: WriteSession, dataset: DatasetRef, note: Note) -> None:
    note.extract_facts = True
    if not has_expired(note):
        await queue.enqueue(session, dataset, JobKind.EXTRACT_NOTE, note_id=note.id)


async def after_edit(
    session: WriteSession, runtime: Runtime, dataset: DatasetRef, notes: Collection[Note]
) -> None:
    """What a note still states keeps its fact, or stays deleted. The rest is erased."""
    if read := {note.id: note for note in notes if note.extract_facts}:
        own = select(Claim).where(Claim.dataset_id == dataset.id, is_in(Claim.note_id, read))
        claims = (await session.scalars(own)).all()
        size = sum(len(read[claim.note_id].content) for claim in claims if claim.note_id)
        outdated = await by_size(size, _outdated, claims, read)
        await erase_claims(session, runtime, dataset, is_in(Claim.id, outdated))
        for note in read.values():
            await read_for_facts(session, dataset, note)
    if notes:
        await narrate_again(session, dataset, [note.id for note in notes])


def _outdated(claims: Sequence[Claim], notes: Mapping[UUID, Note]) -> list[UUID]:
    def holds(claim: Claim, note: Note) -> bool:
        text = note.content.casefold()
        quoted = (claim.source_quote or "").casefold() in text
        if claim.withdrawn:
            return quoted or claim.object.casefold() in text
        return quoted and not has_expired(note)

    return [c.id for c in claims if c.note_id and not holds(c, notes[c.note_id])]


async def erase_expired_claims(runtime: Runtime) -> None:
    """An expired note gives no facts. It is read again if its date is moved or cleared."""
    of_note = (Note.dataset_id == Claim.dataset_id) & (Note.id == Claim.note_id)
    expired = select(Claim.id).join(Note, of_note).where(Claim.withdrawn.is_(None), ~unexpired())
    async with runtime.db.read() as reading:
        holders = await reading.scalars(expired.with_only_columns(Claim.dataset_id).distinct())
    for dataset_id in holders:
        async with runtime.db.write() as session:
            if dataset := await dataset_by_id(session, dataset_id, Lock.EXCLUSIVE):
                ids = await session.scalars(expired.where(Claim.dataset_id == dataset_id))
                await erase_claims(session, runtime, dataset, is_in(Claim.id, ids))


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
