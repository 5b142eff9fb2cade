"""Which rows of a corpus a search may return."""

from collections.abc import Callable

from sqlalchemy import LargeBinary, func, literal, select

from app.database.engine import Database
from app.database.statements import AnySelect
from app.search.corpus import Corpus, Mask

Filter = Callable[[Corpus], Mask]


def everything(corpus: Corpus) -> Mask:
    return corpus.alive


async def selected_ids(database: Database, ids: AnySelect) -> bytes:
    """The UUIDs that a statement selects, in one value: many rows would hold the event loop."""
    [column] = ids.subquery().columns
    packed = func.string_agg(func.uuid_send(column), literal(b""), type_=LargeBinary)
    async with database.autocommit() as connection:
        return await connection.scalar(select(packed)) or b""


async def only_selected(database: Database, ids: AnySelect) -> Filter:
    chosen = await selected_ids(database, ids)
    return lambda corpus: corpus.among_packed(chosen)
