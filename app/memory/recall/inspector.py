"""Recent searches of a dataset: what each returned, and what it held back."""

from uuid import UUID

from pydantic import Field
from sqlalchemy import ColumnElement, delete, func, or_, select

from app.database.engine import Database
from app.database.models import Dataset, Fact, RecallLog
from app.database.models.base import Json
from app.database.sessions import ReadSession, WriteSession
from app.database.statements import is_in
from app.kit.schemas import Output, Params, SharedFrom, Text, Timestamp
from app.memory.sources import SEARCHABLE
from app.runtime import Caller
from app.search.specs import Expression
from app.tenancy.datasets.periodic import for_each_dataset
from app.tenancy.datasets.service import DatasetRef, find_shared

KEPT_PER_SCOPE = 200
KEPT_PER_PROJECT = 10_000
_PREVIEW_CHARS = 200


class RecentFilter(Params):
    scope_id: Text | None = Field(None, description="A scope's id, or `global` or `long_term`.")
    limit: int = Field(20, ge=1, le=KEPT_PER_SCOPE)


class Inspected(Output):
    kind: str
    id: UUID
    score: float = Field(description="0 for the profile, and for what came with another line.")
    dataset: SharedFrom = None
    text: str | None = Field(description="How it begins now.")
    reason: str | None = None
    retracted: bool = Field(description="Whether it is a fact that is now deleted or corrected.")


class RecentRecall(Output):
    created_at: Timestamp
    scope_id: str | None
    query: str | None = Field(
        description="Kept for searches that ask for notes, those from the dashboard, and all if "
        "`retention.keepQueries` is set."
    )
    token_count: int | None
    injected: list[Inspected]
    left_out: list[Inspected]


class RecentRecalls(Output):
    recalls: list[RecentRecall]


async def recent_recalls(
    session: ReadSession, caller: Caller, dataset_id: UUID, query: RecentFilter
) -> RecentRecalls:
    """What came from a shared dataset has its text only for a caller who may read that one."""
    statement = select(RecallLog).where(RecallLog.dataset_id == dataset_id)
    if query.scope_id is not None:
        statement = statement.where(RecallLog.scope_id == query.scope_id)
    logs = (
        await session.scalars(statement.order_by(RecallLog.created_at.desc()).limit(query.limit))
    ).all()
    entries = [entry for log in logs for entry in (*log.injected, *log.left_out)]
    ids, names = {UUID(e["id"]) for e in entries}, {e["dataset"] for e in entries if "dataset" in e}
    readable = [n for n in names if caller.dataset in (None, n) or n in caller.shared_datasets]
    shared = await find_shared(session, caller, readable)
    datasets = [dataset_id, *(each.id for each in shared.values())]
    texts: dict[str, str] = {}
    for searchable in SEARCHABLE:
        table, text = searchable.model, searchable.preview
        if text is None:
            continue
        previews = select(table.id, func.left(text, _PREVIEW_CHARS)).where(
            table.dataset_id.in_(datasets), is_in(table.id, ids)
        )
        texts.update((str(row_id), preview) for row_id, preview in await session.execute(previews))

    retractions = select(Fact.id).where(
        Fact.dataset_id.in_(datasets), is_in(Fact.id, ids), Fact.retracted_at.is_not(None)
    )
    retracted = set(map(str, await session.scalars(retractions)))

    def shown(entries: list[Json]) -> list[Inspected]:
        return [
            Inspected(**entry, text=texts.get(entry["id"]), retracted=entry["id"] in retracted)
            for entry in entries
        ]

    return RecentRecalls(
        recalls=[
            RecentRecall(
                created_at=log.created_at,
                scope_id=log.scope_id or None,
                query=log.query,
                token_count=log.token_count,
                injected=shown(log.injected),
                left_out=shown(log.left_out),
            )
            for log in logs
        ]
    )


async def prune_recalls(database: Database) -> None:
    def rank(*partition: Expression) -> ColumnElement[int]:
        return func.row_number().over(partition_by=partition, order_by=RecallLog.created_at.desc())

    ranked = (
        select(
            RecallLog.dataset_id,
            RecallLog.id,
            rank(RecallLog.dataset_id, RecallLog.scope_id).label("in_scope"),
            rank(Dataset.project_id).label("in_project"),
        )
        .join(Dataset)
        .subquery()
    )
    surplus = select(ranked.c.dataset_id, func.array_agg(ranked.c.id)).where(
        or_(ranked.c.in_scope > KEPT_PER_SCOPE, ranked.c.in_project > KEPT_PER_PROJECT)
    )
    async with database.read() as reading:
        ids = dict((await reading.execute(surplus.group_by(ranked.c.dataset_id))).all())

    async def prune(session: WriteSession, dataset: DatasetRef) -> None:
        own = delete(RecallLog).filter_by(dataset_id=dataset.id)
        await session.execute(
            own.where(is_in(RecallLog.id, ids[dataset.id])),
            execution_options={"synchronize_session": False},
        )

    await for_each_dataset(database, ids, prune)
