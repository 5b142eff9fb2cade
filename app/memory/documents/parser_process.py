"""Reads a file into passages, in a process of its own under caps on time and memory."""

import asyncio
import json
import logging
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import psutil

from app.kit.errors import MemshelfError, Unavailable
from app.kit.slots import Slots
from app.memory.documents import parsing
from app.memory.documents.parsing.formats import FORMATS_BY_SUFFIX
from app.memory.documents.parsing.limits import MAX_DOCUMENT_BYTES, MAX_MEMORY_BYTES, MAX_SECONDS
from app.memory.documents.parsing.results import (
    ReadDocument,
    ReadPassage,
    Refusal,
    damaged,
    too_large,
)

__all__ = [
    "MAX_DOCUMENT_BYTES",
    "SUFFIXES",
    "ReadDocument",
    "ReadPassage",
    "UnreadableDocument",
    "read_document",
]

log = logging.getLogger(__name__)

SUFFIXES = tuple(FORMATS_BY_SUFFIX)

_READERS = 3
_WATCH_SECONDS = 0.05
# What an interpreter may need to start. A reader gets no other variable, and so no credential.
_INHERITED = ("PYTHONHOME", "PYTHONPYCACHEPREFIX", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")

_slots = Slots("readers", _READERS, what="other documents to be read", wait_seconds=MAX_SECONDS)
_pipes = ThreadPoolExecutor(_READERS, "reader")


class UnreadableDocument(MemshelfError):
    status = 400

    def __init__(self, name: str, refusal: Refusal) -> None:
        super().__init__(f"{name} {refusal.reason}", code=refusal.code)
        if refusal.code == "document_too_large":
            self.status = 413


async def read_document(name: str, body: bytes, content_type: str | None) -> ReadDocument:
    try:
        if len(body) > MAX_DOCUMENT_BYTES:
            raise too_large(f"is larger than {MAX_DOCUMENT_BYTES // 2**20} MB")
        async with _slots.holding():
            return await _read_in_process(json.dumps([name, content_type]).encode() + b"\n", body)
    except Refusal as refusal:
        raise UnreadableDocument(name, refusal) from None


async def _read_in_process(request: bytes, body: bytes) -> ReadDocument:
    process = _start()
    reply = asyncio.get_running_loop().run_in_executor(_pipes, _exchange, process, request, body)
    deadline = time.monotonic() + MAX_SECONDS
    try:
        # Memory is watched from here because macOS enforces no limit on it.
        while not (await asyncio.wait([reply], timeout=_WATCH_SECONDS))[0]:
            if time.monotonic() > deadline:
                raise too_large(f"takes more than {MAX_SECONDS} s to read")
            if _resident_bytes(process) > MAX_MEMORY_BYTES:
                raise too_large(f"takes more than {MAX_MEMORY_BYTES // 2**20} MB of memory to read")
    finally:
        process.kill()
    # No local may hold the error: its traceback would then keep the file alive, in a cycle.
    if (outcome := reply.result()) is None:
        raise _failure(process.returncode)
    if isinstance(outcome, dict):
        raise Refusal(**outcome)
    return outcome


def _start() -> subprocess.Popen[bytes]:
    """Not by the event loop's own call, which under uvloop would fork the whole server."""
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    try:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", parsing.__name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            # So that Ctrl-C reaches only the server, which lets requests finish.
            start_new_session=True,
        )
    except OSError as error:
        raise Unavailable(f"Cannot start a process to read documents: {error.strerror}") from error


def _exchange(
    process: subprocess.Popen[bytes], request: bytes, body: bytes
) -> ReadDocument | dict[str, Any] | None:
    """The fields of a refusal, or None if the process did not finish."""
    assert process.stdin
    assert process.stdout
    with process:
        with suppress(BrokenPipeError), process.stdin:
            process.stdin.writelines([request, body])
        # A line at a time, so that other threads get turns.
        lines = [json.loads(line) for line in process.stdout if line.endswith(b"\n")]
    if process.returncode:
        return None
    first, *rest = lines
    if "code" in first:
        return dict(first)
    passages = [ReadPassage(tuple(headings), page, text) for headings, page, text in rest]
    return ReadDocument(**first | {"passages": passages})


def _resident_bytes(process: subprocess.Popen[bytes]) -> int:
    try:
        return psutil.Process(process.pid).memory_info().rss
    except psutil.Error:  # it has just ended
        return 0


def _failure(status: int) -> Exception:
    log.warning("A document's reader ended with status %d", status)
    if status in (-signal.SIGKILL, -signal.SIGTERM):
        return Unavailable("The document's reader was stopped, perhaps for lack of memory")
    return damaged("its reader failed on it")
