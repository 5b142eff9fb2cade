"""Runs the real command, in a folder of its own."""

import os
import re
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2

from benchmarks.server import MEMSHELF
from tests.support.service import bearer


@dataclass
class Server:
    process: subprocess.Popen
    banner: str
    http: httpx2.Client

    def use_key(self, text):
        self.http.headers.update(bearer(re.search(r"ms_[0-9a-f]{64}", text)[0]))


@dataclass
class Shell:
    folder: Path

    @property
    def data(self):
        return self.folder / "data"

    def environment(self, **settings):
        return os.environ | {"MEMSHELF_DATA_DIR": str(self.data), "PORT": "0"} | settings

    def run(self, *arguments, code=0, **settings):
        done = self._completed(arguments, code, settings)
        return done.stderr if code else done.stdout

    def run_listing_imports(self, *arguments, **settings):
        """Its output, and the modules that it imported."""
        done = self._completed(arguments, 0, settings | {"PYTHONPROFILEIMPORTTIME": "1"})
        return done.stdout, set(re.findall(r"^import time:.*\| +(\S+)$", done.stderr, re.MULTILINE))

    def _completed(self, arguments, code, settings):
        done = subprocess.run(
            [MEMSHELF, *arguments],
            cwd=self.folder,
            env=self.environment(**settings),
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == code, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    @contextmanager
    def serving(self, **settings):
        command = [MEMSHELF, "serve"]
        with subprocess.Popen(
            command, cwd=self.folder, env=self.environment(**settings), stdout=subprocess.PIPE
        ) as process:
            try:
                banner = process.stdout.read1().decode()
                with httpx2.Client(
                    base_url=re.search(r"http://\S+", banner)[0], trust_env=False, timeout=60
                ) as http:
                    http.get("/health").raise_for_status()
                    yield Server(process, banner, http)
            finally:
                process.terminate()

    @property
    def postgres_pid(self):
        file = self.data / "postgres" / "postmaster.pid"
        return int(file.read_text().split()[0]) if file.exists() else None
