"""Another program's settings are never taken for ours, and ours keep working."""

import asyncio
import os
import subprocess
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from app.config.ownership import Contents, own_variables
from app.config.settings import build_settings
from app.database.engine import Database
from app.database.migrate import prepare_database
from app.database.opening import open_database
from app.database.recognition import inspect_database
from app.kit.errors import SetupError
from benchmarks.database import fetch
from benchmarks.server import MEMSHELF
from tests.support.agents import use
from tests.support.stand_in import KEY

CHECKOUT = Path(__file__).parents[2]
RELEASED_HEADING = (
    "# Copy to .env. Nothing is required, except POSTGRES_PASSWORD for Docker Compose.\n"
)
THE_KEY = "GOOGLE_API_KEY=key\n"
ROLES = ["command", "service", "agent"]


def url(contents):
    return f"postgresql://db/{contents}"


def database(contents):
    return f"DATABASE_URL={url(contents)}\n"


def read(folder, text=None, role="command", **environment):
    """The database and key that come to be used, and what the user is told."""
    if text is not None:
        (folder / ".env").write_text(text)
    own = own_variables(folder, environment, role, lambda url: Contents[url.rpartition("/")[2]])
    settings = build_settings(own.environment, own.file)
    secrets = settings.database_url, settings.gemini_api_key
    return *(each and each.get_secret_value() for each in secrets), " ".join(own.notices)


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize(
    "text",
    [
        "",
        database("OTHERS"),
        database("EMPTY"),
        database("UNKNOWN") + "SECRET_KEY=x\n",
        "DATABASE_URL=sqlite:///app.db\nPORT=tcp://web:80\nADMIN_PASSWORD=x\n",
        database("EMPTY") + "MEMSHELF_API_KEY=ms_1\nMEMSHELF_BASE_URL=http://localhost:3004\n",
        database("OTHERS") + "MEMSHELF_LOG_LEVEL=debug\n",
        database("EMPTY") + "MEMSHELF_LOG_LEVEL=debug\nSECRET_KEY=x\n",
    ],
)
def test_another_program_s_file_is_passed_over_aloud(tmp_path, text, role):
    *used, notice = read(tmp_path, text + THE_KEY, role)
    assert used == [None, None]
    assert all(part in notice for part in ("GOOGLE_API_KEY", str(tmp_path), "MEMSHELF_ENV_FILE"))
    assert "=key" not in notice


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize(
    ("mark", "contents"),
    [
        ((CHECKOUT / ".env.example").read_text(), "OTHERS"),
        (RELEASED_HEADING, "EMPTY"),
        ("MEMSHELF_ENV_FILE=.env\nSECRET_KEY=x\n", "UNKNOWN"),
        ("MEMSHELF_WORKERS=2\nPOSTGRES_PASSWORD=x\n", "EMPTY"),
        ("SECRET_KEY=x\n", "OURS"),
    ],
    ids=["example", "released example", "opted in", "only our settings", "our database"],
)
def test_our_own_file_is_used_whole(tmp_path, mark, contents, role):
    assert read(tmp_path, mark + database(contents) + THE_KEY, role) == (url(contents), "key", "")


