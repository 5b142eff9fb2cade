"""The items of OpenAI's Responses API, which its Agents SDK uses too."""

import mimetypes

from app.database.models.base import Json
from app.memory.messages.formats.files import COMMON_TYPES, Attachment
from app.memory.messages.formats.inner import (
    Format,
    Role,
    Step,
    arguments_text,
    call,
    mapping,
    parts_of,
    role_of,
    safe_id,
    safe_name,
    string,
)
from app.memory.messages.formats.openai import read_part

PARTS = ("input_text", "output_text", "input_image", "input_file")
_ITEMS = ("reasoning", "item_reference", "compaction", "mcp_list_tools")
_ARGUMENTS = ("arguments", "input", "action", "operation", "code")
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
    if kind == "local_shell_call_output":
        call_id = call_id or string(item.get("id"))
    step = Step("assistant")
    if "role" in item:
        step.role = role_of(item)
        for part in parts_of(item.get("content")):
            read_part(step, part)
    elif call_id and kind.endswith("_output"):
        step.role, step.call_id = "tool", call_id
        output = item.get("output", item.get("result"))
        for part in parts_of(output):
            read_part(step, part)
    elif call_id and (kind.endswith("_call") or kind == "program"):
        given = next(filter(None, map(item.get, _ARGUMENTS)), None)
        signature = mapping(item.get("provider_data")).get("thought_signature")
        step.add_call(call(call_id, item.get("name") or kind, given), signature)
    else:
        rest = {name: item[name] for name in item if name != "result"}
        step.keep_unsaid(rest, is_reasoning=kind == "reasoning")
        if kind == "mcp_approval_request":
            step.asks.append(string(item.get("id")))
        elif approval_id := string(item.get("approval_request_id")):
            step.answers.append(approval_id)
    return [step]


def _takes(file: Attachment, role: Role) -> bool:
    is_known = file.media_type in COMMON_TYPES or "officedocument" in file.media_type
    return role in ("user", "tool") and is_known and file.is_reachable


def _part(attachment: Attachment) -> Json:
    if attachment.is_image:
        return {"type": "input_image", "image_url": attachment.url, "detail": "auto"}
    if attachment.base64:
        name = f"file{mimetypes.guess_extension(attachment.media_type) or ''}"
        return {"type": "input_file", "filename": name, "file_data": attachment.url}
    return {"type": "input_file", "file_url": attachment.url}


def _write(step: Step) -> list[Json]:
    content: object = step.text
    if step.attachments:
        said = [{"type": "input_text", "text": step.text}] if step.text else []
        content = [*said, *map(_part, step.attachments)]
    if step.role == "tool":
        call_id = safe_id(step.call_id)
        return [{"type": "function_call_output", "call_id": call_id, "output": content}]
    calls = [
        {
            "type": "function_call",
            "call_id": safe_id(each["id"]),
            "name": safe_name(each),
            "arguments": arguments_text(each),
        }
        for each in step.calls
    ]
    return [{"role": step.role, "content": content}, *calls] if content else calls


def _finish(prompt: list[Json]) -> list[Json]:
    """OpenAI refuses reasoning without the item that it led to, as when a reply was cut short."""
    kept: list[Json] = []
    for item in reversed(prompt):
        leads_on = kept and kept[-1].get("role", "assistant") == "assistant"
        if leads_on or item.get("type") != "reasoning":
            kept.append(item)
    return kept[::-1]


FORMAT = Format(_trim, _read, _write, _takes, finish=_finish)
