"""OpenAI's chat messages. A plain role and content is one of these."""

from app.database.models.base import Json
from app.memory.messages.formats.inner import (
    Attachment,
    Format,
    Step,
    mapping,
    objects,
    only,
    parts_of,
    role_of,
    string,
)

# What OpenAI's chat, or a server like it, puts beside `content` and wants back.
EXTRAS = ("refusal", "reasoning_content", "reasoning_details")
_REASONING = ("reasoning", "thinking", "reasoning_text", "summary_text")


def read_part(step: Step, part: Json) -> None:
    kind = part.get("type")
    if kind in _REASONING or part.get("thought") is True:
        step.keep_unsaid(part)
    elif isinstance(text := part.get("text", part.get("refusal")), str):
        step.texts.append(text)
    elif kind in ("image_url", "input_image"):
        image = part.get("image_url")
        step.attach(mapping(image).get("url", image), "image/*", part)
    elif kind in ("file", "input_file"):
        file = mapping(part.get("file", part))
        step.attach(file.get("file_data") or file.get("file_url"), "application/pdf", part)
    else:
        step.keep_unsaid(part)


def _trim(message: Json) -> Json:
    named = message | {
        "tool_calls": message.get("toolCalls") or message.get("tool_calls") or None,
        "tool_call_id": message.get("toolCallId") or message.get("tool_call_id"),
    }
    content = message.get("content") or ("" if message.get("role") == "tool" else None)
    return {"content": content} | only(named, "role", "name", "tool_calls", "tool_call_id", *EXTRAS)


def _read(message: Json) -> list[Step]:
    step = Step(role_of(message), calls=objects(message.get("tool_calls")))
    name = string(message.get("name")) or None
    if step.role == "tool":
        step.call_id, step.tool_name = string(message.get("tool_call_id")) or None, name
    else:
        step.speaker = name
    for part in parts_of(message.get("content") or message.get("refusal")):
        read_part(step, part)
    if reasoning := message.get("reasoning_content") or message.get("reasoning_details"):
        step.keep_unsaid(reasoning)
    return [step]


def _part(attachment: Attachment) -> Json:
    if attachment.is_image:
        return {"type": "image_url", "image_url": {"url": attachment.url}}
    if attachment.base64:
        return {"type": "file", "file": {"filename": "file", "file_data": attachment.url}}
    return {"type": "text", "text": attachment.url}


def content_of(step: Step) -> str | list[Json]:
    if step.role != "user" or not step.attachments:
        return step.text
    return [*parts_of(step.text or None), *map(_part, step.attachments)]


def _write(step: Step) -> list[Json]:
    if step.role == "tool":
        return [{"role": "tool", "tool_call_id": step.call_id, "content": step.text}]
    message = {"role": step.role, "content": content_of(step) or None}
    extras = only({"name": step.speaker, "tool_calls": step.calls or None}, "name", "tool_calls")
    return [message | extras] if message["content"] or step.calls else []


def _join(first: Json, second: Json) -> Json | None:
    """Calls that were made together must be in one message, with their results right after."""
    if first.get("tool_calls") and second.get("tool_calls") and not second["content"]:
        return first | {"tool_calls": first["tool_calls"] + second["tool_calls"]}
    if first.get("tool_calls") and second["role"] == "assistant":
        calls = first["tool_calls"] + second.get("tool_calls", [])
        content = parts_of(first["content"]) + parts_of(second["content"])
        return first | {"content": content, "tool_calls": calls}
    return None


FORMAT = Format(_trim, _read, _write, _join)
