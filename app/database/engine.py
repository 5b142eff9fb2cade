"""The database's sessions, and how an outage or a full disk is noticed."""

import asyncio
from collections.abc import AsyncIterator, Coroutine, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, aclosing, asynccontextmanager, suppress
from typing import TypeVar
from weakref import WeakSet

import asyncpg
from sqlalchemy import Executable, event, select
from sqlalchemy.engine import AdaptedConnection, ExceptionContext
from sqlalchemy.exc import DBAPIError, DisconnectionError
from sqlalchemy.ext.asyncio import (
    AsyncConnection,
    AsyncSession,
    async_sessionmaker,
    create_async_engine,
)
from sqlalchemy.pool import ConnectionPoolEntry
from sqlalchemy.util import greenlet_spawn

from app.database.address import Address
from app.database.nodes import CONNECT_SECONDS, LOST_CONNECTION, NodeDown, Nodes
from app.database.pool import return_slot, shared_pool
from app.database.probing import Traits
from app.database.sessions import ReadOnlyGuard, ReadSession
from app.database.statements import AnyRow
from app.database.tracing import trace_statements
from app.kit import tracing
from app.kit.errors import Busy
from app.kit.slots import Slots

_T = TypeVar("_T")

LOCK_SECONDS = 30
_PLAIN = Traits()
_EXPORT_WAIT_SECONDS = 60
# Two pings in a row must go unanswered for this long before Postgres counts as silent.
_PING_SECONDS = 2
_STEP_SECONDS = 0.1
_SESSION_SETTINGS = {
    "lock_timeout": f"{LOCK_SECONDS}s",
    # Postgres drops the connection of a machine that has vanished, and with it its locks.
    "tcp_keepalives_idle": "20",
    "tcp_keepalives_interval": "5",
    "tcp_keepalives_count": "3",
}
_CITUS_SETTINGS = {"citus.node_connection_timeout": f"{CONNECT_SECONDS}s"}
# Writes 4 MB to a table that is gone at once.
_TRY_THE_DISK = """
    CREATE TEMP TABLE disk_probe ON COMMIT DROP
    AS SELECT repeat('x', 1000) FROM generate_series(1, 4000)
"""


