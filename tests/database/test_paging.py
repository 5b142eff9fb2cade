import random
from base64 import urlsafe_b64encode
from datetime import UTC, datetime, timedelta
from uuid import UUID

import pytest
from sqlalchemy import Column, DateTime, Integer, MetaData, Table, Uuid, insert, select

from app.database.paging import decode_cursor, page_of
from app.kit.errors import InvalidField

TABLE = Table(
    "entries",
    MetaData(),
    Column("id", Uuid),
    Column("at", DateTime(timezone=True)),
    Column("place", Integer),
)
START = datetime(2024, 5, 1, tzinfo=UTC)
_ids = random.Random(1)
# Three moments a microsecond apart, with four rows at each.
ROWS = [
    (UUID(int=_ids.getrandbits(128)), START + timedelta(microseconds=number % 3), number % 2)
    for number in range(12)
]
NEWEST_FIRST = sorted(ROWS, key=lambda row: (row[1], row[0]), reverse=True)


@pytest.fixture
async def db(database):
    async with database.write() as session:
        await (await session.connection()).run_sync(TABLE.create)
        await session.execute(insert(TABLE).values(ROWS))
    return database


async def page(db, cursor, limit, **options):
    async with db.read() as session:
        return await page_of(
            session, select(TABLE), TABLE.c.at, TABLE.c.id, cursor=cursor, limit=limit, **options
        )


async def all_pages(db, limit, by_place=False):
    pages, cursor, place = [], None, 0
    while len(pages) <= len(ROWS):
        tie_break = (TABLE.c.place, place) if by_place else None
        rows, cursor = await page(db, cursor, limit, tie_break=tie_break)
        pages.append([tuple(row) for row in rows])
        if cursor is None:
            break
        place = rows[-1].place
    return pages


def in_pages(rows, limit):
    return [rows[start : start + limit] for start in range(0, len(rows), limit)]


async def test_pages_lose_and_repeat_nothing_over_ties(db):
    for limit in (1, 3, 4, 5, 12, 13):
        assert await all_pages(db, limit) == in_pages(NEWEST_FIRST, limit)


async def test_a_tie_break_orders_the_rows_of_one_moment(db):
    expected = sorted(ROWS, key=lambda row: (row[1], row[2], row[0]), reverse=True)
    assert expected != NEWEST_FIRST
    for limit in (1, 3, 5):
        assert await all_pages(db, limit, by_place=True) == in_pages(expected, limit)


async def test_a_cursor_outlives_its_row_and_newer_rows_do_not_shift_it(db):
    first, cursor = await page(db, None, 2)
    async with db.write() as session:
        await session.execute(TABLE.delete().where(TABLE.c.id == first[-1].id))
        newer = [(UUID(int=number), START + timedelta(days=1), 0) for number in range(3)]
        await session.execute(insert(TABLE).values(newer))
    rest, cursor = await page(db, cursor, 10)
    assert ([tuple(row) for row in rest], cursor) == (NEWEST_FIRST[2:], None)


@pytest.mark.parametrize("cursor", ["x", "é", urlsafe_b64encode(b"2024-05-01 no-id").decode()])
def test_a_made_up_cursor_is_invalid_input(cursor):
    with pytest.raises(InvalidField):
        decode_cursor(cursor)
