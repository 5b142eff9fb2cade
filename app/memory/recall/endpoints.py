from typing import Annotated

from fastapi import APIRouter, Query

from app.memory.recall import service
from app.memory.recall.inspector import RecentFilter, RecentRecalls, recent_recalls
from app.memory.recall.schemas import Recall, RecallRequest
from app.runtime.access import only_reads
from app.runtime.dependencies import CallerDep, DatasetPath, RuntimeDep
from app.tenancy.datasets.service import find_dataset

router = APIRouter(prefix="/memory/recall", tags=["Recall"])


@router.post("")
@only_reads
async def recall(body: RecallRequest, caller: CallerDep, runtime: RuntimeDep) -> Recall:
    """What matters for the query, as a block for a prompt. Only `synthesis` calls a model."""
    return await service.recall(runtime, caller, body)


@router.get("/datasets/{dataset}/recent")
async def list_recent_recalls(
    dataset_name: DatasetPath,
    query: Annotated[RecentFilter, Query()],
    caller: CallerDep,
    runtime: RuntimeDep,
) -> RecentRecalls:
    """Newest first. The last 200 are kept for each scope id, and 10,000 for the project."""
    await runtime.recalls.flush()
    async with runtime.db.read() as session:
        dataset = await find_dataset(session, caller, dataset_name)
        return (
            await recent_recalls(session, caller, dataset.id, query)
            if dataset
            else RecentRecalls(recalls=[])
        )
