"""The model messages of Vercel's AI SDK."""

from app.database.models.base import Json
from app.memory.messages.formats.inner import (
    Format,
    Step,
    arguments_of,
    as_text,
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


def is_part(part: Json) -> bool:
    kind = string(part.get("type"))
    marked = any(name in part for name in ("providerOptions", "mediaType", "image"))
    return marked or kind == "reasoning" or kind.startswith("tool-")


def _result(part: Json) -> Step:
    output = mapping(part.get("output"))
    kind = string(output.get("type"))
    step = Step(
        "tool",
        call_id=string(part.get("toolCallId")) or None,
        tool_name=string(part.get("toolName")) or None,
        failed=kind.startswith(("error", "execution-denied")),
    )
    if kind == "content":
        for inner in parts_of(output.get("value")):
            read_part(step, inner)
    else:
        given = output.get("value", output.get("reason")) if kind else part.get("output")
        step.texts.append(as_text(part.get("result", given)))
    return step


def _read(message: Json) -> list[Step]:
    role, results = role_of(message), []
    # What a tool message holds beside results, such as an approval, answers no call.
    step = Step("assistant" if role == "tool" else role)
    for part in parts_of(message.get("content")):
        kind = part.get("type")
        if kind == "tool-call" and not part.get("providerExecuted"):
            given = part.get("input", part.get("args"))
            step.calls.append(call(part.get("toolCallId"), part.get("toolName"), given))
        elif kind == "tool-result" and role == "tool":
            results.append(_result(part))
        elif kind in ("image", "file"):
            media_type = part.get("mediaType") or ("image/*" if kind == "image" else None)
            step.attach(part.get("image") or part.get("data"), media_type, part)
        else:
            read_part(step, part)
    return with_results(results, step)


def _write(step: Step) -> list[Json]:
    if step.role == "tool":
        output = {"type": "error-text" if step.failed else "text", "value": step.text}
        names = {"toolCallId": step.call_id, "toolName": step.tool_name}
        return [{"role": "tool", "content": [{"type": "tool-result", **names, "output": output}]}]
    parts: list[Json] = [
        {"type": "file", "data": each.url, "mediaType": each.media_type}
        for each in step.attachments
    ]
    parts += [
        {"type": "tool-call", "toolCallId": c["id"], "toolName": name_of(c)}
        | {"input": arguments_of(c)}
        for c in step.calls
    ]
    content = [*parts_of(step.text or None), *parts] if parts else step.text
    return [{"role": step.role, "content": content}]


def _join(first: Json, second: Json) -> Json | None:
    parts = parts_of(first["content"])
    waits = any(p.get("type") == "tool-call" and not p.get("providerExecuted") for p in parts)
    if waits and second["role"] == "assistant":
        return first | {"content": parts + parts_of(second["content"])}
    return None


FORMAT = Format(
    lambda message: only(message, "role", "content", "providerOptions"),
    _read,
    _write,
    _join,
    system_apart=True,
)
