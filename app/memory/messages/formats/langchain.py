"""LangChain's messages, as `model_dump`, `messages_to_dict`, `dumpd` or `toJSON` writes them."""

from app.database.models.base import Json
from app.memory.messages.formats.anthropic import read_block
from app.memory.messages.formats.inner import (
    Format,
    Role,
    Step,
    arguments_of,
    call,
    mapping,
    objects,
    parts_of,
    safe_id,
    safe_name,
    string,
)
from app.memory.messages.formats.openai import content_of, takes, with_safe_speakers

_ROLES: dict[str, Role] = {"human": "user", "ai": "assistant", "system": "system", "tool": "tool"}
_TYPES = {role: kind for kind, role in _ROLES.items()}
_FIELDS = (
    *("id", "name", "tool_calls", "tool_call_id", "status"),
    *("additional_kwargs", "response_metadata"),
)
# A provider's own record of a call, which `tool_calls` repeats.
_CALL_BLOCKS = ("tool_use", "tool_call", "function_call")
_FILE_BLOCKS = ("image", "file", "audio", "video")
_GEMINI_SIGNATURES = "__gemini_function_call_thought_signatures__"


def type_of(message: Json) -> str | None:
    path = message.get("id") if "lc" in message else None
    name = string(path[-1] if isinstance(path, list) and path else message.get("type"))
    kind = name.removesuffix("Chunk").removesuffix("Message").lower()
    return kind if kind in _ROLES else None


def _trim(message: Json) -> Json:
    fields = mapping(message.get("kwargs") or message.get("data") or message)
    kept = {name: fields[name] for name in _FIELDS if fields.get(name)}
    return {"type": type_of(message), "content": fields.get("content") or ""} | kept


def _read(message: Json) -> list[Step]:
    step = Step(_ROLES[message["type"]], failed=message.get("status") == "error")
    name = string(message.get("name")) or None
    if step.role == "tool":
        step.call_id, step.tool_name = string(message.get("tool_call_id")) or None, name
    else:
        step.speaker = name
    signatures = mapping(mapping(message.get("additional_kwargs")).get(_GEMINI_SIGNATURES))
    for each in objects(message.get("tool_calls")):
        made = call(each.get("id"), each.get("name"), each.get("args"))
        step.add_call(made, signatures.get(made["id"]))
    for part in parts_of(message["content"]):
        data = part.get("url") or part.get("base64") or part.get("data")
        if part.get("type") in _FILE_BLOCKS and data:
            fallback = "image/*" if part["type"] == "image" else None
            step.attach(data, part.get("mime_type") or fallback, part)
        elif not (step.calls and part.get("type") in _CALL_BLOCKS):
            read_block(step, part)
    return [step]


def _write(step: Step) -> list[Json]:
    fields = {
        "name": step.tool_name or step.speaker,
        "tool_call_id": step.call_id and safe_id(step.call_id),
        "status": step.failed and "error",
        "tool_calls": [
            {"type": "tool_call", "id": safe_id(c["id"]), "name": safe_name(c)}
            | {"args": arguments_of(c)}
            for c in step.calls
        ],
    }
    given = {name: value for name, value in fields.items() if value}
    return [{"type": _TYPES[step.role], "content": content_of(step)} | given]


def _join(first: Json, second: Json) -> Json | None:
    if not first.get("tool_calls") or second["type"] != "ai":
        return None
    content = parts_of(first["content"] or None) + parts_of(second["content"] or None)
    calls = objects(first["tool_calls"]) + objects(second.get("tool_calls"))
    return first | {"content": content or "", "tool_calls": calls}


FORMAT = Format(_trim, _read, _write, takes, _join, with_safe_speakers)
