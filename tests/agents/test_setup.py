"""`memshelf setup`, in a home folder of the test's own."""

import json

import pytest

from app.kit.errors import SetupError
from tests.support.coding_agent import SETTINGS, memshelf, read_settings

TOML = """\
# My settings
model = "gpt-5"   # for now

[mcp_servers.docs]
command = "docs"  # the manuals
args = [ "--fast" ]

[tui]
theme = "dark"
"""
TOKEN = "ghp_" + "a1" * 18
SERVERS = f'{{\n\t"name": "Zoë",\n\t"mcpServers": {{"docs": {{"env": {{"KEY": "{TOKEN}"}}}}}}\n}}'
GROUPED = '{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}}\n'
FLAT = '{"version": 1, "hooks": {"stop": [{"command": "say done"}]}}\n'
OWN = {"claude-code": (SERVERS, GROUPED), "cursor": (SERVERS, FLAT), "codex": (TOML, GROUPED)}


def files_of(home, agent, texts=()):
    paths = [home / SETTINGS[agent][0], home / SETTINGS[agent][2]]
    for path, text in zip(paths, texts, strict=False):
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
    return paths


def contents(home):
    return {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}


@pytest.mark.parametrize("agent", SETTINGS)
@pytest.mark.parametrize("has_settings", [False, True])
def test_it_shows_its_changes_makes_them_once_and_undoes_them_exactly(home, agent, has_settings):
    paths = servers, hooks = files_of(home, agent, OWN[agent] if has_settings else ())
    before = contents(home)
    shown = memshelf("setup", agent, "--dry-run")
    assert all(f"+++ {path}" in shown for path in paths)
    assert ("memshelf-hook" in shown, TOKEN in shown) == (True, False)
    with pytest.raises(SetupError, match="--yes"):
        memshelf("setup", agent)
    assert contents(home) == before

    assert shown in memshelf("setup", agent, "--yes")
    listed = read_settings(servers)[SETTINGS[agent][1]]
    assert listed["memshelf"]["args"][:2] == ["mcp", "--hooks"]
    assert hooks.read_text().count("memshelf-hook") == 3
    if has_settings:
        assert ("docs" in listed, "say done" in hooks.read_text()) == (True, True)
        kept = TOML.splitlines() if agent == "codex" else ['\t"name": "Zoë",']
        assert [line for line in servers.read_text().splitlines() if line in kept and line] == [
            line for line in kept if line
        ]
    after = contents(home)
    assert "Nothing to change" in memshelf("setup", agent, "--yes")
    assert contents(home) == after

    memshelf("setup", agent, "--undo", "--yes")
    assert contents(home) == before
    assert "Nothing to change" in memshelf("setup", agent, "--undo", "--yes")


@pytest.mark.parametrize("agent", SETTINGS)
def test_undoing_keeps_what_was_set_since(home, agent):
    paths = files_of(home, agent, OWN[agent])
    before = [read_settings(path) for path in paths]
    memshelf("setup", agent, "--yes")
    for path in paths:
        if path.suffix == ".toml":
            path.write_text(f"later = 1  # mine\n{path.read_text()}")
        else:
            path.write_text(json.dumps(read_settings(path) | {"later": 1}))
    assert "Nothing to change" in memshelf("setup", agent, "--yes")
    memshelf("setup", agent, "--undo", "--yes")
    assert [read_settings(path) for path in paths] == [each | {"later": 1} for each in before]
    if agent == "codex":
        assert paths[0].read_text() == f"later = 1  # mine\n{TOML}"


@pytest.mark.parametrize(
    "text",
    [
        '[mcp_servers.memshelf]\ncommand = "memshelf"\nargs = ["mcp", "--project", "w"] # mine\n',
        'mcp_servers = { memshelf = { command = "memshelf", args = ["mcp", "--project", "w"] } }',
        'mcp_servers = { docs = { command = "docs" } }\n',
        '[mcp_servers.a]\ncommand = "a"\n[tui]\nx = 1\n[mcp_servers.b]\ncommand = "b"',
    ],
)
def test_servers_of_the_user_s_own_are_kept_however_the_toml_is_written(home, text):
    config, _ = files_of(home, "codex", [text])
    before = read_settings(config)
    memshelf("setup", "codex", "--yes")
    after = read_settings(config)
    own = before["mcp_servers"].get("memshelf", {"args": ["mcp"]})
    assert after["mcp_servers"].pop("memshelf")["args"][:-1] == [*own["args"], "--hooks"]
    others = {name: each for name, each in before["mcp_servers"].items() if name != "memshelf"}
    assert after == before | {"mcp_servers": others}
    config.write_text(f"# later\n{config.read_text()}")
    memshelf("setup", "codex", "--undo", "--yes")
    assert read_settings(config) == before


@pytest.mark.parametrize(
    ("texts", "why"),
    [
        (["{}", '{"hooks": {} // none yet\n}'], "hooks.json cannot be used: Expecting"),
        (["{}", '{"hooks": []}'], "hooks.json is not laid out as expected"),
        (['{"mcpServers": {"memshelf": {"url": "http://localhost:3004/mcp"}}}'], "Rename or"),
    ],
)
def test_a_file_that_cannot_be_used_leaves_every_file_as_it_was(home, texts, why):
    files_of(home, "cursor", texts)
    before = contents(home)
    with pytest.raises(SetupError, match=why):
        memshelf("setup", "cursor", "--yes")
    assert contents(home) == before


def test_toml_whose_other_settings_would_move_is_refused(home):
    files_of(home, "codex", ['mcp_servers.docs.command = "docs"\nmodel = "gpt-5"\n'])
    with pytest.raises(SetupError, match="other settings would change"):
        memshelf("setup", "codex", "--yes")


def test_a_moved_folder_a_link_and_a_file_s_mode_are_respected(home, monkeypatch):
    real, moved = home / "dotfiles.json", home / "elsewhere"
    real.write_text("{}")
    real.chmod(0o644)
    moved.mkdir()
    (moved / "settings.json").symlink_to(real)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(moved))
    monkeypatch.setenv("MEMSHELF_DATA_DIR", "~/memory")
    monkeypatch.setenv("MEMSHELF_GEMINI_API_KEY", "not for a settings file")
    assert "MEMSHELF_GEMINI_API_KEY" in memshelf("setup", "claude-code", "--yes")
    assert ("hooks" in read_settings(real), real.stat().st_mode & 0o777) == (True, 0o644)
    environment = read_settings(moved / ".claude.json")["mcpServers"]["memshelf"]["env"]
    assert environment["MEMSHELF_DATA_DIR"] == str(home / "memory")
    assert "MEMSHELF_GEMINI_API_KEY" not in environment
