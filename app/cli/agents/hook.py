"""`memshelf-hook AGENT EVENT FOLDER`, which an agent runs and waits for.

It imports only the standard library, and leaves the work to the agent's own MCP server. Whatever
happens, it prints a reply that lets the agent go on, and exits with 0 by its deadline.
"""

import glob
import json
import os
import signal
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from app.cli.agents.catalog import AGENTS, Agent
from app.server.hooks.folder import (
    ANYWHERE,
    Answer,
    HookFolder,
    Question,
    Transcript,
    hooks_are_off,
    write_json,
)
from app.server.mcp.repository import place_of, repository_of

_DEADLINE_SECONDS = 3.0
# The first prompt may be the only one, as with `claude -p`, and come while the server is starting.
# This is within the limit that setup gives the agent.
_FIRST_PROMPT_SECONDS = 13.0
# For so long after a session starts, its server may still be on its way.
_STARTING_SECONDS = 30
_DEADLINE = "MEMSHELF_HOOK_SECONDS"
_QUERY_CHARS = 2000


class _Failure(Exception):
    pass


class _Late(BaseException):
    """Not an Exception, so that nothing on the way handles it."""


class _Hook:
    def __init__(self, agent: Agent, event: str, folder: HookFolder) -> None:
        self._agent, self._event, self._folder = agent, event, folder
        self._session_id = ""

    def reply(self) -> dict[str, object]:
        context = failure = ""
        try:
            signal.signal(signal.SIGALRM, _interrupt)
            seconds = float(os.environ.get(_DEADLINE) or _DEADLINE_SECONDS)
            try:
                signal.setitimer(signal.ITIMER_REAL, max(seconds, 0.01))
                self._folder.create()
                context = self._run(json.loads(sys.stdin.buffer.read()))
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)
        except _Late:
            # A server that is slow to start gives the opening block with the first prompt.
            if not (self._event == "start" and self._session_id):
                failure = (
                    f"The MCP server did not answer in time. {self._agent.server_advice}".strip()
                )
        except _Failure as error:
            failure = str(error)
        except Exception as error:
            failure = f"{type(error).__name__}: {error}"
        if failure:
            self._folder.report(f"{self._agent.events[self._event]}: {failure}")
        return self._in_dialect(context, failure)

    def _run(self, payload: dict[str, Any]) -> str:
        is_cursor = self._agent.dialect == "cursor"
        # Cursor also runs the hooks that it finds in Claude Code's settings.
        if "cursor_version" in payload and not is_cursor:
            return ""
        folder = self._working_folder(payload)
        self._session_id = str(payload["conversation_id" if is_cursor else "session_id"])
        files = self._folder.session(self._session_id)
        if hooks_are_off(folder):
            if self._event != "start":
                self._folder.exclude(files)
            return ""
        repository = str(repository_of(folder) or folder)
        # Cursor starts its servers in the home folder, and the others in the repository.
        places = [place_of(folder), *([ANYWHERE] if is_cursor else [])]
        if self._event == "start":
            files.unopened.touch()
        elif self._folder.is_excluded(files):
            if self._event == "stop":
                raise _Failure("This session is not recorded, as hooks were off for a part of it.")
        elif path := self._transcript(payload):
            size = path.stat().st_size if path.exists() else 0
            transcript = Transcript(path=str(path), size=size, repository=repository, places=places)
            write_json(files.transcript, transcript)
        elif self._event == "stop":
            raise _Failure(f"{self._agent.title} keeps no transcript, so turns are not recorded.")
        if self._event == "stop":
            return ""
        opening = files.unopened.exists()
        question = Question(
            repository=repository,
            session=self._session_id,
            opening=opening,
            prompt=_query(str(payload.get("prompt") or "")),
        )
        starting = opening and time.time() - files.unopened.stat().st_mtime < _STARTING_SECONDS
        if starting and self._event == "prompt" and not os.environ.get(_DEADLINE):
            signal.setitimer(signal.ITIMER_REAL, _FIRST_PROMPT_SECONDS)
        while (answer := self._ask(places, question)) is None:
            if not starting:
                missing = "The MCP server `memshelf` is not running, so nothing is recalled."
                raise _Failure(f"{missing} {self._agent.server_advice}".strip())
            time.sleep(0.05)
        if "error" in answer:
            raise _Failure(answer["error"])
        files.unopened.unlink(missing_ok=True)
        return answer["context"]

    def _working_folder(self, payload: dict[str, Any]) -> Path:
        if self._agent.dialect == "cursor":
            return Path((payload.get("workspace_roots") or [Path.home()])[0]).resolve()
        # Claude Code's `cwd` follows its shell, while its server stays where the session began.
        began = self._agent is AGENTS["claude-code"] and os.environ.get("CLAUDE_PROJECT_DIR")
        return Path(began or payload["cwd"]).resolve()

    def _transcript(self, payload: dict[str, Any]) -> Path | None:
        if named := payload.get("transcript_path"):
            return Path(named).expanduser().absolute()
        if self._agent.dialect != "cursor":
            return None
        # Cursor's command line writes one without saying where.
        name = glob.escape(Path(self._session_id).name)
        projects = self._agent.files().hooks.with_name("projects")
        found = (
            path
            for pattern in (f"{name}/{name}.jsonl", f"{name}.jsonl")
            for path in projects.glob(f"*/agent-transcripts/{pattern}")
        )
        return next(found, None)

    def _ask(self, places: list[str], question: Question) -> Answer | None:
        for link in (link for place in places for link in self._folder.servers.glob(f"{place}.*")):
            try:
                # It may lead to the shared temporary folder.
                if link.stat().st_uid != os.geteuid():
                    continue
                with socket.socket(socket.AF_UNIX) as connection:
                    connection.connect(str(link.readlink()))
                    connection.sendall(json.dumps(question).encode() + b"\n")
                    if line := connection.makefile("rb").readline():
                        answer: Answer = json.loads(line)
                        return answer
            except (FileNotFoundError, ConnectionRefusedError):  # its server was killed
                link.unlink(missing_ok=True)
                link.with_name(link.suffix[1:]).unlink(missing_ok=True)
            except ConnectionError:
                continue
        return None

    def _in_dialect(self, context: str, failure: str) -> dict[str, object]:
        reply: dict[str, object] = {}
        if self._agent.dialect == "cursor":
            reply |= {"continue": True} if self._event == "prompt" else {}
            return reply | ({"additional_context": context} if context else {})
        if context:
            event = self._agent.events[self._event]
            reply["hookSpecificOutput"] = {"hookEventName": event, "additionalContext": context}
        if failure and self._is_first_failure():
            reply["systemMessage"] = f"Memshelf: {failure} See {self._folder.log}"
        return reply

    def _is_first_failure(self) -> bool:
        warned = self._folder.session(self._session_id).warned
        with suppress(OSError):
            if warned.exists():
                return False
            warned.touch()
        return True


def _interrupt(*_: object) -> None:
    raise _Late


def _query(prompt: str) -> str:
    """In a long prompt, the question comes before or after what was pasted."""
    if len(prompt) > _QUERY_CHARS:
        # The server could not recognise a secret that the cut runs through.
        from app.text.secrets import masked

        prompt = masked(prompt)
    half = _QUERY_CHARS // 2
    return prompt if len(prompt) <= _QUERY_CHARS else f"{prompt[: half - 1]} {prompt[-half:]}"


def main() -> None:
    reply: dict[str, object] = {}
    match sys.argv[1:]:
        case [name, event, folder] if name in AGENTS and event in AGENTS[name].events:
            reply = _Hook(AGENTS[name], event, HookFolder(Path(folder))).reply()
        case _:
            print("Agents run this command. `memshelf setup` tells them how.", file=sys.stderr)
    with suppress(OSError):
        os.write(sys.stdout.fileno(), json.dumps(reply).encode() + b"\n")