class Database:
    def __init__(self, url: str, *, pool_size: int, traits: Traits = _PLAIN) -> None:
        self.url = url
        self.address = Address.of(url)
        self.traits = traits
        self.behind_pooler = traits.behind_pooler
        self.nodes = Nodes(self.connect, on_silence=self._end_connections)
        # From when a write fails for lack of space until one succeeds.
        self.disk_full = False
        # An export holds its connection for as long as its reader takes, so few may at once.
        self.exports = Slots(
            "exports",
            max(1, pool_size // 3),
            what="other exports to finish",
            wait_seconds=_EXPORT_WAIT_SECONDS,
        )
        self.engine = create_async_engine(
            "postgresql+asyncpg://",
            poolclass=shared_pool(pool_size),
            pool_size=pool_size,
            max_overflow=0,
            pool_use_lifo=True,
            hide_parameters=True,
        )
        event.listen(self.engine.sync_engine, "do_connect", self._choose_driver_options)
        event.listen(self.engine.sync_engine, "connect", self._attach_nodes)
        event.listen(self.engine.sync_engine, "checkout", _replace_if_closed)
        event.listen(self.engine.sync_engine, "checkin", return_slot)
        event.listen(self.engine.sync_engine, "handle_error", self._note_full_disk)
        if tracing.is_on():
            trace_statements(self.engine.sync_engine)
        # Statements that are given only a session find the nodes there.
        info = {"nodes": self.nodes}
        self._writing = async_sessionmaker(self.engine, info=info, expire_on_commit=False)
        self._autocommit = self.engine.execution_options(isolation_level="AUTOCOMMIT")
        self._reading = async_sessionmaker(
            self._autocommit, info=info, sync_session_class=ReadOnlyGuard
        )
        one_moment = self.engine.execution_options(isolation_level="REPEATABLE READ")
        self._snapshots = async_sessionmaker(
            one_moment, info=info, sync_session_class=ReadOnlyGuard
        )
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

    def _attach_nodes(self, _connection: object, entry: ConnectionPoolEntry) -> None:
        entry.info["nodes"] = self.nodes

    def _end_connections(self) -> None:
        """Any of them may be waiting for an answer that will never come."""
        for connection in list(self._open):
            connection.terminate()

    def _note_full_disk(self, context: ExceptionContext) -> None:
        self.disk_full |= isinstance(context.original_exception.__cause__, asyncpg.DiskFullError)

    async def connect(self) -> asyncpg.Connection:
        """A driver connection outside the pool."""
        if self._unanswered > 1:
            raise ConnectionError("Postgres is not answering")
        return await self._connect()

    async def _connect(self) -> asyncpg.Connection:
        direct, path = not self.behind_pooler, self.traits.search_path
        settings = (_SESSION_SETTINGS if direct else {}) | ({"search_path": path} if path else {})
        if direct and self.traits.distributed:
            settings |= _CITUS_SETTINGS
        try:
            connecting = self.address.connect(settings, prepare=direct)
            connection = await _within(self.address.connect_seconds, connecting)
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
            if self._pinger is None or self._pinger.is_closed():
                self._pinger = await self._connect()
            await _within(_PING_SECONDS, self._pinger.execute("SELECT 1"))
        except TimeoutError:
            self._unanswered += 1
            if self._unanswered > 1:
                self._end_connections()
            elif self._pinger:
                self._pinger.terminate()
            raise
        except Exception:
            self._unanswered = 0
            raise
        self._unanswered = 0
        if self.disk_full:
            with suppress(asyncpg.DiskFullError):
                # A role that may not make the table finds out by its next write.
                with suppress(asyncpg.InsufficientPrivilegeError):
                    await self._pinger.execute(_TRY_THE_DISK, timeout=LOCK_SECONDS)
                self.disk_full = False

    @asynccontextmanager
    async def write(self) -> AsyncIterator[AsyncSession]:
        """A transaction that commits when the block ends without an error."""
        async with self._writing() as session:
            yield session
            await session.commit()

    def read(self) -> AbstractAsyncContextManager[ReadSession]:
        """A session in which each statement stands alone, saving BEGIN and COMMIT."""
        # Closing it sends nothing, so it needs none of the session's shield against cancelling.
        return aclosing(self._reading())

    def autocommit(self) -> AsyncConnection:
        """For a statement that commits itself, and for hot paths that skip the ORM."""
        return self._autocommit.connect()

    async def fetch(
        self, statement: Executable, values: Mapping[str, object] | None = None
    ) -> Sequence[AnyRow]:
        """The rows of one such statement, for a third less work than `autocommit` takes."""

        def run() -> Sequence[AnyRow]:
            with self._autocommit.sync_engine.connect() as connection:
                return connection.execute(statement, values).all()

        return await greenlet_spawn(run)

    def snapshot(self) -> AbstractAsyncContextManager[ReadSession]:
        """A session whose statements all see the same moment."""
        return self._snapshots()

    async def is_up(self) -> bool:
        try:
            async with self.read() as session:
                await _within(self.address.connect_seconds, session.execute(select(1)))
        except Exception as error:
            if is_outage(error):
                return False
            raise
        return True

    async def close(self) -> None:
        if self._pinger:
            self._pinger.terminate()
        self.nodes.close()
        await self.engine.dispose()


async def _within(seconds: float, work: Coroutine[object, None, _T]) -> _T:
    """Like `wait_for`, but time in which our own event loop stood still is not Postgres's."""
    task = asyncio.create_task(work)
    try:
        for _ in range(round(seconds / _STEP_SECONDS)):
            if (await asyncio.wait([task], timeout=_STEP_SECONDS))[0]:
                return task.result()
        raise TimeoutError
    finally:
        if task.cancel():
            await asyncio.gather(task, return_exceptions=True)


def _replace_if_closed(connection: AdaptedConnection, *_: object) -> None:
    """After a restart of Postgres, no request should fail on a connection from before it."""
    if connection.driver_connection.is_closed():
        raise DisconnectionError


def driver_error(error: BaseException) -> BaseException:
    """asyncpg's own error, if SQLAlchemy has wrapped one."""
    return (isinstance(error, DBAPIError) and error.orig and error.orig.__cause__) or error


def is_lock_conflict(error: BaseException) -> bool:
    conflicts = asyncpg.LockNotAvailableError | asyncpg.DeadlockDetectedError
    return isinstance(driver_error(error), conflicts)


def is_outage(error: BaseException) -> bool:
    """Whether Postgres cannot do the work for now, through no fault in the work."""
    if isinstance(error, DBAPIError) and error.connection_invalidated:
        return True
    error = driver_error(error)
    if isinstance(error, asyncpg.InterfaceError):
        return "connection is closed" in str(error)
    if isinstance(error, asyncpg.InternalServerError):
        return bool(LOST_CONNECTION.search(str(error)))
    return is_lock_conflict(error) or isinstance(
        error,
        ConnectionError
        | TimeoutError
        | Busy
        | NodeDown
        | asyncpg.PostgresConnectionError
        | asyncpg.OperatorInterventionError
        | asyncpg.InsufficientResourcesError
        | asyncpg.ReadOnlySQLTransactionError,
    )
