"""How a table is loaded into a corpus, and the revision by which the two are kept in step."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import (
    ColumnElement,
    Dialect,
    Double,
    Executable,
    LargeBinary,
    SQLColumnExpression,
    TypeDecorator,
    Uuid,
    and_,
    bindparam,
    case,
    func,
    literal,
    select,
    true,
)
from sqlalchemy.dialects.postgresql import aggregate_order_by, insert

from app.database.models import Revision
from app.database.models.base import Embedded, Passage, Searchable
from app.database.sessions import WriteSession
from app.database.statements import AnySelect, DatasetKey, table_of

Expression = SQLColumnExpression[Any]
Vectors = Callable[[DatasetKey, str | None], Expression]


class _Integers(TypeDecorator[NDArray[np.int32]]):
    """An array in Postgres's binary form: five numbers of header, then each after its size."""

    impl = LargeBinary
    cache_ok = True

    def process_result_value(self, value: bytes | None, dialect: Dialect) -> NDArray[np.int32]:
        return np.frombuffer(value or b"", ">i4")[6::2]


@dataclass(frozen=True, eq=False)
class CorpusSpec:
    table: type[Searchable]
    # Names the `Revision` that counts this table's changes.
    name: str
    # Gives the row's vectors from the named embedding model, as bytes.
    vectors: Vectors
    numbers: Mapping[str, Expression]
    labels: Mapping[str, Expression]
    condition: SQLColumnExpression[bool] | None = None

    def of_dataset(self, dataset_id: DatasetKey) -> ColumnElement[bool]:
        return and_(
            self.table.dataset_id == dataset_id,
            true() if self.condition is None else self.condition,
        )

    def rows(self, dataset_id: DatasetKey, embedding_model: str | None) -> AnySelect:
        table = self.table
        named = {
            "vectors": self.vectors(dataset_id, embedding_model),
            **self.numbers,
            **self.labels,
        }
        columns: list[Expression] = [column.label(name) for name, column in named.items()]
        terms = func.array_send(table.terms, type_=_Integers()).label("terms")
        return (
            select(table.id, table.revision, terms, *columns)
            .where(self.of_dataset(dataset_id))
            .order_by(table.revision, table.id)
        )


async def next_revision(
    session: WriteSession, dataset_id: UUID, spec: CorpusSpec, *, erasing: bool = False
) -> int:
    """The number to stamp changed rows with. Other writers of the table wait until commit."""
    counted = await session.execute(_counting(spec.name, erasing), {"dataset": dataset_id})
    latest: int = counted.scalar_one()
    return latest


@cache
def _counting(corpus: str, erasing: bool) -> Executable:
    table, dataset_id = table_of(Revision), bindparam("dataset", type_=Uuid)
    first = insert(table).values(dataset_id=dataset_id, corpus=corpus, latest=1, erased=0)
    following = table.c.latest + 1
    return first.on_conflict_do_update(
        index_elements=list(table.primary_key),
        set_={"latest": following, "erased": following if erasing else table.c.erased},
    ).returning(table.c.latest)


def epoch_seconds(column: Expression) -> ColumnElement[float]:
    return func.date_part("epoch", column, type_=Double)


def own_vector(table: type[Embedded]) -> Vectors:
    sent = func.halfvec_send(table.embedding, type_=LargeBinary)
    return lambda _, embedding_model: case((table.embedding_model == (embedding_model or ""), sent))


def passage_vectors(table: type[Searchable], passage: type[Passage]) -> Vectors:
    in_order = aggregate_order_by(literal(b""), passage.position)
    joined = select(
        func.string_agg(func.halfvec_send(passage.embedding), in_order, type_=LargeBinary)
    ).where(passage.owner_id == table.id)
    # The dataset is given as a value, or Citus would ask every shard.
    return lambda dataset_id, embedding_model: joined.where(
        passage.dataset_id == dataset_id, passage.embedding_model == (embedding_model or "")
    ).scalar_subquery()
