"""What a session's tools have done that no message has taken along yet."""

from dataclasses import dataclass, field
from typing import NamedTuple

from app.database.models.base import Json
from app.text.commands import is_project_command, outcome

_MOST_COMMANDS = 20


class Call(NamedTuple):
    tool: str
    arguments: Json


class Reply(NamedTuple):
    """Words that the user typed or chose, and the agent's question if they answer one."""

    words: str
    question: str = ""


@dataclass
class ToolUse:
    # The calls that await their result, by id. A result's text does not prove which tool gave it.
    calls: dict[str, Call] = field(default_factory=dict)
    # The project's commands that have ended since the agent last spoke.
    commands: list[Json] = field(default_factory=list)
    # Whether the user's next message is what they typed on refusing a tool.
    has_refused: bool = False

    @property
    def is_pending(self) -> bool:
        return bool(self.calls or self.commands or self.has_refused)

    def ran(self, command: str, output: str, *, exited_cleanly: bool) -> None:
        if not is_project_command(command):
            return
        if (succeeded := outcome(command, output, exited_cleanly=exited_cleanly)) is not None:
            self.commands.append({"command": command.strip(), "succeeded": succeeded})
            del self.commands[:-_MOST_COMMANDS]


def text_in(content: object) -> str:
    """Of a message or a result, which is a string or a list of parts."""
    if isinstance(content, list):
        texts = (part["text"] for part in content if str(part.get("type")).lower() == "text")
        return "\n".join(texts)
    return content if isinstance(content, str) else ""
