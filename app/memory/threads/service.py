from contextlib import suppress
from uuid import UUID, uuid4, uuid5

from sqlalchemy import select, update
from sqlalchemy.dialects.postgresql import insert

from app.database.models import Dataset, Thread
from app.database.models.base import Json
from app.database.paging import page_of
from app.database.sessions import ReadSession, WriteSession
from app.database.statements import advisory_lock
from app.database.where import matching
from app.kit import clock
from app.kit.errors import InvalidField, NotFound
from app.kit.schemas import within_metadata_limit
from app.memory.episodes.windows import NEW_THREAD_WAIT
from app.memory.threads.schemas import (
    ThreadCreate,
    ThreadFilter,
    ThreadList,
    ThreadRead,
    ThreadSettings,
)
from app.runtime import Caller, Runtime
from app.tenancy.datasets.service import (
    DatasetRef,
    Lock,
    ensure_dataset,
    in_dataset,
    load_by_id,
    readable,
    with_hint,
)
from app.tenancy.projects.service import get_project
from app.tenancy.projects.settings import as_patch, effective_settings


def as_read(runtime: Runtime, thread: Thread, dataset: str, project_settings: Json) -> ThreadRead:
    episodic = effective_settings(runtime, project_settings, thread.episodic_settings).episodic
    settings = ThreadSettings(
        auto_compact_threshold=thread.auto_compact_threshold, episodic=episodic
    )
    return ThreadRead(
        key=thread.key,
        tags=thread.tags,
        created_at=thread.created_at,
        last_activity_at=thread.last_activity_at,
        last_compacted_at=thread.last_compacted_at,
        last_compacted_sequence=thread.last_compacted_sequence,
        thread_id=thread.id,
        dataset=dataset,
        metadata=thread.meta,
        settings=settings,
    )


async def get_thread(
    session: ReadSession, caller: Caller, thread_id: UUID, lock: Lock | None = None
) -> tuple[Thread, DatasetRef]:
    """With a lock on the dataset, the thread is locked too."""

    async def load(dataset: DatasetRef) -> Thread | None:
        options = {"key_share": True} if lock else None
        return await session.get(Thread, (dataset.id, thread_id), with_for_update=options)

    return await load_by_id(session, caller, Thread, thread_id, load, lock)


def as_uuid(name: str | None) -> UUID | None:
    with suppress(ValueError):
        if name and str(parsed := UUID(name)) == name.lower():
            return parsed
    return None


async def find_thread(session: ReadSession, dataset_id: UUID, name: str) -> Thread | None:
    """By its key, or else by its id."""
    if thread := await session.scalar(select(Thread).filter_by(dataset_id=dataset_id, key=name)):
        return thread
    thread_id = as_uuid(name)
    return await session.get(Thread, (dataset_id, thread_id)) if thread_id else None


async def open_thread(
    session: WriteSession, caller: Caller, dataset_name: str, name: str
) -> tuple[Thread, DatasetRef]:
    """The thread that `find_thread` finds, or a new one with that key."""
    dataset = await ensure_dataset(session, caller, dataset_name)
    if not (thread := await find_thread(session, dataset.id, name)):
        thread_id = with_hint(uuid4(), dataset.id)
        thread, _ = await _insert(session, dataset, thread_id, ThreadCreate(key=name))
    return thread, dataset


async def create_thread(
    session: WriteSession, caller: Caller, body: ThreadCreate, idempotency_key: str | None
) -> tuple[Thread, DatasetRef, bool]:
    """Also says False if it is a thread that had the key already."""
    thread_id = uuid4()
    body.dataset = body.dataset or caller.dataset
    if body.key and not body.dataset:
        raise InvalidField("dataset", "a thread's key is unique within a dataset, so name one")
    if idempotency_key and not body.key:
        # The id follows from the request, so a repeat finds the thread that the first one made.
        request = body.model_dump_json(exclude={"key"})
        thread_id = uuid5(caller.project_id, f"{idempotency_key} {request}")
        if not body.dataset:
            # The first request made up a dataset, so only the thread leads to it.
            await advisory_lock(session, str(thread_id))
            with suppress(NotFound):
                return *await get_thread(session, caller, thread_id), True
    dataset = await ensure_dataset(session, caller, body.dataset)
    if body.dataset or not idempotency_key:
        thread_id = with_hint(thread_id, dataset.id)
    thread, is_new = await _insert(session, dataset, thread_id, body)
    return thread, dataset, is_new


async def _insert(
    session: WriteSession, dataset: DatasetRef, thread_id: UUID, body: ThreadCreate
) -> tuple[Thread, bool]:
    new = insert(Thread).values(
        dataset_id=dataset.id,
        id=thread_id,
        key=body.key,
        tags=body.tags,
        meta=body.metadata,
        auto_compact_threshold=body.auto_compact_threshold,
        episodic_settings=as_patch(body.settings and body.settings.episodic),
    )
    if thread := await session.scalar(new.on_conflict_do_nothing().returning(Thread)):
        await _bring_timers_forward(session, dataset)
    else:
        same = Thread.key == body.key if body.key else Thread.id == thread_id
        thread = (
            await session.scalars(select(Thread).where(Thread.dataset_id == dataset.id, same))
        ).one()
    return thread, thread.id == thread_id


async def _bring_timers_forward(session: WriteSession, dataset: DatasetRef) -> None:
    soon = clock.now() + NEW_THREAD_WAIT
    waiting = select(Thread.id).where(Thread.dataset_id == dataset.id, Thread.episode_due_at > soon)
    await session.execute(
        update(Thread)
        .where(
            Thread.dataset_id == dataset.id,
            Thread.id.in_(waiting.with_for_update(key_share=True, skip_locked=True)),
        )
        .values(episode_due_at=soon),
        execution_options={"synchronize_session": False},
    )


async def update_metadata(
    session: WriteSession, caller: Caller, thread_id: UUID, metadata: Json
) -> tuple[Thread, DatasetRef]:
    thread, dataset = await get_thread(session, caller, thread_id, Lock.SHARED)
    try:
        thread.meta = within_metadata_limit((thread.meta or {}) | metadata)
    except ValueError as error:
        raise InvalidField("metadata", f"with what is stored, it {error}") from None
    thread.updated_at = clock.now()
    return thread, dataset


async def list_threads(
    session: ReadSession, runtime: Runtime, caller: Caller, query: ThreadFilter
) -> ThreadList:
    statement = select(Thread, Dataset.name).join(Dataset).where(readable(caller))
    statement = statement.where(await in_dataset(session, caller, Thread, query.dataset))
    if query.where:
        statement = statement.where(matching(query.where, Thread.meta))
    if query.key:
        statement = statement.where(Thread.key == query.key)
    if query.tag is not None:
        statement = statement.where(Thread.tags.contains([query.tag]))
    page, cursor = await page_of(
        session, statement, Thread.created_at, Thread.id, cursor=query.cursor, limit=query.limit
    )
    project = await get_project(session, caller.project_id)
    threads = [as_read(runtime, thread, name, project.settings) for thread, name in page]
    return ThreadList(threads=threads, next_cursor=cursor)
