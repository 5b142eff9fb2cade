"""Fetches the token states of a short list's passages, and keeps them beside their corpus."""

from uuid import UUID

from sqlalchemy import Integer, Uuid, bindparam, func, select
from sqlalchemy.dialects.postgresql import ARRAY

from app.database.engine import Database
from app.database.models.threads import MessagePassage
from app.search.corpus import Extras

_WANTED = (
    func.unnest(bindparam("ids", type_=ARRAY(Uuid)), bindparam("places", type_=ARRAY(Integer)))
    .table_valued("id", "place")
    .render_derived()
)
_TOKENS = select(MessagePassage.owner_id, MessagePassage.tokens).where(
    MessagePassage.dataset_id == bindparam("dataset"),
    MessagePassage.owner_id == _WANTED.c.id,
    MessagePassage.position == _WANTED.c.place,
)


async def stored_tokens(
    database: Database, dataset_id: UUID, passages: dict[UUID, int], kept: Extras
) -> dict[UUID, bytes | None]:
    """`passages` has each message's position. Loading them all would double a corpus's size."""
    found = {message_id: kept.get((message_id, place)) for message_id, place in passages.items()}
    if missing := [message_id for message_id, tokens in found.items() if tokens is None]:
        values = {"dataset": dataset_id, "ids": missing, "places": [passages[i] for i in missing]}
        async with database.autocommit() as connection:
            for message_id, tokens in await connection.execute(_TOKENS, values):
                found[message_id] = tokens
                if tokens is not None:
                    kept.put((message_id, passages[message_id]), tokens)
    return found
