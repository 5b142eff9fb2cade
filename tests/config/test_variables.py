"""Another program's settings are never taken for ours, and ours keep working."""

import os
import subprocess
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from app.config.settings import build_settings
from app.config.variables import read_variables
from app.kit.errors import SetupError
from benchmarks.database import fetch
from benchmarks.server import MEMSHELF
from tests.support.agents import use
from tests.support.service import eventually
from tests.support.stand_in import KEY

CHECKOUT = Path(__file__).parents[2]
URL = "postgresql://db/app"
BOTH = f"DATABASE_URL={URL}\nGEMINI_API_KEY=key\n"
ROLES = ["command", "service", "agent"]


def read(folder, text=None, role="command", **environment):
    """The database and key that come to be used, and what the user is told."""
    if text is not None:
        (folder / ".env").write_text(text)
    found = read_variables(folder, environment, role)
    settings = build_settings(found.environment, found.file)
    secrets = settings.database_url, settings.gemini_api_key
    return *(each and each.get_secret_value() for each in secrets), " ".join(found.notices)


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize("more", ["", "PORT=tcp://web:80\n", "MEMSHELF_LOG_LEVEL=debug\n"])
def test_an_unmarked_file_is_ignored_aloud(tmp_path, more, role):
    *used, notice = read(tmp_path, BOTH + more, role)
    assert used == [None, None]
    assert all(part in notice for part in ("DATABASE_URL", str(tmp_path), "MEMSHELF_ENV_FILE"))
    assert "=key" not in notice
    assert read_variables(tmp_path, {}, role).ignores_database


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize(
    "mark",
    [(CHECKOUT / ".env.example").read_text(), "MEMSHELF_ENV_FILE=.env\n"],
    ids=["example", "line"],
)
def test_a_marked_file_is_used_whole(tmp_path, mark, role):
    assert read(tmp_path, mark + BOTH, role) == (URL, "key", "")


