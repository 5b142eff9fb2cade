"""Erasing, pruning and snapshots."""

from datetime import timedelta

from sqlalchemy import ColumnElement, func, select

from app.database.models import Dataset, Note, Project, Revision
from app.database.sessions import WriteSession
from app.database.statements import is_in
from app.kit import clock
from app.kit.errors import InvalidField
from app.memory.facts.erasing import erase_sources
from app.memory.notes.derived import narrate_again
from app.memory.notes.schemas import NoteRead, Prune, Pruned
from app.memory.sources.notes import NOTES
from app.runtime import Caller, Runtime
from app.search.specs import next_revision
from app.tenancy.datasets.service import DatasetRef, Lock, dataset_by_id
from app.tenancy.projects.settings import effective_settings

PRUNE = "notes.prune"
# The `Revision` that holds the latest watermark given out.
SNAPSHOT = "notes.snapshot"

_KEEP_COPIES = timedelta(days=30)
_LISTED = 200


async def erase_notes(
    session: WriteSession,
    runtime: Runtime,
    dataset: DatasetRef,
    which: ColumnElement[bool],
    *,
    narratives: bool = True,
) -> None:
    """Erase notes with their facts, their copies in snapshots and the narratives made of them."""
    ids = list(await session.scalars(select(Note.id).where(Note.dataset_id == dataset.id, which)))
    if not ids:
        return
    if narratives:
        ids += await narrate_again(session, dataset, ids, erasing=True)
    await erase_sources(session, runtime, dataset, NOTES, is_in(Note.id, ids))


def _stale(days: int) -> ColumnElement[bool]:
    last_use = func.greatest(
        Note.updated_at, Note.last_seen_at, Note.last_accessed_at, Note.last_verified_at
    )
    spared = Note.pinned | (Note.scope == "long_term") | Note.copy_of.is_not(None)
    return ~spared & (last_use < clock.now() - timedelta(days=days))


async def prune(
    session: WriteSession, runtime: Runtime, caller: Caller, dataset: DatasetRef, body: Prune
) -> Pruned:
    settings = effective_settings(runtime, dataset.project_settings).notes
    days = body.older_than_days or settings.prune_after_days
    if days is None:
        raise InvalidField("olderThanDays", "give it, or set notes.pruneAfterDays for the project")
    stale = (Note.dataset_id == dataset.id) & _stale(days)
    count = await session.scalar(select(func.count()).where(stale)) or 0
    first = await session.scalars(
        select(Note).where(stale).order_by(Note.created_at).limit(_LISTED)
    )
    reply = Pruned(dry_run=body.dry_run, count=count, notes=[NoteRead.of(note) for note in first])
    if count and not body.dry_run:
        with runtime.meter(caller, dataset, PRUNE).span() as counts:
            await erase_notes(session, runtime, dataset, stale, narratives=False)
            counts["pruned"] = count
    return reply


async def sweep_notes(runtime: Runtime) -> None:
    """Prune where a project has asked for it, and let old snapshots go."""
    outlived = Note.copy_of.is_not(None) & (Note.updated_at < clock.now() - _KEEP_COPIES)
    pruning = Project.settings["notes"]["prune_after_days"].astext.is_not(None)
    holding = select(Note.dataset_id).join(Dataset).join(Project).where(outlived | pruning)
    async with runtime.db.read() as session:
        dataset_ids = (await session.scalars(holding.distinct())).all()
    for dataset_id in dataset_ids:
        async with runtime.db.write() as session:
            if dataset := await dataset_by_id(session, dataset_id, Lock.EXCLUSIVE):
                await erase_notes(session, runtime, dataset, outlived, narratives=False)
                if effective_settings(runtime, dataset.project_settings).notes.prune_after_days:
                    await prune(
                        session, runtime, Caller(dataset.project_id, "worker"), dataset, Prune()
                    )


async def take_snapshot(session: WriteSession, dataset: DatasetRef) -> int:
    watermark = await next_revision(session, dataset.id, NOTES.corpus)
    await session.merge(
        Revision(dataset_id=dataset.id, corpus=SNAPSHOT, latest=watermark, erased=0)
    )
    return watermark
