"""Embeds whatever lacks a vector from the configured model.

New rows and a change of model are the same case, so re-embedding needs nothing of its own.
"""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from pgvector.sqlalchemy import HALFVEC
from sqlalchemy import (
    ARRAY,
    REAL,
    ColumnElement,
    and_,
    bindparam,
    cast,
    delete,
    insert,
    or_,
    select,
    update,
)
from sqlalchemy.ext.asyncio import AsyncSession

from app.database.engine import is_in
from app.database.models import Entity, Episode, Fact, Message, Note
from app.jobs import queue
from app.jobs.run import Run
from app.memory.indexing.texts import fact_text, passages_of
from app.runtime import Runtime
from app.search.specs import FACTS, MESSAGES, NOTES, PASSAGES, CorpusSpec, next_revision
from app.tenancy.datasets.service import DatasetRef

INDEX_MESSAGES = "messages.index"
INDEX_NOTES = "notes.index"
INDEX_DERIVED = "derived.index"

# Messages come in bursts, and one batch costs much less than one call for each.
_LINGER_SECONDS = 0.15
_ROWS_PER_ROUND = 512
# After this many rounds the rest is left to a new job, so that other projects get a turn.
_ROUNDS_PER_JOB = 4

_TEXTS = {INDEX_MESSAGES: MESSAGES, INDEX_NOTES: NOTES}
_DERIVED: dict[Any, Callable[[Any], str]] = {
    Fact: fact_text,
    Entity: lambda entity: entity.name,
    Episode: lambda episode: episode.summary,
}


def embeddable(table: Any) -> ColumnElement[bool]:
    conditions = {Message: ~Message.is_summary, Episode: Episode.summary.is_not(None)}
    condition: ColumnElement[bool] = conditions.get(table, table.id.is_not(None))
    return condition


def lacks_vector(table: Any, embedding_model: str) -> ColumnElement[bool]:
    # As ranges, which the index on the column can answer; "is distinct from" would scan.
    model = table.embedding_model
    return and_(
        embeddable(table), or_(model.is_(None), model < embedding_model, model > embedding_model)
    )


async def index_if_needed(
    session: AsyncSession, runtime: Runtime, dataset: DatasetRef, rows: Iterable[Fact | Episode]
) -> None:
    embedding_model = runtime.providers.embedding_model
    if embedding_model and any(row.embedding_model != embedding_model for row in rows):
        await queue.enqueue(session, dataset, INDEX_DERIVED)


async def index_texts(run: Run) -> None:
    source = _TEXTS[run.job.kind]
    if source is MESSAGES:
        await asyncio.sleep(_LINGER_SECONDS)
    more = False
    for _ in range(_ROUNDS_PER_JOB):
        rows = await _waiting(run, source.table)
        if rows:
            await _embed_passages(run, source, rows)
        if not (more := len(rows) == _ROWS_PER_ROUND):
            break
    await _finish(run, more)


async def _finish(run: Run, more: bool) -> None:
    async with run.write(finish=True) as session:
        if more:
            await queue.enqueue(session, run.dataset, run.job.kind)
        else:
            await queue.drop_failed(session, run.job)


async def _embed_passages(run: Run, source: CorpusSpec, rows: Sequence[Message | Note]) -> None:
    embedder = run.runtime.providers.embedder
    assert embedder
    table, passage = source.table, PASSAGES[source.table]
    pieces = [
        (row.id, position, text)
        for row in rows
        for position, text in enumerate(passages_of(row, embedder.passage_chars))
    ]
    vectors: Any = (
        await run.meter.embed([text for *_, text in pieces], source.corpus) if pieces else []
    )
    async with run.write() as session:
        in_dataset = {"dataset_id": run.dataset.id, "embedding_model": embedder.embedding_model}
        revision = await next_revision(session, run.dataset.id, source)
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
    for table, text_of in _DERIVED.items():
        rows = await _waiting(run, table)
        if not rows:
            continue
        more |= len(rows) == _ROWS_PER_ROUND
        texts = {row.id: text_of(row) for row in rows}
        embedded = await run.meter.embed(list(texts.values()), table.__tablename__)
        vectors = dict(zip(texts, embedded, strict=True))
        async with run.write() as session:
            revision = await next_revision(session, run.dataset.id, FACTS)
            again = select(table).where(table.dataset_id == run.dataset.id, is_in(table.id, texts))
            for row in await session.scalars(again):
                if text_of(row) == texts[row.id]:  # else it changed, and has a new job
                    row.embedding, row.embedding_model = (
                        vectors[row.id],
                        run.runtime.providers.embedding_model,
                    )
                    if table is not Episode:
                        row.revision = revision
    await _finish(run, more)


async def _waiting(run: Run, table: Any) -> Sequence[Any]:
    embedding_model = run.runtime.providers.embedding_model
    if embedding_model is None:
        return []
    statement = select(table).where(
        table.dataset_id == run.dataset.id, lacks_vector(table, embedding_model)
    )
    async with run.runtime.db.read() as session:
        return (await session.scalars(statement.limit(_ROWS_PER_ROUND))).all()
