"""How a command reaches a project's datasets, and waits for their jobs."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from pydantic import TypeAdapter
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from sqlalchemy import select

from app.config.settings import Settings
from app.database.models import Dataset
from app.jobs.capped import cap_error
from app.jobs.service import last_failure, wait_for_jobs
from app.kit.errors import BadRequest, MemshelfError
from app.kit.schemas import DatasetName
from app.kit.terminal import terminal
from app.runtime import Caller, Runtime, open_runtime
from app.tenancy.datasets.service import DatasetRef, find_dataset, readable
from app.tenancy.projects.service import project_named


@asynccontextmanager
async def opened(settings: Settings, project: str | None) -> AsyncIterator[tuple[Runtime, Caller]]:
    async with open_runtime(settings) as runtime:
        yield runtime, await caller_in(runtime, project)


async def caller_in(runtime: Runtime, project: str | None) -> Caller:
    async with runtime.db.write() as session:
        return Caller((await project_named(session, project)).id, "api")


async def existing(runtime: Runtime, caller: Caller, dataset_name: str) -> DatasetRef:
    """On the command line, an unknown dataset is most likely a typing mistake."""
    async with runtime.db.read() as session:
        if dataset := await find_dataset(session, caller, checked(dataset_name)):
            return dataset
        names = await session.scalars(select(Dataset.name).where(readable(caller)).limit(10))
    raise BadRequest(
        f"There is no dataset {dataset_name!r}. Known: {', '.join(names) or 'none yet'}"
    )


def checked(dataset: str) -> str:
    return TypeAdapter(DatasetName).validate_python(dataset)


def progress_bars() -> Progress:
    columns = (
        TextColumn("{task.description}"),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
    )
    return Progress(*columns, console=terminal)


async def _must_not_be_capped(runtime: Runtime, dataset: DatasetRef) -> None:
    async with runtime.db.read() as session:
        if error := await cap_error(session, dataset.id):
            raise MemshelfError(
                f"Background work is waiting, with {error} The text is stored and can be "
                "searched, and a running server resumes the work by itself."
            )


async def finish_jobs(runtime: Runtime, caller: Caller, datasets: list[str]) -> None:
    """Wait for the datasets' jobs, and run them here if no server does."""
    # It imports every job's handler, which commands that only read have no use for.
    from app.server.fallback_worker import work_unless_served

    failed, error = 0, None
    async with work_unless_served(runtime, sweeping=False):
        with progress_bars() as progress:
            bar = progress.add_task("Indexing and extracting", total=None)
            for dataset_name in datasets:
                dataset = await existing(runtime, caller, dataset_name)
                most = 0
                while (state := await wait_for_jobs(runtime.db, dataset.id, 0.3)).pending:
                    await _must_not_be_capped(runtime, dataset)
                    most = max(most, state.pending)
                    progress.update(bar, completed=most - state.pending, total=most)
                progress.update(bar, completed=most or 1, total=most or 1)
                if state.failed:
                    failed += state.failed
                    async with runtime.db.read() as session:
                        error = await last_failure(session, dataset.id) or error
    if failed:
        raise MemshelfError(
            f"{failed} background job(s) failed, the last with {error}. The text is "
            "stored and can be searched. Once that is put right, run: memshelf reprocess"
        )
