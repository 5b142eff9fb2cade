from typing import Annotated

from fastapi import APIRouter, Path

from app.kit.errors import InvalidField
from app.kit.schemas import Id
from app.memory.erasure import schemas, service
from app.runtime.access import AuditDetails, audited
from app.runtime.dependencies import CallerDep, DatasetPath, RuntimeDep, ThreadId, WriteSessionDep

router = APIRouter()


@router.delete("/memory/recall/datasets/{dataset}", tags=["Datasets"])
@audited
async def erase_dataset(
    dataset_name: DatasetPath, caller: CallerDep, session: WriteSessionDep, audit: AuditDetails
) -> schemas.DatasetErased:
    """Destroys everything in the dataset. It cannot be undone."""
    deleted = await service.erase_dataset(session, caller, dataset_name)
    audit.update(deleted.model_dump())
    return schemas.DatasetErased(dataset=dataset_name, deleted=deleted)


@router.delete("/memory/recall/datasets/", include_in_schema=False)
@router.delete("/memory/recall/datasets", include_in_schema=False)
async def refuse_to_erase_everything() -> None:
    raise InvalidField("dataset", "name the dataset to erase", part="params")


@router.delete("/threads/{threadId}", tags=["Threads"])
@audited
async def erase_thread(
    thread_id: ThreadId,
    caller: CallerDep,
    session: WriteSessionDep,
    runtime: RuntimeDep,
    audit: AuditDetails,
) -> schemas.ThreadErased:
    """Destroys the thread, its messages and episodes, and the facts that only it supports."""
    audit["dataset"] = (await service.erase_thread(session, runtime, caller, thread_id)).name
    return schemas.ThreadErased(thread_id=thread_id)


@router.delete("/memory/working/threads/{threadId}/messages/{messageId}", tags=["Messages"])
@audited
async def erase_message(
    thread_id: ThreadId,
    message_id: Annotated[Id, Path(alias="messageId")],
    caller: CallerDep,
    session: WriteSessionDep,
    runtime: RuntimeDep,
    audit: AuditDetails,
) -> schemas.MessageErased:
    """Destroys it and what only it supports. Summaries that drew on it are written again."""
    dataset = await service.erase_message(session, runtime, caller, thread_id, message_id)
    audit["dataset"] = dataset.name
    return schemas.MessageErased(message_id=message_id)
