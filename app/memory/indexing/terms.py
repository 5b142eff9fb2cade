"""Works out a dataset's search terms again, after a release has changed how they are made."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar
from uuid import UUID

from sqlalchemy import select, update
from sqlalchemy.orm import undefer

from app.database.models import Entity, Fact
from app.database.models.base import Searchable, SourceRow
from app.jobs.run import Run
from app.kit.threads import in_thread
from app.memory.sources import SOURCES
from app.memory.sources.derived import FACT_CORPUS, searched_text
from app.memory.sources.descriptions import SourceTable
from app.search.specs import CorpusSpec, next_revision
from app.text.terms import term_hashes

_ROWS = 500
_Row = TypeVar("_Row", bound=Searchable)


async def refresh_terms(run: Run) -> None:
    for source in SOURCES:
        await _refresh(run, source.model, source.corpus, partial(_terms_of, source))
    await _refresh(run, Fact, FACT_CORPUS, lambda fact: term_hashes(searched_text(fact)))
    await _refresh(run, Entity, FACT_CORPUS, lambda entity: term_hashes(entity.name))
    async with run.write(finish=True):
        pass


def _terms_of(source: SourceTable[SourceRow], row: SourceRow) -> object:
    return source.search_columns(row)["terms"]


async def _refresh(
    run: Run, table: type[_Row], corpus: CorpusSpec, terms_of: Callable[[_Row], object]
) -> None:
    own = table.dataset_id == run.dataset.id
    page = select(table).where(own).options(undefer(table.terms)).order_by(table.id).limit(_ROWS)
    after = UUID(int=0)
    while True:
        async with run.runtime.db.read() as reading:
            rows = (await reading.scalars(page.where(table.id > after))).all()
        if not rows:
            return
        after = rows[-1].id
        fresh = await in_thread(list, map(terms_of, rows))
        if changed := [
            (row, new)
            for row, new in zip(rows, fresh, strict=True)
            if row.terms and new != row.terms
        ]:
            async with run.write() as session:
                revision = await next_revision(session, run.dataset.id, corpus)
                for row, new in changed:
                    # One that was edited meanwhile has other terms, and they are new already.
                    same = update(table).where(own, table.id == row.id, table.terms == row.terms)
                    await session.execute(same.values(terms=new, revision=revision))
