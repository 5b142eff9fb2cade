"""Keeps a repository's commit messages in its dataset, as records of the type `commit`."""

import hashlib
import json
import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from app.database.models.base import Json
from app.kit import clock
from app.kit.errors import NotFound
from app.kit.threads import in_thread
from app.memory.records.schemas import NamedRecordPut
from app.memory.records.service import erase_record, put_records
from app.server.hooks.folder import HookFolder, write_json
from app.server.mcp.agent_memory import AgentMemory
from app.server.mcp.repository import git
from app.text.cleaning import clean_json

_TYPE = "commit"
_LATEST = 500
# Of the commits that were stored earlier, so many are checked for having been rewritten.
_CHECKED = 2000
_ID_CHARS = 7
_MESSAGE_CHARS = 4000
_REVERTS = re.compile(r"^This reverts commit ([\da-f]{40,64})", re.MULTILINE)

# By a commit's hash, that of the commit which reverted it, if any. Oldest first.
_Stored = dict[str, str | None]


class _Commit(NamedTuple):
    hash: str
    date: str
    author: str
    message: str


async def keep_commits_in_step(memory: AgentMemory, repository: Path, folder: HookFolder) -> None:
    """What was stored is remembered in the folder, so that an erased commit is not stored again."""
    key = repr((str(repository), memory.dataset, memory.caller.project_id)).encode()
    file = folder.commits / hashlib.sha256(key).hexdigest()[:24]
    stored: _Stored = {}
    with suppress(FileNotFoundError, ValueError):
        stored = json.loads(await in_thread(file.read_bytes))
    commits = await in_thread(_latest, repository)
    reverts = _reverts(commits)
    now = {
        each.hash: revert.hash if (revert := reverts.get(each.hash)) else None for each in commits
    }
    puts = [
        put
        for each in commits
        if stored.get(each.hash, "") != now[each.hash]
        for put in _versions(each, reverts.get(each.hash), is_new=each.hash not in stored)
    ]
    gone = await in_thread(_rewritten, repository, [h for h in stored if h not in now][-_CHECKED:])
    if puts:
        await put_records(memory.runtime, memory.caller, memory.dataset, puts)
    for each in gone:
        with suppress(NotFound):
            async with memory.runtime.db.write() as session:
                await erase_record(
                    session, memory.caller, memory.dataset, (_TYPE, each[:_ID_CHARS])
                )
    if puts or gone:
        write_json(file, {h: revert for h, revert in (stored | now).items() if h not in gone})


def _latest(repository: Path) -> list[_Commit]:
    """Of the branch that is checked out, oldest first."""
    options = ("-z", "--no-merges", "--no-show-signature", "--reverse", f"-{_LATEST}")
    log = git(repository, "log", *options, "--format=%H%n%aI%n%an%n%B") or ""
    return [_Commit(*each.split("\n", 3)) for each in log.split("\0") if each.count("\n") >= 3]


def _reverts(commits: list[_Commit]) -> dict[str, _Commit]:
    """By the hash of what is reverted. A revert that was itself reverted does not count."""
    found: dict[str, _Commit] = {}
    for commit in reversed(commits):
        if commit.hash not in found:
            found |= dict.fromkeys(_REVERTS.findall(commit.message), commit)
    return found


def _versions(commit: _Commit, revert: _Commit | None, *, is_new: bool) -> list[NamedRecordPut]:
    def version(at: datetime, **more: str) -> NamedRecordPut:
        data: Json = {
            **more,
            "message": commit.message.strip()[:_MESSAGE_CHARS],
            "by": commit.author,
        }
        return NamedRecordPut(
            type=_TYPE,
            id=commit.hash[:_ID_CHARS],
            data=clean_json(data),
            valid_at=min(at, clock.now()),
        )

    made_at = datetime.fromisoformat(commit.date)
    if revert is None:
        return [version(made_at if is_new else clock.now())]
    reverted_at = max(made_at, datetime.fromisoformat(revert.date)) if is_new else clock.now()
    status = f"reverted by {revert.hash[:_ID_CHARS]}"
    return [version(made_at)] * is_new + [version(reverted_at, status=status)]


def _rewritten(repository: Path, hashes: list[str]) -> set[str]:
    """Those that an amend, a rebase or a reset has left on no branch."""
    listing = ("rev-list", "--ignore-missing", *hashes)
    existing = git(repository, *listing, "--no-walk") if hashes else None
    if existing is None:
        return set()
    loose = git(repository, *listing, "--not", "--branches", "--remotes", "--tags", "HEAD") or ""
    return set(hashes) - (set(existing.split()) - set(loose.split()))
