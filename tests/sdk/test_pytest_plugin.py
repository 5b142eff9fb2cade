"""Runs a user's tests in a real pytest, which finds the plugin by its entry point."""

import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest

from tests.sdk.building import SDK
from tests.support.service import eventually

PAGE = SDK.parent / "docs" / "how-to" / "test-your-app.md"
EXAMPLE, CONFTEST = re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)
MORE = """
import asyncio

from memshelf_client import Memshelf


def test_every_client_reaches_the_test_s_project(memshelf, async_memshelf):
    for _ in range(2):
        asyncio.run(async_memshelf.create_thread("ana"))
    assert len(list(memshelf.list_threads())) == len(list(Memshelf().list_threads())) == 2


def test_that_fails(memshelf):
    assert memshelf.health() is None
"""
WAITING = """
import signal
import sys
import time


def test_the_client_is_not_imported_until_it_is_used():
    assert "memshelf_client" not in sys.modules


def test_waits(memshelf):
    # A shell starts a background job with this signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    print("waiting", flush=True)
    time.sleep(300)
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    options = ["--quiet", "--no-deps", "--python", sys.executable, "--target", folder]
    subprocess.run(["uv", "pip", "install", *options, SDK / "python"], check=True)
    return folder


@pytest.fixture
def temporary():
    """Where the plugin makes its folders."""
    with TemporaryDirectory() as folder:
        yield Path(folder)


@pytest.fixture
def run_pytest(installed, tmp_path, temporary):
    # None of the user's own settings would work, so the server must take none of them.
    theirs = {
        "DATABASE_URL": "mysql://theirs",
        "MEMSHELF_LLM": "openai",
        "gemini_api_key": "theirs",
        "GEMINI_TIMEOUT_MS": "theirs",
        "MEMSHELF_DATA_DIR": str(tmp_path / "theirs"),
    }
    (tmp_path / ".env").write_text("MEMSHELF_WORKERS=theirs\n")
    environment = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")} | theirs
    environment |= {"PYTHONPATH": str(installed), "TMPDIR": str(temporary)}

    @contextmanager
    def run(*options):
        slow = ["-pno:schemathesis", "-pno:langsmith_plugin", "-pno:hypothesispytest"]
        command = [sys.executable, "-m", "pytest", "-q", *slow, *options]
        with subprocess.Popen(
            command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    return run


def servers_folders(temporary):
    return list(temporary.glob("memshelf-test-*"))


def test_the_how_to_s_example_passes_under_xdist(run_pytest, tmp_path, temporary):
    (tmp_path / "test_memory.py").write_text(EXAMPLE + MORE)
    with run_pytest("--numprocesses=1") as process:
        output = process.communicate()[0]
    assert "1 failed, 3 passed" in output, output
    assert "FAILED test_memory.py::test_that_fails" in output
    assert not servers_folders(temporary)
    assert not (tmp_path / "theirs").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
async def test_an_interrupted_run_leaves_nothing(run_pytest, tmp_path, temporary, number):
    (tmp_path / "conftest.py").write_text(CONFTEST)
    (tmp_path / "test_waiting.py").write_text(WAITING)
    with run_pytest("-s") as process:
        assert process.stdout.readline() == ".waiting\n"
        started = psutil.Process(process.pid).children(recursive=True)
        assert "postgres" in [each.name() for each in started[:3]]
        assert servers_folders(temporary)
        process.send_signal(number)
        process.communicate(timeout=120)
    await eventually(lambda: not servers_folders(temporary))
    await eventually(lambda: not any(map(is_running, started)))


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
