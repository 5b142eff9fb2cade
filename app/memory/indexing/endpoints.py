from fastapi import APIRouter

from app.memory.indexing.schemas import EmbeddingStatus
from app.memory.indexing.service import embedding_status, queue_missing_vectors
from app.runtime.dependencies import CallerDep, ReadSessionDep, RuntimeDep

router = APIRouter(prefix="/embeddings", tags=["Jobs"])


@router.get("")
async def get_embedding_status(
    caller: CallerDep, session: ReadSessionDep, runtime: RuntimeDep
) -> EmbeddingStatus:
    """After a change of model, `embedded` climbs back to `total` in the background."""
    return await embedding_status(session, runtime, caller)


@router.post("/refresh", status_code=202)
async def refresh_embeddings(
    caller: CallerDep, session: ReadSessionDep, runtime: RuntimeDep
) -> EmbeddingStatus:
    """Queues whatever lacks a vector now, instead of at the next hourly sweep. It also tries the
    texts that were refused again."""
    await queue_missing_vectors(runtime, caller)
    return await embedding_status(session, runtime, caller)
