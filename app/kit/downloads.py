"""Installs a download into the cache folder once, however many processes ask at the same time."""

import asyncio
import fcntl
import os
import shutil
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from app.kit.errors import SetupError
from app.kit.terminal import terminal


@asynccontextmanager
async def exclusive_lock(path: Path) -> AsyncIterator[None]:
    """Hold a lock that the system releases if this process dies."""
    with path.open("a") as file:
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                await asyncio.sleep(0.05)
        yield


async def install_once(
    folder: Path, install: Callable[[Path], Awaitable[None]], *, what: str, otherwise: str
) -> None:
    """Fill `folder` by calling `install`, unless an earlier call finished doing so."""
    done = folder / ".complete"
    if done.exists():
        return
    # When root installs Postgres, another user has to be able to run it.
    umask = os.umask(0o022)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        async with exclusive_lock(folder.parent / f"{folder.name}.lock"):
            if done.exists():
                return
            terminal.print(f"Downloading {what} to {folder} (first start only)")
            shutil.rmtree(folder, ignore_errors=True)
            await install(folder)
            done.touch()
    except Exception as error:
        raise SetupError(
            f"Could not download {what} to {folder}: {error}\n"
            f"Check the network and that the folder is writable (MEMSHELF_CACHE_DIR moves it), "
            f"then start again. {otherwise}"
        ) from error
    finally:
        os.umask(umask)
