"""What is described of a table."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Generic, Protocol, TypeVar
from uuid import UUID

from sqlalchemy import ColumnElement, SQLColumnExpression, and_, func, or_, true
from sqlalchemy.orm import QueryableAttribute

from app.database.models import DocumentPassage, Entity, Episode, Fact, RecordVersion
from app.database.models.base import DatasetRow, Passage, SourceRow
from app.jobs.kinds import JobKind
from app.search.specs import CorpusSpec, Expression
from app.text.fields import fields_text
from app.text.private import without_private
from app.text.recalled import without_recalled
from app.text.secrets import masked, with_masks
from app.text.splitting import passages

_Row = TypeVar("_Row", bound=DatasetRow)
_Source = TypeVar("_Source", bound=SourceRow)
_Derived = TypeVar("_Derived", bound=Fact | Entity | Episode)


class _HasContent(Protocol):
    @property
    def content(self) -> str: ...


def readable_text(source: _HasContent, *, mask: bool) -> str:
    """What models and the block are given of a source. The stored text stays whole."""
    if isinstance(source, RecordVersion):
        return fields_text(source.data, mask=mask)
    if isinstance(source, DocumentPassage):
        # A document is not its sender's words, and may well tell of what is off the record.
        spans = source.secret_spans if mask else None
        text = without_recalled(with_masks(source.content, spans or [])).strip()
    else:
        text = without_private(without_recalled(source.content)).strip()
    return masked(text) if mask else text


@dataclass(frozen=True, eq=False, kw_only=True)
class MemoryTable(Generic[_Row]):
    model: type[_Row]
    # Its name in counts and in an export, if that is not the table's.
    section: str | None = None
    # When a row reached the service, for the usage report.
    stored_at: QueryableAttribute[datetime]
    # The rows that an export has, and their order there.
    exported: ColumnElement[bool] = field(default_factory=true)
    export_order: tuple[Expression, ...] = ()
    # The rows that count in a dataset's summary.
    current: Callable[[], ColumnElement[bool]] = true
    # How they are counted there and in an erasure's reply.
    count: ColumnElement[int] = field(default_factory=func.count)

    @property
    def name(self) -> str:
        return self.section or str(self.model.__tablename__)


@dataclass(frozen=True, eq=False, kw_only=True)
class SearchableTable(MemoryTable[_Row]):
    index_job: JobKind
    embedding_model: QueryableAttribute[str | None]
    # The rows that get a vector.
    embeddable: ColumnElement[bool] = field(default_factory=true)
    # A row's text, for the list of recent recalls.
    preview: SQLColumnExpression[str] | None = None
    # Whether its passages keep token states, from an embedder that has them.
    keeps_tokens: bool = False

    def lacks_vector(self, embedding_model: str, *, or_has_another: bool) -> ColumnElement[bool]:
        used = self.embedding_model
        # As ranges, which the index on the column can answer; "is distinct from" would scan.
        another = [used < embedding_model, used > embedding_model] if or_has_another else []
        return and_(self.embeddable, or_(used.is_(None), *another))


@dataclass(frozen=True, eq=False, kw_only=True)
class SourceTable(SearchableTable[_Source]):
    """Texts that are the truth. Each has a vector for every passage."""

    # What one of them is called in `explain` and the list of recent recalls.
    kind: str
    corpus: CorpusSpec
    passages: type[Passage]
    # Goes in front of each passage.
    heading: Callable[[_Source], str | None]
    # Who is shown to have said it in the context block.
    speaker: Callable[[_Source], str]
    # The columns that follow from what a row says, by attribute name.
    search_columns: Callable[[_Source], dict[str, object]]
    # The columns that a new row stamps with its revision.
    revision_columns: tuple[str, ...] = ("revision",)

    def passages_of(self, row: _Source, length: int, *, mask: bool = False) -> list[str]:
        heading = self.heading(row)
        prefix = f"{masked(heading) if mask else heading}: " if heading else ""
        pieces = passages(readable_text(row, mask=mask), length)
        return [prefix + text for text in pieces if text.strip()]


@dataclass(frozen=True, eq=False, kw_only=True)
class ClaimSourceTable(SourceTable[_Source]):
    """Sources that are read for facts, so that claims point at them."""

    claim_column: QueryableAttribute[UUID | None]


@dataclass(frozen=True, eq=False, kw_only=True)
class DerivedTable(SearchableTable[_Derived]):
    """Rows that are worked out from sources. Each holds one vector, of its `text`."""

    text: Callable[[_Derived], str]
