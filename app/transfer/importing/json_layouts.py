"""Recognises what each object in a JSON or JSON Lines file is, and reads it."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from typing import IO, Any

from pydantic import BaseModel

from app.database.models.base import Json
from app.memory.facts.schemas import FactCreate
from app.memory.notes.schemas import NoteCreate
from app.memory.sources.notes import MEM0_SOURCE
from app.text.cleaning import clean_json
from app.transfer.exporting import schemas as exported
from app.transfer.importing import assistants, open_webui
from app.transfer.importing.fields import MessageReader, digest, is_message, note_record, plain_key
from app.transfer.importing.json_stream import MAX_VALUE_CHARS, JsonStream
from app.transfer.importing.records import (
    MEM0_OWNERS,
    FactRecord,
    Problem,
    Record,
    Skipped,
    StoredRecord,
    UnreadableFile,
)

Items = Iterable[tuple[str, Any]]

# Keys whose lists hold messages, and keys whose lists hold further objects to recognise.
_MESSAGE_LISTS = ("messages", "turns", "history", "contents")
_WRAPPERS = ("threads", "conversations", "chats", "sessions", "results", "memories", "data")
# A list of messages shorter than this is read whole, so keys that follow it still count.
_LOOKAHEAD = 1000


def read_json(file: IO[str], reader: MessageReader) -> Iterator[Record]:
    stream = JsonStream(file)
    if stream.peek() == "[":
        yield from _items(reader, _numbered(stream, "record"))
    else:
        yield from _document(stream, reader)
    stream.expect_end()


def read_json_lines(file: IO[str], reader: MessageReader) -> Iterator[Record]:
    yield from _items(reader, json_lines(file))


def json_lines(file: IO[str]) -> Iterator[tuple[str, object]]:
    started = False
    for number, line in enumerate(iter(lambda: file.readline(MAX_VALUE_CHARS), ""), 1):
        position, line = f"line {number}", line.strip().lstrip("\ufeff")
        if not line:
            continue
        if not started and line[0] not in '{["' and "{" not in line:
            yield position, Skipped(position, "title lines")
            continue
        started = True
        try:
            yield position, json.loads(line.rstrip(","), strict=False)
        except (ValueError, RecursionError) as error:
            yield position, Problem(position, f"invalid JSON: {getattr(error, 'msg', error)}")


def json_array(file: IO[str]) -> Iterator[tuple[str, object]]:
    """The items of an array, or the one value that a file has in its place."""
    stream = JsonStream(file)
    if stream.peek() == "[":
        yield from _numbered(stream, "record")
    else:
        yield "the document", stream.value()
    stream.expect_end()


def _numbered(stream: JsonStream, noun: str) -> Iterator[tuple[str, object]]:
    for number, _ in enumerate(stream.items(), 1):
        yield f"{noun} {number}", stream.value()


def _document(stream: JsonStream, reader: MessageReader, position: str = "") -> Iterator[Record]:
    """An object that may be too large to hold: an export, a wrapper or one long conversation."""
    head: Json = {}
    streamed = False
    for key in stream.keys():
        name, is_list = plain_key(key), stream.peek() == "["
        if is_list and head.get("format") == "memshelf":
            yield from _our_section(stream, head, key)
        elif is_list and name in _MESSAGE_LISTS:
            messages = _numbered(stream, f"{position}, message".lstrip(", "))
            first = list(islice(messages, _LOOKAHEAD))
            if len(first) < _LOOKAHEAD:
                head[key] = [message for _, message in first]
                continue
            yield from reader.conversation(head, chain(first, messages))
        elif is_list and name == "threads":
            for number, _ in enumerate(stream.items(), 1):
                yield from _document(stream, reader, f"thread {number}")
        elif is_list and name in _WRAPPERS and not position:
            yield from _items(reader, _numbered(stream, "record"))
        elif is_list and name in ("facts", "episodes", "entities") and not position:
            for place, item in _numbered(stream, key):
                yield (
                    _fact(reader, place, item)
                    if name == "facts"
                    else Skipped(place, f"{name}, which are worked out again")
                )
        else:
            head[key] = stream.value()
            continue
        streamed = True
    if (head.get("format") == "memshelf" and not streamed) or (
        streamed and list(head)[-1:] == ["version"]
    ):
        raise UnreadableFile('"format" and "version" must come first in a Memshelf export')
    if not streamed or _message_list(head):
        yield from _items(reader, [(position or "the document", head)])


def _items(reader: MessageReader, items: Items) -> Iterator[Record]:
    """Messages in a row are one conversation; anything else is recognised by its keys."""
    for loose, run in groupby(items, lambda pair: _layout(pair[1]) is None):
        if loose:
            yield from reader.conversation({}, run)
            continue
        for position, item in run:
            try:
                yield from _LAYOUTS[_layout(item) or ""](reader, position, item)
            except (AttributeError, TypeError, LookupError, ValueError):
                yield Problem(position, f"it starts like a {_layout(item)} record but is malformed")


def _layout(item: object) -> str | None:
    if isinstance(item, list):
        return "conversation"
    if not isinstance(item, dict):
        return None
    if "mapping" in item:
        return "ChatGPT"
    if "chat_messages" in item:
        return "Claude"
    if isinstance(item.get("conversation"), dict):
        return "LoCoMo"
    if _message_list(item) is not None:
        return "conversation"
    if open_webui.is_chat(item):
        return "Open WebUI"
    if "memory" in item:
        return "Mem0"
    return None if is_message(item) else "unknown"


def _message_list(item: Json) -> list[object] | None:
    lists = (*_MESSAGE_LISTS, "conversation", "conversations")
    return next((v for k, v in item.items() if plain_key(k) in lists and isinstance(v, list)), None)


def _conversation(
    reader: MessageReader, position: str, item: Json | list[object]
) -> Iterator[Record]:
    head, messages = ({}, item) if isinstance(item, list) else (item, _message_list(item) or [])
    prefix = "" if position == "the document" else f"{position}, "
    yield from reader.conversation(
        head, ((f"{prefix}message {n}", m) for n, m in enumerate(messages, 1))
    )


def _unknown(reader: MessageReader, position: str, item: Json) -> Iterator[Record]:
    keys = ", ".join(list(item)[:6])[:100] or "none"
    yield Problem(position, f'not a message: it has no "content" or "role" (its keys: {keys})')


def _mem0(reader: MessageReader, position: str, item: Json) -> Iterator[Record]:
    """Its Python client writes snake_case, its TypeScript client camelCase, or a mix."""
    fields = {plain_key(key): value for key, value in item.items()}
    kept = ("id", *MEM0_OWNERS, "categories", "metadata", "expiration_date", "immutable", "role")
    metadata = {key: fields[plain_key(key)] for key in kept if fields.get(plain_key(key))}
    owners = [metadata.get(owner) for owner in MEM0_OWNERS]
    if run := fields.get("sessionid"):  # Mem0's lists call the run that
        metadata.setdefault("run_id", run)
    try:
        created = reader.times.read(fields.get("createdat"))
        note = {
            "content": item["memory"],
            "createdAt": created,
            "source": MEM0_SOURCE,
            "metadata": metadata,
        }
        body = NoteCreate.model_validate(note)
        yield note_record(position, body, *owners, created and created.timestamp())
    except ValueError as error:
        yield Problem.of(position, error)


def _fact(reader: MessageReader, position: str, item: object) -> Record:
    """A fact in Memory Soda's export."""
    if not isinstance(item, dict):
        return Problem(position, "expected an object")
    try:
        times = {
            key: reader.times.read(item.get(key)) for key in ("validAt", "validUntil", "invalidAt")
        }
        body = FactCreate.model_validate(item | times)
        quote = item.get("sourceQuote")
        quote = clean_json(quote) if isinstance(quote, str) else None
        return FactRecord(
            position, digest(item.get("factId"), body), body, quote, times["invalidAt"]
        )
    except ValueError as error:
        return Problem.of(position, error)


