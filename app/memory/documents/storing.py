"""Brings a document's stored passages in line with a version of it."""

import json
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    Integer,
    Row,
    Uuid,
    delete,
    func,
    insert,
    literal,
    select,
    update,
)
from sqlalchemy.dialects.postgresql import ARRAY

from app.database.models import Document, DocumentPassage
from app.database.models.base import Json
from app.database.sessions import WriteSession
from app.database.statements import is_in
from app.kit import clock
from app.kit.threads import in_thread
from app.memory.indexing.service import queue_indexing
from app.memory.sources.documents import PASSAGES, passage_columns
from app.runtime import Runtime
from app.search.specs import next_revision
from app.tenancy.datasets.service import DatasetRef
from app.text.secrets import spans_in_passages

# The event loop turns to other work between statements.
_ROWS_PER_INSERT = 100
_ROWS_PER_STATEMENT = 1000
_UNSYNCED = {"synchronize_session": False}

_Stored = Row[UUID, str, int, int | None, list[list[int]] | None]


@dataclass
class Changes:
    added: list[Json] = field(default_factory=list)
    # The id, position and page of each passage that is kept in another place.
    moved: list[tuple[UUID, int, int | None]] = field(default_factory=list)
    removed: list[UUID] = field(default_factory=list)


def passage_row(
    title: str, position: int, headings: Sequence[str], page: int | None, content: str
) -> Json:
    """It has no id yet: a thread that calls `uuid4` this often keeps the event loop waiting."""
    row = {"title": title, "position": position, "headings": list(headings), "page": page}
    return row | {"content": content} | passage_columns(title, headings, content)


def of_document(document: Document) -> ColumnElement[bool]:
    in_dataset = DocumentPassage.dataset_id == document.dataset_id
    return in_dataset & (DocumentPassage.document_id == document.id)


async def replace_passages(
    session: WriteSession,
    runtime: Runtime,
    dataset: DatasetRef,
    document: Document,
    rows: Sequence[Json],
) -> Changes:
    """A passage that is there already keeps its row, and so its vectors.

    The caller has taken the revision, so no other writer changes them meanwhile.
    """
    changes = await in_thread(_compare, await _stored(session, document), rows)
    revision = await next_revision(
        session, dataset.id, PASSAGES.corpus, erasing=bool(changes.removed)
    )
    for start in range(0, len(changes.removed), _ROWS_PER_STATEMENT):
        gone = is_in(DocumentPassage.id, changes.removed[start : start + _ROWS_PER_STATEMENT])
        await session.execute(
            delete(DocumentPassage).where(DocumentPassage.dataset_id == dataset.id, gone),
            execution_options=_UNSYNCED,
        )
    for start in range(0, len(changes.moved), _ROWS_PER_STATEMENT):
        await _move(session, dataset, changes.moved[start : start + _ROWS_PER_STATEMENT])
    now = clock.now()
    common = {"dataset_id": dataset.id, "document_id": document.id, "revision": revision}
    common |= {"created_at": now, "received_at": now}
    connection = await session.connection()
    for start in range(0, len(changes.added), _ROWS_PER_INSERT):
        part = changes.added[start : start + _ROWS_PER_INSERT]
        await connection.execute(insert(DocumentPassage), [common | row for row in part])
    if changes.added:
        await queue_indexing(session, runtime, dataset, PASSAGES.index_job)
    return changes


async def _stored(session: WriteSession, document: Document) -> list[_Stored]:
    table = DocumentPassage
    columns = select(table.id, table.content_hash, table.position, table.page, table.secret_spans)
    own = columns.where(of_document(document)).order_by(table.position).limit(_ROWS_PER_STATEMENT)
    stored: list[_Stored] = []
    while page := (await session.execute(own.where(table.position >= len(stored)))).all():
        stored += page
    return stored


def _compare(stored: Sequence[_Stored], rows: Sequence[Json]) -> Changes:
    """A document may have the same passage more than once. Those pair up in order.

    One whose secrets have changed with the text around it counts as new, as its vectors must be.
    """
    unmatched: dict[tuple[str, str], deque[_Stored]] = defaultdict(deque)
    for passage in stored:
        unmatched[passage.content_hash, json.dumps(passage.secret_spans)].append(passage)
    changes = Changes()
    secrets = spans_in_passages([(row["headings"], row["content"]) for row in rows])
    for row, spans in zip(rows, secrets, strict=True):
        if same := unmatched.get((row["content_hash"], json.dumps(spans or None))):
            kept = same.popleft()
            if (kept.position, kept.page) != (row["position"], row["page"]):
                changes.moved.append((kept.id, row["position"], row["page"]))
        else:
            changes.added.append(row | {"secret_spans": spans or None})
    changes.removed = [passage.id for same in unmatched.values() for passage in same]
    return changes


async def _move(
    session: WriteSession, dataset: DatasetRef, moved: Sequence[tuple[UUID, int, int | None]]
) -> None:
    ids, positions, pages = map(list, zip(*moved, strict=True))
    arrays = func.unnest(
        literal(ids, ARRAY(Uuid)),
        literal(positions, ARRAY(Integer)),
        literal(pages, ARRAY(Integer)),
    )
    places = arrays.table_valued("id", "position", "page").render_derived()
    await session.execute(
        update(DocumentPassage)
        .where(DocumentPassage.dataset_id == dataset.id, DocumentPassage.id == places.c.id)
        .values(position=places.c.position, page=places.c.page),
        execution_options=_UNSYNCED,
    )
