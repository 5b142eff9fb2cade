from typing import Literal
from uuid import UUID

from pydantic import Field

from app.kit.schemas import (
    DatasetName,
    DateOrInstant,
    Id,
    Instant,
    Output,
    Params,
    Text,
    Timestamp,
    UntilDateOrInstant,
)
from app.runtime.caps import Cap

Bucket = Literal["day", "week", "month"]


class UsageFilter(Params):
    since: DateOrInstant | None = Field(None, alias="from", description="30 days before `to`.")
    until: UntilDateOrInstant | None = Field(None, alias="to", description="Now.")
    dataset: DatasetName | None = None
    source: Literal["api", "dashboard", "worker"] | None = None
    kind: Literal["llm", "embed", "span"] | None = None
    operation: Text | None = None
    stage: Text | None = None
    service: Text | None = None
    model: Text | None = None
    api_key_id: Id | None = None


class ReportQuery(UsageFilter):
    bucket: Bucket = "day"


class LogQuery(UsageFilter):
    limit: int = Field(50, ge=1, le=200)
    cursor: Instant | None = Field(None, description="Only rows older than this.")


class Totals(Output):
    calls: int = Field(
        description="To a language model or an embedder. In a row of `breakdown` whose kind is "
        "`span`, the operations."
    )
    errors: int = Field(description="Of those calls.")
    operations: int = Field(description="Recalls and attempts at jobs, which may each make calls.")
    failed_operations: int
    input_tokens: int
    output_tokens: int
    input_chars: int
    cost_usd: float = Field(description="Leaves out the `unpriced` calls.")
    unpriced: int = Field(description="Calls whose price, or whose count of tokens, is not known.")
    p50_latency_ms: float | None = Field(alias="p50LatencyMs")
    p95_latency_ms: float | None = Field(alias="p95LatencyMs")
    p95_operation_ms: float | None = Field(alias="p95OperationMs")


class Call(Output):
    source: str
    kind: str
    operation: str
    stage: str
    service: str
    model: str | None


class ByCall(Totals, Call):
    pass


class ByDataset(Totals):
    dataset: str | None = Field(description="Null for datasets that were erased.")


class ByApiKey(Totals):
    api_key_id: UUID | None
    name: str | None


class ByTime(Totals):
    bucket: Timestamp


class MemoryCounts(Output):
    threads: int = 0
    messages: int = 0
    episodes: int = 0
    facts: int = 0
    entities: int = 0
    documents: int = 0


class MemoryGrowth(MemoryCounts):
    bucket: Timestamp


class UsageReport(Output):
    since: Timestamp = Field(alias="from")
    until: Timestamp = Field(alias="to")
    bucket: Bucket
    totals: Totals
    breakdown: list[ByCall]
    by_dataset: list[ByDataset] = Field(description="The 100 costliest.")
    by_api_key: list[ByApiKey]
    timeseries: list[ByTime]
    memory: MemoryCounts = Field(description="What is stored now.")
    memory_growth: list[MemoryGrowth] = Field(description="What was added in each bucket.")


class LogRow(Call):
    id: UUID
    dataset: str | None
    api_key_id: UUID | None
    input_tokens: int
    output_tokens: int
    input_chars: int
    cost_usd: float | None
    latency_ms: float
    error: str | None
    counts: dict[str, int] | None
    created_at: Timestamp


class LogPage(Output):
    logs: list[LogRow]
    next_cursor: str | None


class CapUsage(Output):
    cap: Cap
    limit: int | None
    used: int = Field(description="Language model tokens since midnight UTC.")
    reached: bool


class CapReport(Output):
    caps: list[CapUsage]
