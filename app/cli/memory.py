"""Commands that import, export and reprocess memory."""

import sys
from contextlib import nullcontext
from pathlib import Path

from pydantic.alias_generators import to_snake
from sqlalchemy import select

from app.cli.agents.folders import as_one_file
from app.cli.datasets import checked, existing, finish_jobs, opened, progress_bars
from app.cli.documents import import_documents, is_document
from app.config.settings import Settings
from app.database.models import Dataset
from app.kit.errors import BadRequest
from app.kit.files import written_whole
from app.kit.terminal import terminal
from app.memory.documents.parser_process import SUFFIXES
from app.memory.episodes import service as episodes
from app.runtime import Caller, Runtime
from app.tenancy.audit.service import local_actor, record
from app.tenancy.datasets.service import readable
from app.transfer.exporting.service import export_dataset
from app.transfer.importing.records import MEM0_SHARED, UnreadableFile
from app.transfer.importing.schemas import (
    ERASED,
    OTHER_VERSION,
    REPLACED,
    DocumentImportOptions,
    ImportOptions,
    ImportReport,
)
from app.transfer.importing.service import BadRecords, import_file

_BAD_SHOWN = 20


async def import_(
    settings: Settings,
    project: str | None,
    dataset: str | None,
    file: Path,
    options: ImportOptions,
    document_options: DocumentImportOptions,
    *,
    as_documents: bool | None,
    wait: bool,
    as_json: bool,
) -> None:
    """If `as_documents` is None, the file decides."""
    dataset = MEM0_SHARED if dataset is None else checked(dataset)
    if not (file.is_file() or file.is_dir()):
        raise BadRequest(f"There is no file or folder {file}")
    async with opened(settings, project) as (runtime, caller):
        if as_documents is None:
            as_documents = await is_document(runtime, caller, dataset, file)
        if as_documents:
            await import_documents(
                runtime, caller, dataset, file, document_options, wait=wait, as_json=as_json
            )
        else:
            await _import_records(
                runtime, caller, dataset, file, options, wait=wait, as_json=as_json
            )


async def _import_records(
    runtime: Runtime,
    caller: Caller,
    dataset: str,
    file: Path,
    options: ImportOptions,
    *,
    wait: bool,
    as_json: bool,
) -> None:
    try:
        with as_one_file(file) as path, progress_bars() as progress:
            bar = progress.add_task("Importing", total=None, visible=not options.dry_run)
            report = await import_file(
                runtime,
                caller,
                dataset,
                path,
                options,
                lambda done, total: progress.update(bar, completed=done, total=total),
            )
    except BadRecords as error:
        _list_bad(error.report)
        raise BadRequest("Nothing was imported. Mend the file, or add --skip-bad.") from None
    except UnreadableFile as error:
        raise BadRequest(f"{error}{_flag_for(error.option)}") from None
    if not options.dry_run:
        await _audit(runtime, caller, "import_dataset", dataset, report.audit_details())
    _list_bad(report)
    print(
        report.model_dump_json(by_alias=True, indent=2) if as_json else _summary(report),
        flush=True,
    )
    if report.found.notes and file.suffix.lower() in SUFFIXES:
        terminal.print(
            "These are notes, so importing an edited file adds to them. For a file that is to "
            "replace its earlier version, such as a handbook, use --format document."
        )
    if report.bad_count and not options.skip_bad:
        raise BadRequest("The file has bad records. Mend it, or import with --skip-bad.")
    if wait and not options.dry_run and any(dict(report.found).values()):
        await finish_jobs(runtime, caller, list(report.datasets) or [dataset])


async def _audit(
    runtime: Runtime, caller: Caller, action: str, dataset: str, counts: dict[str, int]
) -> None:
    async with runtime.db.write() as session:
        await record(
            session,
            local_actor(),
            action,
            project_id=caller.project_id,
            dataset=dataset,
            details=counts,
        )


def _flag_for(option: str | None) -> str:
    return f" (--{to_snake(option).replace('_', '-')})" if option else ""


def _list_bad(report: ImportReport) -> None:
    for bad in report.bad[:_BAD_SHOWN]:
        terminal.print(f"{bad.position}: {bad.message}{_flag_for(bad.option)}")
    if report.bad_count > _BAD_SHOWN:
        terminal.print(
            f"... and {report.bad_count - _BAD_SHOWN} more. --dry-run --json lists them."
        )


def _summary(report: ImportReport) -> str:
    counts = report.found if report.dry_run else report.imported
    named = [f"{n} {kind[:-1] if n == 1 else kind}" for kind, n in counts if n] or ["nothing new"]
    names = list(report.datasets) or [report.dataset]
    whose = f"{len(names)} datasets" if len(names) > 1 else names[0]
    lines = [f"{'Found' if report.dry_run else 'Imported'} {', '.join(named)} for {whose}."]
    known = sum(n - getattr(counts, kind) for kind, n in report.found if kind != "threads")
    known -= sum(report.passed_over.get(reason, 0) for reason in (ERASED, OTHER_VERSION, REPLACED))
    if known:
        lines.append(f"Already there: {known}.")
    if report.bad_count:
        lines.append(f"Bad records: {report.bad_count}.")
    lines += [f"Passed over {reason}: {count}." for reason, count in report.passed_over.items()]
    return "\n".join(lines + report.assumptions)


async def export(
    settings: Settings, project: str | None, dataset: str, output: Path | None
) -> None:
    async with opened(settings, project) as (runtime, caller):
        await existing(runtime, caller, dataset)
        await _audit(runtime, caller, "export", dataset, {})
        with written_whole(output) if output else nullcontext(sys.stdout.buffer) as file:
            async for chunk in export_dataset(runtime.db, caller, dataset):
                file.write(chunk)


async def reprocess(
    settings: Settings, project: str | None, dataset: str | None, *, wait: bool
) -> None:
    async with opened(settings, project) as (runtime, caller):
        if dataset is None:
            async with runtime.db.read() as session:
                names = list(await session.scalars(select(Dataset.name).where(readable(caller))))
        else:
            names = [(await existing(runtime, caller, dataset)).name]
        queued = sum([await episodes.reprocess(runtime, caller, name) for name in names])
        print(f"Queued {queued} episode(s) in {len(names)} dataset(s).", flush=True)
        if wait:
            await finish_jobs(runtime, caller, names)
