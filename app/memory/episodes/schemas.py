from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field, StringConstraints

from app.database.models.base import Json
from app.database.where import WhereParam
from app.kit.schemas import CLEAN, Id, Input, Instant, Output, Params, Timestamp
from app.memory.extraction.rejections import Reason

Status = Literal["pending", "processing", "completed", "failed", "archived"]


class EpisodeFilter(Params):
    limit: int = Field(10, ge=1, le=100)
    before: Instant | None = Field(None, description="Only those that ended before this time.")
    status: Literal["all", Status] = "completed"
    thread_id: Id | None = None
    where: WhereParam = None
    cursor: str | None = Field(None, description="Unlike `before`, it skips no tie.")


class EpisodeSearch(Params):
    q: Annotated[str, StringConstraints(min_length=1, max_length=1000), CLEAN]
    limit: int = Field(5, ge=1, le=20)


class Flush(Input):
    timeout_ms: int = Field(30_000, ge=0, le=3_600_000)


class Rejection(Output):
    statement: str = Field(description="What was proposed.")
    quote: str = Field(description="The words that it was said to come from.")
    reason: Reason
    detail: str | None = Field(description="The name or number that the conversation lacks.")


class EpisodeRead(Output):
    episode_id: UUID
    thread_id: UUID | None
    dataset: str
    project_id: UUID
    status: Status
    summary: str | None
    key_learnings: list[str] | None
    message_count: int
    token_count: int | None
    started_at: Timestamp | None
    ended_at: Timestamp | None
    processing_started_at: Timestamp | None
    processing_completed_at: Timestamp | None
    error: str | None
    retry_count: int
    metadata: Json | None = Field(
        description="After extraction: how many claims were kept, and why others were rejected."
    )
    rejections: list[Rejection] = Field(
        description="The proposed facts that did not hold up. An erasure empties the list."
    )
    created_at: Timestamp
    updated_at: Timestamp


class ScoredEpisode(EpisodeRead):
    relevance_score: float


class EpisodeReply(Output):
    episode: EpisodeRead


class EpisodeList(Output):
    episodes: list[EpisodeRead]


class EpisodePage(EpisodeList):
    total: int
    has_more: bool
    next_cursor: str | None = None


class EpisodeMatches(Output):
    episodes: list[ScoredEpisode]


class EpisodeDeleted(Output):
    episode_id: UUID
    deleted: Literal[True] = True


class EpisodeRetried(Output):
    episode_id: UUID
    status: Literal["pending"] = "pending"


class Reprocessing(Output):
    episodes: int = Field(description="How many were queued to be read again.")
