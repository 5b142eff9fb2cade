"""Follows Codex's tool calls, for the commands that ran and for the user's replies.

A paginated transcript has an item for each command. A legacy one has only the model's calls and
the text that it got back.
"""

import json
import re
import shlex
from contextlib import suppress

from app.database.models.base import Json
from app.transfer.importing.transcripts.tool_use import Call, Reply, ToolUse

_QUESTION = "request_user_input"
_SHELLS = ("exec_command", "shell_command", "shell", "write_stdin")
# An MCP server's tool can have any name, but it is in that server's namespace.
_OWN_NAMESPACES = (None, "functions", "message_user")
_EXITED = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)$", re.MULTILINE)
_RUNNING = re.compile(r"^Process running with session ID (\d+)$", re.MULTILINE)
_NOTHING_CHOSEN = "None of the above"
_LATER_REPLY = re.compile(r"<(send_user_message_question_reply)>(.*)</\1>\s*", re.DOTALL)


def follow_item(item: Json, tools: ToolUse) -> None:
    """Refusing an approval ends the turn, and Codex asks what it should do differently."""
    if item.get("type") in ("CommandExecution", "FileChange"):
        tools.has_refused = item.get("status") == "declined"
        if item.get("exit_code") is not None and not tools.has_refused:
            output = item.get("aggregated_output") or ""
            tools.ran(_as_typed(item["command"]), output, exited_cleanly=item["exit_code"] == 0)


def follow_call(event: Json, tools: ToolUse, *, is_paginated: bool) -> list[Reply]:
    if event.get("type") == "function_call" and event.get("namespace") in _OWN_NAMESPACES:
        if event["name"] == _QUESTION or (event["name"] in _SHELLS and not is_paginated):
            tools.calls[event["call_id"]] = Call(event["name"], _object(event["arguments"]))
    elif event.get("type") == "function_call_output":
        call, output = tools.calls.pop(event.get("call_id", ""), None), event.get("output")
        if call and isinstance(output, str):
            if call.tool == _QUESTION:
                return _answers(call, output)
            _note_command(call, output, tools)
    return []


def later_replies(prompt: str) -> list[Reply]:
    """The answer to a question that did not stop the agent comes as a prompt, wrapped in JSON."""
    if wrapped := _LATER_REPLY.fullmatch(prompt):
        with suppress(ValueError, TypeError, LookupError, RecursionError):
            return [Reply(each["answer"], each["question"]) for each in json.loads(wrapped[2])]
    return []


def _answers(call: Call, output: str) -> list[Reply]:
    answers, replies = _object(output).get("answers") or {}, []
    for question in call.arguments["questions"] if answers else ():
        said = answers.get(question["id"], {}).get("answers", ())
        words = (each.removeprefix("user_note: ") for each in said if each != _NOTHING_CHOSEN)
        if not question.get("isSecret"):
            replies.append(Reply("\n".join(words), question["question"]))
    return replies


def _note_command(call: Call, result: str, tools: ToolUse) -> None:
    """Only the head of a result is Codex's own. A slow command ends in a later `write_stdin`."""
    if call.tool == "write_stdin":
        call = tools.calls.pop(f"process {call.arguments.get('session_id')}", Call("", {}))
    head, _, output = result.partition("\nOutput:")
    if "metadata" in (older := _object(result)):
        head, output = f"Exit code: {older['metadata'].get('exit_code')}", older.get("output", "")
    if running := _RUNNING.search(head):
        tools.calls[f"process {running[1]}"] = call
    elif exited := _EXITED.search(head):
        command = _as_typed(call.arguments.get("cmd") or call.arguments.get("command") or "")
        tools.ran(command, output, exited_cleanly=exited[1] == "0")


def _as_typed(command: str | list[str]) -> str:
    """Without the shell that Codex puts around it."""
    if isinstance(command, str):
        return command
    return command[2] if command[1:-1] in (["-lc"], ["-c"]) else shlex.join(command)


def _object(text: str) -> Json:
    """A model can write invalid arguments, and a call that failed gives prose."""
    with suppress(ValueError, RecursionError):
        if isinstance(found := json.loads(text), dict):
            return found
    return {}
