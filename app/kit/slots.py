"""Concurrency slots that tenants share, so that none can keep another waiting."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import asynccontextmanager
from contextvars import ContextVar

from app.kit import metrics
from app.kit.errors import Busy

# Whom the running task works for: a project's id, or a name for the process's own work.
current_tenant: ContextVar[Hashable] = ContextVar("current_tenant", default=None)

Release = Callable[[], None]


class Slots:
    """The last third go only to tenants that hold none. A freed one goes to whoever has fewest."""

    def __init__(self, name: str, total: int, *, what: str, wait_seconds: float) -> None:
        self.total = total
        self.wait_seconds = wait_seconds
        self._name = name
        self._what = what
        self._held: Counter[Hashable] = Counter()
        self._waiting: dict[Hashable, deque[asyncio.Future[None]]] = {}

    def _has_room(self, tenant: Hashable) -> bool:
        kept_back = (self.total + 1) // 3 if tenant in self._held else 0
        return self.total - self._held.total() > kept_back

    async def take(self) -> Release:
        """For the current tenant. The function that it returns may be called more than once."""
        tenant, started = current_tenant.get(), time.perf_counter()
        if tenant not in self._waiting and self._has_room(tenant):
            self._held[tenant] += 1
        else:
            await self._wait(tenant)
        metrics.WAIT_SECONDS.labels(self._name).observe(time.perf_counter() - started)
        held = True

        def release() -> None:
            nonlocal held
            if held:
                held = False
                self._give_back(tenant)

        return release

    @asynccontextmanager
    async def holding(self) -> AsyncIterator[None]:
        release = await self.take()
        try:
            yield
        finally:
            release()

    async def _wait(self, tenant: Hashable) -> None:
        granted: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(tenant, deque()).append(granted)
        try:
            async with asyncio.timeout(self.wait_seconds):
                await granted
        except (TimeoutError, asyncio.CancelledError) as error:
            if not granted.cancelled():
                self._give_back(tenant)
            if isinstance(error, asyncio.CancelledError):
                raise
            metrics.WAITS_GIVEN_UP.labels(self._name).inc()
            raise Busy(self._what, self.wait_seconds) from None

    def _give_back(self, tenant: Hashable) -> None:
        self._held[tenant] -= 1
        if not self._held[tenant]:
            del self._held[tenant]
        while ready := [waiter for waiter in self._waiting if self._has_room(waiter)]:
            chosen = min(ready, key=self._held.__getitem__)
            # Put back at the end, so that equals take turns.
            line = self._waiting.pop(chosen)
            while line and (granted := line.popleft()).cancelled():
                pass
            if not granted.cancelled():
                self._held[chosen] += 1
                granted.set_result(None)
            if line:
                self._waiting[chosen] = line
