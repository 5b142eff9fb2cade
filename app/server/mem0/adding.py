"""Turns the messages of an add into notes, which can be listed and found at once."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, timedelta
from uuid import UUID

from sqlalchemy import func, select

from app.database.models import Note
from app.database.models.base import Json
from app.database.sessions import ReadSession, WriteSession
from app.jobs.service import admit
from app.kit import clock
from app.kit.errors import InvalidField
from app.kit.threads import by_size
from app.memory.notes.schemas import NoteCreate
from app.memory.notes.service import mark_seen, save_notes
from app.memory.sources.notes import MEM0_SOURCE, NOTES, REPEAT, content_hash
from app.runtime import Caller, Runtime
from app.search.specs import next_revision
from app.server.mem0 import events
from app.server.mem0.echoes import without_search_results
from app.server.mem0.errors import NotSupported
from app.server.mem0.filters import ANY
from app.server.mem0.memories import INFERRED, IS_MEMORY, identity
from app.server.mem0.schemas import MAX_ITEMS, Add, Message
from app.server.mem0.turns import Turn, match_turns
from app.tenancy.datasets.service import DatasetRef, ensure_dataset
from app.tenancy.projects.settings import NoteSettings, effective_settings
from app.text.cleaning import clean_text
from app.text.secrets import masked, secret_in
from app.text.splitting import slices
from app.transfer.importing.records import MEM0_OWNERS, MEM0_SHARED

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
        turns = await by_size(size, _turns, body, owners, said, policy)
        # Other writers of notes wait from here, so what is found to be new stays so.
        await next_revision(session, dataset.id, NOTES.corpus)
        chat = await match_turns(session, dataset, owners, body, turns)
        fresh = (
            await _without_echoes(session, dataset, chat.new, policy) if body.infer else chat.new
        )
        notes = await by_size(size, lambda: dict(_notes(body, owners, fresh, chat.unused_hashes)))
        saved = await _save(session, runtime, dataset, chat.known, notes)
        event_id = await events.record(session, caller, "ADD", dataset.id, saved)
    new = sum(created for _, created in saved)
    left_out = {
        "system, tool or empty message(s)": len(body.messages) - len(said),
        "message(s) that were sent before, and have since been deleted or changed": chat.gone,
        "message(s) that only repeat search results": len(chat.new) - len(fresh),
    }
    summary = [f"Added {new}. Already there: {len(saved) - new}."]
    summary += [f"Left out {count} {what}." for what, count in left_out.items() if count]
    if body.ignored_options:
        ignored = ", ".join(body.ignored_options)
        summary.append(f"Not followed, as messages are kept as they were said: {ignored}.")
    return {
        "message": " ".join(summary),
        "status": events.SUCCEEDED,
        "event_id": event_id,
        "ignored_options": body.ignored_options,
        "results": [events.as_result(note.id, note.content, created) for note, created in saved],
    }


async def _save(
    session: WriteSession,
    runtime: Runtime,
    dataset: DatasetRef,
    known: Collection[Note],
    new: Mapping[UUID, NoteCreate],
) -> list[tuple[Note, bool]]:
    """Each memory of the chat, oldest first, and whether it is new."""
    saved = [(note, False) for note in known]
    if known:
        await mark_seen(session, dataset, [note.id for note in known])
    if new:
        saved += await save_notes(session, runtime, dataset, list(new.values()), ids=list(new))
    return sorted(saved, key=lambda pair: pair[0].number)


def _text(message: Message) -> str:
    if not isinstance(content := message.content, dict | list):
        return content or ""
    parts = content if isinstance(content, list) else [content]
    for part in parts:
        if not isinstance(part.get("text"), str):
            kind = str(part.get("type"))[:40]
            raise NotSupported(f"content of type {kind!r} in a memory", "Send only its text.")
    return clean_text("\n".join(part["text"] for part in parts))


def _details(body: Add, owners: Json) -> Json:
    given = body.model_dump(mode="json", include={"metadata", "immutable", "expiration_date"})
    return owners | {key: value for key, value in given.items() if value}


def _turns(
    body: Add, owners: Json, said: list[tuple[Message, str]], policy: NoteSettings
) -> list[Turn]:
    moment = body.timestamp and body.timestamp.astimezone(UTC)
    options = identity(_details(body, owners) | {"timestamp": str(moment)})
    turns, count = [], 0
    for message, text in said:
        own = message.role == "user" and message.name in (None, "", owners.get("user_id"))
        speaker = "" if own else message.name or message.role.capitalize()
        # Apps send a whole chat each turn, so one long message or secret must not refuse it all.
        if body.infer and policy.refuse_secrets and secret_in(text):
            text = masked(text)
        pieces = _pieces(text, speaker, policy) if body.infer else [text]
        if (count := count + len(pieces)) > _MAX_NOTES:
            raise InvalidField("messages", f"they make more than {_MAX_NOTES} memories")
        if any(len(piece) > policy.max_chars for piece in pieces):
            raise InvalidField(
                "messages", f"one is longer than {policy.max_chars} characters (notes.maxChars)"
            )
        occasion = f"{options} {message.role}"
        hashes = [content_hash(piece, occasion) for piece in pieces]
        turns.append(Turn(message.role, speaker, text, pieces, occasion, hashes))
    return turns


def _pieces(text: str, speaker: str, policy: NoteSettings) -> list[str]:
    prefix = f"{speaker} said: " if speaker else ""
    parts = slices(text, max(1, policy.max_chars - len(prefix)))
    return [prefix + part.strip() for part in parts if part.strip()]


async def _without_echoes(
    session: ReadSession, dataset: DatasetRef, turns: Mapping[UUID, Turn], policy: NoteSettings
) -> dict[UUID, Turn]:
    """The turns that are left when search results have been taken out of the users'."""
    asked = {key: turn for key, turn in turns.items() if turn.role == "user"}
    if not asked:
        return dict(turns)
    last_use = func.greatest(Note.last_accessed_at, Note.updated_at)
    shorter = func.length(Note.content) < max(len(turn.text) for turn in asked.values())
    recent = select(Note.content).where(Note.dataset_id == dataset.id, IS_MEMORY, shorter)
    memories = set(await session.scalars(recent.order_by(last_use.desc()).limit(MAX_ITEMS)))

    def cleaned(turn: Turn) -> Turn:
        text = without_search_results(turn.text, memories)
        return replace(turn, pieces=_pieces(text, turn.speaker, policy))

    size = sum(len(turn.text) + len(memories) for turn in asked.values())
    left = await by_size(size, lambda: {key: cleaned(turn) for key, turn in asked.items()})
    return {key: turn for key, turn in {**turns, **left}.items() if turn.pieces}


def _notes(
    body: Add, owners: Json, turns: Mapping[UUID, Turn], unused_hashes: Collection[str]
) -> Iterator[tuple[UUID, NoteCreate]]:
    details = _details(body, owners) | ({INFERRED: True} if body.infer else {})
    moment, unused = body.timestamp or clock.now(), set(unused_hashes)
    for turn_id, turn in turns.items():
        is_read = body.infer and not turn.speaker and "user_id" in owners
        for note_id, content in zip(turn.note_ids(turn_id), turn.pieces, strict=True):
            # Words that were said before need a mark of their own, to be another note.
            words = content_hash(content, turn.occasion)
            repeat = turn.occasion if words in unused else f"{turn.occasion} {note_id}"
            unused.discard(words)
            note = NoteCreate(
                content=content,
                source=MEM0_SOURCE,
                created_at=moment,
                metadata=details | {"role": turn.role, REPEAT: repeat},
                extract_facts=is_read,
            )
            yield note_id, note
        # Facts follow from the order in time, so of two turns the later must be later.
        moment += timedelta(milliseconds=is_read)
