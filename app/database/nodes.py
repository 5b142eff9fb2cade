"""The worker nodes of a Citus cluster, and which of them cannot be reached.

Each process asks the coordinator for itself, so one that starts during an outage knows as much as
the others. Without Citus there are no nodes, and none is ever down.
"""

import asyncio
import logging
import re
from collections.abc import Awaitable, Callable
from typing import NamedTuple

import asyncpg

from app.kit.errors import Unavailable

log = logging.getLogger(__name__)

# How long the coordinator may take to connect to a node. Citus's own default is 30 s.
CONNECT_SECONDS = 5
# Citus's and libpq's words for a lost connection, to which Citus gives no error code of their own.
LOST_CONNECTION = re.compile(
    r"failure on connection marked as essential|could not commit transaction"
    r"|failed to (prepare transaction|connect to)|connection (lost|not open)|result unavailable"
    r"|server closed the connection|no connection to the server|terminating connection"
    r"|could not (receive|send) data|SSL (error|SYSCALL error|connection has been closed)"
)

_PING_SECONDS = 2
_WITH_SHARDS = """
    SELECT nodename, nodeport, groupid FROM pg_dist_node
    WHERE noderole = 'primary' AND groupid <> 0
        AND groupid IN (SELECT groupid FROM pg_dist_placement)
    ORDER BY nodename, nodeport
"""
_PING = f"""
    SELECT citus_check_connection_to_node($1, $2)
    FROM set_config('citus.node_connection_timeout', '{_PING_SECONDS}s', true)
"""


class Node(NamedTuple):
    host: str
    port: int
    # Citus places shards in a group, which is a node with its standbys.
    group: int

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


class NodeDown(Unavailable):
    def __init__(self, *nodes: Node | str) -> None:
        names = " and ".join(f"the Citus node {node}" for node in nodes)
        super().__init__(f"This needs {names}, which cannot be reached")


class Nodes:
    def __init__(
        self, connect: Callable[[], Awaitable[asyncpg.Connection]], on_silence: Callable[[], None]
    ) -> None:
        """`on_silence` is called when a node that goes down leaves the ping waiting."""
        self.down: list[Node] = []
        self._connect = connect
        self._on_silence = on_silence
        self._connection: asyncpg.Connection | None = None

    def must_all_be_up(self) -> None:
        if self.down:
            raise NodeDown(*self.down)

    async def check(self) -> list[Node]:
        """Bring `down` up to date, and log what has changed. Returns all nodes that hold data."""
        nodes = [Node(*row) for row in await (await self._connected()).fetch(_WITH_SHARDS)]
        clock = asyncio.get_running_loop()
        for node in nodes:
            started = clock.time()
            # The first ping may go over a connection from before the node's restart.
            is_up = await self._ping(node) or await self._ping(node)
            if is_up and node in self.down:
                self.down.remove(node)
                log.warning("The Citus node %s can be reached again", node)
            elif not is_up and node not in self.down:
                self.down.append(node)
                log.error("The Citus node %s cannot be reached. Its datasets are unavailable", node)
                if clock.time() - started > _PING_SECONDS:
                    self._on_silence()
        self.down = [node for node in nodes if node in self.down]
        return nodes

    async def _ping(self, node: Node) -> bool:
        connection = await self._connected()
        try:
            async with asyncio.timeout(2 * _PING_SECONDS):
                return bool(await connection.fetchval(_PING, node.host, node.port))
        except TimeoutError:  # Citus waits without limit on a connection that it already had
            connection.terminate()
            return False

    async def _connected(self) -> asyncpg.Connection:
        if self._connection is None or self._connection.is_closed():
            self._connection = await self._connect()
        return self._connection

    def close(self) -> None:
        if self._connection:
            self._connection.terminate()
