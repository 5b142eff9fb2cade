"""Records what a release offers and stores, in a new folder beside this file.

uv run python -m tests.released.record CHECKOUT NAME

CHECKOUT holds the release, after `uv sync`, and NAME is its commit. It needs Node.js. A table or a
kind of job that is new in the release needs a step in `recording/` that fills it.
"""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.released.calls import answer
from tests.released.receiver import receiving
from tests.released.recording import memory, unfinished
from tests.released.recording.accounts import write_accounts
from tests.released.recording.directions import settle_directions
from tests.released.recording.reading import DATASETS, calls_to_record
from tests.released.recording.release import Release
from tests.released.releases import HERE, write
from tests.released.surfaces import data_folder, sdks, served

# Longer than a server takes to write out the logs that it holds back.
_LOG_SECONDS = 3


async def record_data(release, target, refusing_url):
    """What is at `refusing_url` stands in for a webhook's receiver and for a language model."""
    model = {
        "MEMSHELF_LLM": "openai",
        "MEMSHELF_LLM_BASE_URL": refusing_url,
        "MEMSHELF_LLM_MODEL": "a-model",
    }
    async with release.serving():
        project = await write_accounts(release)
        repeatable = await memory.write_memory(release)
    async with release.serving(**model):
        await unfinished.fail_a_job(release)
    secret = await unfinished.interrupt_an_extraction(release, project, refusing_url)
    async with release.serving(**model, MEMSHELF_WORKERS="0"):
        await unfinished.queue_the_rest(release)
        for number, dataset in enumerate(DATASETS, 1):
            file = target / f"export-{number}.json"
            release.run("export", "--project", "Shop", "--dataset", dataset, "--output", file)
        calls = [*await calls_to_record(release, project), repeatable]
        for call in calls:
            call["answer"] = await answer(release.http, call, release.tokens)
        # From here on nothing changes, so the dump and the backup hold the same rows.
        await asyncio.sleep(_LOG_SECONDS)
        (target / "database.sql.gz").write_bytes(release.dump())
        release.run("backup", target / "backup.zip")
    answers = {
        "tokens": release.tokens | {"webhook secret": secret},
        "questions": memory.QUESTIONS + unfinished.QUESTIONS,
        "questions for a database": unfinished.QUESTIONS_FOR_A_DATABASE,
        "calls": calls,
    }
    write(target, "answers", answers)


async def surfaces_of(release):
    async with release.serving(MEMSHELF_WORKERS="0") as url:
        routes = await served.routes(release.http, release.bearer("admin"))
        metrics = await served.metrics(release.http)
        mcp = await served.mcp(url, release.bearer("key"))
    command = [release.program("python"), "-P", HERE / "surfaces" / "internals.py"]
    internals = json.loads(subprocess.check_output(command))
    built = shutil.ignore_patterns("node_modules", "dist")
    sdk = shutil.copytree(release.checkout / "sdk", release.folder / "sdk", ignore=built)
    typescript = sdk / "typescript"
    subprocess.run(["npm", "ci", "--no-audit", "--no-fund"], cwd=typescript, check=True)
    (home := release.folder / "home").mkdir()
    return internals | {
        "routes": routes,
        "metrics": metrics,
        "mcp": mcp,
        "python-sdk": settle_directions(sdks.python(release.checkout), routes),
        "typescript-sdk": settle_directions(sdks.typescript(typescript), routes),
        "data-folder": data_folder.layout(release.program("memshelf"), home),
    }


async def record(checkout, target):
    with TemporaryDirectory() as scratch, receiving(400) as (refusing_url, _):
        release = Release(checkout, Path(scratch))
        (draft := release.folder / "recorded").mkdir()
        await record_data(release, draft, refusing_url)
        for name, surface in (await surfaces_of(release)).items():
            write(draft, name, surface)
        shutil.copytree(draft, target, copy_function=shutil.copyfile)


def forget_own_settings():
    """A developer's own key or database must never be used. Only where downloads live is kept."""
    kept = ("MEMSHELF_CACHE_DIR", "MEMSHELF_POSTGRES_BIN")
    ours = ("MEMSHELF_", "GEMINI_", "GOOGLE_", "OPENAI_", "ADMIN_", "DATABASE_URL", "MIGRATE_")
    for name in list(os.environ):
        if name.startswith((*ours, "PYTHONPATH")) and name not in kept:
            del os.environ[name]


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    if (HERE / sys.argv[2]).exists():
        sys.exit(f"{sys.argv[2]} is already recorded.")
    forget_own_settings()
    asyncio.run(record(Path(sys.argv[1]).resolve(), HERE / sys.argv[2]))
