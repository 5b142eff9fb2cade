"""What may still quote a dataset's text after an erasure."""

from uuid import UUID

from sqlalchemy import delete, func, update

from app.database.models import Job, RecallLog
from app.database.sessions import WriteSession


async def erase_traces(session: WriteSession, dataset_id: UUID) -> None:
    """A provider's error can quote what it was sent, and a query often repeats a source."""
    quoting = [Job.dataset_id == dataset_id, Job.last_error.is_not(None)]
    code_only = func.split_part(Job.last_error, ":", 1)
    await session.execute(update(Job).where(*quoting).values(last_error=code_only))
    await session.execute(delete(RecallLog).where(RecallLog.dataset_id == dataset_id))
