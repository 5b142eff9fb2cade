"""Saves, lists and deletes briefs."""

from collections.abc import Mapping
from uuid import UUID, uuid4

from sqlalchemy import delete, select

from app.database.models import Brief
from app.database.sessions import WriteSession
from app.database.statements import advisory_lock
from app.jobs.briefs import queue_briefs, queue_briefs_now
from app.kit.errors import BadRequest, Conflict, NotFound
from app.memory.briefs.queries import as_read, read_briefs
from app.memory.briefs.schemas import BriefRead, BriefSaved
from app.runtime import Caller, Runtime
from app.tenancy.datasets.service import DatasetRef, Lock, ensure_dataset, find_dataset
from app.tenancy.projects.settings import MAX_BRIEFS, brief_settings

NO_MODEL = "Briefs are not answered until the server has a language model."


async def lock_briefs(session: WriteSession, dataset_id: UUID) -> None:
    """For whatever adds or removes a dataset's briefs."""
    await advisory_lock(session, f"briefs:{dataset_id}")


async def save_brief(
    session: WriteSession, dataset: DatasetRef, name: str, question: str, *, at_once: bool = True
) -> tuple[Brief, bool]:
    """The brief, and whether it is new. The same question again keeps its answer."""
    await lock_briefs(session, dataset.id)
    stored = select(Brief).filter_by(dataset_id=dataset.id)
    rows = {row.name: row for row in await session.scalars(stored)}
    brief = rows.get(name) or Brief(dataset_id=dataset.id, name=name)
    created = not brief.is_own
    if created and sum(row.is_own for row in rows.values()) >= MAX_BRIEFS:
        raise BadRequest(f"A dataset can have {MAX_BRIEFS} briefs of its own. Delete one first.")
    brief.is_own = True
    if brief.question != question or brief.error:
        brief.question, brief.version = question, uuid4()
        brief.written = brief.tried_at = brief.revision = brief.error = None
        session.add(brief)
        await (queue_briefs_now if at_once else queue_briefs)(session, dataset)
    return brief, created


async def restore_briefs(
    session: WriteSession, dataset: DatasetRef, questions: Mapping[str, str]
) -> None:
    """From an export. A brief that the dataset has already keeps its question."""
    own = select(Brief.name).filter_by(dataset_id=dataset.id, is_own=True)
    for name in questions.keys() - set(await session.scalars(own)):
        await save_brief(session, dataset, name, questions[name], at_once=False)


async def put_brief(
    runtime: Runtime, caller: Caller, dataset_name: str, name: str, question: str
) -> BriefSaved:
    async with runtime.db.write() as session:
        dataset = await ensure_dataset(session, caller, dataset_name)
        brief, created = await save_brief(session, dataset, name, question)
        read = await as_read(session, dataset, brief)
    warnings = [] if runtime.providers.language_model else [NO_MODEL]
    return BriefSaved(brief=read, created=created, warnings=warnings)


async def list_briefs(
    runtime: Runtime, caller: Caller, dataset_name: str, *names: str
) -> list[BriefRead]:
    async with runtime.db.read() as session:
        dataset = await find_dataset(session, caller, dataset_name)
    return await read_briefs(runtime, dataset, names) if dataset else []


async def get_brief(runtime: Runtime, caller: Caller, dataset_name: str, name: str) -> BriefRead:
    if not (found := await list_briefs(runtime, caller, dataset_name, name)):
        raise NotFound("Brief")
    return found[0]


async def delete_brief(session: WriteSession, caller: Caller, dataset_name: str, name: str) -> None:
    if not (dataset := await find_dataset(session, caller, dataset_name, Lock.SHARED)):
        raise NotFound("Brief")
    await lock_briefs(session, dataset.id)
    own = delete(Brief).filter_by(dataset_id=dataset.id, name=name, is_own=True)
    if await session.scalar(own.returning(Brief.id)):
        return
    if name in brief_settings(dataset.project_settings).questions:
        raise Conflict("This brief is the project's. Remove it from the setting briefs.questions.")
    raise NotFound("Brief")
