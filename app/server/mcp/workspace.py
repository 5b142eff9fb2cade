"""Names the dataset of an agent on standard input and output, after the repository it is in."""

import asyncio
import logging
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

from mcp.shared.exceptions import MCPError
from mcp.types import InputRequiredResult, ListRootsRequest, ListRootsResult
from pydantic import BaseModel, ValidationError

from app.kit.threads import in_thread
from app.server.hooks.folder import ANYWHERE
from app.server.mcp.lenient import Call
from app.server.mcp.repository import Datasets, datasets_of, place_of, repository_of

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
        self._start = self._folder = (folder or Path.cwd()).resolve()
        self._dataset = dataset
        # Some clients start every server in the home folder, which may itself be a repository.
        roams = not folder and repository_of(self._start) in (None, Path.home())
        self._asks = roams and not dataset
        # Where the hooks are that this server answers.
        self.places = [place_of(self._start), *([ANYWHERE] if roams else [])]

    async def datasets(self, folder: Path | None = None) -> Datasets:
        """Looked up each time, since a clone may be linked while the agent runs."""
        if self._dataset:
            return Datasets(self._dataset)
        return await in_thread(datasets_of, folder or self._folder)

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
                log.warning("The client did not list its roots. The folder is %s", self._folder)
                return None
            uris = [root.uri for root in reply.roots]
        folders = [folder for uri in uris if (folder := _local_folder(uri))]
        self._folder = self._start if self._start in folders or not folders else folders[0]
        return None


def _local_folder(uri: str) -> Path | None:
    with suppress(ValueError, OSError):
        folder = Path(unquote(urlsplit(uri).path) if uri.startswith("file:") else uri)
        if folder.is_absolute() and folder.is_dir():
            return folder.resolve()
    return None
