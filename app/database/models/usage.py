from datetime import date
from uuid import UUID

from sqlalchemy import BigInteger, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from app.database.models.base import Base, DatasetRow, Json, SharedRow


class UsageLog(SharedRow):
    """One model call, embedding batch or timed operation.

    It holds no text and no dataset name, so costs outlive an erasure and nothing else does.
    """

    __tablename__ = "usage_logs"
    __table_args__ = (Index(None, "project_id", "created_at"),)

    project_id: Mapped[UUID] = mapped_column(ForeignKey("projects.id", ondelete="CASCADE"))
    dataset_id: Mapped[UUID | None]
    api_key_id: Mapped[UUID | None]
    source: Mapped[str]
    kind: Mapped[str]
    operation: Mapped[str]
    stage: Mapped[str]
    service: Mapped[str]
    model: Mapped[str | None]
    input_tokens: Mapped[int]
    output_tokens: Mapped[int]
    input_chars: Mapped[int]
    # Null for a model whose price is not known.
    cost_usd: Mapped[float | None]
    latency_ms: Mapped[float]
    error: Mapped[str | None]
    counts: Mapped[Json | None]


class DailyTokens(Base):
    """The language model tokens that count toward one of a project's caps, on one day."""

    __tablename__ = "daily_tokens"

    project_id: Mapped[UUID] = mapped_column(
        ForeignKey("projects.id", ondelete="CASCADE"), primary_key=True
    )
    cap: Mapped[str] = mapped_column(primary_key=True)
    # In UTC. The first call of a later day starts the count again.
    day: Mapped[date]
    tokens: Mapped[int] = mapped_column(BigInteger)
    # The last day on which webhooks were told that the cap was reached.
    announced_on: Mapped[date | None]


class RecallLog(DatasetRow):
    """What one search returned and what it held back, by id. Any erasure clears a dataset's."""

    __tablename__ = "recall_logs"
    __table_args__ = (Index(None, "dataset_id", "scope_id", "created_at"),)

    scope_id: Mapped[str]
    query: Mapped[str | None]
    injected: Mapped[list[Json]]
    left_out: Mapped[list[Json]]
    token_count: Mapped[int | None]
