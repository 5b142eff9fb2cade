"""Stores imported records under ids that follow from them, so none can be stored twice."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TypeVar
from uuid import UUID, uuid4, uuid5

from sqlalchemy import select

from app.database.models import Claim, ImportedThread, Message, Note, Thread
from app.database.models.enums import Withdrawal
from app.database.sessions import ReadSession, WriteSession
from app.kit import clock
from app.kit.errors import Conflict
from app.memory.facts.service import manual_claim
from app.memory.facts.writer import write_facts
from app.memory.messages.storing import rows_of, store
from app.memory.notes.service import mark_seen, save_notes
from app.memory.sources.imported import is_imported
from app.memory.sources.notes import NOTES
from app.memory.sources.tombstones import erased_among
from app.runtime import Runtime
from app.search.specs import next_revision
from app.tenancy.datasets.service import DatasetRef, Lock, dataset_by_id
from app.transfer.importing.known import Outline, id_of, present
from app.transfer.importing.notes import NoteMatcher
from app.transfer.importing.records import FactRecord, MessageRecord, NoteRecord
from app.transfer.importing.schemas import ERASED, ImportReport
from app.transfer.importing.threads import ThreadFinder

_Record = TypeVar("_Record", MessageRecord, NoteRecord)
_Statement = tuple[str, str, str, str | None]


async def lock_dataset(session: WriteSession, dataset: DatasetRef) -> None:
    if await dataset_by_id(session, dataset.id, Lock.SHARED) is None:
        raise Conflict("The dataset was erased during the import")


class Storer:
    def __init__(
        self, runtime: Runtime, dataset: DatasetRef, outline: Outline, report: ImportReport
    ) -> None:
        self._runtime = runtime
        self._dataset = dataset
        self._report = report
        self._threads = ThreadFinder(dataset, outline)
        self._notes = NoteMatcher(dataset, outline)
        self._earlier_facts: set[_Statement] | None = None

    async def messages(self, records: Sequence[MessageRecord]) -> None:
        by_thread = defaultdict(list)
        for record in records:
            by_thread[record.conversation.identity].append(record)
        # One transaction for each thread, as each locks its thread and then the dataset's revision.
        for own in by_thread.values():
            async with self._runtime.db.write() as session:
                await lock_dataset(session, self._dataset)
                link = await self._threads.lock(session, own)
                wanted = {uuid5(link.id, record.key): record for record in own}
                if new := await self._missing(session, Message, wanted):
                    thread = await self._locked_thread(session, link, next(iter(new.values())))
                    rows = await rows_of({row_id: record.body for row_id, record in new.items()})
                    await store(session, self._runtime, self._dataset, thread, rows)
                    link.message_count += len(new)
            self._report.imported.messages += len(new)

    async def _locked_thread(
        self, session: WriteSession, link: ImportedThread, first: MessageRecord
    ) -> Thread:
        """It is made if need be."""
        key = (self._dataset.id, link.thread_id)
        if thread := await session.get(Thread, key, with_for_update={"key_share": True}):
            return thread
        metadata = dict(first.conversation.metadata or {})
        if link.message_count:  # its thread was erased, and the title told of that
            metadata.pop("title", None)
        link.thread_id = uuid4()
        thread = Thread(
            dataset_id=self._dataset.id,
            id=link.thread_id,
            tags=first.conversation.tags,
            meta=metadata or None,
            created_at=first.body.created_at or clock.now(),
        )
        session.add(thread)
        await session.flush()
        self._report.imported.threads += 1
        return thread

    async def _missing(
        self, session: ReadSession, table: type[Message | Note], wanted: dict[UUID, _Record]
    ) -> dict[UUID, _Record]:
        """Those that are not there and never were."""
        absent = wanted.keys() - await present(session, self._dataset, table, wanted)
        if erased := await erased_among(session, self._dataset.id, absent):
            self._report.pass_over(ERASED, len(erased))
        new = absent - erased
        return {row_id: record for row_id, record in wanted.items() if row_id in new}

    async def notes(self, records: Sequence[NoteRecord]) -> None:
        wanted: dict[UUID, NoteRecord] = {}
        for record in records:
            wanted.setdefault(id_of(record.key), record)
        async with self._runtime.db.write() as session:
            await lock_dataset(session, self._dataset)
            # Other writers of notes wait from here, so what is missing stays so.
            await next_revision(session, self._dataset.id, NOTES.corpus)
            missing = await self._missing(session, Note, wanted)
            matched, new = await self._notes.match(session, list(missing.values()))
            await mark_seen(session, self._dataset, [*wanted, *matched])
            if new:
                saved = await save_notes(
                    session, self._runtime, self._dataset, list(new.values()), ids=list(new)
                )
                self._report.imported.notes += sum(created for _, created in saved)

    async def facts(self, records: Sequence[FactRecord]) -> None:
        """One that the other service had invalidated comes in retracted, and stays so."""
        async with self._runtime.db.write() as session:
            await lock_dataset(session, self._dataset)
            async with write_facts(session, self._runtime, self._dataset) as writer:
                earlier = await self._imported_before(session)
                wanted = {uuid5(self._dataset.id, record.key): record for record in records}
                erased = await erased_among(session, self._dataset.id, wanted)
                for known in erased | await present(session, self._dataset, Claim, wanted):
                    del wanted[known]
                claims = []
                for claim_id, record in wanted.items():
                    claim = manual_claim(writer, record.body, holds_at=None)
                    if _statement(claim) in earlier:
                        continue
                    claim.id, claim.source_quote = claim_id, record.quote
                    claim.said_at = min(claim.said_at, claim.valid_at)
                    if record.invalid_at:
                        claim.withdrawn, claim.withdrawn_at = Withdrawal.CORRECTED, clock.now()
                        claim.fact_id = uuid5(claim_id, "fact")
                        writer.invalid_since[claim.fact_id] = record.invalid_at
                    claims.append(claim)
                await writer.add(claims)
        self._report.imported.facts += len(claims)

    async def _imported_before(self, session: ReadSession) -> set[_Statement]:
        """Their ids follow from the dataset's, so restored ones are known by what they say."""
        if self._earlier_facts is None:
            own = select(Claim).where(Claim.dataset_id == self._dataset.id, is_imported(Claim))
            self._earlier_facts = set(map(_statement, await session.scalars(own)))
        return self._earlier_facts


def _statement(claim: Claim) -> _Statement:
    since = clock.iso(claim.valid_at) if claim.dated else None
    return claim.subject, claim.predicate, claim.object, since
