"""Takes a request's body to disk, for the routes whose body is a file."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile

from fastapi import Request
from starlette.requests import ClientDisconnect

from app.kit.errors import MemshelfError, Unavailable

_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
# For the route's `openapi_extra`.
FILE_BODY = {"requestBody": {"required": True, "content": _FILE}}


@asynccontextmanager
async def uploaded(
    request: Request, max_bytes: int, too_large: MemshelfError
) -> AsyncIterator[Path]:
    """A body that declares too great a length is refused unread."""
    if int(request.headers.get("content-length", 0)) > max_bytes:
        raise too_large
    with ExitStack() as stack:
        try:
            file = stack.enter_context(NamedTemporaryFile(prefix="memshelf-upload-"))
            async for chunk in request.stream():
                if file.tell() + len(chunk) > max_bytes:
                    raise too_large
                await asyncio.to_thread(file.write, chunk)
            file.flush()
        except OSError as error:
            raise Unavailable(f"The server could not keep the upload: {error.strerror}") from error
        yield Path(file.name)


@contextmanager
def watched(request: Request) -> Iterator[Callable[[], None]]:
    """Gives a function that raises if the client has left. The body must have been read.

    `Request.is_disconnected` misses it after a large body, as the socket is not being read then.
    """
    left = asyncio.ensure_future(request.receive())

    def must_be_connected() -> None:
        if left.done():
            raise ClientDisconnect

    try:
        yield must_be_connected
    finally:
        left.cancel()
