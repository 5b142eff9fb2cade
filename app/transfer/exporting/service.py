"""Writes a dataset as JSON, a piece at a time, from one snapshot of the database."""

from collections import defaultdict
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from typing import Any, TypeVar
from uuid import UUID

from pydantic import BaseModel
from sqlalchemy import Select, select
from sqlalchemy.orm import QueryableAttribute

from app.database.engine import Database
from app.database.models import Document, DocumentPassage, Fact, FactVersion, Message
from app.database.models.base import DatasetRow
from app.database.sessions import ReadSession
from app.database.statements import is_in
from app.kit import clock
from app.kit.threads import in_thread
from app.memory.documents.storing import of_document
from app.memory.facts.statements import statement_of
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
            own = select(Message).where(of_thread(thread))
            messages = _pages(session, own, Message.sequence_number)
            async for piece in _items(session, messages, schemas.ExportedMessage):
                yield piece
            yield "]}"
            separator = ","
    for section, model in schemas.SECTIONS.items():
        yield f'],"{section}":['
        batches = _batches(session, rows(TABLES[section]))
        is_nested = model is schemas.ExportedDocument
        async for piece in (
            _documents(session, batches) if is_nested else _items(session, batches, model)
        ):
            yield piece
    yield "]}"


async def _documents(
    session: ReadSession, batches: AsyncIterator[Sequence[Document]]
) -> AsyncIterator[str]:
    separator = "\n"
    async for documents in batches:
        for document in documents:
            yield separator + _opened(schemas.DocumentHead.model_validate(document), "passages")
            own = select(DocumentPassage).where(of_document(document))
            passages = _pages(session, own, DocumentPassage.position)
            async for piece in _items(session, passages, schemas.ExportedPassage):
                yield piece
            yield "]}"
            separator = ",\n"


def _opened(head: BaseModel, list_name: str) -> str:
    return f'{head.model_dump_json(by_alias=True)[:-1]},"{list_name}":['


async def _batches(session: ReadSession, statement: Select[_Row]) -> AsyncIterator[Sequence[_Row]]:
    result = await session.stream_scalars(statement.execution_options(yield_per=_ROWS))
    async for batch in result.partitions():
        yield batch


async def _pages(
    session: ReadSession, statement: Select[_Row], order: QueryableAttribute[int]
) -> AsyncIterator[Sequence[_Row]]:
    """Not by a cursor: Postgres would keep one for each parent until the export ends."""
    own = statement.order_by(order).limit(_ROWS)
    page = (await session.scalars(own)).all()
    while len(page) == _ROWS:
        yield page
        later = order > getattr(page[-1], order.key)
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
        | {"statement": statement_of(fact), "details": fact, "versions": versions[fact.id]}
        for fact in facts
    ]
