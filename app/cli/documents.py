"""Commands for documents."""

from pathlib import Path

from sqlalchemy import exists, select

from app.cli.agents.folders import has_transcripts
from app.cli.datasets import existing, finish_jobs, opened, progress_bars
from app.config.settings import Settings
from app.database.models import Document
from app.database.statements import is_in
from app.kit.errors import BadRequest
from app.kit.terminal import terminal
from app.memory.documents import service
from app.memory.documents.parser_process import SUFFIXES
from app.memory.documents.schemas import DocumentFilter, DocumentPage, composed
from app.runtime import Caller, Runtime
from app.tenancy.audit.service import local_actor
from app.tenancy.datasets.service import find_dataset
from app.text.cleaning import clean_text
from app.transfer.importing.document_files import DocumentImport, erase_recorded
from app.transfer.importing.formats import NOTE_SUFFIXES
from app.transfer.importing.schemas import DocumentImportOptions, DocumentReport


async def is_document(runtime: Runtime, caller: Caller, dataset_name: str, path: Path) -> bool:
    """Markdown and text are notes, unless the dataset has a document of that name."""
    if path.is_dir():
        return not has_transcripts(path)
    if path.suffix.lower() in set(SUFFIXES).difference(NOTE_SUFFIXES):
        return True
    async with runtime.db.read() as session:
        if not (dataset := await find_dataset(session, caller, dataset_name)):
            return False
        name = composed(clean_text(path.name))
        named = exists().where(Document.dataset_id == dataset.id, Document.name == name)
        return bool(await session.scalar(select(named)))


async def import_documents(
    runtime: Runtime,
    caller: Caller,
    dataset: str,
    path: Path,
    options: DocumentImportOptions,
    *,
    wait: bool,
    as_json: bool,
) -> None:
    with progress_bars() as progress:
        bar = progress.add_task("Reading", total=None)
        report = await DocumentImport(runtime, caller, dataset, path, options).run(
            local_actor(), lambda done, total: progress.update(bar, completed=done, total=total)
        )
    for name in report.unsupported:
        terminal.print(f"Passed over {name}: it is not in a format of documents.")
    for line in (*report.warnings, *report.failed.values()):
        terminal.print(line)
    print(
        report.model_dump_json(by_alias=True, indent=2) if as_json else _summary(report), flush=True
    )
    stored = report.added or report.replaced or report.unchanged
    if wait and stored and not options.dry_run:
        await finish_jobs(runtime, caller, [dataset])
    if report.failed and not (options.skip_bad and stored):
        raise BadRequest(f"{len(report.failed)} file(s) could not be read.")


def _summary(report: DocumentReport) -> str:
    changes = {"added": report.added, "replaced": report.replaced, "removed": report.removed}
    lines = [f"{change.title()} {name}" for change, names in changes.items() for name in names]
    outcomes = changes | {"unchanged": report.unchanged, "failed": list(report.failed)}
    counts = ", ".join(f"{len(names)} {outcome}" for outcome, names in outcomes.items() if names)
    lines.append(f"Documents of {report.dataset}: {counts or 'none'}.")
    return "\n".join(lines + ["That was a dry run, so nothing was changed."] * report.dry_run)


async def list_documents(
    settings: Settings, project: str | None, dataset: str, query: DocumentFilter, *, as_json: bool
) -> None:
    async with opened(settings, project) as (runtime, caller):
        await existing(runtime, caller, dataset)
        documents = []
        while True:
            async with runtime.db.read() as session:
                page = await service.list_documents(session, caller, dataset, query)
            documents += page.documents
            if page.next_cursor is None:
                break
            query.cursor = page.next_cursor
    documents.sort(key=lambda document: document.name)
    if as_json:
        whole = DocumentPage(documents=documents, next_cursor=None)
        print(whole.model_dump_json(by_alias=True, indent=2, include={"documents"}))
    elif documents:
        for each in documents:
            print(
                f"{each.updated_at:%Y-%m-%d %H:%M}  {each.passage_count:>5} passages  {each.name}"
            )
    else:
        terminal.print("There are no such documents.")


async def delete_documents(
    settings: Settings, project: str | None, dataset: str, names: list[str]
) -> None:
    """All of them or, if one is not there, none."""
    wanted = {composed(clean_text(name)) for name in names}
    async with opened(settings, project) as (runtime, caller):
        await existing(runtime, caller, dataset)
        async with runtime.db.write() as session:
            which = is_in(Document.name, wanted)
            erased = await erase_recorded(session, caller, local_actor(), dataset, which)
            if missing := wanted.difference(erased):
                raise BadRequest(
                    f"Nothing was deleted, as {dataset} has no document {min(missing)!r}. "
                    "`memshelf list-documents` gives the names."
                )
    print("\n".join(f"Deleted {name}" for name in erased))
