"""Stores versions of records. Puts, imports and restored exports all come through here."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import Text, func, insert, literal, select, tuple_
from sqlalchemy.dialects.postgresql import ARRAY

from app.database.models import RecordVersion
from app.database.models.base import Json, columns_of
from app.database.sessions import WriteSession
from app.kit import clock
from app.kit.threads import by_size, in_thread
from app.memory.indexing.service import queue_indexing
from app.memory.records.schemas import NamedRecordPut
from app.memory.records.timeline import Timeline
from app.memory.sources.records import (
    OTHER,
    RECORDS,
    holds_at,
    json_digest,
    other_versions,
    record_columns,
)
from app.runtime import Runtime
from app.search.specs import next_revision
from app.tenancy.datasets.service import DatasetRef

# The event loop turns to other work between statements.
_ROWS_PER_INSERT = 100
# Placing a put takes as long as reading so many characters does.
_PUT_CHARS = 200

# A record's type and id.
Name = tuple[str, str]


class Stored(NamedTuple):
    # For each put, whether it changed its record.
    changed: list[bool]
    timelines: dict[Name, Timeline]
    # The time that was given to the puts that had none.
    now: datetime


def state_id(record_type: str, key: str, data: Json) -> UUID:
    """A file's rows have no ids of ours, so an erased record's states get tombstones by these."""
    return UUID(json_digest("record", record_type, key, data)[:32])


async def store_puts(
    session: WriteSession, runtime: Runtime, dataset: DatasetRef, puts: Sequence[NamedRecordPut]
) -> Stored:
    """In their order. The caller has locked the dataset."""
    states = await in_thread(lambda: [_state(dataset, put) for put in puts])
    # Other writers of the dataset's records wait from here, so a later put has a later time.
    revision = await next_revision(session, dataset.id, RECORDS.corpus)
    now = clock.now()
    moments = [put.valid_at or now for put in puts]
    names = {(put.type, put.id) for put in puts}
    timelines = await _timelines(session, dataset, names, now, (min(moments), max(moments)))

    def place() -> list[bool]:
        pairs = zip(states, moments, strict=True)
        return [timelines[state.type, state.key].put(state, moment) for state, moment in pairs]

    changed = await by_size(_PUT_CHARS * len(puts), place)
    await _save(session, runtime, dataset, timelines.values(), revision)
    return Stored(changed, timelines, now)


async def mend_timelines(
    session: WriteSession, runtime: Runtime, dataset: DatasetRef, names: Collection[Name]
) -> None:
    """For records whose versions were restored, perhaps beside some that were put here."""
    revision = await next_revision(session, dataset.id, RECORDS.corpus)
    timelines = await _timelines(session, dataset, names, clock.now())
    for timeline in timelines.values():
        timeline.mend()
    await _save(session, runtime, dataset, timelines.values(), revision)


def _state(dataset: DatasetRef, put: NamedRecordPut) -> RecordVersion:
    state = RecordVersion(
        dataset_id=dataset.id,
        type=put.type,
        key=put.id,
        data=put.data,
        meta=put.metadata or None,
        profile=put.profile,
        utc_offset=clock.offset_minutes(put.valid_at) if put.valid_at else 0,
    )
    for name, value in record_columns(state).items():
        setattr(state, name, value)
    return state


async def _timelines(
    session: WriteSession,
    dataset: DatasetRef,
    names: Collection[Name],
    now: datetime,
    period: tuple[datetime, datetime] | None = None,
) -> dict[Name, Timeline]:
    """With a period, only the versions that hold in it, and the next ones."""
    arrays = func.unnest(*(literal(list(each), ARRAY(Text)) for each in zip(*names, strict=True)))
    wanted = select(arrays.table_valued("type", "key").render_derived())
    statement = select(RecordVersion).where(
        RecordVersion.dataset_id == dataset.id,
        tuple_(RecordVersion.type, RecordVersion.key).in_(wanted),
        RecordVersion.merged_at.is_(None),
    )
    if period:
        first, last = period
        between = (OTHER.valid_at > last) & (OTHER.valid_at < RecordVersion.valid_at)
        statement = statement.where(
            (RecordVersion.valid_at > first) | holds_at(dataset.id, first),
            ~other_versions(dataset.id).where(between).exists(),
        )
    versions = defaultdict(list)
    for version in await session.scalars(statement):
        versions[version.type, version.key].append(version)
    return {name: Timeline(versions[name], now) for name in names}


async def _save(
    session: WriteSession,
    runtime: Runtime,
    dataset: DatasetRef,
    timelines: Collection[Timeline],
    revision: int,
) -> None:
    for version in (each for timeline in timelines for each in timeline.merged):
        version.revision = revision
    await session.flush()
    if added := [version for timeline in timelines for version in timeline.added]:
        rows = await in_thread(
            lambda: [columns_of(v) | record_columns(v) | {"revision": revision} for v in added]
        )
        for start in range(0, len(rows), _ROWS_PER_INSERT):
            part = rows[start : start + _ROWS_PER_INSERT]
            await session.execute(
                insert(RecordVersion), part, execution_options={"render_nulls": True}
            )
        await queue_indexing(session, runtime, dataset, RECORDS.index_job)
