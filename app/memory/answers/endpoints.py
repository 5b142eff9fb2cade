from fastapi import APIRouter

from app.memory.answers import service
from app.memory.answers.schemas import Answer, AnswerRequest
from app.runtime.access import only_reads
from app.runtime.dependencies import CallerDep, RuntimeDep

router = APIRouter(prefix="/memory/answer", tags=["Recall"])


@router.post("")
@only_reads
async def answer(body: AnswerRequest, caller: CallerDep, runtime: RuntimeDep) -> Answer:
    """A language model answers the question from memory, with citations that are checked."""
    return await service.answer(runtime, caller, body)
