"""OpenAI's chat messages. A plain role and content is one of these."""

import re

from app.database.models.base import Json
from app.memory.messages.formats.files import COMMON_TYPES, PDF, Attachment
from app.memory.messages.formats.inner import (
    Format,
    Role,
    Step,
    arguments_text,
    call,
    mapping,
    objects,
    only,
    parts_of,
    role_of,
    safe_id,
    safe_name,
    string,
)

# What OpenAI's chat, or a server like it, puts beside `content` and wants back.
EXTRAS = ("refusal", "reasoning_content", "reasoning_details")
_REASONING = ("reasoning", "thinking", "reasoning_text", "summary_text")
_SEALED_REASONING = ("redacted_thinking", "reasoning-file")
_NOT_IN_A_SPEAKER = re.compile(r"[\s<|\\/>]+")


def read_part(step: Step, part: Json) -> None:
    kind = part.get("type")
    if kind in (*_REASONING, *_SEALED_REASONING) or part.get("thought") is True:
        step.keep_unsaid(part, is_reasoning=True)
    elif isinstance(text := part.get("text", part.get("refusal")), str):
        step.texts.append(text)
    elif kind in ("image_url", "input_image"):
        image = part.get("image_url")
        step.attach(mapping(image).get("url", image), "image/*", part)
    elif kind in ("file", "input_file"):
        file = mapping(part.get("file", part))
        step.attach(file.get("file_data") or file.get("file_url"), PDF, part)
    elif kind == "input_audio":
        audio = mapping(part.get("input_audio"))
        step.attach(audio.get("data"), f"audio/{string(audio.get('format')) or '*'}", part)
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
    step = Step(role_of(message))
    for each in objects(message.get("tool_calls")):
        google = mapping(mapping(each.get("extra_content")).get("google"))
        step.add_call(each, google.get("thought_signature"))
    name = string(message.get("name")) or None
    if step.role == "tool":
        step.call_id, step.tool_name = string(message.get("tool_call_id")) or None, name
    else:
        step.speaker = name
    for part in parts_of(message.get("content") or message.get("refusal")):
        read_part(step, part)
    if reasoning := message.get("reasoning_content") or message.get("reasoning_details"):
        step.keep_unsaid(reasoning, is_reasoning=True)
    return [step]


def takes(file: Attachment, role: Role) -> bool:
    is_there = file.is_reachable if file.is_image else bool(file.base64)
    return role == "user" and file.media_type in COMMON_TYPES and is_there


def _part(attachment: Attachment) -> Json:
    if attachment.is_image:
        return {"type": "image_url", "image_url": {"url": attachment.url}}
    return {"type": "file", "file": {"filename": "file.pdf", "file_data": attachment.url}}


def content_of(step: Step) -> str | list[Json]:
    if not step.attachments:
        return step.text
    return [*parts_of(step.text or None), *map(_part, step.attachments)]


def _write(step: Step) -> list[Json]:
    if step.role == "tool":
        return [{"role": "tool", "tool_call_id": safe_id(step.call_id), "content": step.text}]
    message = {"role": step.role, "content": content_of(step) or None}
    calls = [call(safe_id(c["id"]), safe_name(c), arguments_text(c)) for c in step.calls]
    extras = only({"name": step.speaker, "tool_calls": calls or None}, "name", "tool_calls")
    return [message | extras] if message["content"] or step.calls else []


def with_safe_speakers(prompt: list[Json]) -> list[Json]:
    """OpenAI refuses a `name` such as "Ana Silva"."""
    return [
        message | {"name": _NOT_IN_A_SPEAKER.sub("_", name)[:64]}
        if (name := string(message.get("name")))
        else message
        for message in prompt
    ]


def _join(first: Json, second: Json) -> Json | None:
    """Calls that were made together must be in one message, with their results right after."""
    if first.get("tool_calls") and second.get("tool_calls") and not second["content"]:
        return first | {"tool_calls": first["tool_calls"] + second["tool_calls"]}
    if first.get("tool_calls") and second["role"] == "assistant":
        calls = first["tool_calls"] + second.get("tool_calls", [])
        content = parts_of(first["content"]) + parts_of(second["content"])
        return first | {"content": content, "tool_calls": calls}
    return None


FORMAT = Format(_trim, _read, _write, takes, _join, with_safe_speakers)
