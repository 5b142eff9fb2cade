import asyncio
from typing import Annotated
from urllib.parse import unquote

from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import BeforeValidator
from starlette.convertors import PathConvertor, register_url_convertor

from app.kit.errors import BadRequest, TooLarge
from app.kit.slots import Slots
from app.memory.documents import schemas, service
from app.memory.documents.parser_process import MAX_DOCUMENT_BYTES
from app.runtime.access import AuditDetails, audited, reads_shared
from app.runtime.dependencies import (
    CallerDep,
    DatasetPath,
    ReadSessionDep,
    RuntimeDep,
    WriteSessionDep,
)
from app.runtime.uploads import FILE_BODY, uploaded, watched


class _RestOfPath(PathConvertor):
    """Starlette's own stops before a last line break, and so would give another name."""

    regex = "(?s:.*)"


register_url_convertor("rest", _RestOfPath())
router = APIRouter(prefix="/memory/documents/datasets/{dataset}/documents", tags=["Documents"])

NamePath = Annotated[
    schemas.DocumentName,
    BeforeValidator(lambda value: unquote(value, errors="surrogateescape")),
    Path(description='It may hold "/", plain or escaped.'),
]

# An upload waits on disk for one of these, which bounds the files that are in memory.
_in_memory = Slots("documents", 4, what="other documents to be stored", wait_seconds=300)


@router.put(
    "/{name:rest}",
    status_code=201,
    responses={200: {"model": schemas.DocumentSaved}},
    openapi_extra=FILE_BODY,
)
@audited
async def put_document(
    dataset_name: DatasetPath,
    name: NamePath,
    options: Annotated[schemas.DocumentOptions, Query()],
    request: Request,
    response: Response,
    caller: CallerDep,
    runtime: RuntimeDep,
    audit: AuditDetails,
) -> schemas.DocumentSaved:
    """The body is a PDF, DOCX, PPTX, XLSX, ODT, RTF, HTML, Markdown or text file.

    Replacing a document gives 200.
    """
    content_type = request.headers.get("content-type", "")[:200] or None
    if content_type and content_type.lower().startswith("multipart/"):
        raise BadRequest(
            "Send the file itself as the body, not a form. With curl, use -T FILE.",
            code="unsupported_format",
        )
    too_large = TooLarge(
        f"The document is larger than {MAX_DOCUMENT_BYTES // 2**20} MB", code="document_too_large"
    )
    async with uploaded(request, MAX_DOCUMENT_BYTES, too_large) as path, _in_memory.holding():
        body = await asyncio.to_thread(path.read_bytes)
        with watched(request) as must_be_connected:
            # The dashboard cancels an upload by closing its connection. A program that times out
            # still wants the file stored.
            check = must_be_connected if caller.channel == "dashboard" else None
            upload = service.Upload(name, body, content_type, options.metadata, before_commit=check)
            saved = await service.put_document(runtime, caller, dataset_name, upload)
    response.status_code = 201 if saved.created else 200
    audit["documentId"] = saved.document.document_id
    return saved


@router.get("")
@reads_shared
async def list_documents(
    dataset_name: DatasetPath,
    query: Annotated[schemas.DocumentFilter, Query()],
    caller: CallerDep,
    session: ReadSessionDep,
) -> schemas.DocumentPage:
    """Newest first."""
    return await service.list_documents(session, caller, dataset_name, query)


@router.get("/{name:rest}")
@reads_shared
async def get_document(
    dataset_name: DatasetPath,
    name: NamePath,
    query: Annotated[schemas.PassageQuery, Query()],
    caller: CallerDep,
    runtime: RuntimeDep,
) -> schemas.DocumentContents:
    """With a page of its passages, in reading order. The file itself is not kept."""
    return await service.get_document(runtime, caller, dataset_name, name, query)


@router.delete("/{name:rest}")
@audited
async def erase_document(
    dataset_name: DatasetPath,
    name: NamePath,
    caller: CallerDep,
    session: WriteSessionDep,
    audit: AuditDetails,
) -> schemas.DocumentErased:
    """Destroys it, with its passages and their vectors."""
    erased = await service.erase_document(session, caller, dataset_name, name)
    audit["documentId"] = erased.document_id
    return erased
