"""Random conversations with files, tools, approvals and reasoning, as each library writes them."""

import base64
import json
from dataclasses import dataclass, field
from itertools import count

TEXT = "The words of a text file"
SIGNATURE = "c2lnbmVkIGJ5IEdlbWluaQ=="
PNG, PDF = "image/png", "application/pdf"
_BYTES = {
    PNG: b"\x89PNG\r\n\x1a\n....",
    PDF: b"%PDF-1.7",
    "text/plain": TEXT.encode(),
    "audio/wav": b"RIFF....WAVE",
    "image/tiff": b"II*\x00",
    "application/zip": b"PK\x03\x04",
}
DATA = {kind: base64.b64encode(data).decode() for kind, data in _BYTES.items()}
URL = "https://example.com/hive.png"
_MARKER = {"type": "ephemeral"}


@dataclass
class Call:
    id: str
    name: str
    has_image: bool
    needs_approval: bool
    is_answered: bool = True


@dataclass
class Turn:
    question: str
    reply: str
    # Media types, or `URL`.
    files: list
    # The calls of each step before the reply.
    steps: list = field(default_factory=list)


def _data_url(kind):
    return URL if kind == URL else f"data:{kind};base64,{DATA[kind]}"


def _text(text, kind="text"):
    return {"type": kind, "text": text}


def _answered(calls):
    return [call for call in calls if call.is_answered]


def _openai(turn, random):
    turn.files = [kind for kind in turn.files if kind in (PNG, URL, PDF, "audio/wav")]
    special = {
        PDF: {"type": "file", "file": {"filename": "a.pdf", "file_data": _data_url(PDF)}},
        "audio/wav": {"type": "input_audio", "input_audio": {"data": "UklGRg==", "format": "wav"}},
    }
    files = [
        special.get(kind) or {"type": "image_url", "image_url": {"url": _data_url(kind)}}
        for kind in turn.files
    ]
    parts = [_text(turn.question), *files, *[_text(" ")] * random.randrange(2)]
    yield {"role": "user", "content": parts} | random.choice([{}, {"name": "Ana Silva"}])
    for calls in turn.steps:
        function = {"name": "look", "arguments": random.choice(["{}", '{"cut": "sho'])}
        made = [{"id": call.id, "type": "function", "function": function} for call in calls]
        yield {"role": "assistant", "content": None, "tool_calls": made}
        if random.random() < 0.3:
            yield {"role": random.choice(["user", "developer"]), "content": "Hurry"}
        for call in _answered(calls):
            yield {"role": "tool", "tool_call_id": call.id, "content": random.choice(["", "Rain"])}
    yield {"role": "assistant", "content": turn.reply}


