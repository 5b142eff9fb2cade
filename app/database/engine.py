"""The connection pool, and how an outage is noticed."""

import asyncio
from contextlib import AbstractAsyncContextManager
from weakref import WeakSet

import asyncpg
from sqlalchemy import event, select
from sqlalchemy.engine import AdaptedConnection
from sqlalchemy.exc import DBAPIError, DisconnectionError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from sqlalchemy.ext.asyncio import (
    AsyncConnection,
    AsyncSession,
    async_sessionmaker,
    create_async_engine,
)

from app.database.sessions import ReadOnlyGuard, ReadSession

_CONNECT_SECONDS = 3
_POOL_WAIT_SECONDS = 10
# Two pings in a row must go unanswered for this long before Postgres counts as silent.
_PING_SECONDS = 2
# Postgres drops the connection of a machine that has vanished, and with it that machine's locks.
_KEEPALIVE = {
    "tcp_keepalives_idle": "20",
    "tcp_keepalives_interval": "5",
    "tcp_keepalives_count": "3",
}


class Database:
    def __init__(self, url: str, *, pool_size: int, behind_pooler: bool = False) -> None:
        self.url = _driver_url(url)
        self.behind_pooler = behind_pooler
        # An export holds its connection for as long as its reader takes, so few may at once.
        self.long_reads = asyncio.Semaphore(max(1, pool_size // 3))
        self.engine = create_async_engine(
            "postgresql+asyncpg://",
            pool_size=pool_size,
            max_overflow=0,
            pool_timeout=_POOL_WAIT_SECONDS,
            pool_use_lifo=True,
            hide_parameters=True,
        )
        event.listen(self.engine.sync_engine, "do_connect", self._choose_driver_options)
        event.listen(self.engine.sync_engine, "checkout", _replace_if_closed)
        self._writing = async_sessionmaker(self.engine, expire_on_commit=False)
        self._autocommit = self.engine.execution_options(isolation_level="AUTOCOMMIT")
        self._reading = async_sessionmaker(self._autocommit, sync_session_class=ReadOnlyGuard)
        one_moment = self.engine.execution_options(isolation_level="REPEATABLE READ")
        self._snapshots = async_sessionmaker(one_moment, sync_session_class=ReadOnlyGuard)
        self._open: WeakSet[asyncpg.Connection] = WeakSet()
        self._pinger: asyncpg.Connection | None = None
        self._unanswered = 0

    def _choose_driver_options(
        self, _dialect: object, _record: object, _arguments: object, options: dict[str, object]
    ) -> None:
        options["async_creator_fn"] = self.connect
        if self.behind_pooler:
            # The next transaction may run on another server connection, so nothing is named.
            options.update(prepared_statement_cache_size=0, prepared_statement_name_func=str)

    async def connect(self) -> asyncpg.Connection:
        """A driver connection outside the pool."""
        if self._unanswered > 1:
            raise ConnectionError("Postgres is not answering")
        return await self._connect()

    async def _connect(self) -> asyncpg.Connection:
        try:
            connection = await asyncpg.connect(
                self.url,
                timeout=_CONNECT_SECONDS,
                statement_cache_size=0 if self.behind_pooler else 100,
                server_settings={"application_name": "memshelf"}
                | ({} if self.behind_pooler else _KEEPALIVE),
            )
        except TimeoutError:
            raise
        except OSError as error:  # an unknown host or a missing socket is an outage too
            raise ConnectionError(str(error)) from error
        self._open.add(connection)
        return connection

    async def watch(self) -> None:
        """Called every second. A Postgres that is gone refuses at once, but one that is frozen
        or cut off would keep every request waiting, so its connections are ended here."""
        try:
            async with asyncio.timeout(_PING_SECONDS):
                if self._pinger is None or self._pinger.is_closed():
                    self._pinger = await self._connect()
                await self._pinger.execute("SELECT 1")
        except TimeoutError:
            self._unanswered += 1
            for connection in list(self._open) if self._unanswered > 1 else [self._pinger]:
                if connection:
                    connection.terminate()
            raise
        except Exception:
            self._unanswered = 0
            raise
        self._unanswered = 0

    def write(self) -> AbstractAsyncContextManager[AsyncSession]:
        """A transaction that commits when the block ends without an error."""
        return self._writing.begin()

    def read(self) -> AbstractAsyncContextManager[ReadSession]:
        """A session in which each statement stands alone, saving BEGIN and COMMIT."""
        return self._reading()

    def autocommit(self) -> AsyncConnection:
        """For a statement that commits itself, and for hot paths that skip the ORM."""
        return self._autocommit.connect()

    def snapshot(self) -> AbstractAsyncContextManager[ReadSession]:
        """A session whose statements all see the same moment."""
        return self._snapshots()

    async def is_up(self) -> bool:
        try:
            async with asyncio.timeout(_CONNECT_SECONDS), self.read() as session:
                await session.execute(select(1))
        except Exception as error:
            if is_outage(error):
                return False
            raise
        return True

    async def close(self) -> None:
        if self._pinger:
            self._pinger.terminate()
        await self.engine.dispose()


def _driver_url(url: str) -> str:
    """asyncpg reads the URL itself, so libpq's parameters (sslmode, host, ...) all work."""
    return "postgresql://" + url.partition("://")[2]


async def is_behind_pooler(url: str) -> bool:
    """A pooler such as PgBouncer greets a client with a process id that it has made up."""
    connection = await asyncpg.connect(
        _driver_url(url), timeout=2 * _CONNECT_SECONDS, statement_cache_size=0
    )
    try:
        actual: int = await connection.fetchval("SELECT pg_backend_pid()", timeout=30)
        return actual != int(connection.get_server_pid())
    finally:
        connection.terminate()


def _replace_if_closed(connection: AdaptedConnection, *_: object) -> None:
    """After a restart of Postgres, no request should fail on a connection from before it."""
    if connection.driver_connection.is_closed():
        raise DisconnectionError


def is_outage(error: BaseException) -> bool:
    """Whether the error means that Postgres cannot be reached, rather than a fault of ours."""
    if isinstance(error, DBAPIError):
        cause = error.orig.__cause__ if error.orig else None
        return error.connection_invalidated or (cause is not None and is_outage(cause))
    if isinstance(error, asyncpg.InterfaceError):
        return "connection is closed" in str(error)
    return isinstance(
        error,
        ConnectionError
        | TimeoutError
        | PoolTimeout
        | asyncpg.PostgresConnectionError
        | asyncpg.OperatorInterventionError
        | asyncpg.TooManyConnectionsError,
    )
