"""Requests take turns at the event loop, so that one project's flood does not slow the rest."""

import asyncio
import time
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from contextvars import ContextVar

from app.kit.slots import Release, Slots, current_tenant

# A request that takes longer is waiting for something else, and lets the next one start.
_TURN_SECONDS = 0.25
# For this long after another project's request, a project gets the smaller share.
_COMPANY_SECONDS = 1
_WAIT_SECONDS = 30

_end_turn: ContextVar[Release | None] = ContextVar("end_turn", default=None)


class AdmissionControl(Slots):
    """A project runs `total` requests at once if it is alone, and a quarter as many if not."""

    def __init__(self, total: int) -> None:
        what = "this project's other requests"
        super().__init__("requests", total, what=what, wait_seconds=_WAIT_SECONDS)
        # The last two tenants to ask, and when they did.
        self._latest: dict[Hashable, float] = {}

    def _has_room(self, tenant: Hashable) -> bool:
        since = time.monotonic() - _COMPANY_SECONDS
        shared = any(other != tenant and at > since for other, at in self._latest.items())
        return self._held[tenant] < max(2, self.total // 4 if shared else self.total)

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        tenant = current_tenant.get()
        others = [each for each in self._latest.items() if each[0] != tenant]
        self._latest = dict([*others[-1:], (tenant, time.monotonic())])
        release = await self.take()
        timer = asyncio.get_running_loop().call_later(_TURN_SECONDS, release)
        token = _end_turn.set(release)
        try:
            yield
        finally:
            _end_turn.reset(token)
            timer.cancel()
            release()


def end_turn() -> None:
    """For a request that is about to wait for a provider, a job or a lock."""
    if release := _end_turn.get():
        release()
