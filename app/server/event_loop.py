"""Keeps the event loop quick to answer, and measures how late it runs."""

import asyncio
import gc
import logging
import sys
import time

from app.kit import metrics

log = logging.getLogger(__name__)

_SAMPLE_SECONDS = 0.1
_STALL_SECONDS = 1


def favour_the_loop() -> None:
    """Called once all is loaded."""
    # The loop gets the interpreter back from a busy thread after this long, at every wake-up.
    sys.setswitchinterval(0.0002)
    # What is loaded by now stays, and looking through it would pause the loop for 0.2 s.
    gc.freeze()
    # With so little left to look through, a full collection would follow every large request.
    gc.set_threshold(2000, 10, 50)


async def measure_lag() -> None:
    while True:
        due = time.monotonic() + _SAMPLE_SECONDS
        await asyncio.sleep(_SAMPLE_SECONDS)
        lag = max(0, time.monotonic() - due)
        metrics.LOOP_LAG.observe(lag)
        if lag > _STALL_SECONDS:
            log.warning("The event loop stood still for %.1f s", lag)
