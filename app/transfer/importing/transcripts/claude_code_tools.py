"""Follows Claude Code's tool calls, for the commands that ran and for the user's replies."""

import re

from app.database.models.base import Json
from app.transfer.importing.transcripts.tool_use import Call, Reply, ToolUse, text_in

# How its terminal and its editor extension tell the model what the user typed on refusing a tool.
_REFUSAL = re.compile(
    r"The user doesn't want to proceed\b[^\n]*?(?:the user said|reason for the rejection):\s*(.*?)"
    r"(?:\n\nNote: The user's next message may contain .*)?",
    re.DOTALL,
)
# Claude Code itself words how these tools' errors begin, so none can pass for a refusal.
_OWN_ERRORS = ("Bash", "Edit", "MultiEdit", "Write", "NotebookEdit", "ExitPlanMode")
# Each means that a command's result came without an exit status of its own.
_NO_STATUS = ("interrupted", "backgroundTaskId", "returnCodeInterpretation")
_NEVER_RAN = ("The user doesn't want to", "<tool_use_error>")
_NO_OUTPUT = "(Bash completed with no output)"
_NOTHING_CHOSEN = "(notes only)"


def follow(line: Json, tools: ToolUse) -> list[Reply]:
    content, replies = line["message"]["content"], []
    tools.has_refused = False
    for part in content if isinstance(content, list) else ():
        if part.get("type") == "tool_use":
            tools.calls[part.get("id")] = Call(part.get("name"), part.get("input") or {})
        elif part.get("type") == "tool_result":
            call = tools.calls.pop(part.get("tool_use_id"), Call("", {}))
            if feedback := _feedback(line, part, call):
                tools.has_refused = True
                replies.append(Reply(feedback))
            elif call.tool == "AskUserQuestion":
                replies += _answers(line)
            elif call.tool == "Bash":
                _note_command(line, part, call, tools)
    return replies


def _details(line: Json) -> Json:
    return found if isinstance(found := line.get("toolUseResult"), dict) else {}


def _decided_by(line: Json) -> str | None:
    """Who allowed or refused the call, such as `user_reject` or `hook`. Older versions omit it."""
    return (line.get("permissionDecision") or {}).get("source")


def _feedback(line: Json, result: Json, call: Call) -> str:
    if source := _decided_by(line):
        if "userFeedback" in line:
            return str(line["userFeedback"]) if line.get("feedbackTyped") else ""
        is_genuine = source == "user_reject"
    else:
        is_genuine = call.tool in _OWN_ERRORS
    refusal = result.get("is_error") and _REFUSAL.fullmatch(text_in(result.get("content")))
    return refusal[1] if refusal and is_genuine else ""


def _answers(line: Json) -> list[Reply]:
    """A hook can answer in the user's place, and a question can time out."""
    details = _details(line)
    if details.get("afkTimeoutMs") or not (_decided_by(line) or "user").startswith("user"):
        return []
    replies, annotations = [], details.get("annotations") or {}
    for question, answer in (details.get("answers") or {}).items():
        said = (answer, annotations.get(question, {}).get("notes"))
        words = "\n".join(str(each) for each in said if each not in (None, "", _NOTHING_CHOSEN))
        replies.append(Reply(words, question))
    return [*replies, Reply(details.get("response") or "")]


def _note_command(line: Json, result: Json, call: Call, tools: ToolUse) -> None:
    output = text_in(result.get("content")).removeprefix(_NO_OUTPUT)
    if line.get("toolDenialKind") or (result.get("is_error") and output.startswith(_NEVER_RAN)):
        return
    if not (call.arguments.get("run_in_background") or any(map(_details(line).get, _NO_STATUS))):
        command = str(call.arguments.get("command", ""))
        tools.ran(command, output, exited_cleanly=not result.get("is_error"))
