"""Nothing that a release offered is gone or narrower."""

from tests.released.narrowing import narrowings
from tests.released.releases import HERE, RELEASES, read
from tests.released.surfaces import data_folder, internals, sdks, served
from tests.sdk.building import built_typescript
from tests.support.commands import MEMSHELF
from tests.support.service import bearer

CHECKOUT = HERE.parents[1]
# What was taken away on purpose. `CHANGELOG.md` has the upgrade step for each.
RETIRED = {f"environment accepts > MEMSHELF_{name}_DIR: is gone" for name in ("PARSER", "TAGGER")}


def assert_kept(name, current):
    assert RELEASES
    lost = [
        f"{release.name}: {each}"
        for release in RELEASES
        for each in narrowings(read(release, name), current)
        if each not in RETIRED
    ]
    assert not lost, "\n".join(lost)


async def test_routes_and_project_settings(bare_service):
    assert_kept("routes", await served.routes(bare_service.http, bare_service.admin))


async def test_metrics(bare_service):
    assert_kept("metrics", await served.metrics(bare_service.http))


async def test_mcp_tools(bare_service):
    api = await bare_service.project()
    assert_kept("mcp", await served.mcp(bare_service.url, bearer(api.key)))


def test_commands_and_flags():
    assert_kept("commands", internals.commands())


def test_environment_variables():
    assert_kept("environment", internals.environment())


def test_the_python_sdk():
    assert_kept("python-sdk", sdks.python(CHECKOUT))


def test_the_typescript_sdk(tmp_path_factory):
    assert_kept("typescript-sdk", sdks.typescript(built_typescript(tmp_path_factory)))


def test_the_data_folder(tmp_path):
    assert_kept("data-folder", data_folder.layout(MEMSHELF, tmp_path))
