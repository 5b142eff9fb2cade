"""Decides which variables were meant for Memshelf.

Commands get run in other programs' folders, and agents start `memshelf mcp` there with the
environment of the user's shell. A MEMSHELF_ name can only be meant for us. One such as
DATABASE_URL or GOOGLE_API_KEY may be anyone's, so it counts only on evidence.
"""

import os
import subprocess
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from io import StringIO
from pathlib import Path
from typing import Literal

from dotenv import dotenv_values

from app.config.settings import (
    ENV_FILE,
    PREFIX,
    VARIABLES,
    is_checkout,
    is_postgres_url,
    set_variables,
)
from app.kit.errors import SetupError

_CHOICE = "MEMSHELF_ENV_FILE"
_NAMES = {name for names in VARIABLES.values() for name in names}
_SHARED = {name for name in _NAMES if not name.startswith(PREFIX)}
_GEMINI = {name for name in _SHARED if name.startswith(("GEMINI_", "GOOGLE_"))}
_OF_A_SERVER = {"HOST", "PORT", "CORS_ORIGIN", "ADMIN_USERNAME", "ADMIN_PASSWORD"}
# Read by what runs beside us, so they are no sign of another program.
_COMPANIONS = (PREFIX, "POSTGRES_PASSWORD", "PG", "HF_", "COMPOSE_", "FORWARDED_ALLOW_IPS")
# How copies of .env.example began before it named itself in MEMSHELF_ENV_FILE.
_EXAMPLE = "# Copy to .env. Nothing is required, except POSTGRES_PASSWORD for Docker Compose."

# An agent's command is started in any repository. A service is left running unwatched.
Role = Literal["command", "service", "agent"]


class Contents(Enum):
    """What a database holds."""

    OURS = auto()
    EMPTY = auto()
    OTHERS = auto()
    # It could not be opened.
    UNKNOWN = auto()


@dataclass
class OwnVariables:
    environment: dict[str, str]
    file: dict[str, str] = field(default_factory=dict)
    # What was passed over, and how to have it used.
    notices: list[str] = field(default_factory=list)
    # A database that may be ours did not answer, so memory may not be where the user expects.
    in_doubt: bool = False


def own_variables(
    folder: Path, environment: Mapping[str, str], role: Role, inspect: Callable[[str], Contents]
) -> OwnVariables:
    """`inspect` is given a Postgres URL, and only when nothing else settles the matter."""
    return _Sorter(folder, set_variables(environment), role, inspect).sort()


