"""Plays a coding agent's part: it runs what its settings name, with the payloads it would send."""

import asyncio
import json
import os
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from mcp import Client, StdioServerParameters
from typer.testing import CliRunner

from app.cli.main import cli
from benchmarks.server import MEMSHELF
from tests.support.transcripts import SESSION, TURNS, as_text

# The file with its MCP servers, the key that they are under, and the file with its hooks.
SETTINGS = {
    "claude-code": (".claude.json", "mcpServers", ".claude/settings.json"),
    "cursor": (".cursor/mcp.json", "mcpServers", ".cursor/hooks.json"),
    "codex": (".codex/config.toml", "mcp_servers", ".codex/hooks.json"),
}
_CURSOR_EVENTS = {
    "SessionStart": "sessionStart",
    "UserPromptSubmit": "beforeSubmitPrompt",
    "Stop": "stop",
}


def memshelf(*arguments):
    """In this process, for the commands that open no database."""
    with patch.object(sys, "argv", [str(MEMSHELF)]):
        return CliRunner().invoke(cli, arguments, catch_exceptions=False).output


def new_repository(folder, origin=None):
    subprocess.run(["git", "init", "-q", folder], check=True)
    if origin:
        subprocess.run(["git", "-C", folder, "remote", "add", "origin", origin], check=True)
    return folder


def read_settings(path):
    return (tomllib.loads if path.suffix == ".toml" else json.loads)(path.read_text())


@dataclass
class CodingAgent:
    name: str
    home: Path
    repository: Path
    session: str = SESSION
    turns: int = 0

    @property
    def transcript(self):
        folder = ".cursor/projects/app/agent-transcripts" if self.name == "cursor" else "sessions"
        return self.home / folder / f"{self.session}.jsonl"

    @property
    def failures(self):
        return "".join(log.read_text() for log in self.home.rglob("failures.log"))

    def server(self, **settings):
        file, key, _ = SETTINGS[self.name]
        entry = read_settings(self.home / file)[key]["memshelf"]
        start = self.home if self.name == "cursor" else self.repository
        parameters = StdioServerParameters(
            command=entry["command"], args=entry["args"], env=os.environ | settings, cwd=start
        )
        return Client(parameters)

    def command(self, event):
        hooks = read_settings(self.home / SETTINGS[self.name][2])["hooks"]
        if self.name == "cursor":
            return hooks[_CURSOR_EVENTS[event]][0]["command"]
        return hooks[event][0]["hooks"][0]["command"]

    async def hook(self, event, seconds=60, raw=None, **fields):
        payload = {"session_id": self.session, "cwd": str(self.repository)}
        payload |= {"hook_event_name": event, "transcript_path": str(self.transcript)}
        if self.name == "cursor":
            payload = {"conversation_id": self.session, "workspace_roots": [str(self.repository)]}
            payload |= {"hook_event_name": _CURSOR_EVENTS[event], "transcript_path": None}
        process = await asyncio.create_subprocess_shell(
            self.command(event),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | {"MEMSHELF_HOOK_SECONDS": str(seconds)},
        )
        out, errors = await process.communicate(raw or json.dumps(payload | fields).encode())
        assert (process.returncode, errors) == (0, b"")
        return json.loads(out)

    async def context(self, event, **fields):
        reply = await self.hook(event, **fields)
        if self.name == "cursor":
            assert reply.get("continue", event != "UserPromptSubmit") is True
            return reply.get("additional_context", "")
        output = reply.pop("hookSpecificOutput", {"hookEventName": event, "additionalContext": ""})
        assert (reply, output["hookEventName"]) == ({}, event)
        return output["additionalContext"]

    def write_turn(self, prompt, reply, recalled=""):
        self.transcript.parent.mkdir(parents=True, exist_ok=True)
        with self.transcript.open("a") as file:
            file.write(as_text(TURNS[self.name](self.turns, prompt, reply, recalled, self.session)))
        self.turns += 1
