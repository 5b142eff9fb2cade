from fastapi import APIRouter

from app.console.playground import service
from app.console.playground.schemas import ChatReply, ChatRequest
from app.runtime.dependencies import CallerDep, RuntimeDep, ThreadId

router = APIRouter(prefix="/chat", tags=["Chat"])


@router.post("/threads/{threadId}/chat", status_code=201)
async def chat(
    thread_id: ThreadId, body: ChatRequest, caller: CallerDep, runtime: RuntimeDep
) -> ChatReply:
    """Stores the turn, recalls, asks the language model and stores its reply."""
    return await service.chat(runtime, caller, thread_id, body)
