"""Builds the TypeScript SDK once in a run, and compiles and runs programs that use an SDK."""

import asyncio
import fcntl
import os
import subprocess
from pathlib import Path

from tests.support.programs import npm_install

SDK = Path(__file__).parents[2] / "sdk"


def built_typescript(tmp_path_factory):
    folder = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        folder = folder.parent
    with (folder / "typescript.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (done := folder / "typescript.built").exists():
            npm_install(SDK / "typescript")
            done.touch()
    return SDK / "typescript"


def node_with_ai(version):
    """The command for a program in which `ai` is this version of the AI SDK."""
    return ["node", *(["--import", "./test/use-ai-7.mjs"] if version == 7 else [])]


async def run(command, environment=None, **options):
    done = await asyncio.to_thread(
        subprocess.run, command, env=environment, capture_output=True, text=True, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


async def compiled(typescript, folder, sources):
    """Each source, by its name, as a program of a project that has installed the SDK."""
    modules = folder / "node_modules"
    modules.mkdir()
    (modules / "memshelf-client").symlink_to(typescript)
    for package in (typescript / "node_modules").iterdir():
        (modules / package.name).symlink_to(package)
    files = {name: folder / f"program{number}.mts" for number, name in enumerate(sources)}
    for name, path in files.items():
        path.write_text(sources[name])
    options = ["--strict", "--skipLibCheck", "--module", "nodenext"]
    await run([modules / ".bin/tsc", *options, *files.values()], cwd=folder)
    return {name: path.with_suffix(".mjs") for name, path in files.items()}
