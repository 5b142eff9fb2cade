"""Background work on notes: reading one for facts, and writing a turn's narrative."""

import asyncio
from collections.abc import Sequence
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, func, select

from app.database.engine import is_in
from app.database.models import Claim, Message, Note
from app.jobs.run import LeaseLost, Run
from app.kit.errors import Conflict
from app.memory.episodes.jobs import as_turn
from app.memory.extraction.grounding import ground
from app.memory.extraction.jobs import not_withdrawn, predicates_in_use, replace_claims
from app.memory.extraction.matching import embed_claims, link_claims
from app.memory.facts.writer import FactWriter
from app.memory.indexing.jobs import index_if_needed
from app.memory.notes.policy import check_policy
from app.memory.notes.schemas import Kind, Narrate, NoteCreate
from app.memory.notes.service import rewrite_note, save_notes
from app.providers.local import summaries
from app.providers.protocols import ProviderError
from app.tenancy.projects.settings import effective_settings


def _of_turn(turn: Narrate) -> ColumnElement[bool]:
    in_scope = (Note.scope == turn.scope) & (Note.scope_id == (turn.scope_id or ""))
    return in_scope & (Note.turn_id == turn.turn_id) & Note.copy_of.is_(None)


def raw_notes_of(turn: Narrate) -> ColumnElement[bool]:
    return _of_turn(turn) & (Note.kind == "raw")


def _as_message(note: Note, number: int = 1) -> Message:
    """A stand-in, never stored, that lets a note go the way of a user's message."""
    return Message(
        dataset_id=note.dataset_id,
        id=note.id,
        sequence_number=number,
        role="user",
        content=note.content,
        created_at=note.created_at,
        utc_offset=note.utc_offset,
        received_at=note.received_at,
    )


async def extract_from_note(run: Run) -> None:
    settings = effective_settings(run.runtime, run.dataset.project_settings).semantic
    key = (run.dataset.id, run.job.note_id)
    async with run.runtime.db.read() as session:
        note = await session.get(Note, key)
        predicates = await predicates_in_use(session, run.dataset.id)
    if note is None:
        raise LeaseLost
    if not settings.enabled:
        async with run.write(finish=True):
            return
    messages = [_as_message(note)]
    turns = [as_turn(messages[0])]
    digest = await run.meter.analyst.digest(turns, previous=None, predicates=predicates)
    claims, rejected = ground(digest.proposals, messages)
    run.counts.update(proposed=len(digest.proposals), rejected=rejected.total())
    embedded = await embed_claims(run, claims)
    await link_claims(run, claims, embedded, settings)
    async with run.write(finish=True) as session:
        if (await session.get_one(Note, key)).content != note.content:
            raise Conflict("edited: the note changed while it was being read")
        writer = await FactWriter.begin(session, run.dataset, embedded=embedded)
        claims = await not_withdrawn(session, claims, messages)
        for claim in claims:
            claim.message_id, claim.note_id = None, note.id
        await replace_claims(writer, claims, Claim.note_id == note.id)
        await index_if_needed(session, run.runtime, run.dataset, writer.changed)


async def narrate(run: Run) -> None:
    """A turn has one narrative, so a second one is written over the first."""
    payload = run.job.payload or {}
    turn = Narrate.model_validate(payload)
    here = select(Note).where(Note.dataset_id == run.dataset.id)
    earlier = here.where(_of_turn(turn), func.cardinality(Note.drawn_from) > 0).limit(1)
    sources = raw_notes_of(turn)
    if "narrativeId" in payload:  # it may have been promoted away from its turn's notes
        earlier = here.where(Note.id == UUID(payload["narrativeId"]))
        sources = is_in(Note.id, map(UUID, payload["sources"]))
    async with run.runtime.db.read() as session:
        if told := await session.scalar(earlier):
            sources |= is_in(Note.id, told.drawn_from)
        notes = (await session.scalars(here.where(sources).order_by(Note.number))).all()
    kind, text = await _narrative(run, notes) if notes else ("raw", "")
    policy = effective_settings(run.runtime, run.dataset.project_settings).notes
    async with run.write(finish=True) as session:
        ids = [note.id for note in notes]
        now = await session.scalars(here.where(is_in(Note.id, ids)).order_by(Note.number))
        if [note.content for note in now] != [note.content for note in notes]:
            raise Conflict("edited: a note changed while its narrative was being written")
        if not text:
            return
        written: dict[str, Any] = {
            "kind": kind,
            "content": text[: policy.max_chars],
            "files_read": sorted({name for note in notes for name in note.files_read})[:1000],
            "files_modified": sorted({n for note in notes for n in note.files_modified})[:1000],
        }
        body = NoteCreate(**turn.model_dump(), **written, pinned=payload.get("pinned", False))
        if told := await session.scalar(earlier):
            check_policy(body, policy)
            changes = body.model_dump(include=set(written)) | {"drawn_from": ids}
            await rewrite_note(session, run.runtime, run.dataset, told, changes)
        else:
            await save_notes(session, run.runtime, run.dataset, [body], drawn_from=ids)


async def _narrative(run: Run, notes: Sequence[Note]) -> tuple[Kind, str]:
    messages = [_as_message(note, number) for number, note in enumerate(notes, 1)]
    for message, note in zip(messages, notes, strict=True):
        message.name = note.tool_name or note.title or "note"
    turns = [as_turn(message) for message in messages]
    kind: Kind = "narrative_extractive"
    if run.runtime.providers.language_model:
        try:
            return "narrative_synthesised", await run.meter.analyst.condense(turns, previous=None)
        except ProviderError as error:
            if error.retry_after is not None:
                raise
            kind = "narrative_extractive_fallback"
    return kind, await asyncio.to_thread(summaries.compaction_summary, turns, None)
