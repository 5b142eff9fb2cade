"""Stand-ins for four chat APIs, written from their public references.

Each refuses a call that is parted from its results, as the real one does. Offered a tool, it thinks
and calls it twice. Otherwise, and once it has the results, it replies. Claude thinks before
every reply, and checks old thinking as "Preserved thinking" in Anthropic's docs says.
"""

import hashlib
import json
from itertools import count, pairwise

from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

REPLY = "A reply from the model."
THOUGHT = "Perhaps a wombat."
ARGUMENTS = {"query": "bees"}
_DELTAS = (REPLY[:8], REPLY[8:])


_MARKERS = ("cache_control", "prompt_cache_breakpoint")


def blocks_of(request):
    """What the model reads, in order, as pairs of a role and a part. Cache markers are left out."""
    system = request.get("system") or request.get("instructions") or []
    messages = [request.get("systemInstruction", {"content": system}) | {"role": "system"}]
    messages += request.get("messages") or request.get("input") or request.get("contents") or []
    blocks = []
    for message in messages:
        parts = message.get("parts") or message.get("content") or []
        parts = [{"text": parts}] if isinstance(parts, str) else parts
        rest = [message] if "role" not in message else message.get("tool_calls") or []
        for part in [*parts, *rest]:
            unmarked = {name: value for name, value in part.items() if name not in _MARKERS}
            blocks.append((message.get("role"), part.get("text", unmarked)))
    return blocks


def _signature(tools, before):
    """Of a thinking block: a digest of all that is before it, and of the last thinking in that."""
    thinking = [part["signature"] for _, part in before if _is_thinking(part)]
    rest = [block for block in before if not _is_thinking(block[1])]
    digest = hashlib.sha256(json.dumps([tools, rest], sort_keys=True).encode()).hexdigest()[:16]
    return f"{digest}.{thinking[-1][:16] if thinking else ''}"


def _is_thinking(part):
    return isinstance(part, dict) and part.get("type") == "thinking"


def _assert_bound(body):
    """Thinking may be taken from the start, from the end or altogether, but not from the middle."""
    blocks = blocks_of(body)
    for place, (_, part) in enumerate(blocks):
        if _is_thinking(part):
            expected = _signature(body.get("tools"), blocks[:place])
            assert part["signature"].startswith(expected), "bound to a different conversation"


def _events(events):
    lines = (f"data: {json.dumps(event)}\n\n" for event in events)
    return Response("".join(lines), media_type="text/event-stream")


def _assert_answered(turns):
    """Each turn is the calls that it makes, and those that it answers."""
    for (calls, _), (_, results) in pairwise([([], []), *turns, ([], [])]):
        assert sorted(calls) == sorted(results), f"{calls} were answered by {results}"


