"""Puts a failure of Postgres or of the disk into words that name its cause."""

import errno
import re

import asyncpg

from app.database.engine import LOCK_SECONDS, driver_error, is_outage
from app.database.nodes import NodeDown
from app.kit.errors import Busy, DiskFull, MemshelfError, Unavailable

_LOST_NODE = re.compile(r"connection to the remote node (?:\S*@)?(\S+:\d+) failed")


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
    if isinstance(cause, asyncpg.ConnectionFailureError) and (node := _LOST_NODE.match(str(cause))):
        return NodeDown(node[1])
    return Unavailable("The database is unavailable") if is_outage(error) else None
