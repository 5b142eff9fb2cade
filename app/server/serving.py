"""Runs a server or a worker until it is told to stop."""

import asyncio
import logging
import signal
import socket
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, ExitStack

from app.config.settings import Settings
from app.kit.errors import SetupError
from app.runtime import Runtime, open_runtime
from app.server.api import create_app, create_worker_app
from app.server.background import background_work
from app.server.event_loop import favour_the_loop
from app.server.listening import listen
from app.server.sockets import bound, start_accepting
from app.tenancy.accounts.operators import FirstCredentials, create_first_admin

log = logging.getLogger(__name__)


async def serve(
    settings: Settings,
    sockets: list[socket.socket],
    on_ready: Callable[[str], None],
    beside: Callable[[Runtime], AbstractAsyncContextManager[None]],
) -> None:
    """`on_ready` is given the banner, which on a first start alone has the credentials.
    `beside` is held open for as long as requests are served."""
    async with open_runtime(settings, may_share=True) as runtime, beside(runtime):
        application = create_app(runtime)
        _drain_on_signal(runtime)
        async with runtime.db.write() as session:
            first = await create_first_admin(session, settings)
        favour_the_loop()
        start_accepting(sockets)
        on_ready(_banner(runtime, sockets[0].getsockname()[1], first))
        async with background_work(runtime, grace=settings.drain_seconds):
            await listen(runtime, application, sockets)


async def work(settings: Settings, port: int | None) -> None:
    """With a port, it answers there for its health and metrics."""
    if not settings.workers:
        raise SetupError("MEMSHELF_WORKERS is 0, so a worker would have nothing to do.")
    with ExitStack() as stack:
        sockets = [] if port is None else stack.enter_context(bound(settings.host, port))
        async with open_runtime(settings) as runtime:
            _drain_on_signal(runtime)
            async with background_work(runtime, command="worker", grace=settings.drain_seconds):
                favour_the_loop()
                start_accepting(sockets)
                where = f", with /metrics on port {sockets[0].getsockname()[1]}" if sockets else ""
                print(
                    f"Memshelf is working on {settings.workers} jobs at a time{where}", flush=True
                )
                if sockets:
                    await listen(runtime, create_worker_app(runtime), sockets)
                await runtime.draining.wait()


def _drain_on_signal(runtime: Runtime) -> None:
    def drain() -> None:
        if not runtime.draining.is_set():
            log.info("Stopping once the work in hand is done")
        runtime.draining.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, drain)


def _banner(runtime: Runtime, port: int, first: FirstCredentials | None) -> str:
    settings, providers = runtime.settings, runtime.providers
    host = "localhost" if settings.host in ("0.0.0.0", "::") else settings.host
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    language_model, embedder = providers.language_model, providers.embedder
    lines = [
        f"Memshelf is serving on {url}",
        f"  Dashboard:      {url}/",
        f"  API reference:  {url}/docs",
        f"  Data:           {'DATABASE_URL' if settings.database_url else settings.data_dir}",
        f"  Language model: {language_model.model if language_model else 'none (local extractor)'}",
        f"  Embedder:       {embedder.model if embedder else 'none (word search only)'}",
    ]
    if first:
        lines += [
            "",
            "Shown only this once:",
            f"  Admin username: {first.username}",
            *([f"  Admin password: {first.password}"] if first.password else []),
            f"  API key:        {first.api_key}",
        ]
    return "\n".join(lines)
