"""Converts between a message as its library wrote it and the fields that we store and return."""

from typing import Annotated

from pydantic import AfterValidator

from app.database.models import Message
from app.database.models.base import Json
from app.memory.messages import formats
from app.memory.messages.formats.inner import ROLES, string
from app.memory.messages.formats.openai import EXTRAS
from app.text.cleaning import clean_json

Content = str | list[Json] | None


def checked_content(value: object) -> object:
    if isinstance(value, list):
        for part in value:
            if not isinstance(part, dict) or not isinstance(part.get("type"), str):
                raise ValueError('each part must be an object with a "type"')
            if part["type"] == "text" and not isinstance(part.get("text"), str):
                raise ValueError('a text part must have a "text" string')
    elif not isinstance(value, str | None):
        raise ValueError("must be a string or a list of parts")
    return clean_json(value)


def text_of(content: Content) -> str:
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if isinstance(part.get("text"), str))
    return content or ""


def _readable(original: Json) -> Json:
    if formats.read(original) is None:
        raise ValueError("is in no library's form")
    if has_role_and_content(original):
        checked_content(original["content"])
    return original


Original = Annotated[Json, AfterValidator(_readable)]


def has_role_and_content(original: Json) -> bool:
    """As opposed to a form that has parts, or a type, in their place."""
    return string(original.get("role")) in ROLES and "content" in original


def in_our_fields(message: Json) -> Json:
    """Adds `original` to a message in another form than OpenAI's chat, and the fields it lacks."""
    own_id = message.get("id")
    fields = message | {"id": str(own_id) if type(own_id) is int else own_id or None}
    fields["original"] = None
    if (reading := formats.read(message)) is None:
        return fields
    original, role = reading.original, message.get("role")
    if reading.format == "responses" and "type" in message:
        fields["id"] = None  # the provider's, which agents take out of a session and put back
    if has_role_and_content(original):
        is_plain = reading.format == "openai" and not original.keys() & EXTRAS
        fields["role"] = ROLES[string(role)]
        if (is_plain and role != "developer") or (reading.is_blank and not original["content"]):
            return fields
    else:
        first = reading.steps[0]
        fields |= {
            "role": reading.role,
            "content": reading.text,
            "id": fields["id"] if reading.format != "langchain" else original.get("id"),
            "name": first.speaker or (message.get("name") if "parts" in original else None),
            "toolCalls": first.calls if reading.role == "assistant" else None,
            "toolCallId": first.call_id and first.call_id[:256],
        }
        if "metadata" in original and not isinstance(original["metadata"], dict):
            del fields["metadata"]
        if reading.is_blank:
            return fields
    return fields | {"original": clean_json(original, depth=-1)}


def sent_content(message: Message) -> Content:
    original = message.original or {}
    given: Content = original["content"] if has_role_and_content(original) else message.parts
    return given or message.content or ("" if message.role == "tool" else None)


def sent_role(role: str, original: Json | None) -> str:
    """A result that Anthropic's form sends as the user's is stored as a tool's."""
    return ROLES[original["role"]] if original and has_role_and_content(original) else role
