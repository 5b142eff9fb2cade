"""Finds what the user and the agent said among the lines of a transcript."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import timedelta, timezone
from pathlib import PurePath

from dateutil import parser

from app.database.models.base import Json
from app.text.cleaning import one_line
from app.text.commands import COMMANDS
from app.transfer.importing.markup import without_elements
from app.transfer.importing.transcripts import claude_code_tools, codex_tools
from app.transfer.importing.transcripts.tool_use import Reply, ToolUse, text_in

# The element in which a hook hands over what was recalled.
RECALLED_TAG = "memshelf"
# In a message's metadata: the user typed it on refusing a tool.
REFUSED = "refusedTool"

_NOT_SAID = "tool calls, reasoning and the agent's own bookkeeping"
_SUBAGENT = "turns of subagents"
# What the agents put into the user's turn.
_INSERTED = (
    RECALLED_TAG,
    *("system-reminder", "system_reminder", "task-notification", "hook_prompt"),
    *("session-start-hook", "user-prompt-submit-hook", "ide_opened_file", "ide_selection"),
    *("local-command-stdout", "local-command-stderr", "local-command-caveat"),
    *("bash-input", "bash-stdout", "bash-stderr", "command-name", "command-message"),
)
_CLAUDE_BOOKKEEPING = ("file-history-snapshot", "queue-operation", "permission-mode", "last-prompt")
_CODEX_EVENTS = {"user_message": "user", "agent_message": "assistant"}
_CODEX_ITEMS = {"UserMessage": "user", "AgentMessage": "assistant"}
_CURSOR_TIME = re.compile(r"<timestamp>([^<(]{10,60}) \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)<")


@dataclass
class Session:
    """What the lines so far have told of it."""

    file: PurePath
    id: str | None = None
    of_subagent: bool = False
    is_paginated: bool = False
    tools: ToolUse = field(default_factory=ToolUse)
    # The number of the last whole line after which nothing about tools was pending. A reading
    # that starts after it finds the same as one of the whole file.
    settled_line: int = 0

    def marked(self, message: Json | str) -> Json | str:
        """With what has happened around tools since the last message."""
        if isinstance(message, dict):
            if message["role"] == "assistant" and self.tools.commands:
                message["metadata"], self.tools.commands = {COMMANDS: self.tools.commands}, []
            elif message["role"] == "user" and self.tools.has_refused:
                message["metadata"] = {REFUSED: True}
            self.tools.has_refused = False
        return message


@dataclass(frozen=True)
class Layout:
    tag: str
    recognises: Callable[[Json], bool]
    # Gives a message, or the reason why the line is not one.
    read: Callable[[Json, Session], Json | str]
    # How many opening lines a later one needs to be understood. None if it needs all before it.
    header_lines: int | None


def _message(role: str, text: str, **fields: object) -> Json | str:
    text = (without_elements(text, _INSERTED) if role == "user" else text).strip()
    return {"role": role, "content": text, **fields} if text else _NOT_SAID


def _is_claude_code(line: Json) -> bool:
    has_own_keys = "leafUuid" in line or {"parentUuid", "sessionId", "type"} <= line.keys()
    return has_own_keys or line.get("type") in _CLAUDE_BOOKKEEPING


def _claude_code(line: Json, session: Session) -> Json | str:
    session.id = line.get("sessionId") or session.id
    role, attachment = line.get("type"), line.get("attachment") or {}
    if line.get("isSidechain") or line.get("teamName"):
        return _SUBAGENT
    if attachment.get("type") == "queued_command":  # typed while the agent was working
        line, role = line | attachment | {"message": {"content": attachment["prompt"]}}, "user"
    if role not in ("user", "assistant") or line.get("commandMode", "prompt") != "prompt":
        return _NOT_SAID
    message = line["message"]
    replies = _written(claude_code_tools.follow(line, session.tools))
    text = "\n".join(filter(None, (replies, text_in(message["content"]))))
    if (
        any(line.get(flag) for flag in ("isMeta", "isCompactSummary", "isApiErrorMessage"))
        or (line.get("origin") or {}).get("kind", "human") != "human"
        or message.get("model") == "<synthetic>"
        or text.startswith("[Request interrupted by user")
    ):
        return _NOT_SAID
    if text.startswith("<command-"):  # of a slash command, the user wrote the arguments
        text = text.partition("<command-args>")[2].partition("</command-args>")[0]
    if "promptSource" in line:  # a call that is still open at a new prompt was abandoned
        session.tools.calls.clear()
    fields = {"id": line.get("uuid"), "createdAt": line.get("timestamp")}
    return session.marked(_message(role, text, **fields, model=message.get("model")))


def _written(replies: Iterable[Reply]) -> str:
    return "\n".join(answer_to(q, words) if q else words for words, q in replies if words.strip())


def answer_to(question: str, answer: str) -> str:
    """The question is the agent's, so it is quoted."""
    return f"> {one_line(question)}\n{answer}"


