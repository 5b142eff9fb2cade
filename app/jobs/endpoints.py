from typing import Annotated

from fastapi import APIRouter, Path, Query

from app.jobs import retrying, service
from app.jobs.schemas import JobFilter, JobList, JobRead, Retried, RetryFilter
from app.kit.schemas import Id
from app.runtime.dependencies import CallerDep, ReadSessionDep, RuntimeDep, WriteSessionDep

router = APIRouter(prefix="/jobs", tags=["Jobs"])


@router.get("")
async def list_jobs(
    query: Annotated[JobFilter, Query()], caller: CallerDep, session: ReadSessionDep
) -> JobList:
    """Newest first. Completed jobs are kept for a day, failed ones until they are retried."""
    return await service.list_jobs(session, caller, query)


@router.post("/retry")
async def retry_failed_jobs(body: RetryFilter, caller: CallerDep, runtime: RuntimeDep) -> Retried:
    """Gives every failed job another attempt, or only those of one dataset or kind."""
    return Retried(retried=await retrying.retry_failed(runtime.db, caller, body))


@router.post("/{jobId}/retry")
async def retry_job(
    job_id: Annotated[Id, Path(alias="jobId")], caller: CallerDep, session: WriteSessionDep
) -> JobRead:
    """Gives a failed job another attempt."""
    return await retrying.retry_job(session, caller, job_id)
