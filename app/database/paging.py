"""Keyset paging, newest first, with opaque cursors."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TypeVarTuple, cast
from uuid import UUID

from sqlalchemy import Row, Select, SQLColumnExpression, tuple_

from app.database.sessions import ReadSession
from app.kit.errors import InvalidField

_Columns = TypeVarTuple("_Columns")


async def page_of(
    session: ReadSession,
    statement: Select[*_Columns],
    time: SQLColumnExpression[datetime],
    row_id: SQLColumnExpression[UUID],
    *,
    cursor: str | None,
    limit: int,
    tie_break: tuple[SQLColumnExpression[int], int] | None = None,
) -> tuple[Sequence[Row[*_Columns]], str | None]:
    """The rows after the cursor, and the cursor of the next page if there is one.

    `tie_break` is a column that orders rows of one time, and its value at the cursor.
    """
    order = [time, *(tie_break[:1] if tie_break else ()), row_id]
    if cursor:
        moment, last_id = decode_cursor(cursor)
        position = (moment, *(tie_break[1:] if tie_break else ()), last_id)
        statement = statement.where(tuple_(*order) < position)
    width = len(statement.column_descriptions)
    keyed = statement.add_columns(time.label("page_time"), row_id.label("page_id"))
    newest = keyed.order_by(*(column.desc() for column in order)).limit(limit + 1)
    found = (await session.execute(newest)).freeze()
    rows = cast(Sequence[Row[*_Columns]], found().columns(*range(width)).all())
    if len(rows) <= limit:
        return rows, None
    last = found().all()[limit - 1]
    encoded = urlsafe_b64encode(f"{last.page_time.isoformat()} {last.page_id}".encode())
    return rows[:limit], encoded.decode().rstrip("=")


def decode_cursor(cursor: str) -> tuple[datetime, UUID]:
    try:
        moment, row_id = urlsafe_b64decode(cursor + "==").decode().split()
        return datetime.fromisoformat(moment).astimezone(UTC), UUID(row_id)
    except (ValueError, OverflowError):
        raise InvalidField("cursor", "is not a nextCursor from this list", part="query") from None