def _responses(turn, random):
    turn.files = [kind for kind in turn.files if kind in (PNG, URL, PDF, "text/plain")]

    def file(kind):
        if kind in (PNG, URL):
            return {"type": "input_image", "image_url": _data_url(kind), "detail": "auto"}
        return {"type": "input_file", "filename": "a", "file_data": _data_url(kind)}

    yield {"role": "user", "content": [_text(turn.question, "input_text"), *map(file, turn.files)]}
    for calls in turn.steps:
        yield {"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "x"}
        for call in calls:
            if call.needs_approval:
                mcp = {"name": "pay", "server_label": "bank", "arguments": "{}"}
                yield {"type": "mcp_approval_request", "id": call.id} | mcp
            else:
                yield {"type": "custom_tool_call", "call_id": call.id, "name": "sh", "input": "ls"}
        for call in _answered(calls):
            if call.needs_approval:
                answer = {"approval_request_id": call.id, "approve": True}
                yield {"type": "mcp_approval_response"} | answer
            else:
                output = [file(PNG)] if call.has_image else "Rain"
                yield {"type": "custom_tool_call_output", "call_id": call.id, "output": output}
    if all(call.is_answered for calls in turn.steps for call in calls):
        said = _text(turn.reply, "output_text") | {"annotations": []}
        done = {"type": "message", "id": "msg", "status": "completed"}
        yield done | {"role": "assistant", "content": [said]}
    if random.random() < 0.3:
        yield {"type": "compaction", "encrypted_content": "x"}
        yield {"type": "reasoning", "id": "rs", "summary": []}


def _anthropic(turn, _):
    turn.files = [kind for kind in turn.files if kind in (PNG, URL, PDF, "text/plain")]

    def file(kind):
        source = {"type": "base64", "media_type": kind, "data": DATA.get(kind)}
        if kind == "text/plain":
            source |= {"type": "text", "data": TEXT}
        source = {"type": "url", "url": URL} if kind == URL else source
        return {"type": "image" if kind in (PNG, URL) else "document", "source": source}

    marked = {"cache_control": _MARKER}
    thinking = {"type": "thinking", "thinking": "", "signature": "x"}
    yield {"role": "user", "content": [*map(file, turn.files), _text(turn.question) | marked]}
    for calls in turn.steps:
        ids = {call.id: f"toolu_{call.id[-30:]}_{turn.question[1:]}".strip(".") for call in calls}
        uses = [{"type": "tool_use", "id": i, "name": "look", "input": {}} for i in ids.values()]
        yield {"role": "assistant", "content": [thinking, *uses]}
        if results := [
            {"type": "tool_result", "tool_use_id": ids[call.id]}
            | {"content": [file(PNG) | marked] if call.has_image else "Rain"}
            for call in _answered(calls)
        ]:
            yield {"role": "user", "content": results}
    yield {"role": "assistant", "content": [thinking, _text(turn.reply)]}


def _gemini(turn, random):
    def file(kind):
        if kind == URL:
            return {"fileData": {"mimeType": PNG, "fileUri": URL}}
        return {"inlineData": {"mimeType": kind, "data": DATA[kind]}}

    yield {"role": "user", "parts": [{"text": turn.question}, *map(file, turn.files)]}
    for calls in turn.steps:
        if random.random() < 0.3:
            yield {"role": "model", "parts": [{"text": "One moment"}]}
        made = [{"functionCall": {"name": call.name, "args": {}}} for call in calls]
        made[0]["thoughtSignature"] = SIGNATURE
        yield {"role": "model", "parts": [{"text": "Hm", "thought": True}, *made]}
        for call in _answered(calls):
            result = {"name": call.name, "response": {"output": "Rain"}}
            result |= {"parts": [file(PNG)]} if call.has_image else {}
            yield {"role": "user", "parts": [{"functionResponse": result}]}
    yield {"role": "model", "parts": [{"text": turn.reply}]}


def _vercel(turn, random, *, tagged=False):
    def file(kind):
        data = DATA.get(kind, URL)
        if tagged:
            tags = {URL: {"type": "url", "url": URL}, "text/plain": _text(TEXT)}
            data = tags.get(kind, {"type": "data", "data": data})
        vague = "image" if tagged else "image/*"
        return {"type": "file", "data": data, "mediaType": vague if kind in (PNG, URL) else kind}

    thinking = _text("", "reasoning") | {"providerOptions": {"anthropic": {"signature": "x"}}}
    marked = {"providerOptions": {"anthropic": {"cacheControl": _MARKER}}}
    yield {"role": "user", "content": [_text(turn.question), *map(file, turn.files)]} | marked
    for calls in turn.steps:
        names = {call.id: {"toolCallId": call.id, "toolName": "look"} for call in calls}
        made = [{"type": "tool-call", "input": {}} | each for each in names.values()]
        made[0]["providerOptions"] = {"google": {"thoughtSignature": SIGNATURE}}
        asking = [call for call in calls if call.needs_approval]
        request = {"type": "tool-approval-request"}
        made += [request | {"approvalId": call.id, "toolCallId": call.id} for call in asking]
        yield {"role": "assistant", "content": [thinking, *made]}
        for call in _answered(asking):
            answer = {"type": "tool-approval-response", "approvalId": call.id, "approved": True}
            yield {"role": "tool", "content": [answer]}
        for call in _answered(calls):
            image = {"type": "image-data", "data": DATA[PNG], "mediaType": PNG}
            image = file(random.choice([PNG, URL])) if tagged else image
            output = {"type": "content", "value": [image]}
            output = output if call.has_image else {"type": "json", "value": [1]}
            result = {"type": "tool-result", "output": output} | names[call.id]
            yield {"role": "tool", "content": [result]}
    yield {"role": "assistant", "content": [thinking, _text(turn.reply)]}


def _vercel_ui(turn, _):
    files = [
        {"type": "file", "url": _data_url(kind), "mediaType": PNG if kind == URL else kind}
        for kind in turn.files
    ]
    yield {"id": turn.question, "role": "user", "parts": [_text(turn.question), *files]}
    parts = []
    for calls in turn.steps:
        parts += [{"type": "step-start"}, _text("Hm", "reasoning")]
        for call in calls:
            part = {"type": "tool-look", "toolCallId": call.id, "input": {}}
            part |= {"state": "input-available"}
            part |= {"state": "output-available", "output": [1]} if call.is_answered else {}
            if call.needs_approval and call.is_answered:
                part |= {"approval": {"id": call.id, "approved": True}}
            parts.append(part)
    parts += [{"type": "step-start"}, _text(turn.reply)]
    yield {"id": turn.reply, "role": "assistant", "parts": parts}


def _langchain(turn, _):
    def file(kind):
        if kind == URL:
            return {"type": "image", "url": URL}
        return {"type": "image" if kind == PNG else "file", "base64": DATA[kind], "mime_type": kind}

    turn.files = [kind for kind in turn.files if kind in (PNG, URL, PDF)]
    parts = [_text(turn.question), *map(file, turn.files)]
    yield {"type": "human", "name": "Ana Silva", "content": parts}
    for calls in turn.steps:
        made = [{"type": "tool_call", "id": c.id, "name": "look", "args": {}} for c in calls]
        yield {"type": "ai", "content": "", "tool_calls": made}
        for call in _answered(calls):
            yield {"type": "tool", "tool_call_id": call.id, "content": json.dumps([1])}
    yield {"type": "ai", "content": turn.reply}


def _vercel_7(turn, random):
    return _vercel(turn, random, tagged=True)


def history(random, *, ai_version):
    """Its turns, and its messages. Each turn is by a library of its own."""
    writers = [_openai, _responses, _anthropic, _gemini, _vercel_ui, _langchain]
    writers.append(_vercel_7 if ai_version == 7 else _vercel)
    turns, messages = [], []
    for number in range(random.randint(1, 6)):
        turn = Turn(f"Q{number}.", f"A{number}.", random.sample([*DATA, URL], random.randrange(3)))
        write = random.choice(writers)
        # Some providers number their calls anew in each turn, and some give them long ids.
        prefixes = ["call_"] if write in (_openai, _responses, _langchain) else ["call_", "x" * 70]
        ids = map(f"{random.choice(prefixes)}{{}}".format, count())
        for _ in range(random.randrange(3)):
            flags = [(random.random() < 0.3, random.random() < 0.3) for _ in range(2)]
            calls = [Call(next(ids), "hive.look", *each) for each in flags]
            turn.steps.append(calls[: random.randint(1, 2)])
        if turn.steps and random.random() < 0.15:
            turn.steps[-1][-1].is_answered = False
        messages += write(turn, random)
        turns.append(turn)
    return turns, messages
