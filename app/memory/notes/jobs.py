"""The job that writes a turn's narrative."""

from collections.abc import Sequence
from dataclasses import replace
from uuid import UUID

from sqlalchemy import ColumnElement, func, select

from app.database.models import Note
from app.database.models.base import Json
from app.database.statements import is_in
from app.extractor import summaries
from app.jobs.run import Run
from app.kit.errors import Conflict
from app.kit.threads import in_thread
from app.memory.extraction.utterances import Utterance
from app.memory.notes.policy import check_policy
from app.memory.notes.schemas import Kind, Narrate, NoteCreate
from app.memory.notes.service import rewrite_notes, save_notes
from app.providers.protocols import ProviderError


def _of_turn(turn: Narrate) -> ColumnElement[bool]:
    in_scope = (Note.scope == turn.scope) & (Note.scope_id == (turn.scope_id or ""))
    return in_scope & (Note.turn_id == turn.turn_id) & Note.copy_of.is_(None)


def raw_notes_of(turn: Narrate) -> ColumnElement[bool]:
    return _of_turn(turn) & (Note.kind == "raw")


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
    policy = run.settings.notes
    async with run.write(finish=True) as session:
        ids = [note.id for note in notes]
        now = await session.scalars(here.where(is_in(Note.id, ids)).order_by(Note.number))
        if [note.content for note in now] != [note.content for note in notes]:
            raise Conflict("edited: a note changed while its narrative was being written")
        if not text:
            return
        written: Json = {
            "kind": kind,
            "content": text[: policy.max_chars],
            "files_read": sorted({name for note in notes for name in note.files_read})[:1000],
            "files_modified": sorted({n for note in notes for n in note.files_modified})[:1000],
        }
        body = NoteCreate(**turn.model_dump(), **written, pinned=payload.get("pinned", False))
        if told := await session.scalar(earlier):
            check_policy(body, policy)
            changes = body.model_dump(include=set(written)) | {"drawn_from": ids}
            await rewrite_notes(session, run.runtime, run.dataset, {told: changes})
        else:
            await save_notes(session, run.runtime, run.dataset, [body], drawn_from=ids)


async def _narrative(run: Run, notes: Sequence[Note]) -> tuple[Kind, str]:
    turns = [
        replace(
            Utterance.of(note, run.dataset).as_turn(),
            number=number,
            name=note.tool_name or note.title or "note",
        )
        for number, note in enumerate(notes, 1)
    ]
    kind: Kind = "narrative_extractive"
    if run.runtime.providers.language_model:
        try:
            return "narrative_synthesised", await run.meter.analyst.condense(turns, previous=None)
        except ProviderError as error:
            if error.retry_after is not None:
                raise
            kind = "narrative_extractive_fallback"
    return kind, await in_thread(summaries.compaction_summary, turns, None)
