"""Reads one message from a JSON object or a CSV row, whatever its fields are called."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain, islice

from app.database.models.base import Json
from app.memory.messages.content import text_of
from app.memory.messages.schemas import MessageCreate
from app.memory.notes.schemas import NoteCreate
from app.memory.sources.notes import content_hash
from app.text.cleaning import clean_json
from app.transfer.importing.records import Conversation, MessageRecord, NoteRecord, Problem, Record
from app.transfer.importing.times import TimeReader

MAX_MESSAGE_CHARS = 2**20

# Our name for a field, and what files call it. The first that is present wins.
_NAMES = {
    "content": "content text message body utterance value parts",
    "role": "role sender from author",
    "name": "name speaker username",
    "time": "createdat timestamp datetime createtime sentat created date time",
    "thread": "threadid conversationid sessionid chatid thread conversation session",
    "id": "messageid id uuid",
    "toolCalls": "toolcalls",
    "toolCallId": "toolcallid",
    "metadata": "metadata",
    "model": "model",
}
_TITLES = ("conversationtitle", "threadtitle", "title", "subject")
_ROLES = {
    **dict.fromkeys(("user", "human", "customer", "me"), "user"),
    **dict.fromkeys(
        ("assistant", "ai", "bot", "model", "gpt", "chatgpt", "claude", "agent"), "assistant"
    ),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool", "function"), "tool"),
}
# How many messages identify a conversation that has neither an id nor times.
_IDENTIFYING = 8
# Repeats are looked for among this many messages, which bounds the memory of a huge thread.
_REMEMBERED = 100_000
# Ids that no other file would give to another conversation: UUIDs and long random tokens.
_UNIQUE_ID = re.compile(r"[\da-f]{8}(?:-[\da-f]{4}){3}|[\da-f]{16}|[\da-z]{24}", re.IGNORECASE)


def plain_key(key: str) -> str:
    return re.sub(r"[\W_]", "", key).lower()


def named(item: Json) -> Json:
    """The item's fields under our names."""
    plain = {plain_key(key): value for key, value in item.items()}
    found = {}
    for name, spellings in _NAMES.items():
        if spelling := next((s for s in spellings.split() if s in plain), None):
            found[name] = plain[spelling]
    if isinstance(plain.get("date"), str) and isinstance(plain.get("time"), str):
        found["time"] = f"{plain['date']} {plain['time']}"
    found["strict_role"] = "role" in plain
    return found


def is_message(item: Json) -> bool:
    return not {"content", "role", "toolCalls"}.isdisjoint(named(item))


def digest(*parts: object) -> str:
    return hashlib.blake2b(repr(parts).encode(errors="replace"), digest_size=16).hexdigest()


def note_record(position: str, body: NoteCreate, *context: object) -> NoteRecord:
    """`context` is what would make the same text another note."""
    return NoteRecord(position, digest(content_hash(body.content), *context), body)


@dataclass
class _Progress:
    conversation: Conversation
    latest: datetime | None
    # How often each message has occurred at one time: people do say "ok" twice.
    repeats: Counter[str] = field(default_factory=Counter)


