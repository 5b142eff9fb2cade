"""Transcripts as the coding agents write them, with what they keep between the turns."""

import json
from uuid import NAMESPACE_OID, uuid4, uuid5

SESSION = "0199a3c2-7b1e-4c55-9d0a-5e6f7a8b9c0d"


def _moment(number, second=0):
    return f"2025-03-04T10:{number:02}:{second:02}.000Z"


def claude_code(number, prompt, reply, recalled="", session=SESSION):
    def line(kind, second, **fields):
        head = {"parentUuid": None, "isSidechain": False, "type": kind, "sessionId": session}
        uuid = uuid5(NAMESPACE_OID, f"{session} {number} {second}")
        return head | {"uuid": str(uuid), "timestamp": _moment(number, second)} | fields

    def said(role, second, content, **fields):
        return line(role, second, message={"role": role, "content": content}, **fields)

    reminder = {"type": "text", "text": f"<system-reminder>\n{recalled}\n</system-reminder>"}
    call = {"type": "tool_use", "id": "toolu_1", "name": "Bash", "input": {"command": "ls"}}
    return [
        {"type": "file-history-snapshot", "messageId": "m", "snapshot": {}},
        said("user", 0, [reminder, {"type": "text", "text": prompt}]),
        line(
            "attachment", 1, attachment={"type": "hook_additional_context", "content": [recalled]}
        ),
        said("user", 2, "Caveat: these lines were generated", isMeta=True),
        said("assistant", 3, [{"type": "thinking", "thinking": "Hmm"}, call]),
        said("user", 4, [{"type": "tool_result", "tool_use_id": "toolu_1", "content": "a.py"}]),
        said("user", 5, "Look through the sources", isSidechain=True),
        said("assistant", 6, [{"type": "text", "text": reply}]),
    ]


def codex(number, prompt, reply, recalled="", session=SESSION, paginated=True):
    def line(kind, second, **payload):
        return {"timestamp": _moment(number, second), "type": kind, "payload": payload}

    def item(role, text):
        content = [{"type": "input_text", "text": text}]
        return line("response_item", 1, type="message", role=role, content=content)

    def event(second, legacy, kind, part, text):
        if not paginated:
            return line("event_msg", second, type=legacy, message=text)
        done = {"type": kind, "id": f"i{second}", "content": [{"type": part, "text": text}]}
        return line("event_msg", second, type="item_completed", item=done)

    head = {"id": session, "source": "cli", "history_mode": "paginated" if paginated else "legacy"}
    return [
        *([] if number else [line("session_meta", 0, **head)]),
        item("user", "<environment_context>bash</environment_context>"),
        item("user", prompt),
        item("developer", recalled),
        event(2, "user_message", "UserMessage", "text", prompt),
        line("event_msg", 3, type="token_count", info=None),
        event(4, "agent_message", "AgentMessage", "Text", reply),
    ]


def claude_code_tool(name, arguments, output, *, failed=False, saying=None, by="config", **fields):
    """A call and its result. `by` is who allowed or refused it, which older versions leave out."""

    def line(role, *parts):
        head = {"parentUuid": None, "type": role, "sessionId": SESSION, "uuid": str(uuid4())}
        return head | {"timestamp": _moment(0, 5), "message": {"content": list(parts)}}

    call = uuid4().hex
    text = [{"type": "text", "text": saying}] if saying else []
    result = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": failed}
    return [
        line(
            "assistant", *text, {"type": "tool_use", "id": call, "name": name, "input": arguments}
        ),
        line("user", result) | fields | ({"permissionDecision": {"source": by}} if by else {}),
    ]


def codex_tool(name, arguments, output, item=None, **fields):
    """A call and its result, with the item that a paginated transcript has between them."""

    def line(kind, **payload):
        return {"timestamp": _moment(0, 3), "type": kind, "payload": payload}

    call = {"call_id": uuid4().hex, "name": name, "arguments": json.dumps(arguments)} | fields
    return [
        line("response_item", type="function_call", **call),
        *([line("event_msg", type="item_completed", item=item)] if item else []),
        line("response_item", type="function_call_output", call_id=call["call_id"], output=output),
    ]


def cursor(number, prompt, reply, recalled="", session=SESSION):
    def line(role, *parts):
        return {"role": role, "message": {"content": list(parts)}}

    when = f"<timestamp>Tuesday, Mar 4, 2025, 3:{number:02} AM (UTC-7)</timestamp>"
    text = f"{recalled}{when}\n<user_query>\n{prompt}\n</user_query>"
    return [
        line("user", {"type": "text", "text": text}),
        line("assistant", {"type": "tool_use", "name": "Grep", "input": {}}),
        line("assistant", {"type": "text", "text": reply}),
        {"type": "turn_ended", "status": "success"},
    ]


TURNS = {"claude-code": claude_code, "codex": codex, "cursor": cursor}


def as_text(*turns):
    return "".join(f"{json.dumps(line)}\n" for turn in turns for line in turn)
