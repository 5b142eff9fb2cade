"""How a command's coroutine is run, and how its failure is told."""

import asyncio
import signal
import sys
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager

from pydantic import ValidationError

from app.kit.errors import MemshelfError, first_problem
from app.kit.terminal import terminal


def run(command: Coroutine[object, None, None]) -> None:
    """A signal cancels the command, which unwinds and lets go of the embedded Postgres."""
    import uvloop

    async def guarded() -> None:
        task = asyncio.create_task(command)
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        await task

    try:
        uvloop.run(guarded())
    except asyncio.CancelledError:
        terminal.print("Stopped.")
        sys.exit(130)


@contextmanager
def errors_reported() -> Iterator[None]:
    try:
        yield
    except MemshelfError as error:
        terminal.print(f"Error: {error}")
        sys.exit(1)
    except ValidationError as error:
        terminal.print(f"Error: {first_problem(error)}")
        sys.exit(2)
    except Exception as error:
        from app.database.failures import explained

        if (cause := explained(error)) is None:
            raise
        terminal.print(f"Error: {cause}")
        sys.exit(1)
