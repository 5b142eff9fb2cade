"""The connection pool, of which no tenant can hold all."""

from sqlalchemy import AsyncAdaptedQueuePool, PoolProxiedConnection
from sqlalchemy.pool import ConnectionPoolEntry
from sqlalchemy.util import await_

from app.kit.slots import Slots

_WAIT_SECONDS = 10


def shared_pool(size: int) -> type[AsyncAdaptedQueuePool]:
    """It needs `return_slot` as its listener for "checkin"."""
    slots = Slots("pool", size, what="a database connection", wait_seconds=_WAIT_SECONDS)

    class SharedPool(AsyncAdaptedQueuePool):
        # Its logger is named after its module, and only SQLAlchemy's are kept quiet.
        __module__ = AsyncAdaptedQueuePool.__module__

        def connect(self) -> PoolProxiedConnection:
            release = await_(slots.take())
            try:
                connection = super().connect()
            except BaseException:
                release()
                raise
            assert connection.record_info is not None
            connection.record_info["release"] = release
            return connection

    return SharedPool


def return_slot(_connection: object, entry: ConnectionPoolEntry) -> None:
    if entry.record_info and (release := entry.record_info.pop("release", None)):
        release()