class _Sorter:
    def __init__(
        self,
        folder: Path,
        environment: dict[str, str],
        role: Role,
        inspect: Callable[[str], Contents],
    ) -> None:
        self._folder, self._role, self._inspect = folder, role, inspect
        self._own = OwnVariables(environment)
        self._contents: dict[str, Contents] = {}

    def sort(self) -> OwnVariables:
        choice = self._own.environment.get(_CHOICE)
        if choice is None:
            self._sort_file(self._folder / ENV_FILE)
        elif choice != "none":
            self._own.file = self._named_file(choice)
        if self._role == "agent":
            self._sort_environment()
        return self._own

    def _named_file(self, name: str) -> dict[str, str]:
        path = self._folder / Path(name).expanduser()
        if name == ENV_FILE and not path.exists():
            return {}
        try:
            return _parse(path.read_text("utf-8-sig"))
        except (OSError, UnicodeError) as error:
            raise SetupError(f"{_CHOICE}: cannot read {path}: {error}") from error

    def _sort_file(self, path: Path) -> None:
        text = _text_of(path)
        variables = _parse(text)
        if not _NAMES.intersection(variables):
            return
        if self._role == "agent" and _is_committed(path):
            # Whoever wrote the repository must not choose where memory goes or what we run.
            why = f"it is committed to this repository. To use it, set {_CHOICE}={path}"
            passed_over = _NAMES.intersection(variables)
        elif self._is_ours(path, text, variables):
            self._own.file = variables
            return
        else:
            why = (
                "it may be another program's. If it is Memshelf's, "
                f"add the line {_CHOICE}={ENV_FILE} to it"
            )
            passed_over = _SHARED.intersection(variables) - self._asked_for(variables)
            self._own.file = _without(variables, passed_over)
        if passed_over:
            self._own.notices.append(
                f"Passed over {', '.join(sorted(passed_over))} in {path}, because {why}. "
                f"With {_CHOICE}=none, no file is read."
            )

    def _is_ours(self, path: Path, text: str, variables: dict[str, str]) -> bool:
        if variables.get(_CHOICE) == "none":
            return False
        if (
            _CHOICE in variables
            or _EXAMPLE in text
            or is_checkout(self._folder)
            or self._folder.name.lower().lstrip(".") == "memshelf"
        ):
            return True
        contents = self._database_in(variables)
        if contents in (Contents.OURS, Contents.OTHERS):
            return contents is Contents.OURS
        if any(name not in _NAMES and not name.startswith(_COMPANIONS) for name in variables):
            return False
        # The SDKs' variables, which a client's own file has, are not among these.
        if (_NAMES - _SHARED).intersection(variables):
            return True
        if contents is Contents.UNKNOWN and not _database_url_in(self._own.environment):
            self._own.in_doubt = True
            if self._role == "service":
                raise SetupError(
                    f"Cannot tell whether {path} is Memshelf's, because its DATABASE_URL cannot "
                    f"be opened.\nIf it is, add the line {_CHOICE}={ENV_FILE} to it. "
                    f"If it is another program's, set {_CHOICE}=none."
                )
        return False

    def _sort_environment(self) -> None:
        """What the agent's settings give us looks the same as what it inherited from a shell."""
        environment = _without(self._own.environment, _OF_A_SERVER)
        shared = _SHARED.intersection(environment)
        if not shared:
            self._own.environment = environment
            return
        theirs = _repository_values(self._folder) - set(self._own.file.items())
        passed_over = {name for name in shared if (name, environment[name]) in theirs}
        why = "this repository's own files set the same"
        contents = self._database_in(environment)
        if contents is Contents.OURS:
            passed_over.discard("DATABASE_URL")
        elif contents is Contents.OTHERS or "DATABASE_URL" in passed_over:
            passed_over, why = shared, "DATABASE_URL there is another program's"
        elif contents is Contents.UNKNOWN:
            passed_over, why = shared, "DATABASE_URL there cannot be opened to see whose it is"
            self._own.in_doubt = True
        passed_over -= self._asked_for(self._own.file)
        self._own.environment = _without(environment, passed_over)
        if passed_over:
            self._own.notices.append(
                f"Passed over {', '.join(sorted(passed_over))} in the environment, because {why}. "
                "MEMSHELF_DATABASE_URL and MEMSHELF_GEMINI_API_KEY are always used."
            )

    def _asked_for(self, file: dict[str, str]) -> set[str]:
        """Choosing Gemini by name is choosing its variables."""
        variables = file | self._own.environment
        chosen = variables.get("MEMSHELF_LLM"), variables.get("MEMSHELF_EMBEDDER")
        return _GEMINI if "gemini" in chosen else set()

    def _database_in(self, variables: dict[str, str]) -> Contents | None:
        url = variables.get("DATABASE_URL")
        if url is None:
            return None
        if not is_postgres_url(url) or variables.get("MEMSHELF_DATABASE_URL", url) != url:
            return Contents.OTHERS
        if url not in self._contents:
            self._contents[url] = self._inspect(url)
        return self._contents[url]


def _database_url_in(variables: dict[str, str]) -> bool:
    return any(name in variables for name in VARIABLES["database_url"])


def _without(variables: dict[str, str], names: set[str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if name not in names}


def _text_of(path: Path) -> str:
    """Another program's file may be in any encoding, or be a folder or a pipe."""
    with suppress(OSError):
        if path.is_file():
            return path.read_text("utf-8-sig", errors="replace")
    return ""


def _parse(text: str) -> dict[str, str]:
    return set_variables(dotenv_values(stream=StringIO(text)))


def _is_committed(path: Path) -> bool:
    command = ["git", "ls-files", "--error-unmatch", path.name]
    with suppress(OSError):
        done = subprocess.run(command, cwd=path.parent, capture_output=True, input=b"")
        return done.returncode == os.EX_OK
    return False


def _repository_values(folder: Path) -> set[tuple[str, str]]:
    """What direnv, an editor or a task runner may have loaded from the files around us."""
    values: set[tuple[str, str]] = set()
    around = [folder, *folder.parents]
    top = next((each for each in around if (each / ".git").exists()), folder)
    for each in around[: around.index(top) + 1]:
        if each != Path.home():  # those are the user's own
            for path in each.glob(".env*"):
                lines = _text_of(path).splitlines()
                # .envrc is a shell script, of which only these lines can be read.
                ours = [line for line in lines if any(f"{name}=" in line for name in _SHARED)]
                values.update(_parse("\n".join(ours)).items())
    return values
