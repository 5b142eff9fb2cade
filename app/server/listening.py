"""The HTTP server: its limit on headers, and how it stops."""

import asyncio
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from app.runtime import Runtime
from app.server.sockets import BACKLOG

MAX_HEAD_BYTES = 64 * 1024

# Longer than the minute for which load balancers usually keep an idle connection.
_KEEP_ALIVE_SECONDS = 75


class _Protocol(HttpToolsProtocol):
    """httptools would go on collecting a request's headers for as long as they came."""

    _head_bytes: int | None = 0

    def data_received(self, data: bytes) -> None:
        if self._head_bytes is not None:
            room = MAX_HEAD_BYTES - self._head_bytes
            head, data = data[:room], data[room:]
            self._head_bytes += len(head)
            super().data_received(head)
            if self._head_bytes == MAX_HEAD_BYTES:
                self.send_400_response(f"The headers are larger than {MAX_HEAD_BYTES} bytes")
        if data and not self.transport.is_closing():
            super().data_received(data)

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        super().on_message_complete()


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn would raise the signal again, and so kill us before Postgres is stopped."""
        yield


async def listen(runtime: Runtime, application: ASGIApp, sockets: list[socket.socket]) -> None:
    """Serve until the runtime drains, and then finish the requests that are under way."""
    settings = runtime.settings
    server = _Server(
        uvicorn.Config(
            application,
            http=_Protocol,
            ws="none",
            backlog=BACKLOG,
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=settings.drain_seconds,
        )
    )

    async def stop_when_drained() -> None:
        await runtime.draining.wait()
        # Time for a load balancer to see that we are no longer ready.
        await asyncio.sleep(settings.drain_delay_seconds)
        server.should_exit = True

    stopper = asyncio.create_task(stop_when_drained())
    try:
        await server.serve(sockets)
    finally:
        stopper.cancel()
