"""Follows the transcripts that hooks point out. They are on disk, so a failure only delays it."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from app.kit.errors import MemshelfError
from app.kit.threads import in_thread
from app.server.hooks.commits import keep_commits_in_step
from app.server.hooks.folder import HookFolder, SessionFiles, Transcript, hooks_are_off, write_json
from app.server.mcp.agent_memory import AgentMemory
from app.transfer.importing.transcripts.following import store_gain

# The memory of a repository.
Opener = Callable[[Path], Awaitable[AgentMemory]]

# An agent may write a turn's last lines after its hook has run, so files are watched.
_POLL_SECONDS = 1.0
_MAX_RETRY_SECONDS = 300.0
_FORGET_SECONDS = 24 * 3600


class _Progress(NamedTuple):
    """Of a file as it was when it was last recorded."""

    path: str = ""
    size: int = 0
    modified: float = 0
    offset: int = 0
    problems: int = 0
    recorded: Sequence[str] = ()


class _Due(NamedTuple):
    files: SessionFiles
    transcript: Transcript
    progress: _Progress


def describe(error: Exception) -> str:
    """Others' errors may quote a statement's values, which have no place in a log."""
    if isinstance(error, MemshelfError | OSError):
        return str(error) or type(error).__name__
    return f"the store failed with {type(error).__name__}"


class Recorder:
    def __init__(self, folder: HookFolder, places: Collection[str], opener: Opener) -> None:
        self._folder, self._places, self._opener = folder, places, opener
        # For each session that failed: when to try it again, and after how long a wait.
        self._retries: dict[SessionFiles, tuple[float, float]] = {}
        # The repositories in which a session has begun or gone on, and so may have new commits.
        self.active: set[Path] = set()

    async def follow(self) -> None:
        while True:
            try:
                await self.catch_up()
            except (MemshelfError, OSError) as error:
                self._folder.report(f"Sessions will be recorded later: {error}")
                await asyncio.sleep(_MAX_RETRY_SECONDS)
            await asyncio.sleep(_POLL_SECONDS)

    async def catch_up(self) -> None:
        for due in await in_thread(self._survey):
            retry_at, waited = self._retries.get(due.files, (0, 0))
            if time.monotonic() < retry_at:
                continue
            try:
                await self._record(due)
                self._retries.pop(due.files, None)
            except Exception as error:
                wait = min(2 * waited or _POLL_SECONDS, _MAX_RETRY_SECONDS)
                self._retries[due.files] = time.monotonic() + wait, wait
                if not waited:
                    self._folder.report(
                        f"{due.transcript['path']} will be recorded later: {describe(error)}"
                    )

        while self.active:
            repository = self.active.pop()
            try:
                await keep_commits_in_step(await self._opener(repository), repository, self._folder)
            except Exception as error:
                self._folder.report(f"Commits will be stored later: {describe(error)}")

    async def _record(self, due: _Due) -> None:
        path = Path(due.transcript["path"])
        repository = Path(due.transcript["repository"])
        memory = await self._opener(repository)
        # They may have been turned off since the last hook ran, or while the store was opening.
        if await in_thread(hooks_are_off, repository) or self._folder.is_excluded(due.files):
            self._folder.exclude(due.files)
            return
        gain = await store_gain(
            memory.runtime,
            memory.caller,
            memory.dataset,
            path,
            due.progress.offset,
            due.progress.recorded,
        )
        # A layout that is read whole each time meets the same problems again.
        if gain.problems and len(gain.problems) != due.progress.problems:
            self._folder.report(
                f"{len(gain.problems)} line(s) of {path} were left out: {gain.problems[-1]}"
            )
        done = due.progress._replace(
            offset=gain.offset, problems=len(gain.problems), recorded=gain.recorded
        )
        write_json(due.files.progress, done)
        if gain.messages:
            self.active.add(repository)

    def _survey(self) -> list[_Due]:
        found = []
        for files in self._folder.all_sessions():
            # Another server may be clearing the same session away.
            with suppress(FileNotFoundError):
                try:
                    if due := self._due(files):
                        found.append(due)
                except (ValueError, TypeError, KeyError):
                    self._folder.report(f"{files.transcript} was damaged, and has been removed")
                    _forget(files)
        return found

    def _due(self, files: SessionFiles) -> _Due | None:
        touched = max((file.stat().st_mtime for file in files if file.exists()), default=0)
        is_old = time.time() - touched > _FORGET_SECONDS
        if files.transcript.exists():
            transcript: Transcript = json.loads(files.transcript.read_bytes())
            if set(self._places).isdisjoint(transcript["places"]):
                return None
            path, progress = Path(transcript["path"]), self._progress(files, transcript)
            try:
                now = path.stat()
            except OSError as error:
                if is_old and transcript["size"] > progress.size:
                    self._folder.report(f"{path} was not recorded to its end: {error.strerror}")
            else:
                seen = progress._replace(size=now.st_size, modified=now.st_mtime)
                if now.st_size and seen != progress:
                    return _Due(files, transcript, seen)
        if is_old:
            self._folder.put_aside(files)
        return None

    def _progress(self, files: SessionFiles, transcript: Transcript) -> _Progress:
        """Without it the file is read from its start, which stores nothing twice."""
        for kept in (files.progress, self._folder.earlier_progress(files)):
            with suppress(OSError, ValueError, TypeError):
                progress = _Progress(*json.loads(kept.read_bytes()))
                is_same = progress.path == transcript["path"]
                moved = _Progress(transcript["path"], recorded=progress.recorded)
                return progress if is_same else moved
        return _Progress(transcript["path"])


def _forget(files: SessionFiles) -> None:
    for file in files:
        file.unlink(missing_ok=True)
