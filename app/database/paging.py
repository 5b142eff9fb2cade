"""Opaque cursors for lists ordered by a time and an id."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import TypeVar
from uuid import UUID

from app.kit.errors import InvalidField

Position = tuple[datetime, UUID]
_Row = TypeVar("_Row")


def decode_cursor(cursor: str) -> Position:
    try:
        moment, row_id = urlsafe_b64decode(cursor + "==").decode().split()
        return datetime.fromisoformat(moment).astimezone(UTC), UUID(row_id)
    except (ValueError, OverflowError):
        raise InvalidField("cursor", "is not a nextCursor from this list", part="query") from None


def paginate(
    rows: Sequence[_Row], limit: int, position: Callable[[_Row], Position]
) -> tuple[Sequence[_Row], str | None]:
    """Split `limit + 1` fetched rows into the page and the cursor of the next one."""
    if len(rows) <= limit:
        return rows, None
    moment, row_id = position(rows[limit - 1])
    cursor = urlsafe_b64encode(f"{moment.isoformat()} {row_id}".encode()).decode()
    return rows[:limit], cursor.rstrip("=")
