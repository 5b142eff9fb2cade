"""pytest fixtures that give a client on a real, throwaway Memshelf server.

pytest loads this package in every run, so it imports the client only when a fixture is used.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from memshelf_client import AsyncMemshelf, Memshelf

    from pytest_memshelf.server import Project, Server


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("memshelf_command", "The path of the `memshelf` command that the fixtures start.")


@pytest.fixture(scope="session")
def memshelf_settings() -> dict[str, str]:
    """Environment variables for the Memshelf server. Override it in conftest.py to set some."""
    return {}


@pytest.fixture(scope="session")
def memshelf_server(
    pytestconfig: pytest.Config, memshelf_settings: dict[str, str]
) -> Iterator["Server"]:
    """A Memshelf server on a temporary data folder, which lasts for the test session."""
    from pytest_memshelf.server import find_command, running_server

    command = find_command(pytestconfig.getini("memshelf_command"), pytestconfig.rootpath)
    with running_server(command, memshelf_settings) as server:
        yield server


@pytest.fixture
def memshelf_project(
    memshelf_server: "Server", monkeypatch: pytest.MonkeyPatch
) -> Iterator["Project"]:
    """An empty Memshelf project. MEMSHELF_BASE_URL and MEMSHELF_API_KEY point at it."""
    with memshelf_server.project() as project:
        monkeypatch.setenv("MEMSHELF_BASE_URL", project.base_url)
        monkeypatch.setenv("MEMSHELF_API_KEY", project.api_key)
        yield project


@pytest.fixture
def memshelf(memshelf_project: "Project") -> Iterator["Memshelf"]:
    """A Memshelf client for an empty project."""
    from memshelf_client import Memshelf

    with Memshelf(memshelf_project.api_key, memshelf_project.base_url, trust_env=False) as client:
        yield client


@pytest.fixture
def async_memshelf(memshelf_project: "Project") -> "AsyncMemshelf":
    """An AsyncMemshelf client for the same project as the `memshelf` fixture."""
    from httpx import Limits
    from memshelf_client import AsyncMemshelf

    # With no connection kept open, it needs no closing and works in any plugin's event loop.
    return AsyncMemshelf(
        memshelf_project.api_key,
        memshelf_project.base_url,
        trust_env=False,
        limits=Limits(max_keepalive_connections=0),
    )
