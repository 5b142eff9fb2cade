"""Messages as each library writes them. A message's shape tells which library it is from."""

from dataclasses import dataclass
from typing import Literal

from app.database.models.base import Json
from app.memory.messages.formats import (
    anthropic,
    gemini,
    langchain,
    openai,
    responses,
    vercel,
    vercel_ui,
)
from app.memory.messages.formats.inner import ROLES, Format, Role, Step, objects, string

FormatName = Literal[
    "openai", "responses", "anthropic", "gemini", "vercel", "vercel-ui", "langchain"
]
FORMATS: dict[FormatName, Format] = {
    "openai": openai.FORMAT,
    "responses": responses.FORMAT,
    "anthropic": anthropic.FORMAT,
    "gemini": gemini.FORMAT,
    "vercel": vercel.FORMAT,
    "vercel-ui": vercel_ui.FORMAT,
    "langchain": langchain.FORMAT,
}
_CALL_FIELDS = ("toolCalls", "tool_calls", "toolCallId", "tool_call_id")
_GEMINI_ROLES = (None, "model", "function", *ROLES)


@dataclass(frozen=True)
class ParsedMessage:
    """A message, both as its library takes it back and in the inner form."""

    format: FormatName
    original: Json
    steps: list[Step]

    @property
    def role(self) -> Role:
        """Some libraries send results under the user's role. They are not the user's words."""
        return next((step.role for step in self.steps if step.role != "tool"), "tool")

    @property
    def text(self) -> str:
        role = self.role
        return "\n".join(step.text for step in self.steps if step.role == role and step.texts)

    @property
    def is_blank(self) -> bool:
        return all(step.is_blank for step in self.steps)

    def is_written_as(self, name: FormatName) -> bool:
        """Text parts are the same in several libraries, and two have the `developer` role."""
        if self.format != "openai":
            return name == self.format
        role, content = self.original["role"], self.original["content"]
        if name == "openai":
            return role != "tool" or self.original.get("tool_call_id") == self.steps[0].call_id
        if self.original.keys() != {"role", "content"} or role == "tool":
            return False
        if name == "responses":
            return isinstance(content, str)
        [step] = self.steps
        only_text = all(part.keys() == {"type", "text"} for part in objects(content))
        is_plain = only_text and all(map(str.strip, step.texts)) and not step.unsaid
        return name in ("anthropic", "vercel") and is_plain


def read(message: Json) -> ParsedMessage | None:
    """None if it is no library's message."""
    if (name := _format_of(message)) is None:
        return None
    original = FORMATS[name].trim(message)
    return ParsedMessage(name, original, FORMATS[name].read(original))


def _format_of(message: Json) -> FormatName | None:
    role = message.get("role")
    has_role = string(role) in ROLES
    if has_role and any(message.get(name) for name in _CALL_FIELDS):
        return "openai"
    if isinstance(message.get("parts"), list) and not message.get("content"):
        if has_role and any("type" in part for part in objects(message["parts"])):
            return "vercel-ui"
        return "gemini" if role in _GEMINI_ROLES else None
    if has_role:
        return _format_by_content(message)
    if role is None and langchain.type_of(message):
        return "langchain"
    return "responses" if "role" not in message and responses.is_item(message) else None


def _format_by_content(message: Json) -> FormatName:
    parts = objects(message.get("content"))
    if "providerOptions" in message or any(map(vercel.is_part, parts)):
        return "vercel"
    if "stop_reason" in message or any(map(anthropic.is_block, parts)):
        return "anthropic"
    if message.get("type") == "message" or any(p.get("type") in responses.PARTS for p in parts):
        return "responses"
    return "openai"
