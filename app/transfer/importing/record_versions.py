"""Stores an app's records, from the rows of a file or from our own export."""

from collections.abc import Sequence

from sqlalchemy.dialects.postgresql import insert

from app.database.models import RecordVersion
from app.database.models.base import Json
from app.kit.threads import in_thread
from app.memory.indexing.service import queue_indexing
from app.memory.records.storing import mend_timelines, state_id, store_puts
from app.memory.sources.records import RECORDS, record_columns
from app.memory.sources.tombstones import erased_among
from app.runtime import Runtime
from app.search.specs import next_revision
from app.tenancy.datasets.service import DatasetRef
from app.transfer.importing.known import Outline
from app.transfer.importing.records import AppRecord, Record
from app.transfer.importing.schemas import ERASED, REPLACED, ImportReport
from app.transfer.importing.storing import lock_dataset


async def store_rows(
    runtime: Runtime,
    dataset: DatasetRef,
    batch: Sequence[Record],
    outline: Outline,
    report: ImportReport,
) -> None:
    """Of rows with one id and time only the last is put, or each import would add them all."""
    rows = [row for row in batch if isinstance(row, AppRecord)]
    puts = [row.body for row in rows if outline.last_rows[row.slot] == row.position]
    if len(puts) < len(rows):
        report.pass_over(REPLACED, len(rows) - len(puts))
    states = await in_thread(lambda: [state_id(put.type, put.id, put.data) for put in puts])
    async with runtime.db.write() as session:
        await lock_dataset(session, dataset)
        erased = await erased_among(session, dataset.id, states)
        kept = [put for put, state in zip(puts, states, strict=True) if state not in erased]
        if erased:
            report.pass_over(ERASED, len(puts) - len(kept))
        if kept:
            stored = await store_puts(session, runtime, dataset, kept)
            report.imported.records += sum(stored.changed)


async def restore_versions(
    runtime: Runtime, dataset: DatasetRef, rows: Sequence[Json], report: ImportReport
) -> None:
    rows = await in_thread(_with_search_columns, rows)
    async with runtime.db.write() as session:
        await lock_dataset(session, dataset)
        if erased := await erased_among(session, dataset.id, [row["id"] for row in rows]):
            report.pass_over(ERASED, len(erased))
        revision = await next_revision(session, dataset.id, RECORDS.corpus)
        own = {"dataset_id": dataset.id, "revision": revision}
        if not (kept := [row | own for row in rows if row["id"] not in erased]):
            return
        statement = insert(RecordVersion).on_conflict_do_nothing()
        added = await session.execute(
            statement.returning(RecordVersion.type, RecordVersion.key),
            kept,
            execution_options={"render_nulls": True},
        )
        if names := [(row.type, row.key) for row in added]:
            report.imported.records += len(names)
            await mend_timelines(session, runtime, dataset, set(names))
            await queue_indexing(session, runtime, dataset, RECORDS.index_job)


def _with_search_columns(rows: Sequence[Json]) -> Sequence[Json]:
    return [row | record_columns(RecordVersion(**row)) for row in rows]
