from typing import Annotated

from fastapi import APIRouter, Query, Request

from app.kit.errors import TooLarge
from app.runtime.access import AuditDetails, audited, leave_unaudited
from app.runtime.dependencies import CallerDep, DatasetPath, RuntimeDep
from app.runtime.uploads import FILE_BODY, uploaded
from app.transfer.importing.schemas import ImportOptions, ImportReport
from app.transfer.importing.service import import_file

router = APIRouter(tags=["Datasets"])


@router.post("/memory/recall/datasets/{dataset}/import", openapi_extra=FILE_BODY)
@audited
async def import_dataset(
    dataset_name: DatasetPath,
    options: Annotated[ImportOptions, Query()],
    request: Request,
    caller: CallerDep,
    runtime: RuntimeDep,
    audit: AuditDetails,
) -> ImportReport:
    """The body is an export, ours or Memory Soda's, or conversations, notes or records."""
    limit = runtime.settings.import_max_mb
    too_large = TooLarge(f"The file is larger than {limit} MB (MEMSHELF_IMPORT_MAX_MB)")
    async with uploaded(request, limit * 2**20, too_large) as path:
        report = await import_file(runtime, caller, dataset_name, path, options)
    if options.dry_run:
        leave_unaudited(request)
    audit.update(report.audit_details())
    return report
