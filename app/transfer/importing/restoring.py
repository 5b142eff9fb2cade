"""Puts the rows of our own export back as they were, on both time axes."""

from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from itertools import groupby
from typing import Any, TypeVar
from uuid import UUID, uuid5

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.exc import IntegrityError

from app.database.models import (
    Claim,
    Dataset,
    Entity,
    Episode,
    Fact,
    FactVersion,
    ImportedThread,
    Message,
    Thread,
    Tombstone,
)
from app.database.models.base import DatasetRow, Json, SourceRow
from app.database.sessions import ReadSession, WriteSession
from app.jobs.kinds import JobKind
from app.memory.briefs.service import restore_briefs
from app.memory.episodes.masking import enqueue_masking
from app.memory.episodes.stale import queue_rereading
from app.memory.facts.statements import unwritten_statement
from app.memory.facts.writer import FactWriter, write_facts
from app.memory.indexing.service import queue_indexing
from app.memory.sources import SOURCES
from app.memory.sources.derived import FACTS, searched_text
from app.memory.sources.descriptions import SourceTable
from app.memory.sources.messages import MESSAGES
from app.memory.sources.tombstones import erased_among
from app.runtime import Runtime
from app.search.specs import next_revision
from app.tenancy.datasets.service import DatasetRef
from app.text.terms import term_hashes
from app.transfer.exporting import schemas as exported
from app.transfer.importing.documents import restore_document
from app.transfer.importing.known import present
from app.transfer.importing.record_versions import restore_versions
from app.transfer.importing.records import StoredRecord, UnreadableFile
from app.transfer.importing.resuming import resume_notes, resume_threads
from app.transfer.importing.schemas import ERASED, ImportReport
from app.transfer.importing.storing import lock_dataset

_Source = TypeVar("_Source", bound=SourceRow)


