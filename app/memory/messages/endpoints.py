from typing import Annotated

from fastapi import APIRouter, Query

from app.memory.messages import compaction, preparing, queries, recording, schemas, service
from app.memory.threads.service import get_thread
from app.runtime.access import only_reads
from app.runtime.dependencies import CallerDep, IdempotencyKey, ReadSessionDep, RuntimeDep, ThreadId

router = APIRouter(prefix="/memory/working", tags=["Messages"])
_THREAD = "/threads/{threadId}"


@router.post("/record")
async def record(
    body: schemas.Record, caller: CallerDep, runtime: RuntimeDep, key: IdempotencyKey = None
) -> schemas.Recorded:
    """Stores what is new of a conversation, in a thread that is made if need be."""
    return await recording.record(runtime, caller, body, key)


@router.post("/window")
@only_reads
async def get_window(
    body: schemas.PrepareByKey, caller: CallerDep, runtime: RuntimeDep
) -> schemas.Window:
    """`prepare`, for a thread that is named by its key and may not exist yet."""
    return await preparing.prepare_by_key(runtime, caller, body)


@router.post(_THREAD + "/messages", status_code=201)
async def add_message(
    thread_id: ThreadId,
    body: schemas.MessageCreate,
    caller: CallerDep,
    runtime: RuntimeDep,
    key: IdempotencyKey = None,
) -> schemas.Appended:
    """It can be found by its words at once, and by its meaning moments later."""
    return (await service.append(runtime, caller, thread_id, [body], key))[0]


@router.post(_THREAD + "/messages/batch", status_code=201)
async def add_messages(
    thread_id: ThreadId,
    body: schemas.MessageBatch,
    caller: CallerDep,
    runtime: RuntimeDep,
    key: IdempotencyKey = None,
) -> schemas.BatchAppended:
    """All are stored, in order, or none."""
    replies = await service.append(runtime, caller, thread_id, body.messages, key)
    return schemas.BatchAppended(messages=replies)


@router.get(_THREAD + "/messages")
async def list_messages(
    thread_id: ThreadId,
    query: Annotated[schemas.MessageFilter, Query()],
    caller: CallerDep,
    session: ReadSessionDep,
) -> schemas.MessagePage:
    """Compacted messages and summaries are included. `total` ignores `before`."""
    thread, _ = await get_thread(session, caller, thread_id)
    return await queries.list_messages(session, thread, query)


@router.post(_THREAD + "/prepare")
@only_reads
async def prepare(
    thread_id: ThreadId, body: schemas.Prepare, caller: CallerDep, runtime: RuntimeDep
) -> schemas.Prepared:
    """The summary, if any, then the latest messages. Tool calls stay with their results."""
    return await preparing.prepare(runtime, caller, thread_id, body)


@router.post(_THREAD + "/compact")
async def compact(
    thread_id: ThreadId, caller: CallerDep, runtime: RuntimeDep
) -> schemas.Compacted | schemas.NotCompacted:
    """Folds the active messages into the summary. They stay stored and searchable."""
    done = await compaction.compact(runtime, caller, thread_id, automatic=False)
    return done or schemas.NotCompacted()


@router.get(_THREAD + "/stats")
async def get_stats(
    thread_id: ThreadId, caller: CallerDep, session: ReadSessionDep
) -> schemas.Stats:
    """Covers what is not compacted."""
    thread, _ = await get_thread(session, caller, thread_id)
    return await queries.stats(session, thread)
