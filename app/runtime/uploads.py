"""Takes a request's body to disk, for the routes whose body is a file."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile

from fastapi import Request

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
