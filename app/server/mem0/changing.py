"""Updates and deletes memories. Deleting is erasure: facts and history go too."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from uuid import UUID

from app.database.models import Dataset, Note
from app.database.models.base import Json
from app.database.sessions import WriteSession
from app.database.statements import is_in
from app.kit import clock
from app.kit.errors import Conflict, NotFound
from app.kit.threads import in_thread
from app.memory.notes.lifecycle import erase_notes
from app.memory.notes.policy import check_policy
from app.memory.notes.schemas import NoteUpdate
from app.memory.notes.service import Changes, edit_notes
from app.memory.sources.notes import HISTORY, REPEAT
from app.runtime import Caller, Runtime
from app.server.mem0 import memories
from app.server.mem0.filters import selected
from app.server.mem0.schemas import Selection, Update
from app.tenancy.datasets.service import DatasetRef, Lock, find_dataset
from app.tenancy.projects.settings import NoteSettings, effective_settings

_MAX_VERSIONS = 100
_MAX_HISTORY_BYTES = 128 * 1024


async def _locked(
    session: WriteSession, caller: Caller, ids: Collection[UUID]
) -> dict[UUID, tuple[Note, DatasetRef]]:
    names = {name for _, name in (await memories.find_memories(session, caller, ids)).values()}
    datasets = {}
    for name in sorted(names):  # in one order, so that two batches cannot deadlock
        if not (dataset := await find_dataset(session, caller, name, Lock.EXCLUSIVE)):
            raise NotFound("Memory")
        datasets[name] = dataset
    session.expunge_all()  # they may have changed during the wait
    found = await memories.find_memories(session, caller, ids)
    if any(name not in datasets for _, name in found.values()):
        raise Conflict("A memory moved to another dataset meanwhile. Try again.")
    return {note_id: (note, datasets[name]) for note_id, (note, name) in found.items()}


async def update_memories(
    session: WriteSession, runtime: Runtime, caller: Caller, updates: Sequence[tuple[UUID, Update]]
) -> list[tuple[Note, DatasetRef]]:
    found = await _locked(session, caller, {note_id for note_id, _ in updates})
    by_dataset: dict[UUID, list[tuple[Note, Update]]] = defaultdict(list)
    for note_id, body in updates:
        note, dataset = found[note_id]
        if (note.meta or {}).get("immutable"):
            raise Conflict(f"Memory {note_id} is immutable. Delete it and add it again.")
        by_dataset[dataset.id].append((note, body))
    for dataset in {dataset.id: dataset for _, dataset in found.values()}.values():
        policy = effective_settings(runtime, dataset.project_settings).notes
        changes = await in_thread(_changes, by_dataset[dataset.id], policy)
        await edit_notes(session, runtime, dataset, changes)
    return list(found.values())


def _changes(updates: Sequence[tuple[Note, Update]], policy: NoteSettings) -> Changes:
    """A batch may update one memory several times, and each is a version in its history."""
    changes: dict[Note, Json] = {}
    for note, body in updates:
        check_policy(NoteUpdate(content=body.text, metadata=body.metadata), policy)
        values = changes.setdefault(note, {"content": note.content, "meta": note.meta or {}})
        # From now on it is a memory of its own, even if another comes to have the same text.
        own = {REPEAT: str(note.id)}
        values["meta"] = _details_after(values["content"], values["meta"], body) | own
        values["content"] = body.text or values["content"]
        if moment := body.timestamp:
            values |= {"created_at": moment, "utc_offset": clock.offset_minutes(moment)}
    return changes


def _details_after(content: str, details: Json, body: Update) -> Json:
    versions = memories.earlier_versions(details)
    replaced = {
        "number": versions[-1]["number"] + 1 if versions else 0,
        "memory": content,
        "metadata": details.get("metadata"),
        "replaced_at": clock.iso(clock.now()),
    }
    kept: list[Json] = []
    room = _MAX_HISTORY_BYTES
    for version in reversed([*versions, replaced][-_MAX_VERSIONS:]):
        if (room := room - len(json.dumps(version, ensure_ascii=False).encode())) < 0:
            break
        kept.insert(0, version)
    changes = body.model_dump(
        mode="json", include={"metadata", "expiration_date"}, exclude_unset=True
    )
    return details | changes | {HISTORY: kept}


async def delete_memories(
    session: WriteSession, runtime: Runtime, caller: Caller, ids: Collection[UUID]
) -> list[DatasetRef]:
    datasets, held = {}, defaultdict(list)
    for note, dataset in (await _locked(session, caller, ids)).values():
        datasets[dataset.id] = dataset
        held[dataset.id].append(note.id)
    session.expunge_all()
    for dataset in datasets.values():
        await erase_notes(session, runtime, dataset, is_in(Note.id, held[dataset.id]))
    return list(datasets.values())


async def delete_selected(
    runtime: Runtime, caller: Caller, selection: Selection
) -> list[DatasetRef]:
    """A dataset at a time, so that the others stay open. If it is cut short, call it again."""
    async with runtime.db.read() as reading:
        matching = memories.memories_of(caller).where(await selected(reading, caller, selection))
        names = (await reading.scalars(matching.with_only_columns(Dataset.name).distinct())).all()
    datasets = []
    for name in names:
        async with runtime.db.write() as session:
            if dataset := await find_dataset(session, caller, name, Lock.EXCLUSIVE):
                here = matching.with_only_columns(Note.id).where(Note.dataset_id == dataset.id)
                chosen = is_in(Note.id, await session.scalars(here))
                await erase_notes(session, runtime, dataset, chosen)
                datasets.append(dataset)
    return datasets
