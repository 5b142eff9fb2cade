from uuid import UUID

from pydantic import Field

from app.database.models.enums import JobStatus
from app.kit.schemas import DatasetName, Input, Output, Params, Text, Timestamp


class JobFilter(Params):
    dataset: DatasetName | None = None
    status: JobStatus | None = None
    kind: Text | None = None
    limit: int = Field(50, ge=1, le=200)
    cursor: str | None = None


class Delivery(Output):
    webhook_id: UUID
    event: str
    url: str | None = Field(description="Only for operators who may see the project's webhooks.")


class JobRead(Output):
    job_id: UUID
    kind: str
    dataset: str
    thread_id: UUID | None
    episode_id: UUID | None
    status: JobStatus
    attempts: int
    max_attempts: int
    last_error: str | None
    run_at: Timestamp = Field(description="A pending job waits until this time.")
    created_at: Timestamp
    finished_at: Timestamp | None
    revive_at: Timestamp | None = Field(
        description="When a job that failed in an outage goes again by itself, at the latest."
    )
    delivery: Delivery | None = Field(description="What a `webhook.deliver` job sends, and where.")


class RetryFilter(Input):
    dataset: DatasetName | None = None
    kind: Text | None = None


class Retried(Output):
    retried: int


class JobList(Output):
    jobs: list[JobRead]
    next_cursor: str | None


class KindBacklog(Output):
    kind: str
    pending: int
    running: int
    failed: int
    oldest_seconds: float = Field(description="The age of the oldest job that is not finished.")


class Backlog(Output):
    pending: int = Field(description="Jobs waiting or running.")
    failed: int = Field(description="Jobs that used up their attempts.")