@dataclass
class MessageReader:
    times: TimeReader
    file: str = ""
    _threads: dict[str, _Progress] = field(default_factory=dict)
    _openings: Counter[str] = field(default_factory=Counter)

    def conversation(
        self, head: Json, items: Iterable[tuple[str, object]], *, unique_id: bool = False
    ) -> Iterator[Record]:
        """Read messages, each given with its position. One may name a thread of its own."""
        items = iter(items)
        first = list(islice(items, _IDENTIFYING))
        if not first:
            return
        try:
            shared = self._conversation(head, [item for _, item in first], unique_id)
        except ValueError as error:
            yield Problem.of(first[0][0], error)
            shared = Conversation(digest(first))
        for position, item in chain(first, items):
            try:
                yield item if isinstance(item, Record) else self._message(position, item, shared)
            except ValueError as error:
                yield Problem.of(position, error)
        self._threads.pop(shared.key, None)

    def _conversation(self, head: Json, first: list[object], unique_id: bool) -> Conversation:
        fields = named(head)
        key = fields.get("thread") or fields.get("id")
        found = head.get("title") or _title(head, "" if unique_id else key, "name")
        title = {"title": found} if found else {}
        if isinstance(key, str | int):
            only_in = None if unique_id else self._only_in(str(key))
        else:
            only_in = self.file
            opening = [self._identity(item) for item in first if isinstance(item, dict)]
            key = digest(opening[:1] if opening and opening[0][-1] else opening)
            self._openings[key] += 1  # two conversations may well open alike
            key += f":{self._openings[key]}"
        tags = head.get("tags")
        metadata = head.get("metadata") if isinstance(head.get("metadata"), dict) else {}
        return Conversation(
            str(key),
            clean_json([str(tag) for tag in tags]) if isinstance(tags, list) else [],
            clean_json(title | (metadata or {})) or None,
            self.times.read(fields.get("time")),
            only_in,
        )

    def _named_by(self, message: Json, key: str) -> Conversation:
        title = _title(message, key)
        metadata = clean_json({"title": title}) if title else None
        return Conversation(key, metadata=metadata, only_in=self._only_in(key))

    def _only_in(self, key: str) -> str | None:
        return None if _UNIQUE_ID.search(key) else self.file

    def _identity(self, item: Json) -> tuple[object, ...]:
        try:
            body = self._body(named(item), None)
        except ValueError:
            return (None,)
        return (
            body.role,
            body.name,
            _comparable(body),
            body.created_at and body.created_at.timestamp(),
        )

    def _message(self, position: str, item: object, shared: Conversation) -> MessageRecord:
        if not isinstance(item, dict):
            raise ValueError('expected an object with "role" and "content"')
        fields = named(item)
        own = fields.get("thread")
        key = str(own).strip() if isinstance(own, str | int) and own != "" else shared.key
        if key not in self._threads:
            conversation = shared if key == shared.key else self._named_by(item, key)
            self._threads[key] = _Progress(conversation, conversation.started_at)
        thread = self._threads[key]
        body = self._body(fields, thread.latest)
        if body.created_at != thread.latest and len(thread.repeats) > _REMEMBERED:
            thread.repeats.clear()
        thread.latest = body.created_at
        moment = body.created_at and body.created_at.timestamp()
        said = digest(
            body.role, body.name, _comparable(body), moment, fields.get("id") and str(fields["id"])
        )
        thread.repeats[said] += 1
        return MessageRecord(position, thread.conversation, f"{said}:{thread.repeats[said]}", body)

    def _body(self, fields: Json, fallback: datetime | None) -> MessageCreate:
        role, name = fields.get("role"), fields.get("name") or None
        if isinstance(role, dict):  # ChatGPT's author
            role = role.get("role")
        label = str(role).strip() if role is not None else ""
        if not label and not name:
            raise ValueError(
                'no "role": give user, assistant, system or tool, or a speaker\'s name'
            )
        known = _ROLES.get((label or str(name).strip()).lower())
        if known is None and label and fields["strict_role"]:
            raise ValueError(f"role {label[:40]!r} is not user, assistant, system or tool")
        if not label:
            name = None if known else name  # the "speaker" may have been a role
        elif known is None:
            name = name or label  # the "sender" was a name
        content = fields.get("content")
        if isinstance(content, list):
            content = [_part(part) for part in content]
        elif type(content) in (int, float):
            content = str(content)
        metadata = fields.get("metadata")
        body = MessageCreate.model_validate(
            {
                "role": known or "user",
                "name": name.strip() if isinstance(name, str) else name,
                "content": content.replace("\r\n", "\n") if isinstance(content, str) else content,
                "createdAt": self.times.read(fields.get("time")) or fallback,
                "metadata": metadata
                if isinstance(metadata, dict)
                else {"metadata": metadata}
                if metadata
                else None,
                **{key: fields.get(key) or None for key in ("toolCalls", "toolCallId", "model")},
            }
        )
        if len(text_of(body.content)) > MAX_MESSAGE_CHARS:
            raise ValueError(f"the message is longer than {MAX_MESSAGE_CHARS} characters")
        return body


def _title(item: Json, key: object, *more_names: str) -> str | None:
    """What the file calls a conversation. Its key will do, if that is a word."""
    plain = {plain_key(name): value for name, value in item.items()}
    given = [plain.get(name) for name in (*_TITLES, *more_names)]
    if isinstance(key, str) and any(map(str.isalpha, key)) and not _UNIQUE_ID.search(key):
        given.append(key)
    return next((t.strip()[:200] for t in given if isinstance(t, str) and t.strip()), None)


def _part(part: object) -> object:
    """Gemini's parts have no type, and some exports list bare strings."""
    if isinstance(part, str):
        return {"type": "text", "text": part}
    if isinstance(part, dict) and "type" not in part:
        return {"type": "text" if "text" in part else "other"} | part
    return part


def _comparable(body: MessageCreate) -> tuple[object, ...]:
    return text_of(body.content), body.tool_calls, body.tool_call_id
