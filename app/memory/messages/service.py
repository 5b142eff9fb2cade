"""An append: idempotency before the messages are stored, and compaction after."""

import hashlib
import logging
from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID, uuid4

from pydantic_core import to_json
from sqlalchemy import delete, update

from app.database.models import IdempotencyKey, Thread
from app.database.models.base import Json
from app.database.sessions import ReadSession, WriteSession
from app.jobs import queue
from app.jobs.kinds import JobKind
from app.jobs.service import admit
from app.kit import clock
from app.kit.errors import Conflict, TooManyRequests
from app.memory.messages.compaction import compact
from app.memory.messages.content import has_role_and_content
from app.memory.messages.deduplication import marks_of, store_new
from app.memory.messages.schemas import Appended, MessageCreate
from app.memory.messages.storing import Idempotency, as_batch, store
from app.memory.threads.service import get_thread
from app.runtime import Caller, Runtime
from app.tenancy.datasets.service import DatasetRef, Lock, dataset_by_id, dataset_of, last_home

log = logging.getLogger(__name__)

_KEEP_KEYS = timedelta(days=7)
_ALWAYS_HASHED = (
    *("role", "tool_calls", "tool_call_id", "content", "name", "created_at"),
    *("tokens", "model", "latency_ms", "metadata"),
)


async def append(
    runtime: Runtime,
    caller: Caller,
    thread_id: UUID,
    bodies: Sequence[MessageCreate],
    key: str | None = None,
    *,
    history: bool = False,
    marked: bool = False,
) -> list[Appended]:
    """With `history`, the messages are the conversation as the app holds it, and only the new ones
    are stored. `marked` ones get a fingerprint, so a later history finds them even if erased."""
    caller.must_write()
    request_hash = key and _request_hash(bodies)
    try:
        await admit(runtime, caller)
    except TooManyRequests:
        # A retry of what was stored must not be told that nothing was.
        async with runtime.db.read() as session:
            dataset = await dataset_of(session, caller, Thread, thread_id)
            if key and (
                earlier := await _first_replies(session, dataset, thread_id, key, request_hash)
            ):
                return earlier
        raise
    batch = stored = None
    if history or marked or any(body.id for body in bodies):
        sent = list(zip(bodies, await marks_of(bodies), strict=True))
    else:
        batch = await as_batch({uuid4(): body for body in bodies})
    if batch and not runtime.db.traits.distributed:
        once = Idempotency(key, request_hash) if key and request_hash else None
        async with runtime.db.autocommit() as connection:  # one statement, which commits itself
            if home := await last_home(connection, caller, thread_id):
                dataset = home
                stored = await store(connection, runtime, dataset, thread_id, batch, once)
    if stored is None:
        async with runtime.db.write() as session:
            thread, dataset = await get_thread(session, caller, thread_id, Lock.SHARED)
            if key and (
                earlier := await _first_replies(session, dataset, thread_id, key, request_hash)
            ):
                return earlier
            if batch:
                stored = await store(session, runtime, dataset, thread_id, batch)
            else:
                stored = await store_new(session, runtime, dataset, thread, sent, history=history)
            assert stored
            # Ids make a repeat safe, and a whole history's replies are not worth keeping each turn.
            if key and not all(body.id for body in bodies):
                place = {"dataset_id": dataset.id, "thread_id": thread_id, "key": key}
                session.add(
                    IdempotencyKey(**place, request_hash=request_hash, replies=_as_json(stored[0]))
                )
    replies, compaction_due = stored
    if compaction_due:
        try:
            await _auto_compact(runtime, caller, dataset, replies, key)
        except Exception as error:  # the append stands whatever happens here
            log.warning("Compaction is left for the next append: %s", type(error).__name__)
    return replies


async def _first_replies(
    session: ReadSession, dataset: DatasetRef, thread_id: UUID, key: str, request_hash: str | None
) -> list[Appended] | None:
    earlier = await session.get(IdempotencyKey, (dataset.id, thread_id, key))
    if earlier and earlier.request_hash != request_hash:
        raise Conflict("This Idempotency-Key was used for a different request")
    return [Appended.model_validate(reply) for reply in earlier.replies] if earlier else None


def _request_hash(bodies: Sequence[MessageCreate]) -> str:
    """Stored hashes must match after an upgrade, so later fields count only when they are given."""
    dumped = (
        body.model_dump(
            mode="json",
            exclude={"id", "original"} if has_role_and_content(body.original or {}) else {"id"},
        )
        for body in bodies
    )
    ordered = (
        {name: fields[name] for name in _ALWAYS_HASHED}
        | {name: value for name, value in fields.items() if value is not None}
        for fields in dumped
    )
    return hashlib.sha256(b"".join(map(to_json, ordered))).hexdigest()


def _as_json(replies: list[Appended]) -> list[Json]:
    return [reply.model_dump(mode="json") for reply in replies]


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


async def prune_keys(session: WriteSession) -> None:
    old = IdempotencyKey.created_at < clock.now() - _KEEP_KEYS
    await session.execute(delete(IdempotencyKey).where(old))
