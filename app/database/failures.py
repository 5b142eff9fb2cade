"""Puts a failure of Postgres or of the disk into words that name its cause."""

import errno

import asyncpg

from app.database.engine import LOCK_SECONDS, driver_error, is_outage
from app.kit.errors import Busy, DiskFull, MemshelfError, Unavailable


def explained(error: BaseException) -> MemshelfError | None:
    """None for a fault of ours."""
    cause = driver_error(error)
    if isinstance(cause, MemshelfError):
        return cause
    if isinstance(cause, asyncpg.DiskFullError):
        return DiskFull("The database's disk is full, so nothing was changed")
    if isinstance(cause, OSError) and cause.errno in (errno.ENOSPC, errno.EDQUOT):
        return DiskFull("Memshelf's disk is full, so the work was not finished")
    if isinstance(cause, asyncpg.LockNotAvailableError):
        return Busy("another change to the same data", LOCK_SECONDS)
    if isinstance(cause, asyncpg.DeadlockDetectedError):
        return Unavailable("The request collided with another, and changed nothing. Try again")
    return Unavailable("The database is unavailable") if is_outage(error) else None
