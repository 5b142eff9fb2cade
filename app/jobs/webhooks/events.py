"""Events are queued in the transaction that causes them. They carry ids, never remembered text."""

from collections.abc import Sequence
from uuid import UUID

from pydantic_core import to_jsonable_python
from sqlalchemy import select, update

from app.database.models import DailyTokens, Episode, Job, Webhook
from app.database.sessions import WriteSession
from app.jobs import queue
from app.jobs.kinds import JobKind
from app.jobs.webhooks.schemas import Event
from app.kit import clock
from app.runtime.caps import TODAY, CapReached
from app.tenancy.datasets.service import DatasetRef

# With the default waits, the last is made about 80 minutes after the first.
_ATTEMPTS = 13
_IDS_PER_EVENT = 1000


async def _emit(session: WriteSession, dataset: DatasetRef, event: Event, **data: object) -> None:
    listening = select(Webhook.id).where(
        Webhook.project_id == dataset.project_id, Webhook.events.contains([event])
    )
    for webhook_id in (await session.scalars(listening)).all():
        body = {
            "type": event,
            "timestamp": clock.iso(clock.now()),
            "data": {"projectId": dataset.project_id, "dataset": dataset.name} | data,
        }
        payload = to_jsonable_python({"webhookId": webhook_id, "body": body})
        await queue.enqueue(
            session,
            dataset,
            JobKind.DELIVER,
            payload=payload,
            max_attempts=_ATTEMPTS,
            own_lane=True,
        )


async def episode_completed(session: WriteSession, dataset: DatasetRef, episode: Episode) -> None:
    await _emit(
        session, dataset, "episode.completed", episodeId=episode.id, threadId=episode.thread_id
    )


async def facts_changed(
    session: WriteSession, dataset: DatasetRef, fact_ids: Sequence[UUID]
) -> None:
    for start in range(0, len(fact_ids), _IDS_PER_EVENT):
        await _emit(
            session, dataset, "facts.changed", factIds=fact_ids[start : start + _IDS_PER_EVENT]
        )


async def job_failed(session: WriteSession, dataset: DatasetRef, job: Job, code: str) -> None:
    if job.kind != JobKind.DELIVER:  # or one dead receiver would keep the queue busy for ever
        await _emit(session, dataset, "job.failed", jobId=job.id, kind=job.kind, code=code)


async def cap_reached(session: WriteSession, dataset: DatasetRef, error: CapReached) -> None:
    """Once a day for each cap, whichever replica meets it first."""
    untold = update(DailyTokens).filter_by(project_id=dataset.project_id, cap=error.cap, day=TODAY)
    untold = untold.where(DailyTokens.announced_on.is_distinct_from(TODAY))
    if used := await session.scalar(
        untold.values(announced_on=TODAY).returning(DailyTokens.tokens),
        execution_options={"synchronize_session": False},
    ):
        await _emit(session, dataset, "cap.reached", cap=error.cap, limit=error.limit, used=used)
