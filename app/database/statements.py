"""Pieces of SQL that many queries share."""

from collections.abc import Iterable
from typing import Any, TypeVar
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    Row,
    Select,
    SQLColumnExpression,
    Table,
    any_,
    func,
    literal,
    select,
)
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.orm import QueryableAttribute

from app.database.models import Base
from app.database.sessions import ReadSession, WriteSession

_T = TypeVar("_T")
# A dataset's id, or what stands for it in a statement that is built once.
DatasetKey = UUID | SQLColumnExpression[UUID]
# Any SELECT, whatever its columns.
AnySelect = Select[*tuple[Any, ...]]
AnyRow = Row[*tuple[Any, ...]]


def table_of(model: type[Base]) -> Table:
    """For an INSERT, UPDATE or DELETE that is built once. Given the model itself, the ORM would
    copy the statement and work out its cache key again on every run."""
    return Base.metadata.tables[model.__tablename__]


async def advisory_lock(session: WriteSession, name: str) -> None:
    """Wait for a lock that is held until the transaction ends."""
    await session.execute(select(func.pg_advisory_xact_lock(func.hashtext(f"memshelf:{name}"))))


def is_in(column: QueryableAttribute[_T], values: Iterable[object]) -> ColumnElement[bool]:
    """Like `in_`, but as one array: the same prepared statement for any number of values."""
    condition: ColumnElement[bool] = column == any_(literal(list(values), ARRAY(column.type)))
    return condition


async def total_of(session: ReadSession, statement: AnySelect) -> int:
    return await session.scalar(select(func.count()).select_from(statement.subquery())) or 0
