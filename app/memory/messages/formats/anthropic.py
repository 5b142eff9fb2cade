"""Anthropic's messages of content blocks."""

from collections import Counter

from app.database.models.base import Json
from app.memory.messages.formats.files import COMMON_TYPES, PDF, Attachment
from app.memory.messages.formats.inner import (
    Format,
    Role,
    Step,
    arguments_of,
    call,
    mapping,
    objects,
    only,
    parts_of,
    role_of,
    safe_id,
    safe_name,
    string,
    with_results,
)
from app.memory.messages.formats.openai import read_part

_BLOCKS = ("thinking", "redacted_thinking", "search_result", "container_upload", "compaction")


def is_block(part: Json) -> bool:
    kind = string(part.get("type"))
    marked = any(name in part for name in ("source", "cache_control", "citations"))
    return marked or kind in _BLOCKS or kind.endswith(("tool_use", "tool_result"))


def read_block(step: Step, block: Json) -> None:
    source, kind = mapping(block.get("source")), string(block.get("type"))
    if source.get("type") in ("base64", "url", "file"):
        fallback = "image/*" if kind == "image" else PDF
        data = source.get("data") or source.get("url")
        step.attach(data, source.get("media_type") or fallback, block)
    elif kind in ("document", "search_result"):
        content = source.get("data") or source.get("content") or block.get("content")
        texts = [block.get("title"), *(part.get("text") for part in parts_of(content))]
        step.attach_text("\n".join(filter(None, map(string, texts))), block)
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
                read_block(result, inner)
            results.append(result)
        else:
            read_block(step, block)
            # A reply that stops with `pause_turn` has the call, and the next has its result.
            if block.get("type") in ("server_tool_use", "mcp_tool_use"):
                step.asks.append(string(block.get("id")))
            elif answered := string(block.get("tool_use_id")):
                step.answers.append(answered)
    return with_results(results, step)


def _takes(file: Attachment, role: Role) -> bool:
    return role in ("user", "tool") and file.media_type in COMMON_TYPES and file.is_reachable


def _block(attachment: Attachment) -> Json:
    source = {"type": "url", "url": attachment.url}
    if data := attachment.base64:
        source = {"type": "base64", "media_type": attachment.media_type, "data": data}
    return {"type": "image" if attachment.is_image else "document", "source": source}


def _write(step: Step) -> list[Json]:
    blocks = list(map(_block, step.attachments))
    blocks += [
        {"type": "tool_use", "id": safe_id(c["id"]), "name": safe_name(c), "input": arguments_of(c)}
        for c in step.calls
    ]
    said = step.text if step.text.strip() else None
    content = [*parts_of(said), *blocks] if blocks else said
    if step.role == "tool":
        result: Json = {"type": "tool_result", "tool_use_id": safe_id(step.call_id)}
        result |= {"content": content or ""} | ({"is_error": True} if step.failed else {})
        return [{"role": "user", "content": [result]}]
    return [{"role": step.role, "content": content}] if content else []


def _join(first: Json, second: Json) -> Json | None:
    """All the results of a message's calls must be in the next one."""
    blocks, later = parts_of(first["content"]), parts_of(second["content"])
    kinds = {string(block.get("type")) for block in blocks}
    more_results = kinds == {"tool_result"} and later and later[0].get("type") == "tool_result"
    if first["role"] == second["role"] and ("tool_use" in kinds or more_results):
        return first | {"content": blocks + later}
    return None


def _finish(prompt: list[Json]) -> list[Json]:
    """A signed `compaction` block comes first, in place of the messages that it summarises."""
    starts = [
        place
        for place, message in enumerate(prompt)
        for block in objects(message["content"])
        if block.get("type") == "compaction" and block.get("signature")
    ]
    uses = Counter[str]()

    def with_unique_id(block: Json) -> Json:
        """Other providers may number their calls anew in each reply, which Anthropic refuses."""
        name = "id" if block.get("type") == "tool_use" else "tool_use_id"
        call_id = string(block.get(name))
        uses[call_id] += name == "id"
        return block | {name: f"{call_id}_{uses[call_id]}"} if uses[call_id] > 1 else block

    return [
        message | {"content": list(map(with_unique_id, parts_of(message["content"])))}
        if isinstance(message["content"], list)
        else message
        for message in prompt[max(starts, default=0) :]
    ]


FORMAT = Format(
    lambda message: only(message, "role", "content"),
    _read,
    _write,
    _takes,
    _join,
    _finish,
    system_apart=True,
    opens_with_user=True,
)
