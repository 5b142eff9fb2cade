"""Puts a document of our own export back, whole or not at all."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from app.database.models import Document
from app.database.models.base import Json
from app.kit.threads import in_thread
from app.memory.documents.storing import passage_row, replace_passages
from app.memory.sources.documents import PASSAGES
from app.memory.sources.tombstones import erased_among
from app.runtime import Runtime
from app.search.specs import next_revision
from app.tenancy.datasets.service import DatasetRef
from app.transfer.exporting.schemas import ExportedPassage
from app.transfer.importing.schemas import ERASED, OTHER_VERSION, ImportReport
from app.transfer.importing.storing import lock_dataset


async def restore_document(
    runtime: Runtime, dataset: DatasetRef, fields: Json, report: ImportReport
) -> None:
    """An import only adds, so a name that has a document keeps it."""
    head = {name: value for name, value in fields.items() if name != "passages"}
    rows = await in_thread(_rows, head["title"] or head["name"], fields["passages"])
    async with runtime.db.write() as session:
        await lock_dataset(session, dataset)
        if await erased_among(session, dataset.id, [head["id"]]):
            report.pass_over(ERASED)
            return
        await next_revision(session, dataset.id, PASSAGES.corpus)
        new = insert(Document).values(dataset_id=dataset.id, **head).on_conflict_do_nothing()
        if document := await session.scalar(new.returning(Document)):
            await replace_passages(session, runtime, dataset, document, rows)
            report.imported.documents += 1
            return
        stored = select(Document.sha256).filter_by(dataset_id=dataset.id, name=head["name"])
        if await session.scalar(stored) != head["sha256"]:
            report.pass_over(OTHER_VERSION)


def _rows(title: str, passages: Sequence[ExportedPassage]) -> list[Json]:
    return [
        passage_row(title, position, passage.headings, passage.page, passage.content)
        | {"id": passage.id, "created_at": passage.created_at, "received_at": passage.received_at}
        for position, passage in enumerate(passages)
    ]
