"""Which repository a folder is in, and which dataset holds its memory.

Hooks import this, so it needs only the standard library.
"""

import hashlib
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

# In the clone's own git configuration, which no commit can set.
LINK = "memshelf.dataset"


class Datasets(NamedTuple):
    current: str
    # What a clone had before it was linked to another. It is still read.
    former: str | None = None


def git(folder: Path, *arguments: str) -> str | None:
    """What the command printed, or None if it failed."""
    with suppress(OSError, subprocess.CalledProcessError):
        done = subprocess.run(
            ["git", *arguments],
            cwd=folder,
            capture_output=True,
            text=True,
            errors="surrogateescape",
            check=True,
            stdin=subprocess.DEVNULL,
        )
        return done.stdout.strip()
    return None


@cache
def repository_of(folder: Path) -> Path | None:
    if (found := git(folder, "rev-parse", "--git-common-dir")) is None:
        return None
    common = (folder / found).resolve()
    return common.parent if common.name == ".git" else common


def place_of(folder: Path) -> str:
    """A short id that a repository's subfolders and worktrees share."""
    return hashlib.sha256(bytes(repository_of(folder) or folder)).hexdigest()[:8]


def repository_dataset(folder: Path) -> str:
    """The clone's own, named after its folder and path."""
    name = (repository_of(folder) or folder).name.encode(errors="replace").decode()[:100]
    return f"{name}-{place_of(folder)}"


def datasets_of(folder: Path) -> Datasets:
    own, linked = repository_dataset(folder), git(folder, "config", "--local", "--get", LINK)
    return Datasets(linked, own) if linked and linked != own else Datasets(own)
