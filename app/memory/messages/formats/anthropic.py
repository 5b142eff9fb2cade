"""Anthropic's messages of content blocks."""

import re

from app.database.models.base import Json
from app.memory.messages.formats.inner import (
    Attachment,
    Format,
    Step,
    arguments_of,
    call,
    mapping,
    name_of,
    only,
    parts_of,
    role_of,
    string,
    with_results,
)
from app.memory.messages.formats.openai import read_part

_BLOCKS = ("thinking", "redacted_thinking", "search_result", "container_upload")
_NOT_IN_AN_ID = re.compile(r"[^A-Za-z0-9_-]")


def is_block(part: Json) -> bool:
    kind = string(part.get("type"))
    marked = any(name in part for name in ("source", "cache_control", "citations"))
    return marked or kind in _BLOCKS or kind.endswith(("tool_use", "tool_result"))


def _read_block(step: Step, block: Json) -> None:
    source = mapping(block.get("source"))
    if source.get("type") in ("base64", "url"):
        fallback = "image/*" if block.get("type") == "image" else "application/pdf"
        data = source.get("data") or source.get("url")
        step.attach(data, source.get("media_type") or fallback, block)
    else:
        read_part(step, block)


def _read(message: Json) -> list[Step]:
    step, results = Step(role_of(message)), []
    for block in parts_of(message.get("content")):
        if block.get("type") == "tool_use":
            step.calls.append(call(block.get("id"), block.get("name"), block.get("input")))
        elif block.get("type") == "tool_result":
            result = Step("tool", call_id=string(block.get("tool_use_id")) or None)
            result.failed = block.get("is_error") is True
            for inner in parts_of(block.get("content")):
                _read_block(result, inner)
            results.append(result)
        else:
            _read_block(step, block)
    return with_results(results, step)


def _block(attachment: Attachment) -> Json:
    source = {"type": "url", "url": attachment.url}
    if data := attachment.base64:
        source = {"type": "base64", "media_type": attachment.media_type, "data": data}
    return {"type": "image" if attachment.is_image else "document", "source": source}


def _id(call_id: object) -> str:
    return _NOT_IN_AN_ID.sub("_", str(call_id))


def _write(step: Step) -> list[Json]:
    if step.role == "tool":
        result = {"type": "tool_result", "tool_use_id": _id(step.call_id), "content": step.text}
        return [{"role": "user", "content": [result | ({"is_error": True} if step.failed else {})]}]
    blocks = [_block(each) for each in step.attachments if step.role == "user"]
    blocks += [
        {"type": "tool_use", "id": _id(c["id"]), "name": name_of(c), "input": arguments_of(c)}
        for c in step.calls
    ]
    said = step.text if step.text.strip() else None
    content = [*parts_of(said), *blocks] if blocks else said
    return [{"role": step.role, "content": content}] if content else []


def _join(first: Json, second: Json) -> Json | None:
    """All the results of a message's calls must be in the next one."""
    blocks, later = parts_of(first["content"]), parts_of(second["content"])
    kinds = {string(block.get("type")) for block in blocks}
    more_results = kinds == {"tool_result"} and later and later[0].get("type") == "tool_result"
    if first["role"] == second["role"] and ("tool_use" in kinds or more_results):
        return first | {"content": blocks + later}
    return None


FORMAT = Format(
    lambda message: only(message, "role", "content"),
    _read,
    _write,
    _join,
    system_apart=True,
    opens_with_user=True,
)
