"""The lock that a writer of memory takes on its dataset's row, and the wait for it."""

import asyncio
import time
from enum import Enum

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
