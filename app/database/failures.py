"""Puts a failure of Postgres or of the disk into words that name its cause."""

import errno
import re

import asyncpg

from app.database.engine import LOCK_SECONDS, driver_error, is_outage
from app.database.nodes import NodeDown
from app.kit.errors import Busy, DiskFull, MemshelfError, Unavailable

# Where Citus names a worker, in an error's message or in its context.
_NODE = re.compile(r"(?:node|command on|essential:|on host) (?:\S*@)?(\S+:\d+)")
_LOSSES = (asyncpg.ConnectionFailureError, asyncpg.InternalServerError, asyncpg.AdminShutdownError)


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
    if not is_outage(error):
        return None
    if isinstance(cause, _LOSSES) and (node := _NODE.search(f"{cause} {cause.context}")):
        return NodeDown(node[1])
    return Unavailable("The database is unavailable")
