from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Annotated

from fastapi import APIRouter, Depends
from fastapi.responses import StreamingResponse

from app.runtime.access import audited
from app.runtime.dependencies import CallerDep, DatasetPath, RuntimeDep
from app.transfer.exporting.schemas import Export
from app.transfer.exporting.service import export_dataset

router = APIRouter(tags=["Datasets"])


async def _chunks(
    dataset_name: DatasetPath, caller: CallerDep, runtime: RuntimeDep
) -> AsyncIterator[AsyncIterator[bytes]]:
    """However the request ends, the export gives its slot and its connection back."""
    async with aclosing(export_dataset(runtime.db, caller, dataset_name)) as chunks:
        yield chunks


@router.get("/memory/recall/datasets/{dataset}/export", response_model=Export)
@audited
async def export(chunks: Annotated[AsyncIterator[bytes], Depends(_chunks)]) -> StreamingResponse:
    """Everything in the dataset, history included. The import route takes it back."""
    # Read ahead, so that a database that is down gives an error and not half a reply.
    first = await anext(chunks)

    async def body() -> AsyncIterator[bytes]:
        yield first
        async for chunk in chunks:
            yield chunk

    return StreamingResponse(body(), media_type="application/json")