def _our_section(stream: JsonStream, head: Json, section: str) -> Iterator[Record]:
    if head.get("version") != exported.VERSION:
        raise UnreadableFile(
            f"This export has format version {head.get('version')}, and this Memshelf reads "
            f"version {exported.VERSION}. Upgrade Memshelf."
        )
    if section == "documents":
        for number, _ in enumerate(stream.items(), 1):
            yield _stored(f"document {number}", exported.ExportedDocument, _nested(stream))
        return
    if section != "threads":
        if section not in exported.SECTIONS:
            raise UnreadableFile(f"This export has an unknown section, {section[:40]!r}")
        for position, item in _numbered(stream, section):
            yield _stored(position, exported.SECTIONS[section], item)
        return
    for number, _ in enumerate(stream.items(), 1):
        fields: Json = {}
        for key in stream.keys():
            if key != "messages":
                fields[key] = stream.value()
                continue
            yield (thread := _stored(f"thread {number}", exported.ThreadHead, fields))
            for position, item in _numbered(stream, f"thread {number}, message"):
                if isinstance(thread, StoredRecord):
                    yield _stored(position, exported.ExportedMessage, item, thread.row)


def _nested(stream: JsonStream) -> Json:
    """An object whose lists may be too long to parse as one value."""
    return {
        key: [stream.value() for _ in stream.items()] if stream.peek() == "[" else stream.value()
        for key in stream.keys()
    }


def _stored(
    position: str, model: type[BaseModel], item: object, parent: BaseModel | None = None
) -> Record:
    try:
        return StoredRecord(position, model.model_validate(clean_json(item, depth=-2)), parent)
    except ValueError as error:
        return Problem.of(position, error)


_LAYOUTS = {
    "ChatGPT": assistants.chatgpt,
    "Claude": assistants.claude,
    "LoCoMo": assistants.locomo,
    "Open WebUI": open_webui.read_chat,
    "conversation": _conversation,
    "Mem0": _mem0,
    "unknown": _unknown,
}
