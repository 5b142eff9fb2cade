"""The UI messages of Vercel's AI SDK. One holds a whole reply, with its calls and results."""

from uuid import uuid4

from app.database.models.base import Json
from app.memory.messages.formats.inner import (
    Format,
    Step,
    arguments_of,
    as_text,
    call,
    name_of,
    objects,
    only,
    role_of,
    string,
)
from app.memory.messages.formats.openai import read_part
from app.memory.messages.formats.vercel import signature_in, signed

_ANSWERED = ("output-available", "output-error", "output-denied")


def _read(message: Json) -> list[Step]:
    role = role_of(message)
    steps: list[Step] = []
    step, results = Step(role), list[Step]()
    for part in objects(message.get("parts")):
        kind = string(part.get("type"))
        if kind in ("step-start", "steering-message"):
            steps += [step, *results]
            step, results = Step(role), []
            if kind == "steering-message":  # what the user said while the reply was under way
                steps += _read({"role": "user", "parts": part.get("parts")})
        elif "toolCallId" in part and not part.get("providerExecuted"):
            call_id = string(part["toolCallId"]) or None
            name = string(part.get("toolName")) or kind.removeprefix("tool-")
            signature = signature_in(part.get("callProviderMetadata"))
            step.add_call(call(call_id, name, part.get("input")), signature)
            if (state := part.get("state")) in _ANSWERED:
                text = as_text(part.get("output", part.get("errorText")))
                failed = state != "output-available"
                results.append(Step("tool", [text], call_id=call_id, tool_name=name, failed=failed))
        elif kind == "file":
            step.attach(part.get("url"), part.get("mediaType"), part)
        elif not kind.startswith(("data-", "source-")):  # those never reach the model
            read_part(step, part)
    return [each for each in (*steps, step, *results) if not each.is_blank] or [step]


def _write(step: Step) -> list[Json]:
    parts: list[Json] = []
    if step.role == "tool":
        outcome = {"state": "output-available", "output": step.text}
        if step.failed:
            outcome = {"state": "output-error", "errorText": step.text}
        return [{"role": "tool", "parts": [{"toolCallId": step.call_id} | outcome]}]
    parts += [{"type": "text", "text": step.text}] if step.text else []
    parts += [{"type": "file", "url": a.url, "mediaType": a.media_type} for a in step.attachments]
    calls: list[Json] = [
        {"type": f"tool-{name_of(each)}", "toolCallId": each["id"], "state": "input-available"}
        | {"input": arguments_of(each)}
        for each in step.calls
    ]
    parts += signed(step, calls, "callProviderMetadata")
    return [{"id": str(uuid4()), "role": step.role, "parts": parts}]


def _join(first: Json, second: Json) -> Json | None:
    """A result is no message here. It goes into the part that made the call."""
    parts = objects(first["parts"])
    if second["role"] == "tool":
        outcomes = {string(each.get("toolCallId")): each for each in objects(second["parts"])}
        return first | {"parts": [p | outcomes.get(string(p.get("toolCallId")), {}) for p in parts]}
    if second["role"] == "assistant" and any(p.get("state") == "input-available" for p in parts):
        return first | {"parts": parts + second["parts"]}
    return None


FORMAT = Format(
    lambda message: only(message, "id", "role", "parts", "metadata"),
    _read,
    _write,
    lambda file, role: role != "tool" and file.is_reachable,
    _join,
    system_apart=True,
)
