"""What becomes of a job when its project has reached a daily cap on model tokens."""

from uuid import UUID

from sqlalchemy import func, select

from app.database.models import Job
from app.database.sessions import ReadSession, WriteSession
from app.jobs import queue
from app.jobs.kinds import JobKind
from app.jobs.webhooks.events import cap_reached
from app.kit import clock
from app.runtime.caps import DAILY_CAP, CapReached
from app.tenancy.datasets.service import DatasetRef

# A waiting job looks again at least this often, so that it notices a new day or a raised cap.
_LONGEST_WAIT_SECONDS = 300


def was_capped(job: Job) -> bool:
    return (job.last_error or "").startswith(DAILY_CAP)


async def wait_at_cap(
    session: WriteSession, dataset: DatasetRef, job: Job, error: CapReached, least_seconds: float
) -> tuple[bool, float]:
    """Whether the job was still held, and the seconds until it looks again. The wait doubles."""
    age = (clock.now() - job.created_at).total_seconds()
    seconds = min(_LONGEST_WAIT_SECONDS, max(least_seconds, age))
    held = await queue.defer(session, job, str(error), seconds, counted=False)
    await cap_reached(session, dataset, error)
    return held, seconds


async def cap_error(session: ReadSession, dataset_id: UUID) -> str | None:
    """The error of a job, other than a refresh of briefs, that is waiting at a cap."""
    waiting = select(Job.last_error).where(
        Job.dataset_id == dataset_id,
        queue.unfinished(),
        Job.kind != JobKind.REFRESH_BRIEFS,
        Job.last_error.startswith(DAILY_CAP, autoescape=True),
        Job.run_at > func.now(),
    )
    return await session.scalar(waiting.limit(1))
