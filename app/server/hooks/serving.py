"""Answers hooks on a private socket, and records their sessions."""

import asyncio
import json
import os
import secrets
import tempfile
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import ExitStack, asynccontextmanager, closing, suppress
from functools import lru_cache
from pathlib import Path

from app.server.hooks.blocks import block_for
from app.server.hooks.folder import Answer, HookFolder, Question
from app.server.hooks.recording import Opener, Recorder, describe

# A socket's whole path must fit in about 100 bytes.
_MAX_SOCKET_PATH = 100
_LAST_CHANCE_SECONDS = 2


@asynccontextmanager
async def serving_hooks(
    folder: HookFolder, places: Collection[str], opener: Opener
) -> AsyncIterator[None]:
    """If that cannot be done, it is reported and the server's tools still work."""
    recorder = Recorder(folder, places, opener)
    with ExitStack() as stack:
        try:
            await _listen(stack, folder, places, opener, recorder)
        except OSError as error:
            folder.report(f"The MCP server cannot listen for hooks: {error}")
        following = asyncio.create_task(recorder.follow())
        try:
            yield
        finally:
            following.cancel()
            await asyncio.gather(following, return_exceptions=True)
    # The agent may leave straight after a turn. What is missed here waits for the next server.
    with suppress(TimeoutError, OSError):
        await asyncio.wait_for(recorder.catch_up(), _LAST_CHANCE_SECONDS)


async def _listen(
    stack: ExitStack,
    folder: HookFolder,
    places: Collection[str],
    opener: Opener,
    recorder: Recorder,
) -> None:
    # A dataset that is missing is missing at every prompt.
    warn_once = lru_cache(folder.report)

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # The hook hangs up at its deadline.
        with closing(writer), suppress(ConnectionError):
            writer.write(
                json.dumps(await _answer(reader, opener, recorder, warn_once)).encode() + b"\n"
            )
            await writer.drain()

    folder.create()
    name = secrets.token_hex(4)
    socket = folder.servers.absolute() / name
    if len(os.fsencode(socket)) > _MAX_SOCKET_PATH:
        short = tempfile.TemporaryDirectory(prefix="memshelf-", dir="/tmp")
        socket = Path(stack.enter_context(short), name)
    stack.callback(socket.unlink, missing_ok=True)
    stack.callback((await asyncio.start_unix_server(answer, socket)).close)
    for place in places:
        link = folder.servers / f"{place}.{name}"
        link.symlink_to(socket)
        stack.callback(link.unlink, missing_ok=True)


async def _answer(
    reader: asyncio.StreamReader, opener: Opener, recorder: Recorder, warn: Callable[[str], None]
) -> Answer:
    try:
        question: Question = json.loads(await reader.readline())
        memory = await opener(Path(question["repository"]))
        block, warnings = await block_for(memory, question)
        if question["opening"]:
            recorder.active.add(Path(question["repository"]))
        for warning in warnings:
            warn(warning)
        return {"context": block}
    except Exception as error:
        return {"error": describe(error)}
