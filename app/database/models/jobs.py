from datetime import datetime
from uuid import UUID

from sqlalchemy import BigInteger, Index, SmallInteger, func, text
from sqlalchemy.orm import Mapped, mapped_column

from app.database.models.base import DatasetRow, Json, belongs_to
from app.database.models.enums import JobStatus

# Of jobs that take no arguments, a lane has one untried at most: asking again adds nothing.
UNTRIED = text("status = 'pending' AND num_nonnulls(started_at, episode_id, note_id, payload) = 0")
UNFINISHED = text("status IN ('pending', 'running')")


class Job(DatasetRow):
    __tablename__ = "jobs"
    __table_args__ = (
        belongs_to("threads", "thread_id"),
        belongs_to("episodes", "episode_id"),
        belongs_to("notes", "note_id"),
        Index("uq_jobs_untried", "dataset_id", "lane", unique=True, postgresql_where=UNTRIED),
        Index(None, "dataset_id", "lane", "serial", postgresql_where=UNFINISHED),
        Index(None, "dataset_id", "thread_id"),
        Index(None, "dataset_id", "episode_id"),
        Index(None, "dataset_id", "note_id"),
        Index(None, "project_id", "created_at", "id"),
        Index(
            None, "project_id", "priority", "serial", postgresql_where=text("status = 'pending'")
        ),
        Index(None, "lease_expires_at", postgresql_where=text("status = 'running'")),
        Index(None, "project_id", "kind", postgresql_where=text("status = 'failed'")),
        Index(None, "revive_at", postgresql_where=text("revive_at IS NOT NULL")),
    )

    project_id: Mapped[UUID]
    # The key whose request caused it.
    api_key_id: Mapped[UUID | None]
    # The span that caused it, as a W3C `traceparent`. Null unless traces are being sent.
    traceparent: Mapped[str | None]
    kind: Mapped[str]
    thread_id: Mapped[UUID | None]
    episode_id: Mapped[UUID | None]
    note_id: Mapped[UUID | None]
    payload: Mapped[Json | None]
    # Jobs of one lane run one at a time, in the order of `serial`.
    lane: Mapped[str]
    serial: Mapped[int] = mapped_column(
        BigInteger, server_default=text("nextval('jobs_serial_seq')")
    )
    # Within a project the lowest goes first.
    priority: Mapped[int] = mapped_column(SmallInteger, server_default="1")
    # Delay this job up to two minutes while that lane has unfinished work.
    wait_for_lane: Mapped[str | None] = mapped_column("yields_to")
    status: Mapped[JobStatus] = mapped_column(default=JobStatus.PENDING)
    attempts: Mapped[int] = mapped_column(default=0)
    max_attempts: Mapped[int]
    # Waits that a provider asked for. They spend no attempt, up to a limit.
    deferrals: Mapped[int] = mapped_column(default=0)
    run_at: Mapped[datetime] = mapped_column(server_default=func.now())
    lease: Mapped[UUID | None]
    lease_expires_at: Mapped[datetime | None]
    last_error: Mapped[str | None]
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]
    # Whether it has lost an attempt to an outage, or to the death of its worker.
    interrupted: Mapped[bool] = mapped_column(server_default="false")
    # When a job that failed in an outage goes again by itself, and how often it has.
    revive_at: Mapped[datetime | None]
    revivals: Mapped[int] = mapped_column(server_default="0")
