from collections import defaultdict
from datetime import UTC, datetime, timedelta

from sqlalchemy import ColumnElement, delete, func, select, true

from app.database.models import (
    ApiKey,
    Dataset,
    Project,
    UsageLog,
)
from app.database.sessions import ReadSession, WriteSession
from app.database.statements import AnySelect, is_in
from app.memory.sources import tables_counted_by
from app.operations.usage import schemas
from app.runtime import Caller
from app.runtime.caps import limits_of, used_today
from app.search.specs import Expression
from app.tenancy.projects.service import get_project

_DEFAULT_PERIOD = timedelta(days=30)
_TOP = 100
_CALL = [getattr(UsageLog, name) for name in schemas.Call.model_fields]
_COST = func.coalesce(func.sum(UsageLog.cost_usd), 0)
_IS_SPAN = UsageLog.kind == "span"


def _totals(*, one_kind: bool) -> list[Expression]:
    """A span's time and failure include those of the calls inside it, so the two are not summed."""
    is_call = true() if one_kind else ~_IS_SPAN

    def latency(share: float, rows: ColumnElement[bool]) -> ColumnElement[float]:
        return func.percentile_cont(share).within_group(UsageLog.latency_ms).filter(rows)

    return [
        func.count().filter(is_call).label("calls"),
        func.count(UsageLog.error).filter(is_call).label("errors"),
        func.count().filter(_IS_SPAN).label("operations"),
        func.count(UsageLog.error).filter(_IS_SPAN).label("failed_operations"),
        func.coalesce(func.sum(UsageLog.input_tokens), 0).label("input_tokens"),
        func.coalesce(func.sum(UsageLog.output_tokens), 0).label("output_tokens"),
        func.coalesce(func.sum(UsageLog.input_chars), 0).label("input_chars"),
        _COST.label("cost_usd"),
        func.count().filter(UsageLog.cost_usd.is_(None)).label("unpriced"),
        latency(0.5, is_call).label("p50_latency_ms"),
        latency(0.95, is_call).label("p95_latency_ms"),
        latency(0.95, _IS_SPAN).label("p95_operation_ms"),
    ]


def _period(query: schemas.UsageFilter) -> tuple[datetime, datetime]:
    until = query.until or datetime.now(UTC)
    earliest = datetime.min.replace(tzinfo=UTC) + 2 * _DEFAULT_PERIOD
    return query.since or max(until, earliest) - _DEFAULT_PERIOD, until


def _matching(caller: Caller, query: schemas.UsageFilter) -> AnySelect:
    statement = (
        select()
        .outerjoin_from(UsageLog, Dataset, Dataset.id == UsageLog.dataset_id)
        .where(
            UsageLog.project_id == caller.project_id, UsageLog.created_at.between(*_period(query))
        )
    )
    if query.dataset:
        statement = statement.where(Dataset.name == query.dataset)
    for column in (*_CALL, UsageLog.api_key_id):
        if (wanted := getattr(query, column.key)) is not None:
            statement = statement.where(column == wanted)
    return statement


async def report(
    session: ReadSession, caller: Caller, query: schemas.ReportQuery
) -> schemas.UsageReport:
    matching = _matching(caller, query).outerjoin(ApiKey, ApiKey.id == UsageLog.api_key_id)

    async def grouped(
        *columns: Expression, order: Expression | None = None
    ) -> list[dict[str, object]]:
        one_kind = any(column is UsageLog.kind for column in columns)
        statement = matching.add_columns(*columns, *_totals(one_kind=one_kind)).group_by(*columns)
        if order is None:
            statement = statement.order_by(_COST.desc(), func.count().desc()).limit(_TOP)
        else:
            statement = statement.order_by(order)
        return [row._asdict() for row in await session.execute(statement)]

    bucket = func.date_trunc(query.bucket, UsageLog.created_at, "UTC").label("bucket")
    since, until = _period(query)
    memory, growth = await _memory(session, caller, query)
    return schemas.UsageReport(
        since=since,
        until=until,
        bucket=query.bucket,
        totals=(await grouped())[0],
        breakdown=await grouped(*_CALL),
        by_dataset=await grouped(Dataset.name.label("dataset")),
        by_api_key=await grouped(UsageLog.api_key_id, ApiKey.name),
        timeseries=await grouped(bucket, order=bucket),
        memory=memory,
        memory_growth=growth,
    )


async def _memory(
    session: ReadSession, caller: Caller, query: schemas.ReportQuery
) -> tuple[dict[str, int], list[dict[str, object]]]:
    stored: dict[str, int] = defaultdict(int)
    growth: dict[datetime, dict[str, int]] = defaultdict(dict)
    for table in tables_counted_by(schemas.MemoryCounts):
        stored_at = table.stored_at
        bucket = func.date_trunc(query.bucket, stored_at, "UTC").label("bucket")
        statement = (
            select(bucket, func.count(), func.count().filter(stored_at.between(*_period(query))))
            .join_from(table.model, Dataset)
            .where(Dataset.project_id == caller.project_id)
            .group_by(bucket)
        )
        if query.dataset:
            statement = statement.where(Dataset.name == query.dataset)
        for start, count, in_period in await session.execute(statement):
            stored[table.name] += count
            if in_period:
                growth[start][table.name] = in_period
    return stored, [{"bucket": start, **growth[start]} for start in sorted(growth)]


async def logs(session: ReadSession, caller: Caller, query: schemas.LogQuery) -> schemas.LogPage:
    statement = _matching(caller, query).add_columns(UsageLog, Dataset.name)
    if query.cursor:
        statement = statement.where(UsageLog.created_at < query.cursor)
    newest = statement.order_by(UsageLog.created_at.desc()).limit(query.limit + 1)
    rows = [_as_read(log, name) for log, name in await session.execute(newest)]
    page = rows[: query.limit]
    # To the microsecond, as several rows often fall within one millisecond.
    cursor = f"{page[-1].created_at:%Y-%m-%dT%H:%M:%S.%fZ}" if len(rows) > len(page) else None
    return schemas.LogPage(logs=page, next_cursor=cursor)


async def prune_usage(session: WriteSession, days: int) -> None:
    old = UsageLog.created_at < func.now() - timedelta(days=days)
    # Naming the projects lets the index on project and time find the rows.
    await session.execute(
        delete(UsageLog).where(
            is_in(UsageLog.project_id, await session.scalars(select(Project.id))), old
        )
    )


def _as_read(log: UsageLog, dataset_name: str | None) -> schemas.LogRow:
    return schemas.LogRow(
        id=log.id,
        source=log.source,
        kind=log.kind,
        operation=log.operation,
        stage=log.stage,
        service=log.service,
        model=log.model,
        api_key_id=log.api_key_id,
        input_tokens=log.input_tokens,
        output_tokens=log.output_tokens,
        input_chars=log.input_chars,
        cost_usd=log.cost_usd,
        latency_ms=log.latency_ms,
        error=log.error,
        counts=log.counts,
        created_at=log.created_at,
        dataset=dataset_name,
    )


async def cap_report(session: ReadSession, caller: Caller) -> schemas.CapReport:
    project = await get_project(session, caller.project_id)
    used = await used_today(session, project.id)
    return schemas.CapReport(
        caps=[
            schemas.CapUsage(
                cap=cap, limit=limit, used=used[cap], reached=bool(limit and used[cap] >= limit)
            )
            for cap, limit in limits_of(project.settings).items()
        ]
    )
