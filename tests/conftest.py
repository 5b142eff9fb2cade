"""One embedded Postgres for the run. Each test gets a project, or a database, of its own."""

import asyncio
import os
from contextlib import AsyncExitStack
from functools import partial
from uuid import uuid4

import pytest
import uvloop
from hypothesis import settings

from app.config.settings import Settings
from app.database.embedded import embedded_postgres
from app.database.engine import Database
from app.database.migrate import prepare_database
from app.providers.local import transformer
from app.tenancy.accounts import passwords
from benchmarks import cluster
from benchmarks.database import fetch
from benchmarks.provider import listening
from tests.support.commands import Shell
from tests.support.service import running_service
from tests.support.stand_in import KEY, StandIn

# The event loop that the commands run on.
asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())
# A test waits for the models' background threads, so they must not give way to other tests.
transformer._BACKGROUND_NICENESS = os.nice(0)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A developer's own key or database must never be used. Only where downloads live is kept.
_KEPT = {"MEMSHELF_CACHE_DIR", "MEMSHELF_POSTGRES_BIN"}
_OURS = ("MEMSHELF_", "OTEL_", "GEMINI_", "GOOGLE_", "ADMIN_", "DATABASE_URL", "MIGRATE_", "CORS_")
for name in list(os.environ):
    if (name.startswith(_OURS) or name in ("HOST", "PORT")) and name not in _KEPT:
        del os.environ[name]

# The longest files start first, so that no process is left with one at the end.
_LONGEST = ("test_faults", "test_serve", "test_every_page", "test_sdks", "test_wrong_credentials")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.stem not in _LONGEST)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Two for each core, since a test waits for about as long as it works."""
    return min(8, 2 * (os.cpu_count() or 1))


@pytest.fixture(scope="session", autouse=True)
def _cheap_hashes():
    """A real password hash takes a third of a second. It yields the real hasher."""
    real = passwords._scrypt
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(passwords, "_scrypt", real.using(rounds=4))
        yield real


@pytest.fixture
def real_hashes(_cheap_hashes, monkeypatch):
    monkeypatch.setattr(passwords, "_scrypt", _cheap_hashes)


@pytest.fixture(scope="session")
async def new_database(new_plain_database):
    """For a service. It has our tables already, unless it is asked for with `migrated=False`.

    If MEMSHELF_TEST_CITUS_URL is set, it always has them, distributed over that cluster.
    """
    async with AsyncExitStack() as stack:

        async def create(migrated=True):
            url = await stack.enter_async_context(cluster.scratch_database(cluster.COORDINATOR))
            await cluster.spread(url)
            return url

        yield create if cluster.COORDINATOR else partial(new_plain_database, migrated=True)


@pytest.fixture(scope="session")
async def new_plain_database(tmp_path_factory):
    config = Settings(_env_file=None, data_dir=tmp_path_factory.mktemp("data"))
    async with embedded_postgres(config) as url:
        # No test cuts the power under this one.
        await fetch(url, "ALTER SYSTEM SET fsync = off")
        await fetch(url, "SELECT pg_reload_conf()")

        async def copy(template, name):
            await fetch(url, f"CREATE DATABASE {name} TEMPLATE {template} STRATEGY file_copy")
            return url.replace("/postgres?", f"/{name}?")

        template = Database(await copy("template1", "migrated"), pool_size=1)
        await prepare_database(template, migrate=True)
        await template.close()

        async def create(migrated=False):
            return await copy("migrated" if migrated else "template1", f"test_{uuid4().hex}")

        yield create


@pytest.fixture
async def database(new_plain_database):
    opened = Database(await new_plain_database(), pool_size=3)
    yield opened
    await opened.close()


@pytest.fixture(scope="session")
async def service(new_database):
    """With the local providers: the real embedder and the real extractor."""
    async with running_service(await new_database()) as running:
        yield running


@pytest.fixture
async def api(service):
    return await service.project()


@pytest.fixture(scope="session")
async def _stand_in():
    stand_in = StandIn()
    async with listening(stand_in.app) as stand_in.url:
        yield stand_in


@pytest.fixture
def model(_stand_in):
    _stand_in.reset()
    return _stand_in


@pytest.fixture(scope="session")
def gemini_settings(_stand_in):
    return {"GEMINI_API_KEY": KEY, "GEMINI_API_BASE_URL": f"{_stand_in.url}/v1beta"}


@pytest.fixture(scope="session")
async def gemini_service(new_database, gemini_settings):
    """With the real Gemini SDK, talking to the stand-in."""
    async with running_service(await new_database(), **gemini_settings) as running:
        yield running


@pytest.fixture
async def gemini(gemini_service, model):
    client = await gemini_service.project()
    yield client
    # Its jobs must not use up the next test's script.
    await gemini_service.operator("DELETE", client.dashboard, status=204)


@pytest.fixture(scope="session")
async def bare_service(new_database):
    """With no embedder, and webhooks allowed to reach a receiver of the test's own."""
    settings = {"embedder": "none", "webhook_networks": "127.0.0.1"}
    async with running_service(await new_database(), **settings) as running:
        yield running


@pytest.fixture
def shell(tmp_path):
    return Shell(tmp_path)
