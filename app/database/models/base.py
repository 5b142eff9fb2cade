from collections.abc import Callable
from datetime import datetime
from enum import StrEnum
from typing import Any, ClassVar
from uuid import UUID, uuid4

import numpy as np
from numpy.typing import ArrayLike
from pgvector.sqlalchemy import HALFVEC
from sqlalchemy import (
    REAL,
    BigInteger,
    BindParameter,
    ColumnElement,
    DateTime,
    Dialect,
    ForeignKey,
    ForeignKeyConstraint,
    Integer,
    MetaData,
    SmallInteger,
    Text,
    TypeDecorator,
    Uuid,
    cast,
    func,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

import app.database.models.enums as enums
from app.kit import clock

Json = dict[str, Any]


class _EnumText(TypeDecorator[StrEnum]):
    """A text column that is read as an enum. A new member needs no migration."""

    impl = Text
    cache_ok = True

    def __init__(self, members: type[StrEnum]) -> None:
        super().__init__()
        self.members = members

    def process_result_value(self, value: str | None, dialect: Dialect) -> StrEnum | None:
        return None if value is None else self.members(value)


_ENUMS = [each for each in StrEnum.__subclasses__() if each.__module__ == enums.__name__]


class _Vector(HALFVEC):
    """Sent as an array in binary, which is many times faster than pgvector's text form."""

    cache_ok = True

    def bind_processor(self, dialect: Dialect) -> Callable[[ArrayLike | None], object]:
        return lambda vector: None if vector is None else np.asarray(vector, np.float32).tolist()

    def bind_expression(self, bindvalue: BindParameter[Any]) -> ColumnElement[Any]:
        return cast(cast(bindvalue, ARRAY(REAL)), HALFVEC())


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[object, object]] = {
        **{members: _EnumText(members) for members in _ENUMS},
        str: Text,
        datetime: DateTime(timezone=True),
        Json: JSONB(none_as_null=True),
        list[Json]: JSONB(none_as_null=True),
        list[str]: ARRAY(Text),
        list[int]: ARRAY(Integer),
        list[UUID]: ARRAY(Uuid),
    }


class SharedRow(Base):
    """A row that belongs to no dataset."""

    __abstract__ = True

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4, sort_order=-1)
    created_at: Mapped[datetime] = mapped_column(server_default=func.clock_timestamp())


class DatasetRow(Base):
    """A row of one dataset's memory, erased with it."""

    __abstract__ = True

    dataset_id: Mapped[UUID] = mapped_column(
        ForeignKey("datasets.id", ondelete="CASCADE"), primary_key=True, sort_order=-2
    )
    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4, sort_order=-1)
    created_at: Mapped[datetime] = mapped_column(default=clock.now)


class Searchable(DatasetRow):
    """Hashes of the row's terms, and the `Revision` at which it last changed."""

    __abstract__ = True

    terms: Mapped[list[int]] = mapped_column(default=list, deferred=True)
    revision: Mapped[int] = mapped_column(BigInteger)


class Embedded:
    """A vector and the model that made it. Vectors of two models are never compared."""

    embedding: Mapped[list[float] | None] = mapped_column(_Vector(), deferred=True)
    embedding_model: Mapped[str | None]


class SourceRow(Searchable):
    """A text that is the truth, such as a message. Its vectors are in a table of passages."""

    __abstract__ = True

    content: Mapped[str]
    # The speaker's minutes from UTC.
    utc_offset: Mapped[int] = mapped_column(SmallInteger, default=0)
    # `created_at` is when it was said, and this is when it reached the service.
    received_at: Mapped[datetime] = mapped_column(default=clock.now)
    # The model that its passages were embedded with, once all of them are.
    embedding_model: Mapped[str | None]
    # Until then, the `model` at work, the `total` of passages and how many are `done`.
    embedding_progress: Mapped[Json | None]


class Passage(Base):
    """The vector of one stretch of a text that may be longer than an embedder can read."""

    __abstract__ = True

    dataset_id: Mapped[UUID] = mapped_column(primary_key=True)
    owner_id: Mapped[UUID] = mapped_column(primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    embedding: Mapped[list[float]] = mapped_column(_Vector())
    embedding_model: Mapped[str]


def columns_of(row: Base) -> dict[str, object]:
    """By attribute name, for making a copy. Deferred ones must have been loaded."""
    return {name: getattr(row, name) for name in row.__mapper__.column_attrs.keys()}


def belongs_to(table: str, column: str) -> ForeignKeyConstraint:
    """The row goes when its parent, in the same dataset, does."""
    return _same_dataset(table, column, ondelete="CASCADE")


def refers_to(table: str, column: str) -> ForeignKeyConstraint:
    """A link within the dataset that must hold by the time the transaction commits."""
    return _same_dataset(table, column, deferrable=True, initially="DEFERRED")


def _same_dataset(table: str, column: str, **options: Any) -> ForeignKeyConstraint:
    return ForeignKeyConstraint(
        ["dataset_id", column], [f"{table}.dataset_id", f"{table}.id"], **options
    )