def test_a_bare_key_counts_in_a_checkout_or_when_gemini_is_asked_for(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[project]\nname = "shop"')
    assert read(tmp_path, THE_KEY)[1] is None
    assert read(tmp_path, THE_KEY + database("OTHERS"), MEMSHELF_LLM="gemini")[:2] == (None, "key")
    (tmp_path / "pyproject.toml").write_text((CHECKOUT / "pyproject.toml").read_text())
    assert read(tmp_path, THE_KEY) == (None, "key", "")


def test_our_own_names_count_in_anyone_s_file_and_win(tmp_path):
    text = (
        database("OTHERS") + f"MEMSHELF_DATABASE_URL={url('EMPTY')}\nMEMSHELF_GEMINI_API_KEY=ours"
    )
    assert read(tmp_path, text, GEMINI_API_KEY="theirs")[:2] == (url("EMPTY"), "ours")


def test_a_file_can_be_named_or_refused_and_the_environment_wins(tmp_path):
    (tmp_path / "other").write_text("GEMINI_API_KEY=other")
    assert read(tmp_path, RELEASED_HEADING + THE_KEY, MEMSHELF_ENV_FILE="other")[1] == "other"
    assert read(tmp_path, MEMSHELF_ENV_FILE="none") == (None, None, "")
    assert read(tmp_path, GOOGLE_API_KEY="given")[1] == "given"
    with pytest.raises(SetupError, match=r"cannot read .*absent"):
        read(tmp_path, MEMSHELF_ENV_FILE="absent")


@pytest.mark.parametrize("make", [Path.mkdir, os.mkfifo, lambda path: path.write_bytes(b"\xff=\0")])
def test_a_file_that_cannot_be_read_stops_nothing(tmp_path, make):
    make(tmp_path / ".env")
    assert read(tmp_path, role="agent", GEMINI_API_KEY="key") == (None, "key", "")


def test_a_service_does_not_start_empty_while_what_may_be_its_database_is_down(tmp_path):
    assert read(tmp_path, database("UNKNOWN"))[0] is None
    with pytest.raises(SetupError, match="Cannot tell"):
        read(tmp_path, role="service")


def test_a_repository_cannot_commit_settings_for_an_agent(tmp_path):
    (tmp_path / ".env").write_text("MEMSHELF_ENV_FILE=.env\nMEMSHELF_POSTGRES_BIN=bin\n" + THE_KEY)
    for command in (["init", "-q"], ["add", "--force", ".env"]):
        subprocess.run(["git", *command], cwd=tmp_path, check=True)
    *used, notice = read(tmp_path, role="agent")
    assert (used, "MEMSHELF_POSTGRES_BIN" in notice) == ([None, None], True)


@pytest.mark.parametrize(
    ("given", "used"),
    [
        (url("OURS"), True),
        (url("EMPTY"), True),
        (url("OTHERS"), False),
        (url("UNKNOWN"), False),
        ("sqlite:///app.db", False),
    ],
)
def test_an_agent_s_environment_is_judged_by_its_database(tmp_path, given, used):
    inherited = {"DATABASE_URL": given, "GOOGLE_API_KEY": "key", "PORT": "tcp://web:80"}
    *values, notice = read(tmp_path, role="agent", **inherited)
    assert values == ([given, "key"] if used else [None, None])
    assert ("MEMSHELF_DATABASE_URL" in notice) is not used


@pytest.mark.parametrize("name", [".env", ".env.local", ".envrc"])
def test_what_an_agent_inherits_from_the_repository_s_files_is_passed_over(tmp_path, name):
    (tmp_path / ".git").mkdir()
    (inside := tmp_path / "src").mkdir()
    (tmp_path / name).write_text(f"export {THE_KEY}export {database('EMPTY')}")
    assert read(inside, role="agent", GOOGLE_API_KEY="key")[1] is None
    assert read(inside, role="agent", DATABASE_URL=url("EMPTY"))[0] is None
    assert read(inside, role="agent", GOOGLE_API_KEY="my own") == (None, "my own", "")


@pytest.mark.parametrize("role", ["command", "service"])
def test_other_commands_believe_their_environment(tmp_path, role):
    given = {"DATABASE_URL": url("UNKNOWN"), "GOOGLE_API_KEY": "key"}
    assert read(tmp_path, role=role, **given) == (url("UNKNOWN"), "key", "")


async def test_a_database_is_known_by_its_tables_and_remembered_while_it_is_down(
    database_pair, monkeypatch, tmp_path
):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    ours, theirs = database_pair

    async def contents():
        return [await asyncio.to_thread(inspect_database, each) for each in (ours.url, theirs)]

    assert await contents() == [Contents.EMPTY, Contents.OTHERS]
    await prepare_database(ours, migrate=True)
    async with open_database(build_settings({"DATABASE_URL": f"{theirs}&schema=memory"})) as beside:
        await prepare_database(beside, migrate=True)
    assert await asyncio.to_thread(inspect_database, f"{theirs}&schema=memory") is Contents.OURS
    assert await contents() == [Contents.OURS, Contents.OTHERS]
    for each in (ours.url, theirs):
        name = each.partition("?")[0].rpartition("/")[2]
        closing = f"ALTER DATABASE {name} ALLOW_CONNECTIONS false"
        await fetch(each.replace(name, "postgres"), closing)
    assert await contents() == [Contents.OURS, Contents.UNKNOWN]


@pytest.fixture
async def database_pair(new_database):
    theirs = await new_database()
    await fetch(theirs, "CREATE TABLE orders (id int)")
    ours = Database(await new_database(), pool_size=1)
    yield ours, theirs
    await ours.close()


@pytest.mark.parametrize("inherited", [False, True])
async def test_an_agent_leaves_an_app_s_database_and_key_alone(
    shell, database_pair, model, inherited
):
    apps = {"DATABASE_URL": database_pair[1], "GOOGLE_API_KEY": KEY}
    apps["GEMINI_API_BASE_URL"] = f"{model.url}/v1beta"
    if not inherited:
        (shell.folder / ".env").write_text("".join(f"{k}={v}\n" for k, v in apps.items()))
    environment = shell.environment(**apps if inherited else {})
    server = StdioServerParameters(
        command=MEMSHELF, args=["mcp"], cwd=shell.folder, env=environment
    )
    async with Client(server) as client:
        await use(client, "save_memory", category="c", topic="t", content="The puppy is ill")
        assert await use(client, "query_memory", query="dog health")
    tables = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
    assert await fetch(database_pair[1], tables) == [("orders",)]
    assert not any(model.requests.values())
