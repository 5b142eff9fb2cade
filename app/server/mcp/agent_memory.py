"""One agent's view of memory: its own dataset, the one that it shares, and those it only reads."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import select

from app.database.models import Job, Note
from app.database.models.enums import JobStatus
from app.database.sessions import ReadSession, WriteSession
from app.jobs import queue
from app.jobs.kinds import JobKind
from app.jobs.service import admit
from app.kit import clock
from app.kit.errors import BadRequest, Forbidden, NotFound
from app.memory.answers.schemas import Answer, AnswerRequest
from app.memory.answers.service import answer
from app.memory.notes import queries, schemas, service
from app.memory.notes.contradictions import contradicted_by
from app.memory.notes.search import find_notes, in_scopes, search_notes
from app.memory.recall.query.needs import Need
from app.memory.recall.schemas import MAX_SHARED, Extra, RecallRequest
from app.memory.recall.service import recall
from app.runtime import Actor, Caller, Runtime
from app.search.query import Query
from app.server.mcp import results
from app.tenancy.datasets.service import DatasetRef, Lock, ensure_dataset, find_dataset, find_shared
from app.tenancy.projects.settings import effective_settings
from app.text.secrets import masked

# A search waits this long for notes that were saved a moment ago to get their vectors.
_FRESH = timedelta(seconds=2)
_MAX_DOC_ID = 2**63 - 1
# By the number of datasets: how much of a block's budget may be gone after each.
_SHARES = {1: (1.0,), 2: (0.7, 1.0), 3: (0.6, 0.8, 1.0)}


@dataclass(frozen=True)
class AgentMemory:
    runtime: Runtime
    caller: Caller
    # Holds session and project notes; it is also the id of the project scope.
    dataset: str
    # Holds global and long-term notes. It may be the same dataset.
    shared: str
    actor: Actor
    # What a clone had before it was linked to others. Nothing new is saved there.
    former: str | None = None
    # Searched beside the others, and never written to.
    read_shared: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if len(self.read_shared) > MAX_SHARED:
            raise BadRequest(
                f"At most {MAX_SHARED} read-only shared datasets can be searched at once. "
                "Name those that this agent needs."
            )
        if both := set(self.read_shared).intersection(self._names):
            raise BadRequest(
                f"{min(both)!r} cannot be a read-only shared dataset, because this agent's "
                "memories are saved there"
            )

    @property
    def _names(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (self.dataset, self.former, self.shared))))

    @property
    def readable(self) -> list[str]:
        return [*self._names, *self.read_shared]

    def reader_of(self, name: str) -> Caller:
        if name not in self.readable:
            known = ", ".join(map(repr, self.readable))
            raise Forbidden(f"This agent reaches only these datasets: {known}")
        return self.caller.reading(name)

    def writable(self, name: str | None) -> str:
        """That dataset's name, or without one the agent's own."""
        name = name or self.dataset
        if name in self.read_shared:
            raise Forbidden(f"The shared dataset {name!r} is read-only")
        self.reader_of(name).must_write()
        return name

    def scope(self, name: schemas.ScopeName, session_id: str | None) -> schemas.ScopeRef:
        ids = {"session": session_id, "project": self.dataset}
        return schemas.ScopeRef(scope=name, scope_id=ids.get(name))

    def home(self, scope: schemas.ScopeRef) -> str:
        return self.dataset if scope.scope_id else self.shared

    async def datasets(self, session: ReadSession, lock: Lock | None = None) -> list[DatasetRef]:
        # In one order, so that two agents cannot each hold what the other waits for.
        names = sorted(self._names)
        return [s for name in names if (s := await find_dataset(session, self.caller, name, lock))]

    @asynccontextmanager
    async def note(
        self, key: int | UUID, lock: Lock | None
    ) -> AsyncIterator[tuple[WriteSession, DatasetRef, Note]]:
        if isinstance(key, int) and key > _MAX_DOC_ID:
            raise NotFound(f"Memory {key}")
        async with self.runtime.db.write() as session:
            for dataset in await self.datasets(session, lock):
                if note := await service.find_note(session, dataset, key):
                    yield session, dataset, note
                    return
        raise NotFound(f"Memory {key}")

    async def save(self, body: schemas.NoteCreate) -> Note:
        await admit(self.runtime, self.caller)
        async with self.runtime.db.write() as session:
            dataset = await ensure_dataset(session, self.caller, self.home(body))
            [(note, _)] = await service.save_notes(session, self.runtime, dataset, [body])
        return note

    async def contradicted_by(self, note: Note) -> list[Note]:
        async with self.runtime.db.read() as session:
            ids = [dataset.id for dataset in await self.datasets(session)]
            return await contradicted_by(session, ids, note)

    async def promote(self, doc_id: int, target: schemas.ScopeRef) -> Note:
        async with self.runtime.db.write() as session:
            home = await ensure_dataset(session, self.caller, self.home(target))
        async with self.note(doc_id, Lock.EXCLUSIVE) as (session, dataset, note):
            return await service.promote_note(session, self.runtime, dataset, note, target, home)

    async def search(
        self, text: str, limit: int, session_id: str | None
    ) -> list[tuple[schemas.ScoredNote, str | None]]:
        """Each note with the name of its dataset, if that is a read-only one."""
        body = schemas.NoteSearch(query=text, limit=limit)
        async with self.runtime.db.read() as session:
            own = await self.datasets(session)
            shared = await find_shared(session, self.caller, self.read_shared)
        if not (own or shared):
            return []
        await self._await_fresh_vectors(own)
        meter = self.runtime.meter(self.caller, own[0] if own else None, "notes.search")
        # A meter learns from its dataset whether to mask, and a new agent has none yet.
        masks = not own and any(dataset.masks_secrets for dataset in shared.values())
        query = await meter.query(masked(body.query) if masks else body.query)
        notes = await search_notes(self.runtime, own, query, body, sessions=[session_id or ""])
        found: list[tuple[schemas.ScoredNote, str | None]] = [(note, None) for note in notes]
        for name, dataset in shared.items():
            found += [(note, name) for note in await self._search_shared(dataset, query, limit)]
        if shared:
            found.sort(key=lambda pair: -pair[0].relevance_score)
        return found[:limit]

    async def _search_shared(
        self, dataset: DatasetRef, query: Query, limit: int
    ) -> list[schemas.ScoredNote]:
        """Unlike `search_notes`, it neither counts nor logs what it finds."""
        found = await find_notes(
            self.runtime,
            await self.runtime.corpora.searcher(dataset.id),
            query,
            effective_settings(self.runtime, dataset.project_settings).notes,
            count=limit,
            allowed=lambda corpus: in_scopes(corpus, None, sessions=()),
        )
        return found.scored()

    async def _await_fresh_vectors(self, datasets: list[DatasetRef]) -> None:
        indexing = select(Job.id).where(
            Job.dataset_id.in_([dataset.id for dataset in datasets]),
            queue.unfinished(),
            Job.kind == JobKind.INDEX_NOTES,
            Job.last_error.is_(None),
        )
        since = clock.now() - _FRESH
        while clock.now() - since < 2 * _FRESH:
            async with self.runtime.db.read() as session:
                if not await session.scalar(indexing.where(Job.created_at > since).limit(1)):
                    return
            await asyncio.sleep(0.01)

    async def context(
        self,
        query: str | None,
        max_tokens: int,
        include: Sequence[Extra] = ("profile", "notes"),
        thread_id: UUID | None = None,
        need: Need | None = None,
        **options: Any,
    ) -> results.Recalled:
        """`options` are further fields of a recall.

        The thread is in the agent's own dataset, with which the read-only ones are ranked.
        """
        blocks: list[str] = []
        warnings: list[str] = []
        used = 0
        for name, share in zip(self._names, _SHARES[len(self._names)], strict=True):
            budget = max(1, int(max_tokens * share) - used - 2 * len(blocks))
            request = RecallRequest(
                dataset=name,
                query=query,
                max_tokens=budget,
                include=list(include),
                thread_id=thread_id if name == self.dataset else None,
                shared_datasets=list(self.read_shared) if query and name == self.dataset else [],
                **options,
            )
            found = await recall(self.runtime, self.caller, request, need)
            warnings += [warning for warning in found.warnings if warning not in warnings]
            if found.context:
                used += found.token_count + 2 * len(blocks)
                blocks.append(found.context)
        return results.Recalled(context="\n\n".join(blocks), token_count=used, warnings=warnings)

    async def answer(self, question: str, **options: Any) -> Answer:
        """From all of the agent's datasets. `options` are further fields of the request."""
        request = AnswerRequest(
            dataset=self.dataset, question=question, include=["notes"], **options
        )
        async with self.runtime.db.read() as session:
            others = [dataset.name for dataset in await self.datasets(session)]
        # With the agent's own, they may be more than a request can name.
        request.shared_datasets = [*others, *self.read_shared]
        return await answer(self.runtime, self.caller, request)

    async def prelude(self, max_tokens: int) -> results.ContextBlock:
        async with self.runtime.db.read() as session:
            ids = [dataset.id for dataset in await self.datasets(session)]
            found = await queries.prelude(session, ids, schemas.PreludeQuery(max_tokens=max_tokens))
        return results.ContextBlock(context=found.context, token_count=found.token_count)

    async def request_state(self, note_id: UUID) -> results.RequestState:
        async with self.note(note_id, None) as (session, dataset, note):
            unindexed = note.embedding_model != self.runtime.providers.embedding_model
            own = (Job.note_id == note.id) | ((Job.kind == JobKind.INDEX_NOTES) & unindexed)
            open_jobs = select(Job).where(
                Job.dataset_id == dataset.id, Job.status != JobStatus.COMPLETED, own
            )
            job = await session.scalar(open_jobs.order_by(Job.serial.desc()).limit(1))
        states = {
            JobStatus.PENDING: "queued",
            JobStatus.RUNNING: "processing",
            JobStatus.FAILED: "failed",
        }
        return results.RequestState(
            request_id=str(note_id),
            status=states[job.status] if job else "completed",
            doc_id=note.number,
            error=job.last_error if job else None,
        )
