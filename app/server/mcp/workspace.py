"""Names the dataset of an agent on standard input and output, after the repository it is in."""

import asyncio
import hashlib
import logging
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from mcp.shared.exceptions import MCPError
from mcp.types import InputRequiredResult, ListRootsRequest, ListRootsResult
from pydantic import BaseModel, ValidationError

from app.server.mcp.lenient import Call

log = logging.getLogger(__name__)

_ROOTS_SECONDS = 5
# From this version of the protocol, a server asks by answering a call with a question.
_ASKS_IN_RESULTS = "2026-07-28"


class _Root(BaseModel):
    # Some clients send a plain path, which the SDK's own type refuses.
    uri: str


class _Roots(BaseModel):
    roots: list[_Root]


class Workspace:
    def __init__(self, dataset: str | None, folder: Path | None) -> None:
        self._start = (folder or Path.cwd()).resolve()
        self.dataset = dataset or repository_dataset(self._start)
        # Some clients start every server in the home folder, which may itself be a repository.
        self._asks = not (dataset or folder) and _repository(self._start) in (None, Path.home())

    async def locate(self, call: Call) -> InputRequiredResult | None:
        """Before each call, since the client may have opened another folder since the last."""
        if not (self._asks and call.client_capabilities and call.client_capabilities.roots):
            return None
        if (call.protocol_version or "") >= _ASKS_IN_RESULTS:
            if call.input_responses is None:
                return InputRequiredResult(input_requests={"roots": ListRootsRequest()})
            answer = call.input_responses.get("roots")
            roots = answer.roots if isinstance(answer, ListRootsResult) else []
            uris = [str(root.uri) for root in roots]
        else:
            try:
                async with asyncio.timeout(_ROOTS_SECONDS):
                    reply = await call.session.send_request(ListRootsRequest(), _Roots)
            except (MCPError, ValidationError, TimeoutError):
                log.warning("The client did not list its roots. The dataset is %s", self.dataset)
                return None
            uris = [root.uri for root in reply.roots]
        folders = [folder for uri in uris if (folder := _local_folder(uri))]
        chosen = self._start if self._start in folders or not folders else folders[0]
        self.dataset = await asyncio.to_thread(repository_dataset, chosen)
        return None


def _local_folder(uri: str) -> Path | None:
    with suppress(ValueError, OSError):
        folder = Path(unquote(urlsplit(uri).path) if uri.startswith("file:") else uri)
        if folder.is_absolute() and folder.is_dir():
            return folder.resolve()
    return None


@cache
def _repository(folder: Path) -> Path | None:
    with suppress(OSError, subprocess.CalledProcessError):
        found = subprocess.run(
            ["git", "rev-parse", "--git-common-dir"],
            cwd=folder,
            capture_output=True,
            text=True,
            check=True,
            stdin=subprocess.DEVNULL,
        )
        common = (folder / found.stdout.strip()).resolve()
        return common.parent if common.name == ".git" else common
    return None


def repository_dataset(folder: Path) -> str:
    """One name for a repository, from any of its subfolders and worktrees."""
    folder = _repository(folder) or folder
    name = folder.name.encode(errors="replace").decode()[:100]
    return f"{name}-{hashlib.sha256(bytes(folder)).hexdigest()[:8]}"
