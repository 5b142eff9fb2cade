"""Background work for a command, for as long as no server is doing it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

from app.operations.presence import live_processes
from app.runtime import Runtime
from app.server.background import background_work


@asynccontextmanager
async def work_unless_served(runtime: Runtime, *, sweeping: bool) -> AsyncIterator[None]:
    """For a command. It leaves jobs to a running server, whose providers may be others."""
    # It may share its settings with a server that takes no jobs.
    workers = {"workers": runtime.settings.workers or 1}
    runtime = replace(
        runtime, settings=runtime.settings.model_copy(update=workers), re_embeds=False
    )

    async def until(served: bool) -> None:
        while True:
            with suppress(Exception):
                async with runtime.db.read() as session:
                    if any(process.workers for process in await live_processes(session)) == served:
                        return
            await asyncio.sleep(1)

    async def stand_in() -> None:
        while True:
            await until(served=False)
            async with background_work(runtime, command=None, sweeping=sweeping):
                await until(served=True)

    task = asyncio.create_task(stand_in())
    try:
        yield
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
