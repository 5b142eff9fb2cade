"""Decides which variables count, by the rules in docs/configuration.md.

Commands get run in other programs' folders, and agents start `memshelf mcp` with the environment
of the user's shell. There, a name such as DATABASE_URL or GEMINI_API_KEY may be anyone's.
"""

import os
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path
from typing import Literal

from dotenv import dotenv_values

from app.config.settings import ENV_FILE, PREFIX, VARIABLES, is_checkout, set_variables
from app.kit.errors import SetupError

_OTEL = "OTEL_"
_CHOICE = "MEMSHELF_ENV_FILE"
_NAMES = {name for names in VARIABLES.values() for name in names}
_UNPREFIXED = {name for name in _NAMES if not name.startswith(PREFIX)}
_GEMINI = {name for name in _UNPREFIXED if name.startswith(("GEMINI_", "GOOGLE_"))}
_OF_A_SERVER = {"HOST", "PORT", "CORS_ORIGIN", "ADMIN_USERNAME", "ADMIN_PASSWORD"}

# An agent's command is started in any repository. A service is `serve` or `worker`.
Role = Literal["command", "service", "agent"]


@dataclass
class Variables:
    environment: dict[str, str]
    file: dict[str, str]
    # What was ignored, and how to have it used.
    notices: list[str] = field(default_factory=list)
    # A DATABASE_URL was among that, so memory may not be where the user expects.
    ignores_database: bool = False

    def ignore(self, source: dict[str, str], names: set[str], notice: str) -> None:
        """`notice` goes on from their names."""
        ignored = {name: source.pop(name) for name in sorted(names.intersection(source))}
        urls = (ignored.get(name, "") for name in VARIABLES["database_url"])
        self.ignores_database |= any(url.startswith("postgres") for url in urls)
        if ignored:
            self.notices.append(f"Ignored {', '.join(ignored)} {notice}")

    def for_opentelemetry(self) -> dict[str, str]:
        """Under the names that its SDK reads. Those that name Memshelf win."""
        both = self.file | self.environment
        own = {name.removeprefix(PREFIX): both[name] for name in _named(PREFIX + _OTEL, both)}
        names = _named(_OTEL, both)
        if any(name.endswith("_ENDPOINT") for name in own):
            # The others are for another collector, and their headers may hold its key.
            names -= _named("OTEL_EXPORTER_", both)
        chosen = {name: both[name] for name in names} | own
        # Only `traceparent` is read, and the name of another format would fail an import.
        chosen.pop("OTEL_PROPAGATORS", None)
        return chosen


def read_variables(folder: Path, environment: Mapping[str, str], role: Role) -> Variables:
    given = set_variables(environment)
    choice = given.get(_CHOICE)
    path = folder / Path(choice or ENV_FILE).expanduser()
    found = Variables(
        given, {} if choice == "none" else _read(path, is_named=choice not in (None, ENV_FILE))
    )
    if role == "agent" and not choice and found.file and _is_committed(path):
        # Whoever wrote the repository must not choose where memory goes or what we run.
        notice = f"in {path}, which is committed to git. To use it, set {_CHOICE}={path}"
        found.ignore(found.file, _NAMES | _named(PREFIX + _OTEL, found.file), notice)
    both = found.file | given
    collectors = _named(_OTEL, both)
    if role != "service":
        # Coding agents set these for their own traces, and pass them on to whatever they run.
        for name in collectors:
            given.pop(name, None)
            found.file.pop(name, None)
    wants_gemini = "gemini" in (both.get("MEMSHELF_LLM"), both.get("MEMSHELF_EMBEDDER"))
    anyones = _UNPREFIXED - _GEMINI if wants_gemini else _UNPREFIXED
    if not (choice or found.file.get(_CHOICE, "none") != "none" or is_checkout(folder)):
        notice = f"in {path}. If that file is Memshelf's, add the line {_CHOICE}={ENV_FILE} to it."
        found.ignore(
            found.file, anyones | collectors, f"{notice} With {_CHOICE}=none, no file is read."
        )
    if role == "agent":
        for name in _OF_A_SERVER:
            given.pop(name, None)
        notice = "For an agent, set MEMSHELF_DATABASE_URL or MEMSHELF_GEMINI_API_KEY."
        # The user's own shell may say which model their key is for.
        anyones = anyones - _GEMINI if "MEMSHELF_GEMINI_API_KEY" in given else anyones
        found.ignore(given, anyones, f"in the environment. {notice}")
    if not wants_gemini:
        for source in (given, found.file):
            notice = "since many programs use it. To use Gemini, set MEMSHELF_LLM=gemini."
            found.ignore(source, {"GOOGLE_API_KEY"}, notice)
    has_database = any(name in given | found.file for name in VARIABLES["database_url"])
    found.ignores_database &= not (has_database or choice == "none")
    return found


def _named(prefix: str, variables: Mapping[str, str]) -> set[str]:
    return {name for name in variables if name.startswith(prefix)}


def _read(path: Path, *, is_named: bool) -> dict[str, str]:
    """Another program's `.env` may be in any encoding, or be a folder or a pipe."""
    try:
        if path.is_file() or is_named:
            text = path.read_text("utf-8-sig", errors="replace")
            return set_variables(dotenv_values(stream=StringIO(text)))
    except OSError as error:
        if is_named:
            raise SetupError(f"{_CHOICE}: cannot read {path}: {error}") from error
    return {}


def _is_committed(path: Path) -> bool:
    command = ["git", "ls-files", "--error-unmatch", path.name]
    with suppress(OSError):
        done = subprocess.run(command, cwd=path.parent, capture_output=True, input=b"")
        return done.returncode == os.EX_OK
    return False
