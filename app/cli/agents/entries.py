"""Adds our entries to an agent's parsed settings, and takes them out again."""

import shlex
from collections.abc import MutableMapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from app.cli.agents.catalog import AGENTS

Document = MutableMapping[str, Any]

HOOK_COMMAND = "memshelf-hook"
_SERVER = "memshelf"
_FLAG = "--hooks"
# The agent's own limit. A hook keeps to a much shorter one.
_TIMEOUT_SECONDS = 15


@dataclass(frozen=True)
class ServerEntry:
    key: str
    command: Path
    folder: Path
    environment: dict[str, str]

    def add(self, document: Document) -> None:
        """A server that the user set up keeps its command, flags and environment."""
        if _SERVER not in document.get(self.key, {}):
            entry: dict[str, object] = {"command": str(self.command), "args": ["mcp"]}
            entry |= {"env": self.environment} if self.environment else {}
            document.setdefault(self.key, {})
            document[self.key][_SERVER] = entry
        server = document[self.key][_SERVER]
        arguments = server.get("args", [])
        if "mcp" not in arguments:
            raise ValueError(
                f"its server {_SERVER!r} does not run `memshelf mcp`, which hooks need. "
                "Rename or remove that entry"
            )
        if server["command"].endswith("/memshelf") and not Path(server["command"]).exists():
            server["command"] = str(self.command)
        if _FLAG in arguments:
            arguments[arguments.index(_FLAG) + 1] = str(self.folder)
        else:
            arguments.extend([_FLAG, str(self.folder)])

    def remove(self, document: Document, original: Document) -> None:
        arguments = document.get(self.key, {}).get(_SERVER, {}).get("args", [])
        if _FLAG not in arguments:
            return
        if _SERVER in original.get(self.key, {}):
            at = arguments.index(_FLAG)
            del arguments[at : at + 2]
            return
        del document[self.key][_SERVER]
        if not document[self.key] and self.key not in original:
            del document[self.key]


@dataclass(frozen=True)
class HookEntries:
    agent: str
    command: Path
    folder: Path

    def add(self, document: Document) -> None:
        agent = AGENTS[self.agent]
        if agent.dialect == "cursor":
            document.setdefault("version", 1)
        for event, their_name in agent.events.items():
            command = shlex.join([str(self.command), self.agent, event, str(self.folder)])
            listed = document.setdefault("hooks", {}).setdefault(their_name, [])
            hooks = [hook for entry in listed for hook in entry.get("hooks", [entry])]
            if ours := [hook for hook in hooks if _is_ours(hook)]:
                ours[0]["command"] = command
                continue
            hook = {"command": command, "timeout": _TIMEOUT_SECONDS}
            grouped = {"hooks": [{"type": "command"} | hook]}
            listed.append(hook if agent.dialect == "cursor" else grouped)

    def remove(self, document: Document, original: Document) -> None:
        events = document.get("hooks", {})
        if not any([_remove_ours(listed) for listed in events.values()]):  # noqa: C419
            return
        for name in [name for name, listed in events.items() if not listed]:
            if name not in original.get("hooks", {}):
                del events[name]
        if not events and "hooks" not in original:
            del document["hooks"]


def _is_ours(hook: Document) -> bool:
    try:
        return Path(shlex.split(hook["command"])[0]).name == HOOK_COMMAND
    except (LookupError, ValueError):
        return False


def _remove_ours(listed: list[Document]) -> bool:
    """From a list of hooks, or of groups of them. Whether there were any."""
    found = False
    for entry in list(listed):
        in_group = _remove_ours(entry.get("hooks", []))
        if _is_ours(entry) or (in_group and not entry["hooks"]):
            listed.remove(entry)
        found |= in_group or _is_ours(entry)
    return found
