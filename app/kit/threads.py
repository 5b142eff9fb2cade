"""Runs work that grows with a user's input away from the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import ParamSpec, TypeVar

from app.kit.slots import Slots

_P = ParamSpec("_P")
_T = TypeVar("_T")

_THREADS = 8
# Text up to this long is dealt with in less time than a thread takes to answer.
INLINE_CHARS = 4000


class _Threads(Slots):
    """Threads share one interpreter, so more of them for one tenant would only slow the rest."""

    def _has_room(self, tenant: object) -> bool:
        return self._held[tenant] < 2 and super()._has_room(tenant)


_executor = ThreadPoolExecutor(_THREADS, "work")
_slots = _Threads("threads", _THREADS, what="this project's other large requests", wait_seconds=60)


async def in_thread(work: Callable[_P, _T], *args: _P.args, **kwargs: _P.kwargs) -> _T:
    release = await _slots.take()
    call = partial(copy_context().run, partial(work, *args, **kwargs))
    running = asyncio.get_running_loop().run_in_executor(_executor, call)
    # A thread cannot be stopped, so its slot stays taken if the caller gives up.
    running.add_done_callback(lambda _: release())
    return await asyncio.shield(running)


async def by_size(chars: int, work: Callable[_P, _T], *args: _P.args, **kwargs: _P.kwargs) -> _T:
    """In a thread if the work is on so much text that it would hold the loop up."""
    if chars > INLINE_CHARS:
        return await in_thread(work, *args, **kwargs)
    return work(*args, **kwargs)
