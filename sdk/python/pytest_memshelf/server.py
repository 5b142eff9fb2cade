"""Starts `memshelf serve` with none of the user's own settings, and makes projects on it."""

import os
import re
import secrets
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import httpx
import pytest

# What could lead the server to the user's database, provider or collector, or to their app's code.
_DROPPED = re.compile(
    r"(MEMSHELF|GEMINI|GOOGLE|OPENAI|OTEL|PROMETHEUS|ADMIN)_.*|PG.*"
    r"|DATABASE_URL|HOST|PORT|CORS_ORIGIN|MIGRATE_ON_START|PYTHONPATH|PYTHONHOME",
    re.IGNORECASE,
)
# These only say where downloads are kept.
_KEPT = ("MEMSHELF_CACHE_DIR", "MEMSHELF_BUNDLE_DIR", "MEMSHELF_POSTGRES_BIN")


@dataclass(frozen=True)
class Project:
    id: str
    base_url: str
    api_key: str


@dataclass(frozen=True)
class Server:
    base_url: str
    # Signed in as the admin, for the routes under /dashboard.
    admin: httpx.Client

    @contextmanager
    def project(self) -> Iterator[Project]:
        """Deleting it afterwards also ends its background work."""
        project_id = _post(self.admin, "/dashboard/projects", name="test")["project"]["id"]
        try:
            key = _post(self.admin, "/dashboard/api-keys", name="test", projectId=project_id)["key"]
            yield Project(project_id, self.base_url, key)
        finally:
            self.admin.delete(f"/dashboard/projects/{project_id}").raise_for_status()


def _post(http: httpx.Client, path: str, **body: str) -> Any:
    return http.post(path, json=body).raise_for_status().json()


def find_command(configured: str, root: Path) -> Path:
    if configured:
        found = shutil.which(root / Path(configured).expanduser())
    else:
        found = shutil.which(Path(sys.executable).with_name("memshelf")) or shutil.which("memshelf")
    if found is None:
        pytest.fail(
            f"The Memshelf server's command, {configured or 'memshelf'}, was not found. Run `uv "
            "tool install .` in a clone of Memshelf, or set pytest's memshelf_command to its path.",
            pytrace=False,
        )
    return Path(found).absolute()


def _environment(settings: Mapping[str, str]) -> dict[str, str]:
    inherited = {k: v for k, v in os.environ.items() if not _DROPPED.fullmatch(k)}
    downloads = {k: str(Path(v).expanduser().absolute()) for k in _KEPT if (v := os.environ.get(k))}
    ours = {"MEMSHELF_ENV_FILE": "none", "MEMSHELF_LOG_LEVEL": "warning"}
    return inherited | downloads | ours | dict(settings)


@contextmanager
def running_server(command: Path, settings: Mapping[str, str]) -> Iterator[Server]:
    admin = {"ADMIN_USERNAME": "admin", "ADMIN_PASSWORD": secrets.token_hex()}
    with (
        TemporaryFile("w+") as log,
        subprocess.Popen(
            [sys.executable, "-I", Path(__file__).with_name("supervisor.py"), command],
            env=_environment(settings) | admin,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            # Ctrl-C is for pytest alone, whose teardown still needs the server.
            start_new_session=True,
        ) as supervisor,
    ):
        try:
            assert supervisor.stdout
            if not (url := re.search(r"http://\S+", supervisor.stdout.readline())):
                log.seek(0)
                pytest.fail(f"The Memshelf server did not start:\n{log.read()}", pytrace=False)
            with httpx.Client(base_url=url[0], timeout=120, trust_env=False) as http:
                login = _post(
                    http, "/auth/login", username="admin", password=admin["ADMIN_PASSWORD"]
                )
                http.headers["Authorization"] = f"Bearer {login['token']}"
                yield Server(url[0], http)
        finally:
            supervisor.communicate("stop\n")
