"""The items of OpenAI's Responses API, which its Agents SDK uses too."""

from app.database.models.base import Json
from app.memory.messages.formats.inner import (
    Attachment,
    Format,
    Step,
    as_text,
    call,
    mapping,
    name_of,
    objects,
    parts_of,
    role_of,
    string,
)
from app.memory.messages.formats.openai import read_part

PARTS = ("input_text", "output_text", "input_image", "input_file")
_ITEMS = ("reasoning", "item_reference", "compaction", "mcp_list_tools")
_OURS = ("createdAt", "created_at", "metadata", "tokens", "model", "latencyMs", "latency_ms")


def is_item(message: Json) -> bool:
    """One that is no message, and so has no role."""
    kind = string(message.get("type"))
    has_id = bool(kind) and ("id" in message or "call_id" in message)
    return has_id or kind in _ITEMS or kind.endswith(("_call", "_output", "_request", "_response"))


def _trim(item: Json) -> Json:
    ours: tuple[str, ...] = (*_OURS, "name") if "role" in item else _OURS
    ours += () if "type" in item else ("id",)
    return {name: value for name, value in item.items() if name not in ours}


def _read(item: Json) -> list[Step]:
    kind, call_id = string(item.get("type")), string(item.get("call_id"))
    step = Step("assistant")
    if "role" in item:
        step.role = role_of(item)
        for part in parts_of(item.get("content")):
            read_part(step, part)
    elif call_id and kind.endswith("_output"):
        step.role, step.call_id = "tool", call_id
        output = item.get("output")
        for part in parts_of(output):
            read_part(step, part)
    elif call_id and kind.endswith("_call"):
        given = (item.get(name) for name in ("arguments", "input", "action", "operation"))
        step.calls.append(call(call_id, item.get("name") or kind, next(filter(None, given), None)))
    else:
        step.keep_unsaid({name: item[name] for name in item if name != "result"})
    return [step]


def _part(attachment: Attachment) -> Json:
    if attachment.is_image:
        return {"type": "input_image", "image_url": attachment.url, "detail": "auto"}
    if attachment.base64:
        return {"type": "input_file", "filename": "file", "file_data": attachment.url}
    return {"type": "input_file", "file_url": attachment.url}


def _write(step: Step) -> list[Json]:
    if step.role == "tool":
        return [{"type": "function_call_output", "call_id": step.call_id, "output": step.text}]
    content: object = step.text
    if step.role == "user" and step.attachments:
        said = [{"type": "input_text", "text": step.text}] if step.text else []
        content = [*said, *map(_part, step.attachments)]
    calls = [
        {
            "type": "function_call",
            "call_id": each["id"],
            "name": name_of(each),
            "arguments": as_text(mapping(each.get("function")).get("arguments")) or "{}",
        }
        for each in objects(step.calls)
    ]
    return [{"role": step.role, "content": content}, *calls] if content else calls


FORMAT = Format(_trim, _read, _write)
