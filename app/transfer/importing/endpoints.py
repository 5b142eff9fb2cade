import asyncio
from contextlib import ExitStack
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Annotated

from fastapi import APIRouter, Query, Request

from app.kit.errors import TooLarge, Unavailable
from app.runtime.access import AuditDetails, audited
from app.runtime.dependencies import CallerDep, DatasetPath, RuntimeDep
from app.transfer.importing.schemas import ImportOptions, ImportReport
from app.transfer.importing.service import import_file

router = APIRouter(tags=["Datasets"])

_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


@router.post(
    "/memory/recall/datasets/{dataset}/import",
    openapi_extra={"requestBody": {"required": True, "content": _FILE}},
)
@audited
async def import_dataset(
    dataset_name: DatasetPath,
    options: Annotated[ImportOptions, Query()],
    request: Request,
    caller: CallerDep,
    runtime: RuntimeDep,
    audit: AuditDetails,
) -> ImportReport:
    """The body is an export, ours or Memory Soda's, or any file that `memshelf import` reads."""
    limit = runtime.settings.import_max_mb
    too_large = TooLarge(f"The file is larger than {limit} MB (MEMSHELF_IMPORT_MAX_MB)")
    if int(request.headers.get("content-length", 0)) > limit * 2**20:
        raise too_large
    with ExitStack() as stack:
        try:
            file = stack.enter_context(NamedTemporaryFile(prefix="memshelf-import-"))
            async for chunk in request.stream():
                if file.tell() + len(chunk) > limit * 2**20:
                    raise too_large
                await asyncio.to_thread(file.write, chunk)
            file.flush()
        except OSError as error:
            raise Unavailable(f"The server could not keep the upload: {error.strerror}") from error
        report = await import_file(runtime, caller, dataset_name, Path(file.name), options)
    if report.datasets:
        audit["datasets"] = len(report.datasets)
    return report
