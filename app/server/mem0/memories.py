"""How a memory is kept in a note, and read back.

The note's metadata has the memory's owners, its own `metadata` and its history, in the layout that
importing a Mem0 export writes. Other routes can edit that, so nothing here trusts its types.
"""

import hashlib
import json
from collections.abc import Collection, Sequence
from contextlib import suppress
from uuid import UUID, uuid5

from sqlalchemy import Select, func, select

from app.database.models import Dataset, Note
from app.database.models.base import Json
from app.database.sessions import ReadSession
from app.database.statements import is_in
from app.kit import clock
from app.kit.errors import Conflict, NotFound
from app.memory.sources.notes import HISTORY, MEM0_SOURCE
from app.runtime import Caller
from app.server.mem0.errors import NotSupported
from app.tenancy.datasets.service import readable
from app.transfer.importing.records import MEM0_OWNERS, MEM0_SHARED

INFERRED = "inferred"
IS_MEMORY = (Note.source == MEM0_SOURCE) & Note.copy_of.is_(None)
USER_ID = func.nullif(Dataset.name, MEM0_SHARED)
# The owners that are not the dataset.
LABELS = MEM0_OWNERS[1:]

_KEPT = (*LABELS, "role", "expiration_date")
_FIELDS = {
    *("id", "memory", "user_id", "session_id", "metadata", "categories", "immutable"),
    *("created_at", "updated_at", "imported_id", "score", *_KEPT),
}


def memories_of(caller: Caller) -> Select[Note, str]:
    """Each with the name of its dataset."""
    return select(Note, Dataset.name).join(Dataset).where(readable(caller), IS_MEMORY)


def identity(details: Json) -> str:
    """The same text with other owners or metadata is another memory."""
    return hashlib.sha256(json.dumps(details, sort_keys=True).encode()).hexdigest()[:32]


def read_id(text: str) -> UUID:
    with suppress(ValueError):
        return UUID(text)
    raise NotFound("Memory")


async def find_memories(
    session: ReadSession, caller: Caller, ids: Collection[UUID]
) -> dict[UUID, tuple[Note, str]]:
    """All of them, or an error. One that is out of the caller's reach is not found."""
    found: dict[UUID, tuple[Note, str]] = {}
    for note, dataset in await session.execute(memories_of(caller).where(is_in(Note.id, ids))):
        if note.id in found:
            raise Conflict(
                f"Memory {note.id} was imported into more than one dataset. "
                "Use a key that is bound to one of them, or erase the other."
            )
        found[note.id] = note, dataset
    for missing in set(ids) - found.keys():
        raise NotFound(f"Memory {missing}")
    return found


def user_of(dataset: str | None) -> str | None:
    return None if dataset == MEM0_SHARED else dataset


def check_fields(fields: Sequence[str] | None) -> None:
    for name in set(fields or ()) - _FIELDS:
        raise NotSupported(f"the field {name[:60]!r}", f"There are {', '.join(sorted(_FIELDS))}.")


def as_memory(
    note: Note, dataset: str, fields: Sequence[str] | None = None, **extra: object
) -> Json:
    details = note.meta or {}
    memory = {
        "id": str(note.id),
        "memory": note.content,
        "user_id": user_of(dataset),
        **{key: details.get(key) for key in _KEPT},
        # What Mem0 calls the run in some of its replies.
        "session_id": details.get("run_id"),
        "metadata": details.get("metadata") or {},
        "categories": details.get("categories") or [],
        "immutable": bool(details.get("immutable")),
        "imported_id": details.get("id"),
        "created_at": _on_its_own_clock(note),
        "updated_at": clock.iso(note.updated_at),
        **extra,
    }
    return {key: value for key, value in memory.items() if not fields or key in fields}


def _on_its_own_clock(note: Note) -> str:
    """With the offset that its `timestamp` had, so that it starts with the right date."""
    moment = clock.at_offset(note.created_at, note.utc_offset)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def earlier_versions(details: Json) -> list[Json]:
    """Oldest first. Each has its number, its `memory` and `metadata`, and when it was replaced."""
    versions = details.get(HISTORY)
    listed = versions if isinstance(versions, list) else []
    return [v for v in listed if isinstance(v, dict) and isinstance(v.get("number"), int)]


def history_of(note: Note, dataset: str) -> list[Json]:
    now = as_memory(note, dataset)
    versions = earlier_versions(note.meta or {})
    latest = now | {"number": versions[-1]["number"] + 1 if versions else 0}
    owners = {key: now[key] for key in (*MEM0_OWNERS, "session_id", "categories")}
    entries = []
    for old, new in zip([None, *versions], [*versions, latest], strict=True):
        if old is None and new["number"]:
            continue  # the versions before it have been dropped
        moment = old.get("replaced_at") if old else now["created_at"]
        said = {"role": now["role"] or "user", "content": new.get("memory")}
        entries.append(
            owners
            | {
                "id": str(uuid5(note.id, str(new["number"]))),
                "memory_id": now["id"],
                "event": "UPDATE" if old else "ADD",
                "input": [said],
                "old_memory": old and old.get("memory"),
                "new_memory": new.get("memory"),
                "metadata": new.get("metadata") or {},
                "created_at": moment,
                "updated_at": moment,
            }
        )
    return entries
