"""The one form that every library's messages are read into, and written from.

A reader takes any JSON: a field of the wrong type counts as missing.
"""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from app.database.models.base import Json
from app.memory.messages.formats.files import Attachment

Role = Literal["user", "assistant", "system", "tool"]
ROLES: dict[str, Role] = {
    "user": "user",
    "assistant": "assistant",
    "system": "system",
    "developer": "system",
    "tool": "tool",
}
# Fields whose values are bytes or seals. They would count for far more tokens than they cost.
_OPAQUE = {"data", "signature", "encrypted_content", "encrypted_index", "file_data", "base64"}
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]")
_LONGEST_NAME = 64
_LONGEST_ID = 40


@dataclass
class Step:
    """What one party did: it spoke, it called tools, or it is one tool's result.

    A message is one step or several, since some libraries put many results into one.
    """

    role: Role
    texts: list[str] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)
    # In the form of OpenAI's chat.
    calls: list[Json] = field(default_factory=list)
    # Of a result.
    call_id: str | None = None
    tool_name: str | None = None
    failed: bool = False
    speaker: str | None = None
    # Reasoning, and whatever else only its own library knows. It is counted, but never searched.
    unsaid: list[str] = field(default_factory=list)
    # Some of `unsaid` is more than reasoning, such as a search that the provider ran.
    is_active: bool = False
    # Attached text. Another library gets it as text, but it is not the speaker's own words.
    documents: list[str] = field(default_factory=list)
    # The ids of requests that only its own library knows, as for an approval, and of those that
    # it answers.
    asks: list[str] = field(default_factory=list)
    answers: list[str] = field(default_factory=list)
    # Gemini's thought signature, which is on the first of the calls.
    signature: str | None = None

    @property
    def text(self) -> str:
        return "\n".join(self.texts)

    @property
    def is_portable(self) -> bool:
        """It has something that another library's form can hold."""
        said = any(self.texts) or self.attachments or self.documents
        return bool(self.role == "tool" or said or self.calls)

    @property
    def is_blank(self) -> bool:
        return not self.is_portable and not self.unsaid

    def attach(self, source: object, media_type: object, part: Json) -> None:
        """A file that only a provider's id names is of no use to another."""
        if isinstance(source, str) and source:
            kind = string(media_type) or "application/octet-stream"
            self.attachments.append(Attachment.of(source, kind))
        else:
            self.attach_text("[A file was here, which only another provider can open]", part)

    def attach_text(self, text: str, part: Json) -> None:
        self.documents.append(text)
        self.keep_unsaid(part)

    def keep_unsaid(self, part: object, *, is_reasoning: bool = False) -> None:
        self.unsaid.append(words_of(part))
        self.is_active |= not is_reasoning

    def add_call(self, made: Json, signature: object = None) -> None:
        self.calls.append(made)
        self.signature = self.signature or string(signature) or None

    def fitted(self, takes: Callable[[Attachment, Role], bool]) -> "Step":
        """With text in place of each file that a library does not take."""
        texts, files = [*self.texts, *self.documents], []
        for each in map(Attachment.normalised, self.attachments):
            if not each.is_text and takes(each, self.role):
                files.append(each)
            else:
                texts.append(each.as_text())
        return replace(self, texts=texts, attachments=files, documents=[])


@dataclass(frozen=True)
class Format:
    # The fields of a message that the library takes back.
    trim: Callable[[Json], Json]
    read: Callable[[Json], list[Step]]
    write: Callable[[Step], list[Json]]
    # Whether its API takes a file from this party.
    takes: Callable[[Attachment, Role], bool]
    # Two messages that follow each other as one, where the library needs that.
    join: Callable[[Json, Json], Json | None] = lambda *_: None
    # Sees to the rules of its API that hold for a prompt as a whole.
    finish: Callable[[list[Json]], list[Json]] = list
    # The library takes its system prompt beside the messages.
    system_apart: bool = False
    opens_with_user: bool = False


def words_of(part: object) -> str:
    return " ".join(_words(part))


def _words(value: object) -> Iterable[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            is_bytes = key in _OPAQUE and isinstance(item, str) and " " not in item
            yield from () if is_bytes else _words(item)
    elif isinstance(value, list):
        for item in value:
            yield from _words(item)
    elif value is not None and not str(value).startswith("data:"):
        yield str(value)


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def mapping(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def objects(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def parts_of(content: object) -> list[Json]:
    """A bare string is a text part."""
    items = content if isinstance(content, list) else [content]
    return objects([{"type": "text", "text": i} if isinstance(i, str) else i for i in items])


def role_of(message: Json) -> Role:
    return ROLES.get(string(message.get("role")), "user")


def only(message: Json, *names: str) -> Json:
    return {name: message[name] for name in names if message.get(name) is not None}


def as_text(value: object) -> str:
    if isinstance(value, str | None):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def call(call_id: object, name: object, arguments: object) -> Json:
    function = {"name": string(name), "arguments": as_text(arguments) or "{}"}
    return {"id": string(call_id) or None, "type": "function", "function": function}


def name_of(call: Json) -> str:
    return string(mapping(call.get("function") or call.get("custom") or call).get("name"))


def safe_name(call: Json) -> str:
    """Gemini's tools may have dots in their names, which OpenAI and Anthropic refuse."""
    return _NOT_IN_A_NAME.sub("_", name_of(call))[:_LONGEST_NAME]


def safe_id(call_id: object) -> str:
    """OpenAI refuses a long one, and Anthropic one with other characters than a name's."""
    given = str(call_id)
    if len(given) > _LONGEST_ID:
        return f"call_{hashlib.sha256(given.encode()).hexdigest()[:32]}"
    return _NOT_IN_A_NAME.sub("_", given)


def arguments_text(call: Json) -> str:
    given = as_text(mapping(call.get("function")).get("arguments"))
    return given or as_text(arguments_of(call))


def arguments_of(call: Json) -> Json:
    """What is not a JSON object, as when a model was cut short, comes under "input"."""
    given: Any = mapping(call.get("function")).get("arguments")
    given = given or mapping(call.get("custom")).get("input") or {}
    try:
        parsed = json.loads(given, parse_constant=str) if isinstance(given, str) else given
    except (ValueError, RecursionError):
        parsed = given
    return parsed if isinstance(parsed, dict) else {"input": given}


def with_results(results: Sequence[Step], step: Step) -> list[Step]:
    """Results come before what is said beside them."""
    return [*results] if results and step.is_blank else [*results, step]