def split_answer(text: str) -> list[tuple[str, str]]:
    """The questions and answers of a text that `answer_to` wrote."""
    return (
        re.findall(r"^> (.*\?.*)\n((?:(?!> ).*\n?)+)", text, re.MULTILINE)
        if text[:2] == "> "
        else []
    )


def _is_codex(line: Json) -> bool:
    return line.get("type") == "session_meta" and isinstance(line.get("payload"), dict)


def _codex(line: Json, session: Session) -> Json | str:
    """Its events are what was shown. Its response items also hold instructions as user turns."""
    event = line.get("payload") or {}
    # A fork goes on to repeat its parent's.
    if _is_codex(line) and session.id is None:
        source = event.get("source")
        session.id = event["id"]
        session.of_subagent = isinstance(source, dict) and "custom" not in source
        session.is_paginated = event.get("history_mode") == "paginated"
    tools, said_at = session.tools, line.get("timestamp")
    if line.get("type") == "response_item" and not session.of_subagent:
        replies = codex_tools.follow_call(event, tools, is_paginated=session.is_paginated)
        return _message("user", _written(replies), createdAt=said_at)
    if line.get("type") != "event_msg":
        return _NOT_SAID
    item = event["item"] if event.get("type") == "item_completed" else {}
    role = _CODEX_EVENTS.get(event["type"]) or _CODEX_ITEMS.get(item.get("type", ""))
    if session.of_subagent:
        return _SUBAGENT if role else _NOT_SAID
    if role is None:
        codex_tools.follow_item(item, tools)
        return _NOT_SAID
    text = text_in(item["content"] if item else event["message"])
    if text.startswith("# Context from my IDE setup:"):
        text = text.rpartition("## My request for Codex:")[2]
    if role == "user":
        tools.calls.clear()  # those that are still open were abandoned
        text = _written(codex_tools.later_replies(text.strip())) or text
    return session.marked(_message(role, text, createdAt=said_at))


def _is_cursor(line: Json) -> bool:
    message = line.get("message")
    return "role" in line and isinstance(message, dict) and "content" in message


def _cursor(line: Json, session: Session) -> Json | str:
    """Only the file's name tells the session, and a line has no id."""
    session.id = session.file.stem
    if "subagents" in session.file.parts[-2:-1]:
        return _SUBAGENT
    if line.get("role") not in ("user", "assistant"):
        return _NOT_SAID
    text = text_in(line["message"]["content"])
    if line["role"] == "assistant":
        return _message("assistant", text.replace("[REDACTED]", ""))
    before, wrapped, query = text.partition("<user_query>")
    if wrapped:
        text = query.rpartition("</user_query>")[0] or query
    return _message("user", without_elements(text, ["timestamp"]), createdAt=_cursor_time(before))


def _cursor_time(text: str) -> str | None:
    if (match := _CURSOR_TIME.search(text)) is None:
        return None
    day, sign, hours, minutes = match.groups()
    offset = timedelta(hours=int(hours or 0), minutes=int(minutes or 0))
    try:
        zone = timezone(-offset if sign == "-" else offset)
        return parser.parse(day).replace(tzinfo=zone).isoformat()
    except (ValueError, OverflowError):
        return None


LAYOUTS = (
    Layout("claude-code", _is_claude_code, _claude_code, header_lines=0),
    Layout("codex", _is_codex, _codex, header_lines=1),
    Layout("cursor", _is_cursor, _cursor, header_lines=None),
)
