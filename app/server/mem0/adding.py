"""Turns the messages of an add into notes, which can be listed and found at once."""

from collections.abc import Iterator

from app.database.models.base import Json
from app.jobs.service import admit
from app.kit.errors import InvalidField
from app.kit.threads import by_size
from app.memory.notes.schemas import NoteCreate
from app.memory.notes.service import save_notes
from app.memory.sources.notes import REPEAT
from app.runtime import Caller, Runtime
from app.server.mem0 import events
from app.server.mem0.errors import NotSupported
from app.server.mem0.filters import ANY
from app.server.mem0.memories import INFERRED, identity
from app.server.mem0.schemas import MAX_ITEMS, Add, Message
from app.tenancy.datasets.service import ensure_dataset
from app.tenancy.projects.settings import NoteSettings, effective_settings
from app.text.cleaning import clean_text
from app.text.secrets import masked, secret_in
from app.text.splitting import slices
from app.transfer.importing.records import MEM0_OWNERS, MEM0_SHARED, MEM0_SOURCE

_MAX_NOTES = 2 * MAX_ITEMS


def owners_of(body: Add) -> Json:
    top, nested = (
        part.model_dump(include=set(MEM0_OWNERS), exclude_none=True) if part else {}
        for part in (body, body.filters)
    )
    for key, value in (owners := nested | top).items():
        if value in (ANY, MEM0_SHARED):
            raise InvalidField(key, f"{value!r} is reserved")
        if nested.get(key, value) != value:
            raise InvalidField(key, "is not the same as in filters")
    if not owners:
        raise InvalidField("user_id", "give it, or an agent_id, app_id or run_id")
    return owners


async def add_memories(runtime: Runtime, caller: Caller, body: Add) -> Json:
    owners = owners_of(body)
    # Without inference every message is kept. With it, instructions and tools' output are not.
    spoken = [m for m in body.messages if not body.infer or m.role in ("user", "assistant")]
    said = [(message, text) for message in spoken if (text := _text(message)).strip()]
    if not said and not body.infer:
        raise InvalidField("messages", "none of them has any text")
    await admit(runtime, caller)
    async with runtime.db.write() as session:
        name = owners.get("user_id") or caller.dataset or MEM0_SHARED
        dataset = await ensure_dataset(session, caller, name)
        policy = effective_settings(runtime, dataset.project_settings).notes
        size = sum(len(text) + 100 for _, text in said)
        notes = await by_size(size, lambda: list(_notes(body, owners, said, policy)))
        saved = await save_notes(session, runtime, dataset, notes) if notes else []
        saved.sort(key=lambda pair: pair[0].number)
        event_id = await events.record(session, caller, "ADD", dataset.id, saved)
    new, left_out = sum(created for _, created in saved), len(body.messages) - len(said)
    summary = f"Added {new}. Already there: {len(saved) - new}."
    if left_out:
        summary += f" Left out {left_out} system, tool or empty message(s)."
    return {
        "message": summary,
        "status": events.SUCCEEDED,
        "event_id": event_id,
        "results": [events.as_result(note.id, note.content, created) for note, created in saved],
    }


def _text(message: Message) -> str:
    if not isinstance(content := message.content, dict | list):
        return content or ""
    parts = content if isinstance(content, list) else [content]
    for part in parts:
        if not isinstance(part.get("text"), str):
            kind = str(part.get("type"))[:40]
            raise NotSupported(f"content of type {kind!r} in a memory", "Send only its text.")
    return clean_text("\n".join(part["text"] for part in parts))


def _notes(
    body: Add, owners: Json, said: list[tuple[Message, str]], policy: NoteSettings
) -> Iterator[NoteCreate]:
    given = body.model_dump(mode="json", include={"metadata", "immutable", "expiration_date"})
    shared = owners | {key: value for key, value in given.items() if value}
    digest, count = identity(shared | {"timestamp": str(body.timestamp)}), 0
    if body.infer:
        shared[INFERRED] = True
    for message, text in said:
        own = message.role == "user" and message.name in (None, "", owners.get("user_id"))
        speaker = "" if own else message.name or message.role.capitalize()
        for content in _inferred(text, speaker, policy) if body.infer else [text]:
            if (count := count + 1) > _MAX_NOTES:
                raise InvalidField("messages", f"they make more than {_MAX_NOTES} memories")
            if len(content) > policy.max_chars:
                raise InvalidField(
                    "messages", f"one is longer than {policy.max_chars} characters (notes.maxChars)"
                )
            yield NoteCreate(
                content=content,
                source=MEM0_SOURCE,
                created_at=body.timestamp,
                metadata=shared | {"role": message.role, REPEAT: f"{digest} {message.role}"},
                extract_facts=body.infer and own and "user_id" in owners,
            )


def _inferred(text: str, speaker: str, policy: NoteSettings) -> Iterator[str]:
    """Apps send a whole chat each turn, so one long message or secret must not refuse it all."""
    if policy.refuse_secrets and secret_in(text):
        text = masked(text)
    prefix = f"{speaker} said: " if speaker else ""
    for piece in slices(text, max(1, policy.max_chars - len(prefix))):
        if piece.strip():
            yield prefix + piece.strip()
