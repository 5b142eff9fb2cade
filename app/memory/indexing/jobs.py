"""Embeds whatever lacks a vector from the configured model.

New rows and a change of model are the same case, so re-embedding needs nothing of its own.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar
from uuid import UUID

from sqlalchemy import (
    delete,
    insert,
    select,
    update,
)

from app.database.models import Entity, Episode, Fact
from app.database.models.base import DatasetRow, Searchable, SourceRow
from app.database.sessions import WriteSession
from app.database.statements import is_in
from app.jobs import queue
from app.jobs.kinds import JobKind
from app.jobs.run import Run
from app.kit.threads import by_size
from app.memory.sources import DERIVED
from app.memory.sources.derived import FACT_CORPUS
from app.memory.sources.descriptions import DerivedTable, SearchableTable, SourceTable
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
    """Each call's vectors are stored before the next call, which may be refused. With `finish`,
    the transaction that stores the last also completes the job."""
    chars = sum(len(row.content) + _ROW_CHARS for row in rows)
    pieces = await by_size(chars, _pieces, run, source, rows)
    size = min(_batch_size(run), _PASSAGES_PER_CALL)
    for start in range(0, len(pieces), size):
        batch = pieces[start : start + size]
        texts = [piece.text for piece in batch if piece.text is not None]
        columns: list[dict[str, object]] = []
        if texts:
            embedded = await run.meter.embeddings(texts, source.name)
            columns = [{"embedding": vector} for vector in embedded.vectors]
            for own, tokens in zip(columns, embedded.stored_tokens, strict=False):
                own |= {"tokens": tokens} if source.keeps_tokens else {}
        done = finish and start + size >= len(pieces)
        async with run.write(finish=done) as session:
            await _store_passages(session, run, source, batch, columns)
            if done:
                await queue.drop_failed(session, run.job)


async def _store_passages(
    session: WriteSession,
    run: Run,
    source: SourceTable[_Source],
    batch: Sequence[_Piece],
    columns: Sequence[dict[str, object]],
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
    current = await mark(ended, embedding_model=model, embedding_progress=None, revision=revision)
    if not (last := batch[-1]).is_last:
        progress = {"model": model, "total": last.total, "done": last.position + 1}
        current |= await mark([last], embedding_model=None, embedding_progress=progress)
    begun = current.intersection(piece.row.id for piece in batch if piece.position == 0)
    await session.execute(
        delete(passage).where(passage.dataset_id == run.dataset.id, is_in(passage.owner_id, begun)),
        execution_options={"synchronize_session": False},
    )
    in_dataset = {"dataset_id": run.dataset.id, "embedding_model": model}
    embedded = (piece for piece in batch if piece.text is not None)
    values = [
        {"owner_id": piece.row.id, "position": piece.position} | own | in_dataset
        for piece, own in zip(embedded, columns, strict=True)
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
    table, text_of = derived.model, derived.text
    texts = {row.id: text_of(row) for row in rows}
    embedded = await run.meter.embed(
        [run.meter.masked(text) for text in texts.values()], derived.name
    )
    vectors = dict(zip(texts, embedded, strict=True))
    async with run.write() as session:
        revision = await next_revision(session, run.dataset.id, FACT_CORPUS)
        again = select(table).where(table.dataset_id == run.dataset.id, is_in(table.id, texts))
        for place, row in enumerate(await session.scalars(again), 1):
            if text_of(row) == texts[row.id]:  # else it changed, and has a new job
                row.embedding = vectors[row.id]
                row.embedding_model = run.runtime.providers.embedding_model
                if isinstance(row, Searchable):
                    row.revision = revision
            if place % _ROWS_PER_STATEMENT == 0:
                await session.flush()


async def _waiting(run: Run, table: SearchableTable[_Row]) -> Sequence[_Row]:
    embedder = run.runtime.providers.embedder
    if embedder is None:
        return []
    lacking = table.lacks_vector(embedder.embedding_model, or_has_another=run.runtime.re_embeds)
    statement = select(table.model).where(table.model.dataset_id == run.dataset.id, lacking)
    async with run.runtime.db.read() as session:
        return (await session.scalars(statement.limit(_ROWS_PER_ROUND))).all()
