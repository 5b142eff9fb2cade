"""The one form that every library's messages are read into, and written from.

A reader takes any JSON: a field of the wrong type counts as missing.
"""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from app.database.models.base import Json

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


@dataclass(frozen=True)
class Attachment:
    """An image or a document. One that came inline has a data URL."""

    url: str
    media_type: str

    @classmethod
    def of(cls, source: str, media_type: str) -> "Attachment":
        """From a URL, or from base64."""
        if source.startswith("data:"):
            return cls(source, source[5:200].partition(";")[0].partition(",")[0] or media_type)
        is_url = ":" in source[:20]
        return cls(source if is_url else f"data:{media_type};base64,{source}", media_type)

    @property
    def is_image(self) -> bool:
        return self.media_type.startswith("image/")

    @property
    def base64(self) -> str | None:
        return self.url.partition(";base64,")[2] if self.url.startswith("data:") else None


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

    @property
    def text(self) -> str:
        return "\n".join(self.texts)

    @property
    def is_portable(self) -> bool:
        """It has something that another library's form can hold."""
        return bool(self.role == "tool" or any(self.texts) or self.attachments or self.calls)

    @property
    def is_blank(self) -> bool:
        return not self.is_portable and not self.unsaid

    def attach(self, source: object, media_type: object, part: Json) -> None:
        """A file that only a provider's id names is of no use to another."""
        if isinstance(source, str) and source:
            kind = string(media_type) or "application/octet-stream"
            self.attachments.append(Attachment.of(source, kind))
        else:
            self.keep_unsaid(part)

    def keep_unsaid(self, part: object) -> None:
        self.unsaid.append(" ".join(_words(part)))


@dataclass(frozen=True)
class Format:
    # The fields of a message that the library takes back.
    trim: Callable[[Json], Json]
    read: Callable[[Json], list[Step]]
    write: Callable[[Step], list[Json]]
    # Two messages that follow each other as one, where the library needs that.
    join: Callable[[Json, Json], Json | None] = lambda *_: None
    # The library takes its system prompt beside the messages.
    system_apart: bool = False
    opens_with_user: bool = False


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
