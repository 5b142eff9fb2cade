"""Periodic work on many datasets, of which none may hold up the others."""

from collections.abc import Awaitable, Callable, Iterable
from uuid import UUID

from sqlalchemy import ColumnElement, Select, delete, select, text

from app.database.engine import Database, is_lock_conflict, is_outage
from app.database.models import IdempotencyKey
from app.database.models.base import DatasetRow
from app.database.sessions import WriteSession
from app.database.shards import across_datasets
from app.tenancy.datasets.locking import Backoff, Lock
from app.tenancy.datasets.service import DatasetRef, dataset_by_id, try_dataset

Work = Callable[[WriteSession, DatasetRef], Awaitable[object]]

_SHORT_WAITS = text("SET LOCAL lock_timeout = '250ms'")
# Without it, Citus keeps a setting on the coordinator, and the rows are locked on a worker.
_ON_WORKERS_TOO = text("SET LOCAL citus.propagate_set_commands = 'local'")


async def datasets_in(database: Database, *holders: Select[UUID]) -> list[UUID]:
    """The ids that the statements select, apart from those on a Citus node that is down."""
    async with database.read() as session:
        found = [row for each in holders for row in await across_datasets(session, each)]
    return list(dict.fromkeys(dataset_id for (dataset_id,) in found))


async def for_each_dataset(
    database: Database,
    dataset_ids: Iterable[UUID],
    work: Work,
    lock: Lock = Lock.SHARED,
    *,
    retry: bool = False,
) -> None:
    """Do the work in a transaction for each dataset, with that dataset locked.

    One that is locked by someone else is skipped and left for the next tick. Work whose next tick
    is far off asks to `retry`, which comes back to those after the others. If the work fails for a
    dataset, the error is raised once all have had their turn.
    """
    failure: Exception | None = None
    backoff = None
    while True:
        locked = []
        for dataset_id in dataset_ids:
            try:
                if not await _attempt(database, dataset_id, work, lock):
                    locked.append(dataset_id)
            except Exception as error:
                if is_lock_conflict(error):
                    locked.append(dataset_id)
                elif failure is None or is_outage(failure):  # a fault of ours matters more
                    failure = error
        if not (locked and retry):
            break
        dataset_ids, backoff = locked, backoff or Backoff()
        await backoff.pause()
    if failure:
        raise failure


async def _attempt(database: Database, dataset_id: UUID, work: Work, lock: Lock) -> bool:
    """False if the dataset is locked."""
    async with database.write() as session:
        if database.traits.distributed:
            await session.execute(_ON_WORKERS_TOO)
        await session.execute(_SHORT_WAITS)
        # A dataset with many writers is never free, so an exclusive lock must queue for its turn.
        take = try_dataset if lock is Lock.SHARED else dataset_by_id
        if dataset := await take(session, dataset_id, lock):
            await work(session, dataset)
            return True
        return await dataset_by_id(session, dataset_id) is None


async def prune_rows(
    database: Database, table: type[DatasetRow | IdempotencyKey], old: ColumnElement[bool]
) -> None:
    """One DELETE for all datasets would wait for an erasure while it held the others' rows."""

    async def prune(session: WriteSession, dataset: DatasetRef) -> None:
        own = delete(table).where(table.dataset_id == dataset.id, old)
        await session.execute(own, execution_options={"synchronize_session": False})

    holders = await datasets_in(database, select(table.dataset_id).where(old).distinct())
    await for_each_dataset(database, holders, prune)
