from typing import Annotated

from fastapi import APIRouter, Depends, Query

from app.operations.usage import schemas, service
from app.runtime.dependencies import CallerDep, ReadSessionDep, RuntimeDep


async def _write_waiting_rows(runtime: RuntimeDep) -> None:
    await runtime.usage.flush()


router = APIRouter(prefix="/usage", tags=["Usage"], dependencies=[Depends(_write_waiting_rows)])


@router.get("")
async def get_usage(
    query: Annotated[schemas.ReportQuery, Query()], caller: CallerDep, session: ReadSessionDep
) -> schemas.UsageReport:
    """Calls, tokens, cost and latency, and how much is stored."""
    return await service.report(session, caller, query)


@router.get("/logs")
async def list_usage_logs(
    query: Annotated[schemas.LogQuery, Query()], caller: CallerDep, session: ReadSessionDep
) -> schemas.LogPage:
    """Newest first."""
    return await service.logs(session, caller, query)


@router.get("/caps")
async def get_caps(caller: CallerDep, session: ReadSessionDep) -> schemas.CapReport:
    """How much of each daily cap on model tokens has been used today."""
    return await service.cap_report(session, caller)
