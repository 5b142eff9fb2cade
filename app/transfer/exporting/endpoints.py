from collections.abc import AsyncIterator

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from app.runtime.access import audited
from app.runtime.dependencies import CallerDep, DatasetPath, RuntimeDep
from app.transfer.exporting.schemas import Export
from app.transfer.exporting.service import export_dataset

router = APIRouter(tags=["Datasets"])


@router.get("/memory/recall/datasets/{dataset}/export", response_model=Export)
@audited
async def export(
    dataset_name: DatasetPath, caller: CallerDep, runtime: RuntimeDep
) -> StreamingResponse:
    """Everything in the dataset, history included. The import route takes it back."""
    chunks = export_dataset(runtime.db, caller, dataset_name)
    # Read ahead, so that a database that is down gives an error and not half a reply.
    first = await anext(chunks)

    async def body() -> AsyncIterator[bytes]:
        yield first
        async for chunk in chunks:
            yield chunk

    return StreamingResponse(body(), media_type="application/json")
