"""Embeds whatever lacks a vector from the configured model.

New rows and a change of model are the same case, so re-embedding needs nothing of its own.
"""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from functools import cache
from typing import TypeVar
from uuid import UUID

from sqlalchemy import Select, bindparam, delete, insert, select, update

from app.database.models import Entity, Episode, Fact
from app.database.models.base import DatasetRow, Searchable, SourceRow
from app.database.sessions import WriteSession
from app.database.statements import is_in
from app.jobs import queue
from app.jobs.kinds import JobKind
from app.jobs.run import Run
from app.kit.threads import by_size
from app.memory.indexing.refusals import REFUSED, embed_in_parts
from app.memory.sources import DERIVED
from app.memory.sources.derived import FACT_CORPUS
from app.memory.sources.descriptions import DerivedTable, SearchableTable, SourceTable
from app.providers.protocols import Embeddings, Vector
from app.search.specs import next_revision

# Messages come in bursts, and one batch costs much less than one call for each.
_LINGER_SECONDS = 0.15
_ROWS_PER_ROUND = 512
# After this many rounds the rest is left to a new job, so that other projects get a turn.
_ROUNDS_PER_JOB = 4
_LIMITED_BATCH = 10
# A local embedder takes calls in the order they come, so a longer one would hold up other projects.
_PASSAGES_PER_CALL = 128
# The event loop turns to other work between statements.
_ROWS_PER_STATEMENT = 32
# Cutting a row of no text takes as long as so many characters do.
_ROW_CHARS = 50

_Row = TypeVar("_Row", bound=DatasetRow)
_Source = TypeVar("_Source", bound=SourceRow)
_Derived = TypeVar("_Derived", bound=Fact | Entity | Episode)


async def index_source(source: SourceTable[_Source], run: Run) -> None:
    if source.index_job is JobKind.INDEX_MESSAGES:
        await asyncio.sleep(_LINGER_SECONDS)
    for _ in range(_ROUNDS_PER_JOB):
        if not (rows := await _waiting(run, source)):
            return await _finish(run, more=False)
        is_last = len(rows) < _ROWS_PER_ROUND
        await _embed_passages(run, source, rows, finish=is_last)
        if is_last:
            return None
    return await _finish(run, more=True)


async def _finish(run: Run, *, more: bool) -> None:
    async with run.write(finish=True) as session:
        if more:
            await queue.enqueue(session, run.dataset, JobKind(run.job.kind))
        else:
            await queue.drop_failed(session, run.job)


def _batch_size(run: Run) -> int:
    """A quota may count each text or token, and never have room for a whole batch."""
    embedder = run.runtime.providers.embedder
    assert embedder
    limited = (run.job.last_error or "").startswith(("rate_limited", "provider_quota"))
    return min(embedder.batch_size, _LIMITED_BATCH) if limited else embedder.batch_size


@dataclass(frozen=True)
class _Piece:
    row: SourceRow
    position: int
    # How many passages its row has.
    total: int
    # None for a row with nothing to embed, which only needs marking.
    text: str | None
    # A row loses all its vectors if one passage is refused, as a gap would shift the later ones.
    is_refused: bool = False

    @property
    def is_last(self) -> bool:
        return self.position + 1 >= self.total


def _pieces(run: Run, source: SourceTable[_Source], rows: Sequence[_Source]) -> list[_Piece]:
    embedder = run.runtime.providers.embedder
    assert embedder
    pieces = []
    for row in rows:
        texts = source.passages_of(row, embedder.passage_chars, mask=run.dataset.masks_secrets)
        begun = row.embedding_progress or {}
        is_same = (begun.get("model"), begun.get("total")) == (embedder.embedding_model, len(texts))
        done = begun["done"] if is_same else 0
        left = [_Piece(row, at, len(texts), texts[at]) for at in range(done, len(texts))]
        pieces += left or [_Piece(row, 0, 0, None)]
    return pieces


async def _embed_passages(
    run: Run, source: SourceTable[_Source], rows: Sequence[_Source], *, finish: bool
) -> None:
    """Each call's vectors are stored before the next call, which may fail. With `finish`, the
    transaction that stores the last also completes the job."""
    chars = sum(len(row.content) + _ROW_CHARS for row in rows)
    pieces = await by_size(chars, _pieces, run, source, rows)
    # Those with nothing to embed go first, so that the others line up with their texts.
    blank = [piece for piece in pieces if piece.text is None]
    left = [piece for piece in pieces if piece.text is not None]
    size = min(_batch_size(run), _PASSAGES_PER_CALL)

    async def store(part: Sequence[_Piece], embedded: Embeddings | None) -> None:
        done = finish and not left
        async with run.write(finish=done) as session:
            await _store_passages(session, run, source, part, embedded)
            if done:
                await queue.drop_failed(session, run.job)

    if blank:
        await store(blank, None)
    while left:
        texts = [piece.text or "" for piece in left[:size]]
        async with aclosing(embed_in_parts(run, texts, source.name)) as parts:
            async for count, embedded in parts:
                part, left = left[:count], left[count:]
                if embedded is None:
                    left = [piece for piece in left if piece.row is not part[0].row]
                    await store([_Piece(part[0].row, 0, 0, None, is_refused=True)], None)
                    break
                await store(part, embedded)


