"""Lists of memories and of their owners, by numbered pages."""

from collections.abc import Callable
from datetime import datetime

from fastapi import Request
from sqlalchemy import func, literal, select, union_all

from app.database.models import Note
from app.database.models.base import Json
from app.database.sessions import ReadSession
from app.database.statements import AnySelect, total_of
from app.kit import clock
from app.kit.errors import InvalidField
from app.kit.threads import in_thread
from app.runtime import Caller
from app.server.mem0.filters import selected
from app.server.mem0.memories import LABELS, USER_ID, as_memory, check_fields, memories_of
from app.server.mem0.schemas import Listing, Paging

PAGE_SIZE = 100
_MAX_UNPAGED = 10_000


async def page_of(
    session: ReadSession,
    request: Request,
    statement: AnySelect,
    paging: Paging,
    render: Callable[..., Json],
) -> Json:
    """Asked for no page and no size, it gives everything, or else says that there is too much."""
    count = await total_of(session, statement.order_by(None))
    page, size = paging.page or 1, paging.page_size or (PAGE_SIZE if paging.page else _MAX_UNPAGED)
    if count > size == _MAX_UNPAGED:
        raise InvalidField("page", f"give it, as there are more than {_MAX_UNPAGED} results")
    rows = await session.execute(statement.offset((page - 1) * size).limit(size))

    def link(number: int) -> str:
        return str(request.url.include_query_params(page=number, page_size=size))

    return {
        "count": count,
        "next": link(page + 1) if page * size < count else None,
        "previous": link(page - 1) if page > 1 else None,
        "results": await in_thread(lambda: [render(*row) for row in rows]),
    }


async def list_memories(
    session: ReadSession, request: Request, caller: Caller, body: Listing
) -> Json:
    """Newest first."""
    check_fields(body.fields)
    matching = memories_of(caller).where(await selected(session, caller, body))
    ordered = matching.order_by(Note.created_at.desc(), Note.number.desc(), Note.id)
    return await page_of(
        session, request, ordered, body, lambda note, name: as_memory(note, name, body.fields)
    )


async def list_owners(
    session: ReadSession, request: Request, caller: Caller, paging: Paging
) -> Json:
    """The users, agents, apps and runs that have a memory, in that order."""
    names = {"user": USER_ID} | {key.removesuffix("_id"): Note.meta[key].astext for key in LABELS}
    mentions = union_all(
        *(
            memories_of(caller)
            .with_only_columns(
                literal(place).label("place"), name.label("name"), Note.created_at, Note.updated_at
            )
            .where(name.is_not(None))
            for place, name in enumerate(names.values())
        )
    ).subquery()
    key = mentions.c.place, mentions.c.name
    first, last = func.min(mentions.c.created_at), func.max(mentions.c.updated_at)
    owners = select(*key, first, last, func.count()).group_by(*key)
    kinds = list(names)

    def render(place: int, name: str, created: datetime, updated: datetime, count: int) -> Json:
        return {
            # Older clients delete an owner by its id, and newer ones by its name.
            "id": name,
            "name": name,
            "type": kinds[place],
            "total_memories": count,
            "owner": str(caller.project_id),
            "metadata": {},
            "created_at": clock.iso(created),
            "updated_at": clock.iso(updated),
        }

    page = await page_of(session, request, owners.order_by(*key), paging, render)
    counting = select(mentions.c.place, func.count(mentions.c.name.distinct()))
    totals: dict[int, int] = dict((await session.execute(counting.group_by(key[0]))).all())
    return page | {f"total_{kind}s": totals.get(place, 0) for place, kind in enumerate(kinds)}
