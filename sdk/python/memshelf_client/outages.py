"""An adapter goes on without memory when that fails, and says so."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import Literal, TypeVar

from memshelf_client.errors import MemshelfError, NetworkError

Stage = Literal["recall", "write"]
OnError = Callable[[Stage, MemshelfError], object]
# In seconds, for each thing that an adapter does.
TIMEOUT = 5.0

_T = TypeVar("_T")
_log = logging.getLogger("memshelf_client")


def warn(stage: Stage, error: MemshelfError) -> None:
    _log.warning("Memshelf's %s failed, and the call went on without it: %s", stage, error)


async def or_reported(
    work: Awaitable[_T], stage: Stage, on_error: OnError, timeout: float
) -> _T | None:
    try:
        async with asyncio.timeout(timeout):
            return await work
    except TimeoutError:
        on_error(stage, NetworkError(f"Memshelf did not answer in {timeout} s"))
    except MemshelfError as error:
        on_error(stage, error)
    return None