class ChatModels:
    def __init__(self):
        self.url, self.requests, self._numbers = None, [], count()
        answers = {
            "/v1/chat/completions": self._chat,
            "/v1/responses": self._responses,
            "/v1/messages": self._anthropic,
            "/{version}/models/{model}:generateContent": lambda b: JSONResponse(self._gemini(b)),
            "/{version}/models/{model}:streamGenerateContent": self._gemini_stream,
        }
        self.app = Starlette(
            routes=[Route(p, self._endpoint(a), methods=["POST"]) for p, a in answers.items()]
        )

    def _endpoint(self, answer):
        async def endpoint(request):
            self.requests.append(body := await request.json())
            try:
                return answer(body)
            except (AssertionError, KeyError) as error:
                return JSONResponse({"error": {"message": repr(error)}}, 400)

        return endpoint

    def _ids(self, prefix="call"):
        return [f"{prefix}_{next(self._numbers)}" for _ in range(2)]

    def _chat(self, body):
        turns = []
        for each in body["messages"]:
            assert each.get("tool_calls") or isinstance(each["content"], str | list)
            if each["role"] != "tool":
                turns.append(([call["id"] for call in each.get("tool_calls") or []], []))
            elif turns and turns[-1][1]:
                turns[-1][1].append(each["tool_call_id"])
            else:
                turns.append(([], [each["tool_call_id"]]))
        _assert_answered(turns)
        message, deltas = {"content": REPLY}, [{"content": text} for text in _DELTAS]
        if body.get("tools") and not turns[-1][1]:
            name = body["tools"][0]["function"]["name"]
            function = {"name": name, "arguments": json.dumps(ARGUMENTS)}
            calls = [
                {"index": index, "id": call_id, "type": "function", "function": function}
                for index, call_id in enumerate(self._ids())
            ]
            message = {"content": None, "reasoning_content": THOUGHT, "tool_calls": calls}
            deltas = [message]
        head = {"id": self._ids("chatcmpl")[0], "created": 1, "model": body["model"]}
        end = {"index": 0, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
        if not body.get("stream"):
            choice = end | {"message": {"role": "assistant"} | message}
            return JSONResponse(head | {"object": "chat.completion", "choices": [choice]})
        choices = [{"index": 0, "delta": {"role": "assistant"} | delta} for delta in deltas]
        head["object"] = "chat.completion.chunk"
        return _events(head | {"choices": [each]} for each in [*choices, end | {"delta": {}}])

    def _responses(self, body):
        items = body["input"]
        kinds = [item.get("type", "message") for item in items]
        ids = {k: [i["call_id"] for i in items if i.get("type") == k] for k in kinds if "call" in k}
        assert ids.get("function_call") == ids.get("function_call_output")
        assert all(b != "reasoning" or "role" not in a or a["role"] == "assistant"
                   for b, a in zip(kinds, items[1:], strict=False))  # fmt: skip
        part = {"type": "output_text", "text": REPLY, "annotations": []}
        said = {"type": "message", "role": "assistant", "status": "completed", "content": [part]}
        output = [said | {"id": self._ids("msg")[0]}]
        if body.get("tools") and kinds[-1] != "function_call_output":
            summary = [{"type": "summary_text", "text": THOUGHT}]
            output = [{"type": "reasoning", "id": self._ids("rs")[0], "summary": summary}]
            asked = {"type": "function_call", "name": body["tools"][0]["name"]}
            asked["arguments"] = json.dumps(ARGUMENTS)
            output += [asked | {"id": f"fc_{i}", "call_id": i} for i in self._ids()]
        response = {"id": self._ids("resp")[0], "object": "response", "created_at": 1}
        response |= {"model": body["model"], "status": "completed", "output": output}
        if not body.get("stream"):
            return JSONResponse(response)
        events = [{"type": "response.created", "response": response | {"output": []}}]
        if output[0]["type"] == "message":
            place = {"item_id": output[0]["id"], "output_index": 0, "content_index": 0}
            events += [{"type": "response.output_text.delta", "delta": d} | place for d in _DELTAS]
        events.append({"type": "response.completed", "response": response})
        return _events(event | {"sequence_number": n} for n, event in enumerate(events))

    def _anthropic(self, body):
        turns = []
        assert body["messages"][0]["role"] == "user"
        for each in body["messages"]:
            assert each.keys() == {"role", "content"}
            assert each["role"] in ("user", "assistant")
            blocks = each["content"] if isinstance(each["content"], list) else []
            assert all(block["text"].strip() for block in blocks if block["type"] == "text")
            calls = [block["id"] for block in blocks if block["type"] == "tool_use"]
            turns.append((calls, [b["tool_use_id"] for b in blocks if b["type"] == "tool_result"]))
        _assert_answered(turns)
        _assert_bound(body)
        assert json.dumps(body).count('"cache_control"') <= 4
        signature = _signature(body.get("tools"), blocks_of(body))
        content = [{"type": "thinking", "thinking": THOUGHT, "signature": signature}]
        reason = "end_turn"
        if not body.get("tools") or turns[-1][1]:
            content.append({"type": "text", "text": REPLY})
        else:
            asked = {"type": "tool_use", "name": body["tools"][0]["name"], "input": ARGUMENTS}
            content += [asked | {"id": call_id} for call_id in self._ids("toolu")]
            reason = "tool_use"
        head = {"id": self._ids("msg")[0], "type": "message", "role": "assistant", "model": "m"}
        usage = {"input_tokens": 9, "output_tokens": 9}
        if not body.get("stream"):
            return JSONResponse(head | {"content": content, "stop_reason": reason, "usage": usage})
        events = [{"type": "message_start", "message": head | {"content": [], "usage": usage}}]
        for index, block in enumerate(content):
            fields = [name for name in ("thinking", "signature", "text") if name in block]
            deltas = [{"type": f"{name}_delta", name: block[name]} for name in fields]
            deltas = deltas or [{"type": "input_json_delta", "partial_json": json.dumps(ARGUMENTS)}]
            empty = block | (dict.fromkeys(fields, "") or {"input": {}})
            events.append({"type": "content_block_start", "index": index, "content_block": empty})
            events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
            events.append({"type": "content_block_stop", "index": index})
        events.append({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage})
        return _events([*events, {"type": "message_stop"}])

    def _gemini(self, body):
        assert body["contents"][0]["role"] == "user"
        turns = [
            [
                [part[kind]["name"] for part in each["parts"] if kind in part]
                for kind in ("functionCall", "functionResponse")
            ]
            for each in body["contents"]
        ]
        _assert_answered(turns)
        for each in body["contents"]:
            calls = [part for part in each["parts"] if "functionCall" in part]
            assert not calls or calls[0]["thoughtSignature"]
        parts = [{"text": REPLY}]
        if body.get("tools") and not turns[-1][1]:
            name = body["tools"][0]["functionDeclarations"][0]["name"]
            asked = {"functionCall": {"name": name, "args": ARGUMENTS}}
            parts = [
                {"text": THOUGHT, "thought": True},
                asked | {"thoughtSignature": "+/+/"},
                asked,
            ]
        content = {"role": "model", "parts": parts}
        return {"candidates": [{"content": content, "finishReason": "STOP"}]}

    def _gemini_stream(self, body):
        [whole] = self._gemini(body)["candidates"]
        if whole["content"]["parts"] != [{"text": REPLY}]:
            return _events([{"candidates": [whole]}])
        first, last = ({"content": {"role": "model", "parts": [{"text": t}]}} for t in _DELTAS)
        return _events({"candidates": [each]} for each in (first, last | {"finishReason": "STOP"}))
