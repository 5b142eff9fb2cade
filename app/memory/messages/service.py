"""An append: idempotency before the messages are stored, and compaction after."""

import hashlib
import logging
from collections.abc import Sequence
from datetime import timedelta
from itertools import chain, repeat
from typing import NamedTuple
from uuid import UUID, uuid4

from sqlalchemy import update

from app.database.engine import Database
from app.database.models import IdempotencyKey, Thread
from app.database.models.base import Json
from app.database.sessions import WriteSession
from app.jobs import queue
from app.jobs.kinds import JobKind
from app.jobs.service import admit
from app.kit import clock
from app.kit.errors import Conflict, TooManyRequests
from app.memory.messages.compaction import compact
from app.memory.messages.deduplication import store_new
from app.memory.messages.fingerprints import marks_of
from app.memory.messages.schemas import Appended, MessageCreate
from app.memory.messages.storing import rows_of, store
from app.memory.threads.service import get_thread, open_thread
from app.runtime import Caller, Runtime
from app.tenancy.datasets.periodic import prune_rows
from app.tenancy.datasets.service import DatasetRef, Lock, dataset_by_id

log = logging.getLogger(__name__)

_KEEP_KEYS = timedelta(days=7)


class ThreadKey(NamedTuple):
    """The caller's own name for a thread, which is made if need be."""

    dataset: str
    key: str


async def append(
    runtime: Runtime,
    caller: Caller,
    thread_ref: UUID | ThreadKey,
    bodies: Sequence[MessageCreate],
    idempotency_key: str | None = None,
    *,
    history: bool = False,
) -> list[Appended]:
    """With `history`, the messages are the conversation as the app holds it, and only the new ones
    are stored."""
    caller.must_write()
    key, refusal = idempotency_key, None
    try:
        await admit(runtime, caller)
    except TooManyRequests as error:
        if not key:
            raise
        refusal = error  # a retry of what was stored must not be told that nothing was
    # Messages that an app may send again get a fingerprint, by which they are known.
    may_be_known = isinstance(thread_ref, ThreadKey) or any(body.id for body in bodies)
    sent = list(zip(bodies, await marks_of(bodies), strict=True)) if may_be_known else []
    rows = [] if may_be_known else await rows_of({uuid4(): body for body in bodies})
    request_hash = _request_hash(bodies) if key else None
    async with runtime.db.write() as session:
        thread, dataset = await _lock_thread(session, caller, thread_ref)
        if key and (earlier := await session.get(IdempotencyKey, (dataset.id, thread.id, key))):
            if earlier.request_hash not in (request_hash, None):
                raise Conflict("This Idempotency-Key was used for a different request")
            ids = chain((body.id for body in bodies), repeat(None))
            return [Appended.model_validate(r | {"id": next(ids)}) for r in earlier.replies]
        if refusal:
            raise refusal
        length = thread.last_sequence
        if may_be_known:
            replies = await store_new(session, runtime, dataset, thread, sent, history=history)
        else:
            replies = await store(session, runtime, dataset, thread, rows)
        # Ids make a repeat safe, and a whole history's replies are not worth keeping each turn.
        if key and not all(body.id for body in bodies):
            place = {"dataset_id": dataset.id, "thread_id": thread.id, "key": key}
            session.add(
                IdempotencyKey(**place, request_hash=request_hash, replies=_as_json(replies))
            )
    if thread.last_sequence > length and _is_due_for_compaction(thread):
        try:
            await _auto_compact(runtime, caller, dataset, replies, key)
        except Exception as error:  # the append stands whatever happens here
            log.warning("Compaction is left for the next append: %s", type(error).__name__)
    return replies


async def _lock_thread(
    session: WriteSession, caller: Caller, thread_ref: UUID | ThreadKey
) -> tuple[Thread, DatasetRef]:
    if isinstance(thread_ref, UUID):
        return await get_thread(session, caller, thread_ref, Lock.SHARED)
    thread, dataset = await open_thread(session, caller, *thread_ref)
    await session.refresh(thread, with_for_update={"key_share": True})
    return thread, dataset


def _is_due_for_compaction(thread: Thread) -> bool:
    threshold = thread.auto_compact_threshold
    uncompacted = thread.last_sequence - thread.last_compacted_sequence
    return threshold is not None and uncompacted >= threshold


def _request_hash(bodies: Sequence[MessageCreate]) -> str:
    """A field that is not given does not count, so adding one to the API changes no hash."""
    dumped = (body.model_dump_json(exclude_none=True).encode() for body in bodies)
    return hashlib.sha256(b"".join(dumped)).hexdigest()


def _as_json(replies: list[Appended]) -> list[Json]:
    """Without the caller's ids, which must not outlive an erased message."""
    return [reply.model_dump(mode="json", exclude={"id"}) for reply in replies]


async def _auto_compact(
    runtime: Runtime, caller: Caller, dataset: DatasetRef, replies: list[Appended], key: str | None
) -> None:
    """An extractive summary is quick enough to wait for; a language model's is left to a job."""
    thread_id = replies[-1].thread_id
    if runtime.providers.language_model:
        async with runtime.db.write() as session:
            await dataset_by_id(session, dataset.id, Lock.SHARED)
            await queue.enqueue(session, dataset, JobKind.COMPACT, thread_id=thread_id)
        return
    replies[-1].compacted = bool(await compact(runtime, caller, thread_id, automatic=True))
    if key and replies[-1].compacted:
        async with runtime.db.write() as session:
            await session.execute(
                update(IdempotencyKey)
                .filter_by(dataset_id=dataset.id, thread_id=thread_id, key=key)
                .values(replies=_as_json(replies))
            )


async def prune_keys(database: Database) -> None:
    old = IdempotencyKey.created_at < clock.now() - _KEEP_KEYS
    await prune_rows(database, IdempotencyKey, old)
