"""Puts, reads, lists and erases records."""

import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Sequence
from uuid import UUID

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, and_, delete, func, select, tuple_

from app.database.models import RecordVersion
from app.database.paging import decode_cursor, page_of
from app.database.sessions import ReadSession, WriteSession
from app.database.where import matching
from app.jobs.service import admit
from app.kit import clock
from app.kit.errors import InvalidField, NotFound
from app.kit.threads import in_thread
from app.memory.records import schemas
from app.memory.records.storing import Name, state_id, store_puts
from app.memory.sources.records import RECORDS, holds_at
from app.memory.sources.tombstones import add_tombstones
from app.memory.sources.traces import erase_traces
from app.runtime import Caller, Runtime
from app.search.specs import next_revision
from app.tenancy.datasets.service import Lock, ensure_dataset, find_dataset

_CURSOR = TypeAdapter(tuple[schemas.RecordType, schemas.RecordId])
# Where a filter's key is looked up, in this order.
_FILTERED = (
    func.jsonb_build_object("data", RecordVersion.data, "metadata", RecordVersion.meta),
    RecordVersion.meta,
    RecordVersion.data,
)


def _versions_of(dataset_id: UUID | None, name: Name) -> ColumnElement[bool]:
    table = RecordVersion
    return and_(table.dataset_id == dataset_id, table.type == name[0], table.key == name[1])


async def _dataset_id(session: ReadSession, caller: Caller, dataset_name: str) -> UUID | None:
    dataset = await find_dataset(session, caller, dataset_name)
    return dataset.id if dataset else None


async def put_record(
    runtime: Runtime, caller: Caller, dataset_name: str, put: schemas.NamedRecordPut
) -> schemas.RecordSaved:
    await admit(runtime, caller)
    async with runtime.db.write() as session:
        dataset, name = await ensure_dataset(session, caller, dataset_name), (put.type, put.id)
        stored = await store_puts(session, runtime, dataset, [put])
        version = stored.timelines[name].at(put.valid_at or stored.now)
        assert version
        current = select(RecordVersion.id).where(
            _versions_of(dataset.id, name), holds_at(dataset.id, stored.now)
        )
        return schemas.RecordSaved(
            record=schemas.RecordRead.of(version),
            changed=stored.changed[0],
            current=await session.scalar(current) == version.id,
        )


async def put_records(
    runtime: Runtime, caller: Caller, dataset_name: str, puts: Sequence[schemas.NamedRecordPut]
) -> schemas.RecordsSaved:
    await admit(runtime, caller)
    async with runtime.db.write() as session:
        dataset = await ensure_dataset(session, caller, dataset_name)
        changed = sum((await store_puts(session, runtime, dataset, puts)).changed)
    return schemas.RecordsSaved(changed=changed, unchanged=len(puts) - changed)


async def get_record(
    session: ReadSession, caller: Caller, dataset_name: str, name: Name, query: schemas.RecordQuery
) -> schemas.RecordRead:
    dataset_id = await _dataset_id(session, caller, dataset_name)
    holding = holds_at(dataset_id, query.valid_at or clock.now())
    version = await session.scalar(
        select(RecordVersion).where(_versions_of(dataset_id, name), holding)
    )
    if version is None:
        raise NotFound("Record")
    return schemas.RecordRead.of(version)


async def list_records(
    session: ReadSession, caller: Caller, dataset_name: str, query: schemas.RecordFilter
) -> schemas.RecordPage:
    """By type and id, so that a record which changes between two pages keeps its place."""
    dataset_id = await _dataset_id(session, caller, dataset_name)
    order = RecordVersion.type, RecordVersion.key
    statement = select(RecordVersion).where(
        holds_at(dataset_id, query.valid_at or clock.now()), matching(query.where, *_FILTERED)
    )
    if query.type is not None:
        statement = statement.where(RecordVersion.type == query.type)
    if query.cursor:
        statement = statement.where(tuple_(*order) > _decoded(query.cursor))
    found = (await session.scalars(statement.order_by(*order).limit(query.limit + 1))).all()
    page, cursor = found[: query.limit], None
    if len(found) > len(page):
        last = json.dumps([page[-1].type, page[-1].key], ensure_ascii=False)
        cursor = urlsafe_b64encode(last.encode()).decode().rstrip("=")
    return schemas.RecordPage(records=list(map(schemas.RecordRead.of, page)), next_cursor=cursor)


def _decoded(cursor: str) -> Name:
    try:
        return _CURSOR.validate_json(urlsafe_b64decode(cursor + "=="))
    except ValueError:
        raise InvalidField("cursor", "is not a nextCursor from this list", part="query") from None


async def get_history(
    session: ReadSession, caller: Caller, dataset_name: str, name: Name, query: schemas.HistoryQuery
) -> schemas.RecordHistory:
    own, tie = _versions_of(await _dataset_id(session, caller, dataset_name), name), 0
    if query.cursor:
        last = RecordVersion.id == decode_cursor(query.cursor)[1]
        tie = await session.scalar(select(RecordVersion.tie_break).where(own, last)) or 0
    page, cursor = await page_of(
        session,
        select(RecordVersion).where(own, RecordVersion.merged_at.is_(None)),
        RecordVersion.valid_at,
        RecordVersion.id,
        cursor=query.cursor,
        limit=query.limit,
        tie_break=(RecordVersion.tie_break, tie),
    )
    if not (page or query.cursor):
        raise NotFound("Record")
    versions = [schemas.RecordRead.of(version) for (version,) in page]
    return schemas.RecordHistory(versions=versions, next_cursor=cursor)


async def erase_record(
    session: WriteSession, caller: Caller, dataset_name: str, name: Name
) -> schemas.RecordErased:
    if not (dataset := await find_dataset(session, caller, dataset_name, Lock.EXCLUSIVE)):
        raise NotFound("Record")
    erased = await session.execute(
        delete(RecordVersion)
        .where(_versions_of(dataset.id, name))
        .returning(RecordVersion.id, RecordVersion.data),
        execution_options={"synchronize_session": False},
    )
    if not (rows := erased.all()):
        raise NotFound("Record")
    await next_revision(session, dataset.id, RECORDS.corpus, erasing=True)
    states = await in_thread(lambda: {state_id(*name, row.data) for row in rows})
    await add_tombstones(session, dataset.id, states | {row.id for row in rows})
    await erase_traces(session, dataset.id)
    return schemas.RecordErased(type=name[0], id=name[1])
