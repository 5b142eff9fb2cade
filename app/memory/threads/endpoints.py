from typing import Annotated

from fastapi import APIRouter, Query, Response

from app.database.models import Thread
from app.memory.episodes.windows import open_episodes
from app.memory.threads import schemas, service
from app.runtime.dependencies import (
    CallerDep,
    IdempotencyKey,
    ReadSessionDep,
    RuntimeDep,
    ThreadId,
    WriteSessionDep,
)
from app.tenancy.datasets.service import Lock, dataset_of

router = APIRouter(prefix="/threads", tags=["Threads"])


@router.post("", status_code=201, responses={200: {"model": schemas.ThreadCreated}})
async def create_thread(
    body: schemas.ThreadCreate,
    caller: CallerDep,
    session: WriteSessionDep,
    runtime: RuntimeDep,
    response: Response,
    key: IdempotencyKey = None,
) -> schemas.ThreadCreated:
    """With the `key` of a thread that the dataset has, it gives 200 and that thread."""
    thread, dataset, is_new = await service.create_thread(session, caller, body, key)
    response.status_code = 201 if is_new else 200
    created = service.as_read(runtime, thread, dataset.name, dataset.project_settings)
    return schemas.ThreadCreated(**dict(created), project_id=dataset.project_id)


@router.get("")
async def list_threads(
    query: Annotated[schemas.ThreadFilter, Query()],
    caller: CallerDep,
    session: ReadSessionDep,
    runtime: RuntimeDep,
) -> schemas.ThreadList:
    """Newest first."""
    return await service.list_threads(session, runtime, caller, query)


@router.get("/{threadId}")
async def get_thread(
    thread_id: ThreadId, caller: CallerDep, session: ReadSessionDep, runtime: RuntimeDep
) -> schemas.ThreadRead:
    thread, dataset = await service.get_thread(session, caller, thread_id)
    return service.as_read(runtime, thread, dataset.name, dataset.project_settings)


@router.patch("/{threadId}")
async def update_thread(
    thread_id: ThreadId,
    body: schemas.ThreadUpdate,
    caller: CallerDep,
    session: WriteSessionDep,
    runtime: RuntimeDep,
) -> schemas.ThreadRead:
    thread, dataset = await service.update_metadata(session, caller, thread_id, body.metadata)
    return service.as_read(runtime, thread, dataset.name, dataset.project_settings)


@router.post("/{threadId}/end")
async def end_thread(
    thread_id: ThreadId, caller: CallerDep, session: WriteSessionDep, runtime: RuntimeDep
) -> schemas.ThreadEnded:
    """Makes an episode of what is new without waiting for the timer. The thread stays writable."""
    dataset = await dataset_of(session, caller, Thread, thread_id, Lock.SHARED)
    queued = await open_episodes(session, runtime, dataset, thread_id)
    return schemas.ThreadEnded(thread_id=thread_id, episode_queued=queued)
