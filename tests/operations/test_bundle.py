"""What the image does: fetch everything once, and then start without the network."""

import json
import shutil
import tempfile
from pathlib import Path

import pytest


@pytest.fixture
def bundle():
    # Not under pytest's folder, which the user that Postgres runs as under root cannot enter.
    folder = Path(tempfile.mkdtemp())
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder)


def test_a_first_start_with_a_bundle_downloads_nothing(shell, bundle):
    assert f"MEMSHELF_BUNDLE_DIR={bundle.resolve()}" in shell.run("download", bundle)
    cache, hub = shell.folder / "cache", shell.folder / "hub"
    offline = {
        "MEMSHELF_BUNDLE_DIR": str(bundle),
        "MEMSHELF_CACHE_DIR": str(cache),
        "MEMSHELF_POSTGRES_BIN": "",
        "MEMSHELF_RERANK_DEADLINE_MS": "200000",
        "HF_HUB_CACHE": str(hub),
        "HF_HUB_OFFLINE": "1",
    }
    said = [{"role": "user", "content": text} for text in ("I live in Oslo", "Oslo was cold")]
    (shell.folder / "chat.json").write_text(json.dumps(said))
    shell.run("import", "chat.json", "--dataset", "ana", **offline)
    reply = json.loads(
        shell.run("recall", "Oslo", "--dataset", "ana", "--rerank", "--json", **offline)
    )
    assert ("user lives in Oslo" in reply["context"], reply["degraded"]) == (True, [])
    assert ([each.name for each in cache.iterdir()], hub.exists()) == (["models"], False)
