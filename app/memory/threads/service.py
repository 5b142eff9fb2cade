from contextlib import suppress
from uuid import UUID, uuid4, uuid5

from sqlalchemy import select, update

from app.database.models import Dataset, Thread
from app.database.models.base import Json
from app.database.paging import page_of
from app.database.sessions import ReadSession, WriteSession
from app.database.statements import advisory_lock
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
    dataset_of,
    ensure_dataset,
    readable,
    remember_home,
)
from app.tenancy.projects.service import get_project
from app.tenancy.projects.settings import as_patch, effective_settings


def as_read(runtime: Runtime, thread: Thread, dataset: str, project_settings: Json) -> ThreadRead:
    episodic = effective_settings(runtime, project_settings, thread.episodic_settings).episodic
    settings = ThreadSettings(
        auto_compact_threshold=thread.auto_compact_threshold, episodic=episodic
    )
    return ThreadRead(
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
    dataset = await dataset_of(session, caller, Thread, thread_id, lock)
    options = {"key_share": True} if lock else None
    if thread := await session.get(Thread, (dataset.id, thread_id), with_for_update=options):
        return thread, dataset
    raise NotFound("Thread")


async def create_thread(
    session: WriteSession, caller: Caller, body: ThreadCreate, idempotency_key: str | None
) -> tuple[Thread, DatasetRef]:
    thread_id = uuid4()
    body.dataset = body.dataset or caller.dataset
    if idempotency_key:
        # The id follows from the request, so a repeat finds the thread that the first one made.
        thread_id = uuid5(caller.project_id, f"{idempotency_key} {body.model_dump_json()}")
        await advisory_lock(session, str(thread_id))
        with suppress(NotFound):
            return await get_thread(session, caller, thread_id)
    dataset = await ensure_dataset(session, caller, body.dataset)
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
    thread = Thread(
        dataset_id=dataset.id,
        id=thread_id,
        tags=body.tags,
        meta=body.metadata,
        auto_compact_threshold=body.auto_compact_threshold,
        episodic_settings=as_patch(body.settings and body.settings.episodic),
        last_compacted_at=None,
    )
    session.add(thread)
    await session.flush()
    remember_home(thread_id, dataset.id)
    return thread, dataset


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
    if query.dataset:
        statement = statement.where(Dataset.name == query.dataset)
    if query.tag is not None:
        statement = statement.where(Thread.tags.contains([query.tag]))
    page, cursor = await page_of(
        session, statement, Thread.created_at, Thread.id, cursor=query.cursor, limit=query.limit
    )
    project = await get_project(session, caller.project_id)
    threads = [as_read(runtime, thread, name, project.settings) for thread, name in page]
    return ThreadList(threads=threads, next_cursor=cursor)
