"""Which servers and workers are running. Each keeps a row fresh."""

import os
import socket
from collections.abc import Sequence
from datetime import timedelta
from importlib.metadata import version
from uuid import uuid4

from sqlalchemy import delete, func, select
from sqlalchemy.dialects.postgresql import insert

from app.database.models import Process
from app.database.sessions import ReadSession, WriteSession
from app.runtime import Runtime

BEAT_SECONDS = 3
_ALIVE = timedelta(seconds=10)


class Presence:
    def __init__(self, runtime: Runtime, command: str) -> None:
        self._database = runtime.db
        self._id = uuid4()
        self._beat = (
            insert(Process)
            .values(
                id=self._id,
                command=command,
                host=socket.gethostname(),
                pid=os.getpid(),
                version=version("memshelf"),
                workers=runtime.settings.workers,
                embedding_model=runtime.providers.embedding_model,
                seen_at=func.now(),
            )
            .on_conflict_do_update(index_elements=[Process.id], set_={"seen_at": func.now()})
        )

    async def beat(self) -> None:
        async with self._database.autocommit() as connection:
            await connection.execute(self._beat)

    async def leave(self) -> None:
        async with self._database.autocommit() as connection:
            await connection.execute(delete(Process).filter_by(id=self._id))


async def live_processes(session: ReadSession) -> Sequence[Process]:
    alive = select(Process).where(Process.seen_at > func.now() - _ALIVE)
    return (await session.scalars(alive.order_by(Process.created_at))).all()


async def prune_processes(session: WriteSession) -> None:
    await session.execute(delete(Process).where(Process.seen_at < func.now() - timedelta(hours=1)))
