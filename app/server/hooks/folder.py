"""The folder in which one agent's hooks and MCP servers meet.

Hooks import this, so it needs only the standard library.
"""

import hashlib
import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypedDict

from app.server.mcp.repository import git

# The place of a server that was started outside any repository, and follows its client's roots.
ANYWHERE = "anywhere"

_MAX_LOG_BYTES = 2**18


class Question(TypedDict):
    """One line of JSON over a server's socket. The answer is one too."""

    repository: str
    session: str
    opening: bool
    prompt: str


class Answer(TypedDict, total=False):
    context: str
    error: str


class Transcript(TypedDict):
    """A hook's request that a session be recorded."""

    path: str
    # Its size when the hook ran.
    size: int
    repository: str
    # Where the servers are that may record it.
    places: list[str]


class SessionFiles(NamedTuple):
    # A `Transcript`, which hooks write.
    transcript: Path
    # How far it has been recorded, which servers write.
    progress: Path
    # There while the session has not been given its opening block.
    unopened: Path
    # There once the user has been told of a failure.
    warned: Path

    @classmethod
    def at(cls, path: Path) -> "SessionFiles":
        return cls(*(path.with_suffix(f".{name}") for name in cls._fields))


class HookFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.log = path / "failures.log"
        self.sessions = path / "sessions"
        # Each server's socket, and links to it named PLACE.SERVER.
        self.servers = path / "servers"
        # An empty file for each session that went on while hooks were off. They are kept for good,
        # since a session may be resumed at any time, and its transcript still has those turns.
        self._excluded = path / "excluded"
        # How far each idle session was recorded. These are kept for good for the same reason.
        self._idle = path / "idle"
        # For each repository, the commits that have been stored.
        self.commits = path / "commits"

    def create(self) -> None:
        for folder in (
            self.path,
            self.sessions,
            self.servers,
            self._excluded,
            self._idle,
            self.commits,
        ):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def session(self, session_id: str) -> SessionFiles:
        key = hashlib.sha256(session_id.encode(errors="replace")).hexdigest()[:24]
        return SessionFiles.at(self.sessions / key)

    def all_sessions(self) -> list[SessionFiles]:
        names = {path.stem for path in self.sessions.glob("*")}
        return [SessionFiles.at(self.sessions / name) for name in sorted(names)]

    def exclude(self, session: SessionFiles) -> None:
        (self._excluded / session.transcript.stem).touch()
        session.transcript.unlink(missing_ok=True)

    def is_excluded(self, session: SessionFiles) -> bool:
        return (self._excluded / session.transcript.stem).exists()

    def put_aside(self, session: SessionFiles) -> None:
        with suppress(FileNotFoundError):
            session.progress.replace(self.earlier_progress(session))
        for file in session:
            file.unlink(missing_ok=True)

    def earlier_progress(self, session: SessionFiles) -> Path:
        return self._idle / session.progress.stem

    def report(self, failure: str) -> None:
        with suppress(OSError):
            if self.log.exists() and self.log.stat().st_size > _MAX_LOG_BYTES:
                self.log.replace(self.log.with_suffix(".old"))
            with self.log.open("a", encoding="utf-8", errors="replace") as log:
                print(time.strftime("%Y-%m-%d %H:%M:%S"), *failure.split(), file=log)


def hooks_are_off(folder: Path) -> bool:
    return git(folder, "config", "--type=bool", "memshelf.hooks") == "false"


def write_json(path: Path, value: object) -> None:
    """Several processes may do so at once, and a reader sees the whole of one's."""
    draft = path.with_suffix(f".{os.getpid()}")
    try:
        draft.write_text(json.dumps(value))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
