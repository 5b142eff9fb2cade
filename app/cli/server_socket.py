"""A Unix socket on which a server answers the commands that its own user runs.

It is only a short cut. A command that gets no answer, whatever the reason, does the work itself,
and so reports any error itself.
"""

import asyncio
import hashlib
import logging
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from importlib.metadata import version
from pathlib import Path

from pydantic import SecretStr

from app.config.settings import Settings

log = logging.getLogger(__name__)

_WAIT_SECONDS = 10
# The settings whose names begin so decide which memory is read, and by which models.
_SHARED_SETTINGS = ("database_url", "embed", "gemini", "llm", "min_similarity", "rerank")
# JSON never holds it, so a reply that lacks it was cut short.
_END = b"\0"


def _path(settings: Settings) -> Path:
    """A command finds only a server of the same version that would give the same answer."""
    shared = [
        value.get_secret_value() if isinstance(value, SecretStr) else value
        for name, value in settings
        if name.startswith(_SHARED_SETTINGS)
    ]
    digest = hashlib.sha256(repr([version("memshelf"), *shared]).encode()).hexdigest()
    return settings.data_dir / "sockets" / digest[:12]


def ask(settings: Settings, question: str) -> str | None:
    with suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_WAIT_SECONDS)
        connection.connect(str(_path(settings)))
        connection.sendall(question.encode() + _END)
        with connection.makefile("rb") as stream:
            if (reply := stream.read()).endswith(_END):
                return reply.removesuffix(_END).decode()
    return None


@asynccontextmanager
async def answering(
    settings: Settings, answer: Callable[[str], Awaitable[str]]
) -> AsyncIterator[None]:
    """Of several servers on one data folder, the last to start answers."""

    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            question = (await reader.readuntil(_END)).removesuffix(_END).decode()
            writer.write((await answer(question)).encode() + _END)
        except Exception as error:
            log.debug("A command is left to do its own work", exc_info=error)
        finally:
            writer.close()

    path = _path(settings)
    async with AsyncExitStack() as stack:
        try:
            settings.data_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
            # It asks for no key, so only this user may enter its folder.
            path.parent.mkdir(exist_ok=True, mode=0o700)
            path.parent.chmod(0o700)
            stack.callback((await asyncio.start_unix_server(converse, path)).close)
            stack.callback(_remove_own, path, path.stat().st_ino)
        except OSError as error:  # the folder is read-only, or its path is too long for a socket
            log.debug("Commands cannot ask this server: %s", error)
        yield


def _remove_own(path: Path, inode: int) -> None:
    with suppress(OSError):
        if path.stat().st_ino == inode:
            path.unlink()
