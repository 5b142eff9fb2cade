"""One attempt at a job, as its handler sees it."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from app.database.models import Job
from app.database.sessions import WriteSession
from app.jobs import queue
from app.runtime import Meter, Runtime
from app.tenancy.datasets.service import DatasetRef, Lock, dataset_by_id
from app.tenancy.projects.settings import ProjectSettings, effective_settings


class LeaseLost(Exception):
    """The job was erased or given to another worker, so its result is thrown away."""


@dataclass(frozen=True)
class Run:
    runtime: Runtime
    job: Job
    dataset: DatasetRef
    meter: Meter
    # Logged with the attempt in the usage log.
    counts: dict[str, int]

    @property
    def settings(self) -> ProjectSettings:
        return effective_settings(self.runtime, self.dataset.project_settings)

    @asynccontextmanager
    async def write(self, *, finish: bool = False) -> AsyncIterator[WriteSession]:
        """A transaction that opens only if the job is still ours. `finish` completes it too."""
        async with self.runtime.db.write() as session:
            if await dataset_by_id(session, self.dataset.id, Lock.SHARED) is None:
                raise LeaseLost
            if finish:
                held = await queue.complete(session, self.job)
            else:
                held = await queue.renew(session, self.job, self.runtime.settings.job_lease_seconds)
            if not held:
                raise LeaseLost
            yield session


@dataclass(frozen=True)
class Handler:
    run: Callable[[Run], Awaitable[None]]
    # Told the reason when an attempt fails, or None when it is only put off.
    stopped: Callable[[WriteSession, Job, str | None], Awaitable[None]] | None = None
