"""`memshelf setup`: gives a coding agent the MCP server and the hooks, or takes them away."""

import difflib
import hashlib
import json
import os
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

import platformdirs
import typer

from app.cli.agents.catalog import AGENTS
from app.cli.agents.documents import edited, parse, read_text, write_text
from app.cli.agents.entries import HOOK_COMMAND, HookEntries, ServerEntry
from app.kit.errors import SetupError
from app.kit.terminal import terminal
from app.server.hooks.folder import HookFolder
from app.text.secrets import masked

# They say where memory is and hold no secret. An agent may not pass its environment on.
_CARRIED_PATHS = ("MEMSHELF_DATA_DIR", "MEMSHELF_CACHE_DIR", "MEMSHELF_BUNDLE_DIR")
_ENV_FILE = "MEMSHELF_ENV_FILE"
_OF_THE_SDKS = ("MEMSHELF_API_KEY", "MEMSHELF_BASE_URL")
_RECENT_SECONDS = 7 * 24 * 3600


class _Receipt(TypedDict):
    # The file without our entries. None if we made it.
    original: str | None
    # A digest of the file as we left it.
    written: str


@dataclass(frozen=True)
class _Change:
    path: Path
    now: str | None
    wanted: str | None
    original: str | None


def hook_folder(agent: str) -> HookFolder:
    return HookFolder(platformdirs.user_state_path("memshelf") / agent)


def print_hook_failures() -> None:
    """As lines of the doctor's report: each agent's last, if it is recent."""
    for name, agent in AGENTS.items():
        log = hook_folder(name).log
        if log.exists() and time.time() - log.stat().st_mtime < _RECENT_SECONDS:
            last = log.read_text(errors="replace").strip().rpartition("\n")[2]
            print(f"{'warn':5}{agent.title:16}A hook failed at {last} See {log}")


def set_up(name: str, *, undo: bool, dry_run: bool, confirmed: bool) -> None:
    agent, folder = AGENTS[name], hook_folder(name)
    changes = list(_changes(name, folder, undo))
    if not changes:
        print(f"Nothing to change: {agent.title} is {'not' if undo else 'already'} set up.")
        return
    for change in changes:
        print(_difference(change), flush=True)
    if dry_run:
        return
    if not confirmed:
        if not sys.stdin.isatty():
            raise SetupError("Nothing was changed. Add --yes to make these changes.")
        typer.confirm("Make these changes?", abort=True)
    # A running agent writes to its own settings, and may have done so while we asked.
    for change in list(_changes(name, folder, undo)):
        receipt = _receipt_file(folder, change.path)
        if not undo:
            folder.create()
            kept = _Receipt(original=change.original, written=_digest(change.wanted))
            write_text(receipt, json.dumps(kept))
        write_text(change.path, change.wanted)
        if undo:
            write_text(receipt, None)
    if undo:
        print(f"{agent.title} no longer runs Memshelf's hooks. What it remembered is kept.")
        return
    print(f"{agent.next_step}\nTo undo this: memshelf setup {name} --undo")
    apart = (*_CARRIED_PATHS, _ENV_FILE, *_OF_THE_SDKS)
    if left := sorted(v for v in os.environ if v.startswith("MEMSHELF_") and v not in apart):
        terminal.print(
            f"{agent.title} may not pass {', '.join(left)} on to the server. Put them in a file, "
            f"and name it with {_ENV_FILE} in the server's `env`."
        )


def _changes(name: str, folder: HookFolder, undo: bool) -> Iterator[_Change]:
    agent = AGENTS[name]
    files, commands = agent.files(), _command_folder()
    server = ServerEntry(agent.servers_key, commands / "memshelf", folder.path, _environment())
    hooks = HookEntries(name, commands / HOOK_COMMAND, folder.path)
    for change in (_change(files.servers, server, undo), _change(files.hooks, hooks, undo)):
        if change.wanted != change.now:
            yield change


def _change(path: Path, entries: ServerEntry | HookEntries, undo: bool) -> _Change:
    now = read_text(path)
    kept = read_text(_receipt_file(HookFolder(entries.folder), path))
    receipt: _Receipt = json.loads(kept) if kept else {"original": None, "written": ""}
    if receipt["written"] == _digest(now):
        original = receipt["original"]
    else:  # what has been set since then stays
        first = parse(path, receipt["original"])
        original = edited(path, now, lambda document: entries.remove(document, first))
    return _Change(path, now, original if undo else edited(path, now, entries.add), original)


def _command_folder() -> Path:
    """By their full paths, since an agent that was not started from a shell has a bare PATH."""
    command = Path(sys.argv[0]).absolute()
    for folder in (command.parent, command.resolve().parent):
        if (folder / HOOK_COMMAND).exists():
            return folder
    raise SetupError(f"There is no {HOOK_COMMAND} beside {command}. Install Memshelf again.")


def _environment() -> dict[str, str]:
    given = {name: value for name in (*_CARRIED_PATHS, _ENV_FILE) if (value := os.getenv(name))}
    return {
        name: value if value == "none" else str(Path(value).expanduser().absolute())
        for name, value in given.items()
    }


def _receipt_file(folder: HookFolder, path: Path) -> Path:
    return folder.path / f"before-setup-{_digest(str(path))[:8]}.json"


def _digest(text: str | None) -> str:
    return hashlib.sha256((text or "").encode(errors="replace")).hexdigest()


def _difference(change: _Change) -> str:
    """Other servers' keys may stand in the lines around ours."""
    texts = (change.now, change.wanted)
    before, after = ((text or "").splitlines() for text in texts)
    old_name, new_name = (os.devnull if text is None else str(change.path) for text in texts)
    return masked(
        "\n".join(difflib.unified_diff(before, after, old_name, new_name, n=1, lineterm=""))
    )
