"""Mem0's writes are queued, and its clients poll for them. Here each is over when it answers."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Literal
from uuid import UUID, uuid4

from sqlalchemy import Select, delete, insert, select

from app.database.models import Dataset, Mem0Event, Note
from app.database.models.base import Json
from app.database.sessions import ReadSession, WriteSession
from app.database.statements import is_in
from app.kit import clock
from app.kit.errors import NotFound
from app.runtime import Caller
from app.server.mem0.memories import user_of

SUCCEEDED = "SUCCEEDED"
_KEPT = timedelta(days=7)
# Each new event clears this many old ones away.
_CLEARED = 20


async def record(
    session: WriteSession,
    caller: Caller,
    kind: Literal["ADD", "DELETE_ALL", "DELETE_USER"],
    dataset_id: UUID | None = None,
    saved: Sequence[tuple[Note, bool]] = (),
) -> str:
    old = select(Mem0Event.id).where(Mem0Event.created_at < clock.now() - _KEPT).limit(_CLEARED)
    await session.execute(
        delete(Mem0Event).where(Mem0Event.id.in_(old.with_for_update(skip_locked=True))),
        execution_options={"synchronize_session": False},
    )
    event = insert(Mem0Event).values(
        id=(event_id := uuid4()),
        project_id=caller.project_id,
        dataset_id=dataset_id,
        api_key_id=caller.api_key_id,
        kind=kind,
        note_ids=[note.id for note, _ in saved],
        known_ids=[note.id for note, created in saved if not created],
    )
    await session.execute(event)
    return str(event_id)


def events_of(caller: Caller) -> Select[Mem0Event, str]:
    """Newest first, each with the name of its dataset, if it has one."""
    own = select(Mem0Event, Dataset.name).outerjoin(Dataset)
    own = own.where(Mem0Event.project_id == caller.project_id)
    if caller.dataset is not None:
        made = Mem0Event.api_key_id == caller.api_key_id
        own = own.where((Dataset.name == caller.dataset) | made)
    return own.order_by(Mem0Event.created_at.desc(), Mem0Event.id)


async def get_event(session: ReadSession, caller: Caller, event_id: UUID) -> Json:
    """With the memories of an add as they are now, less those that have been deleted."""
    row = (await session.execute(events_of(caller).where(Mem0Event.id == event_id))).first()
    if row is None:
        raise NotFound("Event")
    event, dataset = row
    notes = select(Note.id, Note.content).where(
        Note.dataset_id == event.dataset_id, is_in(Note.id, event.note_ids)
    )
    found = await session.execute(notes.order_by(Note.number)) if event.note_ids else ()
    known = set(event.known_ids)
    results = [as_result(note_id, text, note_id not in known) for note_id, text in found]
    return as_event(event, dataset) | {"results": results}


def as_event(event: Mem0Event, dataset: str | None) -> Json:
    times = ("created_at", "updated_at", "started_at", "completed_at")
    return {
        "id": str(event.id),
        "event_type": event.kind,
        "status": SUCCEEDED,
        "payload": {"user_id": user_of(dataset)},
        "metadata": None,
        "results": [{"id": str(note_id)} for note_id in event.note_ids],
        **dict.fromkeys(times, clock.iso(event.created_at)),
    }


def as_result(note_id: UUID, text: str, created: bool) -> Json:
    """Mem0's versions differ in where they put the text."""
    event = "ADD" if created else "NOOP"
    return {"id": str(note_id), "event": event, "memory": text, "data": {"memory": text}}
