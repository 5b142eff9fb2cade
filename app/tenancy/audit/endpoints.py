from typing import Annotated

from fastapi import APIRouter, Query

from app.runtime.access import ADMIN_ONLY
from app.runtime.dependencies import ReadSessionDep
from app.tenancy.audit import service
from app.tenancy.audit.schemas import AuditFilter, AuditPage

router = APIRouter(tags=["Operations"], dependencies=ADMIN_ONLY)


@router.get("/dashboard/audit")
async def list_audit_entries(
    query: Annotated[AuditFilter, Query()], session: ReadSessionDep
) -> AuditPage:
    """Newest first."""
    return await service.list_entries(session, query)
