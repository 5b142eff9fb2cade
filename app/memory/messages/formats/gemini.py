"""Gemini's contents. Its Python SDK writes the names in snake_case, and takes either."""

from pydantic.alias_generators import to_snake

from app.database.models.base import Json
from app.memory.messages.formats.files import PDF, Attachment
from app.memory.messages.formats.inner import (
    Format,
    Role,
    Step,
    arguments_of,
    as_text,
    call,
    mapping,
    name_of,
    objects,
    parts_of,
    string,
    with_results,
)

_FROM_URL_SAFE = str.maketrans("-_", "+/")
_RESULT_TYPES = ("image/jpeg", "image/png", "image/webp", PDF)
_TYPES = (*_RESULT_TYPES, "image/heic", "image/heif", "image/*", "audio/", "video/")
# What Gemini's docs give as the thought signature of a call that another model made.
_NO_SIGNATURE = "skip_thought_signature_validator"


def _get(holder: Json, name: str) -> object:
    return holder.get(name) or holder.get(to_snake(name))


def _trim(content: Json) -> Json:
    role = "model" if content.get("role") == "assistant" else content.get("role") or "user"
    parts = [{"text": part} if isinstance(part, str) else part for part in content["parts"]]
    return {"role": role, "parts": parts}


def _result(response: Json) -> Step:
    given = response.get("response")
    fields = mapping(given)
    if len(fields) == 1 and fields.keys() <= {"output", "result", "error"}:
        [given] = fields.values()
    step = Step(
        "tool",
        [as_text(given)] if given != {} else [],
        call_id=string(response.get("id")) or None,
        tool_name=string(response.get("name")) or None,
        failed="error" in fields,
    )
    for part in objects(response.get("parts")):
        _read_part(step, part)
    return step


def _read_part(step: Step, part: Json) -> None:
    if blob := mapping(_get(part, "inlineData")):
        data = string(blob.get("data")).translate(_FROM_URL_SAFE)
        step.attach(data, _get(blob, "mimeType"), part)
    elif file := mapping(_get(part, "fileData")):
        step.attach(_get(file, "fileUri"), _get(file, "mimeType"), part)
    elif isinstance(part.get("text"), str) and not part.get("thought"):
        step.texts.append(part["text"])
    else:
        rest = {name: value for name, value in part.items() if not name.endswith("ignature")}
        step.keep_unsaid(rest, is_reasoning=bool(part.get("thought")) or not rest)


def _read(content: Json) -> list[Step]:
    role = content.get("role")
    step = Step("assistant" if role == "model" else "system" if role == "system" else "user")
    results = []
    for part in parts_of(content.get("parts")):
        if asked := mapping(_get(part, "functionCall")):
            made = call(asked.get("id"), asked.get("name"), asked.get("args"))
            step.add_call(made, _get(part, "thoughtSignature"))
        elif response := mapping(_get(part, "functionResponse")):
            results.append(_result(response))
        else:
            _read_part(step, part)
    return with_results(results, step)


def _takes(file: Attachment, role: Role) -> bool:
    if role == "tool":
        return file.media_type in _RESULT_TYPES and bool(file.base64)
    return file.media_type.startswith(_TYPES)


def _part(attachment: Attachment) -> Json:
    # Gemini wants an exact type, which a bare URL of an image does not tell.
    media_type = attachment.media_type.replace("/*", "/jpeg")
    if data := attachment.base64:
        return {"inlineData": {"mimeType": media_type, "data": data}}
    return {"fileData": {"mimeType": media_type, "fileUri": attachment.url}}


def _write(step: Step) -> list[Json]:
    if step.role == "tool":
        response = {"error" if step.failed else "output": step.text}
        answer: Json = {"id": step.call_id, "name": step.tool_name, "response": response}
        answer |= {"parts": list(map(_part, step.attachments))} if step.attachments else {}
        return [{"role": "user", "parts": [{"functionResponse": answer}]}]
    parts: list[Json] = [{"text": step.text}] if step.text else []
    parts += map(_part, step.attachments)
    parts += [
        {"functionCall": {"id": each["id"], "name": name_of(each), "args": arguments_of(each)}}
        for each in step.calls
    ]
    if step.signature:
        parts[-len(step.calls)]["thoughtSignature"] = step.signature
    return [{"role": "model" if step.role == "assistant" else "user", "parts": parts}] * bool(parts)


def _join(first: Json, second: Json) -> Json | None:
    """A turn of calls is answered by one turn with as many responses, and follows a user's."""

    def has(content: Json, name: str) -> bool:
        return any(_get(part, name) for part in objects(content["parts"]))

    responses = has(first, "functionResponse") and has(second, "functionResponse")
    calls = has(first, "functionCall") or has(second, "functionCall")
    if first["role"] == second["role"] and (responses or calls):
        return first | {"parts": first["parts"] + second["parts"]}
    return None


def _signed(content: Json) -> Json:
    """Gemini refuses a turn of calls whose first has no thought signature."""
    parts = list(content["parts"])
    first = next((i for i, part in enumerate(parts) if _get(mapping(part), "functionCall")), None)
    if first is not None and not _get(parts[first], "thoughtSignature"):
        unsigned = {k: v for k, v in parts[first].items() if k != "thought_signature"}
        parts[first] = unsigned | {"thoughtSignature": _NO_SIGNATURE}
    return content | {"parts": parts}


FORMAT = Format(
    _trim,
    _read,
    _write,
    _takes,
    _join,
    lambda prompt: list(map(_signed, prompt)),
    system_apart=True,
    opens_with_user=True,
)
