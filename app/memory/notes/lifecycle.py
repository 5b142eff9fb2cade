"""Erasing, pruning and snapshots."""

import hashlib
from collections.abc import Sequence
from contextlib import nullcontext
from datetime import UTC, datetime, timedelta
from uuid import UUID

from sqlalchemy import ColumnElement, func, select

from app.database.models import Dataset, Fact, Note, Project, Revision
from app.database.sessions import WriteSession
from app.database.statements import is_in
from app.kit import clock
from app.kit.errors import Conflict, InvalidField
from app.memory.facts.erasing import erase_sources
from app.memory.facts.queries import all_facts
from app.memory.facts.statements import statement_of
from app.memory.notes.derived import erase_expired_claims, narrate_again
from app.memory.notes.schemas import NoteRead, Prune, Pruned
from app.memory.sources.notes import NOTES
from app.memory.sources.tombstones import remove_tombstones
from app.runtime import Caller, Runtime
from app.search.specs import next_revision
from app.tenancy.audit.service import SYSTEM, record
from app.tenancy.datasets.periodic import datasets_in, for_each_dataset
from app.tenancy.datasets.service import DatasetRef, Lock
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


def _stale(cutoff: datetime) -> ColumnElement[bool]:
    last_use = func.greatest(
        Note.updated_at,
        Note.last_seen_at,
        Note.last_accessed_at,
        Note.last_verified_at,
        Note.promoted_at,
    )
    spared = Note.pinned | (Note.scope == "long_term") | Note.copy_of.is_not(None)
    return ~spared & (last_use < cutoff)


async def prune(
    session: WriteSession, runtime: Runtime, caller: Caller, dataset: DatasetRef, body: Prune
) -> Pruned:
    """It needs the exclusive lock even for a dry run, which erases and then rolls back.

    Nothing else tells exactly which facts would go.
    """
    settings = effective_settings(runtime, dataset.project_settings).notes
    days = body.older_than_days or settings.prune_after_days
    if days is None:
        raise InvalidField("olderThanDays", "give it, or set notes.pruneAfterDays for the project")
    # Going by the preview's time leaves out the notes that have come of age since.
    now = int(clock.now().timestamp())
    moment = min(now, int(body.preview.partition("-")[0])) if body.preview else now
    cutoff = datetime.fromtimestamp(moment, UTC) - timedelta(days=days)
    stale = select(Note).where(Note.dataset_id == dataset.id, _stale(cutoff))
    in_scope = body.model_dump(include={"scope", "scope_id"}, exclude_none=True)
    stale = stale.filter_by(**in_scope).order_by(Note.created_at, Note.id)
    ids = (await session.scalars(stale.with_only_columns(Note.id))).all()
    notes = [NoteRead.of(note) for note in await session.scalars(stale.limit(_LISTED))]
    metered = runtime.meter(caller, dataset, PRUNE).span()
    with metered if ids and not body.dry_run else nullcontext(dict[str, int]()) as counts:
        async with session.begin_nested() as attempt:
            facts = await _erase(session, runtime, dataset, ids) if ids else {}
            if body.dry_run:
                await attempt.rollback()
        contents = hashlib.sha256(b"".join(each.bytes for each in (*ids, *facts))).hexdigest()
        preview = f"{moment}-{contents[:32]}"
        if body.preview not in (None, preview):
            raise Conflict(
                "Nothing was pruned: the notes or their facts have changed. Preview it again.",
                code="preview_outdated",
            )
        counts.update(pruned=len(ids), prunedFacts=len(facts))
    return Pruned(
        dry_run=body.dry_run,
        count=len(ids),
        notes=notes,
        fact_count=len(facts),
        facts=list(facts.values())[:_LISTED],
        preview=preview,
    )


async def _erase(
    session: WriteSession, runtime: Runtime, dataset: DatasetRef, ids: Sequence[UUID]
) -> dict[UUID, str]:
    """Returns the text of each fact that went with the notes, by its id."""
    believed = select(Fact.id).filter_by(dataset_id=dataset.id, retracted_at=None)
    worded = all_facts(dataset.id).where(Fact.retracted_at.is_(None))
    before = (await session.execute(worded.order_by(Fact.valid_at, Fact.id))).all()
    await erase_notes(session, runtime, dataset, is_in(Note.id, ids), narratives=False)
    # Nobody asked to forget them, so a file may bring them back.
    await remove_tombstones(session, dataset.id, ids)
    left = set(await session.scalars(believed))
    return {fact.id: statement_of(fact) for fact in before if fact.id not in left}


async def sweep_notes(runtime: Runtime) -> None:
    """Prune where a project has asked for it, and let old snapshots and expired facts go."""
    await erase_expired_claims(runtime)
    outlived = Note.copy_of.is_not(None) & (Note.updated_at < clock.now() - _KEEP_COPIES)
    pruning = Project.settings["notes"]["prune_after_days"].astext.is_not(None)
    async with runtime.db.read() as session:
        pruned = set(await session.scalars(select(Dataset.id).join(Project).where(pruning)))
    holders = select(Note.dataset_id).distinct()
    dataset_ids = set(await datasets_in(runtime.db, holders.where(outlived)))
    if pruned:
        dataset_ids |= pruned.intersection(await datasets_in(runtime.db, holders))

    async def sweep(session: WriteSession, dataset: DatasetRef) -> None:
        await erase_notes(session, runtime, dataset, outlived, narratives=False)
        if effective_settings(runtime, dataset.project_settings).notes.prune_after_days:
            await _prune_by_setting(session, runtime, dataset)

    await for_each_dataset(runtime.db, dataset_ids, sweep, Lock.EXCLUSIVE, retry=True)


async def _prune_by_setting(session: WriteSession, runtime: Runtime, dataset: DatasetRef) -> None:
    pruned = await prune(session, runtime, Caller(dataset.project_id, "worker"), dataset, Prune())
    if pruned.count:
        await record(
            session,
            SYSTEM,
            "prune_notes",
            project_id=dataset.project_id,
            dataset=dataset.name,
            details=pruned.audit_details(),
        )


async def take_snapshot(session: WriteSession, dataset: DatasetRef) -> int:
    watermark = await next_revision(session, dataset.id, NOTES.corpus)
    await session.merge(
        Revision(dataset_id=dataset.id, corpus=SNAPSHOT, latest=watermark, erased=0)
    )
    return watermark
