"""MCP over standard input and output, straight on the data folder."""

import asyncio
import os
import signal
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from app.config.settings import Settings
from app.kit import tracing
from app.kit.errors import Unavailable
from app.runtime import Caller, open_runtime
from app.server.fallback_worker import work_unless_served
from app.server.hooks.folder import HookFolder
from app.server.hooks.serving import serving_hooks
from app.server.mcp.agent_memory import AgentMemory
from app.server.mcp.tools import create_mcp_server
from app.server.mcp.workspace import Workspace
from app.tenancy.audit.service import local_actor
from app.tenancy.projects.service import project_named

# Under the minute after which most clients give up on a call without saying why.
_PATIENCE_SECONDS = 50


class _Store:
    """Opens in the background, so that a first download does not hold up `initialize`."""

    def __init__(
        self,
        settings: Settings,
        project: str | None,
        workspace: Workspace,
        shared: str,
        read_shared: Sequence[str],
    ) -> None:
        self._settings, self._project = settings, project
        self._workspace, self._shared = workspace, shared
        self._read_shared = tuple(dict.fromkeys(read_shared))
        self._start()

    def _start(self) -> None:
        self._ready: asyncio.Future[AgentMemory] = asyncio.get_running_loop().create_future()
        self._task = asyncio.create_task(self._hold())

    async def _hold(self) -> None:
        try:
            async with open_runtime(self._settings) as runtime:
                async with runtime.db.write() as session:
                    project = await project_named(session, self._project)
                async with work_unless_served(runtime, sweeping=True):
                    caller = Caller(project.id, "api")
                    memory = AgentMemory(runtime, caller, self._shared, self._shared, local_actor())
                    self._ready.set_result(memory)
                    await asyncio.Event().wait()
        except Exception as error:
            if not self._ready.done():
                self._ready.set_exception(error)

    async def open(self, repository: Path | None = None) -> AgentMemory:
        """For the repository that a hook names, or else the one that the client is in."""
        dataset, former = await self._workspace.datasets(repository)
        if self._task.done():  # it failed, and whatever was wrong may have been put right
            self._ready.exception()
            self._start()
        try:
            memory = await asyncio.wait_for(asyncio.shield(self._ready), _PATIENCE_SECONDS)
        except TimeoutError:
            raise Unavailable("Memshelf is still downloading. Try again shortly.") from None
        return replace(memory, dataset=dataset, former=former, read_shared=self._read_shared)

    async def close(self) -> None:
        self._task.cancel()
        await asyncio.gather(self._task, return_exceptions=True)


async def serve_stdio(
    settings: Settings,
    project: str | None,
    workspace: Workspace,
    shared: str,
    warnings: Sequence[str],
    hooks: Path | None,
    read_shared: Sequence[str],
) -> None:
    with tracing.exporting():
        store = _Store(settings, project, workspace, shared, read_shared)
        await _serve(store, workspace, warnings, hooks)
        await store.close()
    # A thread may be blocked on standard input or on a download, and would keep us alive.
    os._exit(0)


async def _serve(
    store: _Store, workspace: Workspace, warnings: Sequence[str], hooks: Path | None
) -> None:
    server = create_mcp_server(lambda _: store.open(), warnings)
    server.prepare = workspace.locate
    serving = asyncio.create_task(server.run_stdio_async())
    stopped = asyncio.Event()
    serving.add_done_callback(lambda _: stopped.set())
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopped.set)
    async with (
        serving_hooks(HookFolder(hooks), workspace.places, store.open) if hooks else nullcontext()
    ):
        await stopped.wait()
