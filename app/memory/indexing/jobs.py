"""Embeds whatever lacks a vector from the configured model.

New rows and a change of model are the same case, so re-embedding needs nothing of its own.
"""

import asyncio
from collections.abc import Sequence
from typing import TypeVar

from pgvector.sqlalchemy import HALFVEC
from sqlalchemy import (
    ARRAY,
    REAL,
    bindparam,
    cast,
    delete,
    insert,
    select,
    update,
)

from app.database.models.base import DatasetRow, Searchable, SourceRow
from app.database.statements import is_in
from app.jobs import queue
from app.jobs.kinds import JobKind
from app.jobs.run import Run
from app.memory.sources import DERIVED
from app.memory.sources.derived import FACT_CORPUS
from app.memory.sources.descriptions import SearchableTable, SourceTable
from app.search.specs import next_revision

# Messages come in bursts, and one batch costs much less than one call for each.
_LINGER_SECONDS = 0.15
_ROWS_PER_ROUND = 512
# After this many rounds the rest is left to a new job, so that other projects get a turn.
_ROUNDS_PER_JOB = 4

_Row = TypeVar("_Row", bound=DatasetRow)
_Source = TypeVar("_Source", bound=SourceRow)


async def index_source(source: SourceTable[_Source], run: Run) -> None:
    if source.index_job is JobKind.INDEX_MESSAGES:
        await asyncio.sleep(_LINGER_SECONDS)
    more = False
    for _ in range(_ROUNDS_PER_JOB):
        rows = await _waiting(run, source)
        if rows:
            await _embed_passages(run, source, rows)
        if not (more := len(rows) == _ROWS_PER_ROUND):
            break
    await _finish(run, more)


async def _finish(run: Run, more: bool) -> None:
    async with run.write(finish=True) as session:
        if more:
            await queue.enqueue(session, run.dataset, JobKind(run.job.kind))
        else:
            await queue.drop_failed(session, run.job)


async def _embed_passages(run: Run, source: SourceTable[_Source], rows: Sequence[_Source]) -> None:
    embedder = run.runtime.providers.embedder
    assert embedder
    table, passage = source.model, source.passages
    pieces = [
        (row.id, position, text)
        for row in rows
        for position, text in enumerate(
            source.passages_of(row, embedder.passage_chars, mask=run.dataset.masks_secrets)
        )
    ]
    texts = [text for *_, text in pieces]
    vectors = list(await run.meter.embed(texts, source.name)) if texts else []
    async with run.write() as session:
        in_dataset = {"dataset_id": run.dataset.id, "embedding_model": embedder.embedding_model}
        revision = await next_revision(session, run.dataset.id, source.corpus)
        # While the model was working, a row may have been erased, or edited and stamped anew.
        marked = await session.scalars(
            update(table)
            .where(
                table.dataset_id == run.dataset.id,
                is_in(table.id, [row.id for row in rows]),
                table.revision <= max(row.revision for row in rows),
            )
            .values(embedding_model=embedder.embedding_model, revision=revision)
            .returning(table.id),
            execution_options={"synchronize_session": False},
        )
        current = set(marked)
        await session.execute(
            delete(passage).where(
                passage.dataset_id == run.dataset.id, is_in(passage.owner_id, current)
            ),
            execution_options={"synchronize_session": False},
        )
        values = [
            {"owner_id": owner_id, "position": position, "values": vector.tolist(), **in_dataset}
            for (owner_id, position, _), vector in zip(pieces, vectors, strict=True)
            if owner_id in current
        ]
        if values:
            # The driver sends an array in binary, many times faster than pgvector's text form.
            embedding = cast(bindparam("values", type_=ARRAY(REAL)), HALFVEC())
            statement = insert(passage).values(embedding=embedding)
            await (await session.connection()).execute(statement, values)


async def index_derived(run: Run) -> None:
    more = False
    for derived in DERIVED:
        table, text_of = derived.model, derived.text
        rows = await _waiting(run, derived)
        if not rows:
            continue
        more |= len(rows) == _ROWS_PER_ROUND
        texts = {row.id: text_of(row) for row in rows}
        embedded = await run.meter.embed(
            [run.meter.masked(text) for text in texts.values()], derived.name
        )
        vectors = dict(zip(texts, embedded, strict=True))
        async with run.write() as session:
            revision = await next_revision(session, run.dataset.id, FACT_CORPUS)
            again = select(table).where(table.dataset_id == run.dataset.id, is_in(table.id, texts))
            for row in await session.scalars(again):
                if text_of(row) == texts[row.id]:  # else it changed, and has a new job
                    row.embedding, row.embedding_model = (
                        vectors[row.id],
                        run.runtime.providers.embedding_model,
                    )
                    if isinstance(row, Searchable):
                        row.revision = revision
    await _finish(run, more)


async def _waiting(run: Run, table: SearchableTable[_Row]) -> Sequence[_Row]:
    embedding_model = run.runtime.providers.embedding_model
    if embedding_model is None:
        return []
    statement = select(table.model).where(
        table.model.dataset_id == run.dataset.id, table.lacks_vector(embedding_model)
    )
    async with run.runtime.db.read() as session:
        return (await session.scalars(statement.limit(_ROWS_PER_ROUND))).all()