class Restorer:
    """Rows keep their ids, so a second import adds nothing.

    Messages and notes commit in batches, and documents one by one. Facts and claims point at each
    other, so they commit together at the end.

    If the export has something that was erased here since, that stays out. So does all that the
    export had derived, which may repeat it: what is missing of that is derived again.
    """

    def __init__(self, runtime: Runtime, dataset: DatasetRef, report: ImportReport) -> None:
        self._runtime = runtime
        self._dataset = dataset
        self._report = report
        self._imported = report.imported
        # Threads and episodes are looked up by id alone, so a copy in one project gets new ids.
        self._renamed: dict[UUID | None, UUID] = {}
        self._threads: list[UUID] = []
        self._notes_with_facts: list[UUID] = []
        # How many of a thread's messages came from a file, until the export tells of that import.
        self._from_files: Counter[UUID] = Counter()
        self._stack = AsyncExitStack()
        self._writer: FactWriter | None = None
        self._had_facts = False
        self._erased_threads: set[UUID] = set()
        self._has_erased = False

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            async with self._stack:
                yield
                if self._writer:
                    await queue_indexing(
                        self._writer.session, self._runtime, self._dataset, FACTS.index_job
                    )
        except IntegrityError as error:
            raise UnreadableFile(
                "The export was imported only in part. Either one of its threads has gone on "
                "differently in this dataset, or some of its rows are missing. Import the whole "
                "file into a new dataset."
            ) from error
        if self._threads or self._notes_with_facts:
            await self._finish()

    async def restore(self, records: Sequence[StoredRecord]) -> None:
        for kind, run in groupby(records, lambda record: type(record.row)):
            rows = [(dict(record.row), record.parent) for record in run]
            if kind in (exported.ExportedFact, exported.ExportedClaim, exported.ExportedEntity):
                await self._restore_facts(kind, [row for row, _ in rows])
            elif self._writer:
                raise UnreadableFile("The sections of the export are out of order")
            elif kind is exported.ExportedRecord:
                versions = [row for row, _ in rows]
                await restore_versions(self._runtime, self._dataset, versions, self._report)
            elif kind is exported.ExportedDocument:
                for row, _ in rows:
                    await restore_document(self._runtime, self._dataset, row, self._report)
            else:
                async with self._runtime.db.write() as session:
                    await lock_dataset(session, self._dataset)
                    await self._restore_texts(session, kind, rows)

    async def _restore_texts(self, session: WriteSession, kind: type, pairs: list[Any]) -> None:
        rows = [row for row, _ in pairs]
        if kind is exported.ThreadHead:
            for row in rows:
                row["id"] = await self._local_id(session, Thread, row["id"])
            kept = await self._not_erased(session, rows, counted=False)
            self._erased_threads |= {row["id"] for row in rows} - {row["id"] for row in kept}
            self._threads += [row["id"] for row in kept]
            rows = kept
            self._imported.threads += len(await self._insert(session, Thread, rows))
        elif kind is exported.ExportedMessage:
            for row, thread in pairs:
                row["thread_id"] = self._renamed[thread.id]
                if row["id"].version == 5:
                    self._from_files[thread.id] += 1
            rows = await self._not_erased(session, rows)
            rows = [row for row in rows if row["thread_id"] not in self._erased_threads]
            rows = [row for row in rows if not (row["is_summary"] and self._has_erased)]
            await self._restore_sources(session, MESSAGES, rows)
        elif kind is exported.ExportedEpisode and self._has_erased:
            return
        elif kind is exported.ExportedEpisode:
            for row in rows:
                row["id"] = await self._local_id(session, Episode, row["id"])
                row["thread_id"] = self._id_here(row["thread_id"])
            await self._insert(session, Episode, rows)
            await queue_indexing(session, self._runtime, self._dataset, JobKind.INDEX_DERIVED)
        elif kind is exported.ExportedBrief:
            await restore_briefs(session, self._dataset, {r["name"]: r["question"] for r in rows})
        elif kind is exported.ExportedImport:
            for row in rows:
                self._from_files.pop(row["thread_id"], None)
                row["thread_id"] = self._id_here(row["thread_id"])
            await self._insert(session, ImportedThread, rows)
        elif kind is exported.ExportedErasure:
            await self._insert(session, Tombstone, rows)
        elif kind is exported.ExportedErasedMessage:
            for row in rows:
                row["thread_id"] = self._id_here(row["thread_id"])
            await self._insert(session, Tombstone, rows)
        else:
            rows = await self._not_erased(session, rows)
            self._notes_with_facts += [row["id"] for row in rows if row.get("extract_facts")]
            [source] = [each for each in SOURCES if exported.SECTIONS.get(each.name) is kind]
            await self._restore_sources(session, source, rows)

    async def _not_erased(
        self, session: ReadSession, rows: list[Json], *, counted: bool = True
    ) -> list[Json]:
        erased = await erased_among(session, self._dataset.id, [row["id"] for row in rows])
        self._has_erased |= bool(erased)
        if erased and counted:
            self._report.pass_over(ERASED, len(erased))
        return [row for row in rows if row["id"] not in erased]

    async def _restore_sources(
        self, session: WriteSession, source: SourceTable[_Source], rows: list[Json]
    ) -> None:
        revision = await next_revision(session, self._dataset.id, source.corpus)
        for row in rows:
            row |= source.search_columns(source.model(**row))
            row |= dict.fromkeys(source.revision_columns, revision)
        self._imported.add(source.name, len(await self._insert(session, source.model, rows)))
        await queue_indexing(session, self._runtime, self._dataset, source.index_job)

    async def _restore_facts(self, kind: type, rows: list[Json]) -> None:
        if self._writer is None:
            session = await self._stack.enter_async_context(self._runtime.db.write())
            await lock_dataset(session, self._dataset)
            self._writer = await self._stack.enter_async_context(
                write_facts(session, self._runtime, self._dataset)
            )
            any_fact = select(Fact.id).where(Fact.dataset_id == self._dataset.id).limit(1)
            self._had_facts = await session.scalar(any_fact) is not None
        session, revision = self._writer.session, self._writer.revision
        if self._has_erased:
            if kind is exported.ExportedClaim:
                await self._restore_written(self._writer, rows)
            return
        if kind is exported.ExportedEntity:
            rows = [row | {"terms": term_hashes(row["name"]), "revision": revision} for row in rows]
            await self._insert(session, Entity, rows)
            return
        versions = {row["id"]: row.pop("versions", []) for row in rows}
        for row in rows:
            row |= dict(row.pop("details", {}))
            row["episode_id"] = self._id_here(row["episode_id"])
        if kind is exported.ExportedClaim:
            new = await self._insert(session, Claim, rows)
            if self._had_facts:  # the two sets of facts must be reconciled
                self._writer.touch(Claim(**row) for row in rows if row["id"] in new)
            return
        for row in rows:
            if row["statement"] == unwritten_statement(Fact(**row)):
                row["statement"] = None
            row |= {"terms": term_hashes(searched_text(Fact(**row))), "revision": revision}
        new = await self._insert(session, Fact, rows)
        self._imported.facts += len(new)
        spans = [dict(version) | {"fact_id": i} for i in new for version in versions[i]]
        await self._insert(session, FactVersion, spans)

    async def _restore_written(self, writer: FactWriter, claims: list[Json]) -> None:
        """Those that were written by hand have no source that they could be derived from."""
        written = [c for c in claims if not (c["message_id"] or c["note_id"] or c["withdrawn"])]
        written = await self._not_erased(writer.session, written)
        known = await present(writer.session, self._dataset, Claim, [c["id"] for c in written])
        own = {"dataset_id": self._dataset.id, "fact_id": None}
        await writer.add([Claim(**c | own) for c in written if c["id"] not in known])

    async def _insert(
        self, session: WriteSession, table: type[DatasetRow], rows: list[Json]
    ) -> set[UUID]:
        """The ids of the rows that were not there yet."""
        if not rows:
            return set()
        # Another message or episode in the same place of a thread is an error, not a repeat.
        key = [table.dataset_id, table.id] if table in (Message, Episode) else None
        statement = insert(table).on_conflict_do_nothing(index_elements=key).returning(table.id)
        values = [row | {"dataset_id": self._dataset.id} for row in rows]
        return set(
            await session.scalars(statement, values, execution_options={"render_nulls": True})
        )

    def _id_here(self, original: UUID | None) -> UUID | None:
        return self._renamed.get(original, original)

    async def _local_id(
        self, session: ReadSession, table: type[DatasetRow], original: UUID
    ) -> UUID:
        fresh = uuid5(self._dataset.id, str(original))
        holders = await session.execute(
            select(table.id, table.dataset_id)
            .join(Dataset)
            .where(table.id.in_([original, fresh]), Dataset.project_id == self._dataset.project_id)
        )
        taken: dict[UUID, UUID] = dict(holders.all())
        elsewhere = taken.get(original, self._dataset.id) != self._dataset.id
        self._renamed[original] = fresh if elsewhere or fresh in taken else original
        return self._renamed[original]

    async def _finish(self) -> None:
        async with self._runtime.db.write() as session:
            await lock_dataset(session, self._dataset)
            # An export of version 0.1.0 does not say which threads came from files.
            links = [
                {"id": thread_id, "thread_id": self._renamed[thread_id], "message_count": count}
                for thread_id, count in self._from_files.items()
            ]
            await self._insert(session, ImportedThread, links)
            await resume_threads(session, self._runtime, self._dataset, self._threads)
            await resume_notes(session, self._dataset, self._notes_with_facts)
            await enqueue_masking(session, self._dataset)
        await queue_rereading(self._runtime, self._dataset.id)
