"""The model messages of Vercel's AI SDK."""

from app.database.models.base import Json
from app.memory.messages.formats.files import Attachment
from app.memory.messages.formats.inner import (
    Format,
    Role,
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

# In a message, or in a tool's result.
_FILES = ("image", "file", "media", "image-data", "image-url", "file-data", "file-url")


def is_part(part: Json) -> bool:
    kind = string(part.get("type"))
    marked = any(name in part for name in ("providerOptions", "mediaType", "image"))
    return marked or kind == "reasoning" or kind.startswith("tool-")


def signature_in(options: object) -> object:
    """Gemini's thought signature, which is under the name of whichever provider served it."""
    found = (mapping(each).get("thoughtSignature") for each in mapping(options).values())
    return next(filter(None, found), None)


def signed(step: Step, calls: list[Json], field: str) -> list[Json]:
    if step.signature:
        calls[0][field] = {"google": {"thoughtSignature": step.signature}}
    return calls


def _read_part(step: Step, part: Json) -> None:
    if (kind := part.get("type")) not in _FILES:
        return read_part(step, part)
    source = part.get("image") or part.get("data") or part.get("url")
    # AI SDK 7 tags a file's data as `data`, `url`, `text` or `reference`.
    tagged = mapping(source)
    if tagged.get("type") == "text":
        return step.attach_text(string(tagged.get("text")), part)
    media_type = part.get("mediaType") or ("image/*" if string(kind).startswith("image") else None)
    return step.attach(tagged.get("data") or tagged.get("url") or source, media_type, part)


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
            _read_part(step, inner)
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
            made = call(part.get("toolCallId"), part.get("toolName"), given)
            step.add_call(made, signature_in(part.get("providerOptions")))
        elif kind == "tool-result" and role == "tool":
            results.append(_result(part))
        else:
            _read_part(step, part)
            if approval_id := string(part.get("approvalId")):
                (step.answers if role == "tool" else step.asks).append(approval_id)
    return with_results(results, step)


def _takes(file: Attachment, role: Role) -> bool:
    return bool(file.base64) if role == "tool" else file.is_reachable


def _write(step: Step) -> list[Json]:
    if step.role == "tool":
        output: Json = {"type": "error-text" if step.failed else "text", "value": step.text}
        if files := [
            {"type": "image-data" if each.is_image else "file-data", "data": each.base64}
            | {"mediaType": each.media_type}
            for each in step.attachments
        ]:
            output = {"type": "content", "value": [*parts_of(step.text or None), *files]}
        names = {"toolCallId": step.call_id, "toolName": step.tool_name}
        return [{"role": "tool", "content": [{"type": "tool-result", **names, "output": output}]}]
    parts: list[Json] = [
        {"type": "file", "data": each.url, "mediaType": each.media_type}
        for each in step.attachments
    ]
    calls: list[Json] = [
        {"type": "tool-call", "toolCallId": c["id"], "toolName": name_of(c)}
        | {"input": arguments_of(c)}
        for c in step.calls
    ]
    parts += signed(step, calls, "providerOptions")
    content = [*parts_of(step.text or None), *parts] if parts else step.text
    return [{"role": step.role, "content": content}]


def _join(first: Json, second: Json) -> Json | None:
    parts = parts_of(first["content"])
    waits = any(p.get("type") == "tool-call" and not p.get("providerExecuted") for p in parts)
    if waits and second["role"] == "assistant":
        return first | {"content": parts + parts_of(second["content"])}
    return None


def _untagged(parts: object, *, in_result: bool = False) -> object:
    """AI SDK 7 wants a `URL` object under the tag `url`, and JSON has none. It takes a string."""
    if not isinstance(parts, list):
        return parts
    mended = []
    for part in parts_of(parts):
        data, output = mapping(part.get("data")), mapping(part.get("output"))
        if data.get("type") == "url" and in_result:
            mended.append({"type": "file-url", "url": data.get("url")} | only(part, "mediaType"))
        elif data.get("type") == "url":
            mended.append(part | {"data": data.get("url")})
        elif output.get("type") == "content":
            value = _untagged(output.get("value"), in_result=True)
            mended.append(part | {"output": output | {"value": value}})
        else:
            mended.append(part)
    return mended


FORMAT = Format(
    lambda message: only(message, "role", "content", "providerOptions"),
    _read,
    _write,
    _takes,
    _join,
    lambda prompt: [each | {"content": _untagged(each.get("content"))} for each in prompt],
    system_apart=True,
)
