"""Finds what the user and the agent said among the lines of a transcript."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import timedelta, timezone
from pathlib import PurePath

from dateutil import parser

from app.database.models.base import Json
from app.text.cleaning import one_line
from app.text.commands import COMMANDS, is_project_command
from app.transfer.importing.markup import without_elements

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
_MOST_COMMANDS = 20
# How Claude Code tells its model that the user refused a tool, and what they typed.
_REFUSAL = re.compile(
    r"The user doesn't want to proceed\b.*?(?:the user said:\s*(.+))?$", re.DOTALL
)
_CODEX_EVENTS = {"user_message": "user", "agent_message": "assistant"}
_CODEX_ITEMS = {"UserMessage": "user", "AgentMessage": "assistant"}
_CURSOR_TIME = re.compile(r"<timestamp>([^<(]{10,60}) \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)<")


@dataclass
class Session:
    """What the lines so far have told of it."""

    file: PurePath
    id: str | None = None
    of_subagent: bool = False
    # Shell commands that await their result, by the id of their call.
    running: dict[str, str] = field(default_factory=dict)
    # Those that have ended since the agent last spoke. Its next message takes them along.
    commands: list[Json] = field(default_factory=list)
    has_refused: bool = False

    def ran(self, command: str, *, succeeded: bool) -> None:
        if is_project_command(command):
            self.commands.append({"command": command.strip(), "succeeded": succeeded})

    def marked(self, message: Json | str) -> Json | str:
        """With what has happened around tools since the last message."""
        if isinstance(message, dict) and message["role"] == "assistant" and self.commands:
            message["metadata"], self.commands = {COMMANDS: self.commands[-_MOST_COMMANDS:]}, []
        elif isinstance(message, dict) and self.has_refused:
            message["metadata"], self.has_refused = {REFUSED: True}, False
        return message


@dataclass(frozen=True)
class Layout:
    tag: str
    recognises: Callable[[Json], bool]
    # Gives a message, or the reason why the line is not one.
    read: Callable[[Json, Session], Json | str]
    # How many opening lines a later one needs to be understood. None if it needs all before it.
    header_lines: int | None


def _text(content: object) -> str:
    if isinstance(content, list):
        texts = (part["text"] for part in content if str(part.get("type")).lower() == "text")
        return "\n".join(texts)
    return content if isinstance(content, str) else ""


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
    text = "\n".join(filter(None, (*_around_tools(line, session), _text(message["content"]))))
    if (
        any(line.get(flag) for flag in ("isMeta", "isCompactSummary", "isApiErrorMessage"))
        or (line.get("origin") or {}).get("kind", "human") != "human"
        or message.get("model") == "<synthetic>"
        or text.startswith("[Request interrupted by user")
    ):
        return _NOT_SAID
    if text.startswith("<command-"):  # of a slash command, the user wrote the arguments
        text = text.partition("<command-args>")[2].partition("</command-args>")[0]
    fields = {"id": line.get("uuid"), "createdAt": line.get("timestamp")}
    return session.marked(_message(role, text, **fields, model=message.get("model")))


def _around_tools(line: Json, session: Session) -> Iterator[str]:
    """Follows the shell's commands, and gives the words that the user put into a tool's result."""
    content, result = line["message"]["content"], line.get("toolUseResult")
    result = result if isinstance(result, dict) else {}
    for part in content if isinstance(content, list) else ():
        if part.get("type") == "tool_use" and part.get("name") == "Bash":
            if not part["input"].get("run_in_background"):
                session.running[part["id"]] = str(part["input"].get("command"))
        elif part.get("type") == "tool_result":
            command, failed = (
                session.running.pop(part.get("tool_use_id"), None),
                part.get("is_error"),
            )
            output = _text(part.get("content"))
            # A failed command's output opens with its exit code, so it cannot pass for a refusal.
            if refusal := failed and _REFUSAL.match(output):
                session.has_refused = bool(refusal[1])
                yield refusal[1] or ""
            elif command and not result.get("interrupted"):
                session.ran(command, succeeded=not failed)
    if isinstance(answers := result.get("answers"), dict):
        yield from (answer_to(question, str(answer)) for question, answer in answers.items())


def answer_to(question: str, answer: str) -> str:
    """The question is the agent's, so it is quoted."""
    return f"> {one_line(question)}\n{answer}"


def split_answer(text: str) -> list[tuple[str, str]]:
    """The questions and answers of a text that `answer_to` wrote."""
    return (
        re.findall(r"^> (.*)\n((?:(?!> ).*\n?)+)", text, re.MULTILINE) if text[:2] == "> " else []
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
    if line.get("type") != "event_msg":
        return _NOT_SAID
    item = event["item"] if event.get("type") == "item_completed" else {}
    role = _CODEX_EVENTS.get(event["type"]) or _CODEX_ITEMS.get(item.get("type", ""))
    if role is None or session.of_subagent:
        return _SUBAGENT if role else _NOT_SAID
    text = _text(item["content"] if item else event["message"])
    if text.startswith("# Context from my IDE setup:"):
        text = text.rpartition("## My request for Codex:")[2]
    return _message(role, text, createdAt=line.get("timestamp"))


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
    text = _text(line["message"]["content"])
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
