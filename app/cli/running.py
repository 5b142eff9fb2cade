"""How a command's coroutine is run, and how its failure is told.

`--help` passes through here too, so each function imports what it needs when it needs it.
"""

import sys
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import TypeVar

_T = TypeVar("_T")


def run(command: Coroutine[object, None, _T]) -> _T:
    """A signal cancels the command, which unwinds and lets go of the embedded Postgres."""
    import asyncio
    import signal

    import uvloop

    from app.kit.terminal import terminal

    async def guarded() -> _T:
        task = asyncio.create_task(command)
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        return await task

    try:
        return uvloop.run(guarded())
    except asyncio.CancelledError:
        terminal.print("Stopped.")
        sys.exit(130)


@contextmanager
def errors_reported() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        _report(error)
        raise


def _report(error: Exception) -> None:
    """Exits, unless the error is one that nobody foresaw."""
    from pydantic import ValidationError

    from app.kit.errors import MemshelfError, first_problem
    from app.kit.terminal import terminal

    if isinstance(error, ValidationError):
        terminal.print(f"Error: {first_problem(error)}")
        sys.exit(2)
    if isinstance(error, MemshelfError):
        cause: Exception | None = error
    else:
        from app.database.failures import explained

        cause = explained(error)
    if cause:
        terminal.print(f"Error: {cause}")
        sys.exit(1)
