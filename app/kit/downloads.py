"""Installs a download into the cache folder once, however many processes ask at the same time."""

import os
import shutil
from collections.abc import Awaitable, Callable
from pathlib import Path

from filelock import AsyncFileLock

from app.kit.errors import SetupError
from app.kit.terminal import terminal

_COMPLETE = ".complete"


def exclusive_lock(path: Path) -> AsyncFileLock:
    """A lock that the system releases if this process dies."""
    return AsyncFileLock(path, fallback_to_soft=False, preserve_lock_file=True)


def is_installed(folder: Path) -> bool:
    return (folder / _COMPLETE).exists()


async def install_once(
    folder: Path, install: Callable[[Path], Awaitable[None]], *, what: str, otherwise: str
) -> None:
    """Fill `folder` by calling `install`, unless an earlier call finished doing so."""
    if is_installed(folder):
        return
    # When root installs Postgres, another user has to be able to run it.
    umask = os.umask(0o022)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        async with exclusive_lock(folder.parent / f"{folder.name}.lock"):
            if is_installed(folder):
                return
            terminal.print(f"Downloading {what} to {folder} (first start only)")
            shutil.rmtree(folder, ignore_errors=True)
            await install(folder)
            (folder / _COMPLETE).touch()
    except Exception as error:
        raise SetupError(
            f"Could not download {what} to {folder}: {error}\n"
            f"Check the network and that the folder is writable (MEMSHELF_CACHE_DIR moves it), "
            f"then start again. {otherwise}"
        ) from error
    finally:
        os.umask(umask)
