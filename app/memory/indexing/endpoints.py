from fastapi import APIRouter

from app.memory.indexing.service import EmbeddingStatus, embedding_status, queue_missing_vectors
from app.runtime.dependencies import App, Reading, Who

router = APIRouter(prefix="/embeddings", tags=["Jobs"])


@router.get("")
async def get_embedding_status(caller: Who, session: Reading, runtime: App) -> EmbeddingStatus:
    """After a change of model, `embedded` climbs back to `total` in the background."""
    return await embedding_status(session, runtime, caller)


@router.post("/refresh", status_code=202)
async def refresh_embeddings(caller: Who, session: Reading, runtime: App) -> EmbeddingStatus:
    """Queues whatever lacks a vector now, instead of at the next hourly sweep."""
    await queue_missing_vectors(runtime, caller)
    return await embedding_status(session, runtime, caller)
