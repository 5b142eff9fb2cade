import os
from pathlib import Path

import pytest

from app.config.settings import Settings


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test here can reach the settings of an agent that is really installed."""
    monkeypatch.setenv("MEMSHELF_CACHE_DIR", str(Settings(_env_file=None).cache_dir))
    monkeypatch.setenv("HF_HOME", os.getenv("HF_HOME") or str(Path.home() / ".cache/huggingface"))
    for name in list(os.environ):
        if name.startswith(("CLAUDE", "CODEX", "CURSOR", "XDG_", "GIT_")):
            monkeypatch.delenv(name)
    folder = tmp_path / "home"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    return folder
