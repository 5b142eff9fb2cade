"""The lock that a writer of memory takes on its dataset's row, and the wait for it."""

import asyncio
import time
from enum import Enum
from uuid import UUID

from sqlalchemy import ColumnElement, SQLColumnExpression, Text, case, cast, func, true

from app.database import engine
from app.kit import metrics
from app.kit.admission import end_turn
from app.kit.errors import Busy

_FIRST_PAUSE = 0.005
_LONGEST_PAUSE = 0.25


class Lock(Enum):
    # For writing. Any number of transactions hold it at once.
    SHARED = "shared"
    # For erasing, and for changes that no job may overlap.
    EXCLUSIVE = "exclusive"


def takes_turn(
    dataset_id: SQLColumnExpression[UUID], lock: Lock, *, wait: bool
) -> ColumnElement[bool]:
    """Takes an advisory lock before the row's own, so that locks are granted in the order asked.

    Postgres grants a shared row lock ahead of a waiting exclusive one, so overlapping writers could
    keep an erasure waiting for ever. A transaction that has already locked or written a row does
    not queue, so a batch that spans many datasets cannot fill Postgres's lock table.
    """
    key = func.hashtextextended(cast(dataset_id, Text), 0)
    name = f"advisory_xact_lock{'_shared' if lock is Lock.SHARED else ''}"
    taken = getattr(func, f"pg_{name}" if wait else f"pg_try_{name}")(key)
    has_begun = func.pg_current_xact_id_if_assigned().is_not(None)
    return case((has_begun, true()), else_=taken.is_not(None) if wait else taken)


class Backoff:
    """Pauses between tries for a lock, in which the caller must hold no connection."""

    def __init__(self) -> None:
        self._deadline = time.monotonic() + engine.LOCK_SECONDS
        self._seconds = _FIRST_PAUSE

    async def pause(self) -> None:
        if time.monotonic() > self._deadline:
            metrics.WAITS_GIVEN_UP.labels("dataset").inc()
            raise Busy("an erasure or another change to this dataset", engine.LOCK_SECONDS)
        end_turn()
        await asyncio.sleep(self._seconds)
        self._seconds = min(2 * self._seconds, _LONGEST_PAUSE)
