"""Commands that put memory in and get it out."""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from pathlib import Path

from pydantic import TypeAdapter
from pydantic.alias_generators import to_snake
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from sqlalchemy import select

from app.config.settings import Settings
from app.database.models import Dataset
from app.database.models.enums import JobStatus
from app.jobs.schemas import JobFilter
from app.jobs.service import list_jobs, wait_for_jobs
from app.kit.errors import BadRequest, MemshelfError
from app.kit.files import written_whole
from app.kit.schemas import DatasetName
from app.kit.terminal import terminal
from app.memory.episodes import service as episodes
from app.memory.recall import service as recalling
from app.memory.recall.schemas import RecallRequest
from app.runtime import Caller, Runtime, open_runtime
from app.server.fallback_worker import work_unless_served
from app.tenancy.audit.service import local_actor, record
from app.tenancy.datasets.service import DatasetRef, find_dataset, readable
from app.tenancy.projects.service import project_named
from app.transfer.exporting.service import export_dataset
from app.transfer.importing.records import MEM0_SHARED, UnreadableFile
from app.transfer.importing.schemas import ERASED, OTHER_VERSION, ImportOptions, ImportReport
from app.transfer.importing.service import BadRecords, import_file

_BAD_SHOWN = 20


@asynccontextmanager
async def _opened(settings: Settings, project: str | None) -> AsyncIterator[tuple[Runtime, Caller]]:
    async with open_runtime(settings) as runtime:
        async with runtime.db.write() as session:
            caller = Caller((await project_named(session, project)).id, "api")
        yield runtime, caller


async def _existing(runtime: Runtime, caller: Caller, dataset_name: str) -> DatasetRef:
    """On the command line, an unknown dataset is most likely a typing mistake."""
    async with runtime.db.read() as session:
        if dataset := await find_dataset(session, caller, _checked(dataset_name)):
            return dataset
        names = await session.scalars(select(Dataset.name).where(readable(caller)).limit(10))
    raise BadRequest(
        f"There is no dataset {dataset_name!r}. Known: {', '.join(names) or 'none yet'}"
    )


def _checked(dataset: str) -> str:
    return TypeAdapter(DatasetName).validate_python(dataset)


def _progress() -> Progress:
    columns = (
        TextColumn("{task.description}"),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
    )
    return Progress(*columns, console=terminal)


async def import_(
    settings: Settings,
    project: str | None,
    dataset: str | None,
    file: Path,
    options: ImportOptions,
    *,
    wait: bool,
    as_json: bool,
) -> None:
    dataset = MEM0_SHARED if dataset is None else _checked(dataset)
    if not file.is_file():
        raise BadRequest(f"There is no file {file}")
    async with _opened(settings, project) as (runtime, caller):
        try:
            with _progress() as progress:
                bar = progress.add_task("Importing", total=None, visible=not options.dry_run)
                report = await import_file(
                    runtime,
                    caller,
                    dataset,
                    file,
                    options,
                    lambda done, total: progress.update(bar, completed=done, total=total),
                )
        except BadRecords as error:
            _list_bad(error.report)
            raise BadRequest("Nothing was imported. Mend the file, or add --skip-bad.") from None
        except UnreadableFile as error:
            raise BadRequest(f"{error}{_flag_for(error.option)}") from None
        _list_bad(report)
        print(
            report.model_dump_json(by_alias=True, indent=2) if as_json else _summary(report),
            flush=True,
        )
        if report.bad_count and not options.skip_bad:
            raise BadRequest("The file has bad records. Mend it, or import with --skip-bad.")
        if wait and not options.dry_run and any(dict(report.found).values()):
            await _wait_for_jobs(runtime, caller, list(report.datasets) or [dataset])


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
    known -= sum(report.passed_over.get(reason, 0) for reason in (ERASED, OTHER_VERSION))
    if known:
        lines.append(f"Already there: {known}.")
    if report.bad_count:
        lines.append(f"Bad records: {report.bad_count}.")
    lines += [f"Passed over {reason}: {count}." for reason, count in report.passed_over.items()]
    return "\n".join(lines + report.assumptions)


async def _wait_for_jobs(runtime: Runtime, caller: Caller, datasets: list[str]) -> None:
    """Wait for the datasets' jobs, and run them here if no server does."""
    failed = 0
    async with work_unless_served(runtime, sweeping=False):
        with _progress() as progress:
            bar = progress.add_task("Indexing and extracting", total=None)
            for dataset_name in datasets:
                dataset = await _existing(runtime, caller, dataset_name)
                most = 0
                while (state := await wait_for_jobs(runtime.db, dataset.id, 0.3)).pending:
                    most = max(most, state.pending)
                    progress.update(bar, completed=most - state.pending, total=most)
                progress.update(bar, completed=most or 1, total=most or 1)
                failed += state.failed
    if failed:
        async with runtime.db.read() as session:
            [job] = (
                await list_jobs(session, caller, JobFilter(status=JobStatus.FAILED, limit=1))
            ).jobs
        raise MemshelfError(
            f"{failed} background job(s) failed, the last with {job.last_error}. The messages are "
            "stored and can be searched. Once that is put right, run: memshelf reprocess"
        )


async def recall(
    settings: Settings, project: str | None, request: RecallRequest, *, as_json: bool
) -> None:
    async with _opened(settings, project) as (runtime, caller):
        await _existing(runtime, caller, request.dataset)
        if request.rerank:
            await runtime.providers.reranker.load()
        reply = await recalling.recall(runtime, caller, request)
    if reply.degraded:
        terminal.print(f"Degraded: {', '.join(reply.degraded)}")
    if as_json:
        print(reply.model_dump_json(by_alias=True, indent=2))
    elif reply.context:
        print(reply.context)
    else:
        terminal.print("Nothing that is remembered bears on that.")


async def export(
    settings: Settings, project: str | None, dataset: str, output: Path | None
) -> None:
    async with _opened(settings, project) as (runtime, caller):
        await _existing(runtime, caller, dataset)
        async with runtime.db.write() as session:
            await record(
                session, local_actor(), "export", project_id=caller.project_id, dataset=dataset
            )
        with written_whole(output) if output else nullcontext(sys.stdout.buffer) as file:
            async for chunk in export_dataset(runtime.db, caller, dataset):
                file.write(chunk)


async def reprocess(
    settings: Settings, project: str | None, dataset: str | None, *, wait: bool
) -> None:
    async with _opened(settings, project) as (runtime, caller):
        if dataset is None:
            async with runtime.db.read() as session:
                names = list(await session.scalars(select(Dataset.name).where(readable(caller))))
        else:
            names = [(await _existing(runtime, caller, dataset)).name]
        queued = sum([await episodes.reprocess(runtime, caller, name) for name in names])
        print(f"Queued {queued} episode(s) in {len(names)} dataset(s).", flush=True)
        if wait:
            await _wait_for_jobs(runtime, caller, names)
