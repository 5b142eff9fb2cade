"""Builds the TypeScript SDK once in a run, however many test processes need it."""

import fcntl
import os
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