def test_a_clone_s_file_is_used_whole(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[project]\nname = "shop"')
    assert read(tmp_path, BOTH)[:2] == (None, None)
    (tmp_path / "pyproject.toml").write_text((CHECKOUT / "pyproject.toml").read_text())
    assert read(tmp_path) == (URL, "key", "")


def test_our_own_names_count_in_anyone_s_file_and_win(tmp_path):
    text = BOTH + "MEMSHELF_DATABASE_URL=postgresql://db/ours\nMEMSHELF_GEMINI_API_KEY=ours"
    assert read(tmp_path, text, GEMINI_API_KEY="theirs")[:2] == ("postgresql://db/ours", "ours")
    assert not read_variables(tmp_path, {}, "agent").ignores_database


def test_another_program_s_file_cannot_say_where_our_key_goes(tmp_path):
    (tmp_path / ".env").write_text("GEMINI_API_BASE_URL=https://other.example")
    assert read_variables(tmp_path, {"MEMSHELF_GEMINI_API_KEY": "ours"}, "agent").file == {}


def test_a_file_can_be_named_or_refused_and_the_environment_wins(tmp_path):
    (tmp_path / "other").write_text("GEMINI_API_KEY=other")
    assert (
        read(tmp_path, "MEMSHELF_ENV_FILE=.env\n" + BOTH, MEMSHELF_ENV_FILE="other")[1] == "other"
    )
    assert read(tmp_path, MEMSHELF_ENV_FILE="none") == (None, None, "")
    assert read(tmp_path, GEMINI_API_KEY="given")[1] == "given"
    with pytest.raises(SetupError, match=r"cannot read .*absent"):
        read(tmp_path, MEMSHELF_ENV_FILE="absent/.env")


@pytest.mark.parametrize("make", [Path.mkdir, os.mkfifo, lambda path: path.write_bytes(b"\xff=\0")])
def test_a_file_that_cannot_be_read_stops_nothing(tmp_path, make):
    make(tmp_path / ".env")
    assert read(tmp_path, GEMINI_API_KEY="key") == (None, "key", "")


def test_a_repository_cannot_commit_settings_for_an_agent(tmp_path):
    (tmp_path / ".env").write_text("MEMSHELF_ENV_FILE=.env\nMEMSHELF_POSTGRES_BIN=bin\n" + BOTH)
    for command in (["init", "-q"], ["add", "--force", ".env"]):
        subprocess.run(["git", *command], cwd=tmp_path, check=True)
    *used, notice = read(tmp_path, role="agent")
    assert (used, "MEMSHELF_POSTGRES_BIN" in notice) == ([None, None], True)


@pytest.mark.parametrize("role", ROLES)
def test_only_an_agent_ignores_unprefixed_names_in_its_environment(tmp_path, role):
    *used, notice = read(tmp_path, role=role, DATABASE_URL=URL, GEMINI_API_KEY="key")
    assert used == ([None, None] if role == "agent" else [URL, "key"])
    assert ("MEMSHELF_DATABASE_URL" in notice) == (role == "agent")


@pytest.mark.parametrize("role", ROLES)
def test_google_s_key_counts_only_when_gemini_is_asked_for(tmp_path, role):
    _, key, notice = read(tmp_path, role=role, GOOGLE_API_KEY="key")
    assert (key, "GOOGLE_API_KEY" in notice) == (None, True)
    assert read(tmp_path, role=role, GOOGLE_API_KEY="key", MEMSHELF_LLM="gemini")[1:] == ("key", "")


async def test_only_a_server_changes_a_store_s_embedder(shell, new_database, model):
    store = {"MEMSHELF_DATABASE_URL": await new_database()}
    (shell.folder / "chat.jsonl").write_text('{"role": "user", "content": "I live in Oslo"}')
    shell.run("import", "chat.jsonl", "--dataset", "ana", **store)
    gemini = {"MEMSHELF_GEMINI_API_KEY": KEY, "GEMINI_API_BASE_URL": f"{model.url}/v1beta"}
    environment = shell.environment(**store, **gemini)
    server = StdioServerParameters(
        command=MEMSHELF, args=["mcp", "--dataset", "ana"], cwd=shell.folder, env=environment
    )
    done = "SELECT FROM notes WHERE embedding_model IS NOT NULL"
    async with Client(server) as client:
        await use(client, "save_memory", category="c", topic="t", content="The puppy is ill")
        await eventually(lambda: fetch(store["MEMSHELF_DATABASE_URL"], done))
    assert "puppy" in str(model.requests["embed"])
    assert "Oslo" not in str(model.requests["embed"]).title()


@pytest.mark.parametrize("inherited", [False, True])
async def test_an_agent_leaves_an_app_s_database_and_key_alone(
    shell, new_database, model, inherited
):
    await fetch(theirs := await new_database(migrated=False), "CREATE TABLE orders (id int)")
    apps = {"DATABASE_URL": theirs, "GOOGLE_API_KEY": KEY}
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
    assert await fetch(theirs, tables) == [("orders",)]
    assert not any(model.requests.values())


def test_a_collector_counts_only_if_it_was_chosen_for_memshelf(tmp_path):
    def chosen(role, **environment):
        return read_variables(tmp_path, environment, role).for_opentelemetry()

    endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT"
    plain = {endpoint: "http://theirs", "OTEL_EXPORTER_OTLP_HEADERS": "key=theirs"}
    own = {f"MEMSHELF_{endpoint}": "http://ours"}
    assert chosen("service", **plain, OTEL_PROPAGATORS="b3") == plain
    assert chosen("agent", **plain) == chosen("command", **plain) == {}
    for role in ("agent", "service"):
        assert chosen(role, **plain, **own) == {endpoint: "http://ours"}

    (tmp_path / ".env").write_text(f"{endpoint}=http://theirs\n")
    assert chosen("service") == {}
    assert endpoint in read(tmp_path, role="service")[2]
    assert chosen("service", MEMSHELF_ENV_FILE=".env") == {endpoint: "http://theirs"}

    (tmp_path / ".env").write_text(f"MEMSHELF_{endpoint}=http://ours\n")
    assert chosen("agent") == {endpoint: "http://ours"}
    for command in (["init", "-q"], ["add", "-f", ".env"]):
        subprocess.run(["git", *command], cwd=tmp_path, check=True)
    assert chosen("agent") == {}