async def _store_passages(
    session: WriteSession,
    run: Run,
    source: SourceTable[_Source],
    batch: Sequence[_Piece],
    embedded: Embeddings | None,
) -> None:
    table, passage = source.model, source.passages
    embedder = run.runtime.providers.embedder
    assert embedder
    model = embedder.embedding_model
    revision = await next_revision(session, run.dataset.id, source.corpus)

    async def mark(pieces: Sequence[_Piece], **values: object) -> set[UUID]:
        # While the model was working, a row may have been erased, or edited and stamped anew.
        marked = await session.scalars(
            update(table)
            .where(
                table.dataset_id == run.dataset.id,
                is_in(table.id, [piece.row.id for piece in pieces]),
                table.revision <= max(piece.row.revision for piece in batch),
            )
            .values(**values)
            .returning(table.id),
            execution_options={"synchronize_session": False},
        )
        return set(marked)

    ended = [piece for piece in batch if piece.is_last]
    outcome = REFUSED if batch[0].is_refused else None
    current = await mark(
        ended, embedding_model=model, embedding_progress=outcome, revision=revision
    )
    if not (last := batch[-1]).is_last:
        progress = {"model": model, "total": last.total, "done": last.position + 1}
        current |= await mark([last], embedding_model=None, embedding_progress=progress)
    begun = current.intersection(piece.row.id for piece in batch if piece.position == 0)
    await session.execute(
        delete(passage).where(passage.dataset_id == run.dataset.id, is_in(passage.owner_id, begun)),
        execution_options={"synchronize_session": False},
    )
    if embedded is None:
        return
    in_dataset = {"dataset_id": run.dataset.id, "embedding_model": model}
    columns: list[dict[str, object]] = [{"embedding": vector} for vector in embedded.vectors]
    for own, tokens in zip(columns, embedded.stored_tokens, strict=False):
        own |= {"tokens": tokens} if source.keeps_tokens else {}
    values = [
        {"owner_id": piece.row.id, "position": piece.position} | own | in_dataset
        for piece, own in zip(batch, columns, strict=True)
        if piece.row.id in current
    ]
    for start in range(0, len(values), _ROWS_PER_STATEMENT):
        part = values[start : start + _ROWS_PER_STATEMENT]
        await (await session.connection()).execute(insert(passage), part)


async def index_derived(run: Run) -> None:
    more = False
    for derived in DERIVED:
        rows = await _waiting(run, derived)
        more |= len(rows) == _ROWS_PER_ROUND
        if rows:
            size = _batch_size(run)
            for start in range(0, len(rows), size):
                await _embed_derived(run, derived, rows[start : start + size])
    await _finish(run, more=more)


async def _embed_derived(
    run: Run, derived: DerivedTable[_Derived], rows: Sequence[_Derived]
) -> None:
    texts = [derived.text(row) for row in rows]
    left = list(zip(rows, texts, strict=True))
    masked = [run.meter.masked(text) for text in texts]
    async for count, embedded in embed_in_parts(run, masked, derived.name):
        part, left = left[:count], left[count:]
        vectors = {
            row.id: (text, embedded.vectors[place] if embedded else None)
            for place, (row, text) in enumerate(part)
        }
        # Summarising locks several episodes, so to wait for one while holding another can deadlock.
        for locked in await _store_vectors(run, derived, vectors, wait=False):
            await _store_vectors(run, derived, {locked: vectors[locked]}, wait=True)


async def _store_vectors(
    run: Run,
    derived: DerivedTable[_Derived],
    vectors: Mapping[UUID, tuple[str, Vector | None]],
    *,
    wait: bool,
) -> set[UUID]:
    """Each comes with the text that it was made from. Returns the rows that it could not lock."""
    table, missed = derived.model, set(vectors)
    async with run.write() as session:
        revision = 0
        if issubclass(table, Searchable):
            revision = await next_revision(session, run.dataset.id, FACT_CORPUS)
        again = select(table).where(table.dataset_id == run.dataset.id, is_in(table.id, vectors))
        # The lock keeps the text from changing between the comparison and the commit.
        locking = again.with_for_update(key_share=True, skip_locked=not wait)
        for place, row in enumerate(await session.scalars(locking), 1):
            missed.remove(row.id)
            text, vector = vectors[row.id]
            if derived.text(row) == text:  # else it changed, and has a new vector or a new job
                row.embedding = None if vector is None else vector.tolist()
                row.embedding_model = run.runtime.providers.embedding_model
                if isinstance(row, Searchable):
                    row.revision = revision
            if place % _ROWS_PER_STATEMENT == 0:
                await session.flush()
    return missed


async def _waiting(run: Run, table: SearchableTable[_Row]) -> Sequence[_Row]:
    embedder = run.runtime.providers.embedder
    if embedder is None:
        return []
    statement = _lacking(table, embedder.embedding_model, run.runtime.re_embeds)
    async with run.runtime.db.read() as session:
        return (await session.execute(statement, {"dataset": run.dataset.id})).scalars().all()


@cache
def _lacking(table: SearchableTable[_Row], embedding_model: str, re_embeds: bool) -> Select[_Row]:
    lacking = table.lacks_vector(embedding_model, or_has_another=re_embeds)
    own = table.model.dataset_id == bindparam("dataset")
    return select(table.model).where(own, lacking).limit(_ROWS_PER_ROUND)
