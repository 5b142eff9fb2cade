"""Puts, lists, reads and erases documents."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import ColumnElement, delete, func, select
from sqlalchemy.orm.attributes import flag_modified

from app.database.models import Document, DocumentPassage
from app.database.models.base import Json
from app.database.paging import page_of
from app.database.sessions import ReadSession, WriteSession
from app.database.where import matching
from app.jobs.service import admit
from app.kit import clock
from app.kit.admission import end_turn
from app.kit.errors import Conflict, InvalidField, NotFound
from app.kit.threads import by_size, in_thread
from app.memory.documents import schemas
from app.memory.documents.parser_process import ReadDocument, read_document
from app.memory.documents.storing import Changes, of_document, passage_row, replace_passages
from app.memory.sources.documents import PASSAGES
from app.memory.sources.tombstones import add_tombstones
from app.memory.sources.traces import erase_traces
from app.runtime import Caller, Runtime
from app.search.specs import next_revision
from app.tenancy.datasets.service import DatasetRef, Lock, ensure_dataset, find_dataset

# Raise it when files are read differently, so that putting the same bytes again reads them anew.
PARSER_VERSION = 2


@dataclass(frozen=True)
class Upload:
    # A valid `DocumentName`.
    name: str
    body: bytes
    content_type: str | None = None
    # None keeps what the document had.
    metadata: Json | None = None
    # As in `Document`.
    folder: str | None = None
    # Runs just before the new version is committed. If it raises, nothing is stored.
    before_commit: Callable[[], None] | None = None


async def put_document(
    runtime: Runtime, caller: Caller, dataset_name: str, upload: Upload
) -> schemas.DocumentSaved:
    """The file is read with no connection held, and then takes the name in one transaction."""
    caller.must_write()
    caller.must_reach(dataset_name)
    sha256 = await by_size(len(upload.body), lambda: hashlib.sha256(upload.body).hexdigest())
    if saved := await _put_unchanged(runtime, caller, dataset_name, upload, sha256):
        return saved
    await admit(runtime, caller)
    end_turn()
    read = await read_document(upload.name, upload.body, upload.content_type)
    rows = await in_thread(_passage_rows, read.title or upload.name, read)
    async with runtime.db.write() as session:
        dataset = await ensure_dataset(session, caller, dataset_name)
        # Other writers of the dataset's documents wait from here.
        await next_revision(session, dataset.id, PASSAGES.corpus)
        earlier, now = await _find(session, dataset, upload.name), clock.now()
        document = earlier or Document(dataset_id=dataset.id, name=upload.name, created_at=now)
        document.format, document.title, document.pages = read.format, read.title, read.pages
        document.passage_count, document.warnings = len(rows), read.warnings
        document.size, document.sha256 = len(upload.body), sha256
        document.content_type, document.updated_at = upload.content_type, now
        document.parser_version = PARSER_VERSION
        _label(document, upload)
        session.add(document)
        await session.flush()
        changes = await replace_passages(session, runtime, dataset, document, rows)
        if upload.before_commit:
            upload.before_commit()
    return _saved(document, changes, created=earlier is None)


async def _put_unchanged(
    runtime: Runtime, caller: Caller, dataset_name: str, upload: Upload, sha256: str
) -> schemas.DocumentSaved | None:
    """None unless the name holds this very file, which then need not be read again."""
    async with runtime.db.write() as session:
        if not (dataset := await find_dataset(session, caller, dataset_name, Lock.SHARED)):
            return None
        same = select(Document).filter_by(
            dataset_id=dataset.id,
            name=upload.name,
            sha256=sha256,
            content_type=upload.content_type,
            parser_version=PARSER_VERSION,
        )
        if await session.scalar(same.with_only_columns(Document.id)) is None:
            return None
        await next_revision(session, dataset.id, PASSAGES.corpus)
        if not (document := await session.scalar(same)):
            return None
        _label(document, upload)
    return _saved(document, Changes(), created=False)


def _label(document: Document, upload: Upload) -> None:
    document.folder = upload.folder
    # Compared as JSON, in which true is not 1.
    had, has = (json.dumps(each or {}, sort_keys=True) for each in (document.meta, upload.metadata))
    if upload.metadata is not None and has != had:
        document.meta, document.updated_at = upload.metadata or None, clock.now()
        flag_modified(document, "meta")


def _passage_rows(title: str, read: ReadDocument) -> list[Json]:
    return [
        passage_row(title, position, passage.headings, passage.page, passage.text)
        for position, passage in enumerate(read.passages)
    ]


def _saved(document: Document, changes: Changes, *, created: bool) -> schemas.DocumentSaved:
    return schemas.DocumentSaved(
        document=schemas.DocumentRead.of(document),
        created=created,
        added=len(changes.added),
        kept=document.passage_count - len(changes.added),
        removed=len(changes.removed),
        warnings=document.warnings,
    )


async def _find(session: ReadSession, dataset: DatasetRef, name: str) -> Document | None:
    return await session.scalar(select(Document).filter_by(dataset_id=dataset.id, name=name))


async def list_documents(
    session: ReadSession, caller: Caller, dataset_name: str, query: schemas.DocumentFilter
) -> schemas.DocumentPage:
    dataset = await find_dataset(session, caller, dataset_name)
    statement = select(Document).filter_by(dataset_id=dataset.id if dataset else None)
    if query.prefix:
        statement = statement.where(Document.name.startswith(query.prefix, autoescape=True))
    if query.where is not None:
        statement = statement.where(matching(query.where, Document.meta))
    page, cursor = await page_of(
        session, statement, Document.created_at, Document.id, cursor=query.cursor, limit=query.limit
    )
    return schemas.DocumentPage(
        documents=[schemas.DocumentRead.of(document) for (document,) in page], next_cursor=cursor
    )


async def get_document(
    runtime: Runtime, caller: Caller, dataset_name: str, name: str, query: schemas.PassageQuery
) -> schemas.DocumentContents:
    async with runtime.db.snapshot() as session:
        dataset = await find_dataset(session, caller, dataset_name)
        if not (dataset and (document := await _find(session, dataset, name))):
            raise NotFound("Document")
        table, start = DocumentPassage, await _start(session, document, query)
        end = start + query.limit
        passages = await session.execute(
            select(
                table.id.label("passage_id"),
                table.position,
                table.headings,
                table.page,
                table.content,
            )
            .where(of_document(document), table.position >= start, table.position < end)
            .order_by(table.position)
        )
        return schemas.DocumentContents(
            document=schemas.DocumentRead.of(document),
            passages=[passage._asdict() for passage in passages],
            next_cursor=f"{document.sha256[:12]}-{end}" if end < document.passage_count else None,
        )


async def _start(session: ReadSession, document: Document, query: schemas.PassageQuery) -> int:
    """A cursor names the version that it is of, so that pages of two are never joined."""
    if query.cursor:
        version, _, position = query.cursor.partition("-")
        if not document.sha256.startswith(version):
            raise Conflict(
                "The document was replaced since that page. Read it again from the start.",
                code="document_replaced",
            )
        return int(position)
    first = select(func.min(DocumentPassage.position)).where(of_document(document))
    if query.passage_id:
        found = await session.scalar(first.where(DocumentPassage.id == query.passage_id))
        if found is None:
            raise NotFound("Passage")
        return found
    if query.page is None:
        return 0
    if document.pages is None:
        raise InvalidField("page", "this document has no pages", part="query")
    found = await session.scalar(first.where(DocumentPassage.page >= query.page))
    return document.passage_count if found is None else found


async def erase_document(
    session: WriteSession, caller: Caller, dataset_name: str, name: str
) -> schemas.DocumentErased:
    if not (erased := await erase_documents(session, caller, dataset_name, Document.name == name)):
        raise NotFound("Document")
    return erased[0]


async def erase_documents(
    session: WriteSession, caller: Caller, dataset_name: str, which: ColumnElement[bool]
) -> list[schemas.DocumentErased]:
    """Their passages and vectors go with them."""
    if not (dataset := await find_dataset(session, caller, dataset_name, Lock.EXCLUSIVE)):
        return []
    gone = await session.execute(
        delete(Document)
        .where(Document.dataset_id == dataset.id, which)
        .returning(Document.id, Document.name),
        execution_options={"synchronize_session": False},
    )
    if erased := [schemas.DocumentErased(document_id=row.id, name=row.name) for row in gone]:
        await next_revision(session, dataset.id, PASSAGES.corpus, erasing=True)
        await add_tombstones(session, dataset.id, [each.document_id for each in erased])
        await erase_traces(session, dataset.id)
    return erased
