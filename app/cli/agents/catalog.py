"""Where each coding agent keeps its settings, and how it speaks to hooks."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

AgentName = Literal["claude-code", "cursor", "codex"]


class SettingsFiles(NamedTuple):
    servers: Path
    hooks: Path


class Agent(NamedTuple):
    title: str
    files: Callable[[], SettingsFiles]
    # The key under which its MCP servers are listed.
    servers_key: str
    # What it calls each of our events.
    events: dict[str, str]
    # Codex took over Claude Code's form of settings, payloads and replies. Cursor has its own.
    dialect: Literal["claude", "cursor"]
    next_step: str
    # Said when its server is not there.
    server_advice: str = ""


def _claude_code_files() -> SettingsFiles:
    moved = os.environ.get("CLAUDE_CONFIG_DIR")
    return SettingsFiles(
        Path(moved or Path.home(), ".claude.json"),
        Path(moved or Path.home() / ".claude", "settings.json"),
    )


def _cursor_files() -> SettingsFiles:
    return SettingsFiles(Path.home() / ".cursor/mcp.json", Path.home() / ".cursor/hooks.json")


def _codex_files() -> SettingsFiles:
    folder = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    return SettingsFiles(folder / "config.toml", folder / "hooks.json")


_CLAUDE_EVENTS = {"start": "SessionStart", "prompt": "UserPromptSubmit", "stop": "Stop"}

AGENTS: dict[str, Agent] = {
    "claude-code": Agent(
        "Claude Code",
        _claude_code_files,
        "mcpServers",
        _CLAUDE_EVENTS,
        "claude",
        "Restart Claude Code.",
    ),
    "cursor": Agent(
        "Cursor",
        _cursor_files,
        "mcpServers",
        {"start": "sessionStart", "prompt": "beforeSubmitPrompt", "stop": "stop"},
        "cursor",
        "Restart Cursor.",
    ),
    "codex": Agent(
        "Codex",
        _codex_files,
        "mcp_servers",
        _CLAUDE_EVENTS,
        "claude",
        "Restart Codex, and trust the three hooks under /hooks: until then it does not run them.",
        "If Codex puts off starting it, set `required = true` under [mcp_servers.memshelf].",
    ),
}
