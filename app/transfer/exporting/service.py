"""Writes a dataset as JSON, a piece at a time, from one snapshot of the database."""

from collections import defaultdict
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from typing import Any, TypeVar
from uuid import UUID

from pydantic import BaseModel
from sqlalchemy import Select, select

from app.database.engine import Database
from app.database.models import Fact, FactVersion, Message, Thread
from app.database.models.base import DatasetRow
from app.database.sessions import ReadSession
from app.database.statements import is_in
from app.kit import clock
from app.kit.threads import in_thread
from app.memory.messages.conditions import of_thread
from app.memory.sources import TABLES
from app.memory.sources.descriptions import MemoryTable
from app.memory.sources.messages import THREADS
from app.runtime import Caller
from app.tenancy.datasets.service import find_dataset
from app.transfer.exporting import schemas

_Row = TypeVar("_Row", bound=DatasetRow)
_ROWS = 200
_CHUNK_CHARS = 256 * 1024


async def export_dataset(database: Database, caller: Caller, name: str) -> AsyncGenerator[bytes]:
    chunk: list[str] = []
    size = 0
    async with database.exports.holding(), database.snapshot() as session:
        dataset = await find_dataset(session, caller, name)
        async for piece in _pieces(session, name, dataset.id if dataset else None):
            chunk.append(piece)
            size += len(piece)
            if size >= _CHUNK_CHARS:
                yield "".join(chunk).encode()
                chunk, size = [], 0
    yield "".join(chunk).encode()


async def _pieces(session: ReadSession, name: str, dataset_id: UUID | None) -> AsyncIterator[str]:
    def rows(table: MemoryTable[_Row]) -> Select[_Row]:
        own = select(table.model).where(table.model.dataset_id == dataset_id, table.exported)
        return own.order_by(*table.export_order, table.model.id)

    yield _opened(schemas.ExportHead(dataset=name, exported_at=clock.now()), "threads")
    separator = ""
    async for threads in _batches(session, rows(THREADS)):
        for thread in threads:
            yield separator + _opened(schemas.ThreadHead.model_validate(thread), "messages")
            async for piece in _items(session, _pages(session, thread), schemas.ExportedMessage):
                yield piece
            yield "]}"
            separator = ","
    for section, model in schemas.SECTIONS.items():
        yield f'],"{section}":['
        async for piece in _items(session, _batches(session, rows(TABLES[section])), model):
            yield piece
    yield "]}"


def _opened(head: BaseModel, list_name: str) -> str:
    return f'{head.model_dump_json(by_alias=True)[:-1]},"{list_name}":['


async def _batches(session: ReadSession, statement: Select[_Row]) -> AsyncIterator[Sequence[_Row]]:
    result = await session.stream_scalars(statement.execution_options(yield_per=_ROWS))
    async for batch in result.partitions():
        yield batch


async def _pages(session: ReadSession, thread: Thread) -> AsyncIterator[Sequence[Message]]:
    """Not by a cursor: Postgres would keep one for each thread until the export ends."""
    own = select(Message).where(of_thread(thread)).order_by(Message.sequence_number).limit(_ROWS)
    page = (await session.scalars(own)).all()
    while len(page) == _ROWS:
        yield page
        later = Message.sequence_number > page[-1].sequence_number
        page = (await session.scalars(own.where(later))).all()
    yield page


async def _items(
    session: ReadSession, batches: AsyncIterator[Sequence[Any]], model: type[BaseModel]
) -> AsyncIterator[str]:
    separator = "\n"
    async for batch in batches:
        if batch:
            rows = await _with_versions(session, batch) if model is schemas.ExportedFact else batch
            yield separator + await in_thread(_as_json, model, rows)
            separator = ",\n"


def _as_json(model: type[BaseModel], rows: Sequence[object]) -> str:
    return ",\n".join(model.model_validate(row).model_dump_json(by_alias=True) for row in rows)


async def _with_versions(session: ReadSession, facts: Sequence[Fact]) -> list[dict[str, object]]:
    versions = defaultdict(list)
    for version in await session.scalars(
        select(FactVersion)
        .where(
            FactVersion.dataset_id == facts[0].dataset_id,
            is_in(FactVersion.fact_id, [fact.id for fact in facts]),
        )
        .order_by(FactVersion.created_at, FactVersion.replaced_at)
    ):
        versions[version.fact_id].append(version)
    return [
        dict(schemas.FactHead.model_validate(fact))
        | {"details": fact, "versions": versions[fact.id]}
        for fact in facts
    ]
