"""`memshelf link`: has a clone use the dataset that other clones do."""

import re
from pathlib import Path

from pydantic import TypeAdapter

from app.kit.errors import BadRequest
from app.kit.schemas import DatasetName
from app.server.mcp.repository import LINK, datasets_of, git, repository_of

_REMOTE = re.compile(r"(?:[a-z+]+://(?:[^/]*@)?([^/:]+)(?::\d+)?/|(?:[^/]*@)?([^/:]+):(?!//))(.+)")


def link(folder: Path, other: Path | None, dataset: str | None, *, undo: bool) -> None:
    if sum(map(bool, (other, dataset, undo))) > 1:
        raise BadRequest("Give only one of another clone, --dataset and --undo")
    for each in filter(None, (folder, other)):
        if repository_of(each) is None:
            raise BadRequest(f"{each} is not in a git repository")
    if undo:
        name = None
        git(folder, "config", "--local", "--unset-all", LINK)
    else:
        chosen = dataset or (datasets_of(other).current if other else _remote_name(folder))
        name = TypeAdapter(DatasetName).validate_python(chosen)
        git(folder, "config", "--local", "--replace-all", "--", LINK, name)
    if git(folder, "config", "--local", "--get", LINK) != name:
        raise BadRequest(f"git could not change the configuration of {repository_of(folder)}")
    current, former = datasets_of(folder)
    print(f"This clone's dataset is {current}.")
    if former:
        print(f"What it saved before stays in {former}, which its agents still read.")


def _remote_name(folder: Path) -> str:
    """The same by SSH and HTTPS, and without any user name or token."""
    remote = _REMOTE.fullmatch(git(folder, "remote", "get-url", "origin") or "")
    if remote is None:
        raise BadRequest(
            "This clone has no `origin` on another machine. Name another clone, or --dataset."
        )
    return f"{remote[1] or remote[2]}/{remote[3].strip('/').removesuffix('.git')}".lower()
