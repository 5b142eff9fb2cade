"""Mem0's published clients, each run as a program against the test's own server."""

import asyncio
import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.programs import needed, npm_install
from tests.support.snippets import snippets

CLIENTS = Path(__file__).parent / "clients"


async def run(api, folder, *command, **environment):
    environment |= {
        "MEM0_TELEMETRY": "false",
        "MEM0_DIR": str(folder),
        "MEM0_HOST": f"{api.service.url}/mem0",
        "MEM0_API_KEY": api.key,
    }
    process = await asyncio.create_subprocess_exec(
        *command,
        cwd=folder,
        env=os.environ | environment,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    output, _ = await process.communicate()
    assert process.returncode == 0, output.decode()
    return output.decode()


async def run_python(api, folder, script, **environment):
    """In an environment of its own, since mem0ai needs an older protobuf than we ship."""
    uv = needed("uv", shutil.which("uv"))
    alone = ["--no-project", "--isolated", "--quiet", "--python", sys.executable]
    command = [uv, "run", *alone, "--with", "mem0ai==2.2.1", script]
    return await run(api, folder, *command, **environment)


async def test_python(api, tmp_path):
    await run_python(api, tmp_path, CLIENTS / "current.py")


async def test_the_snippet_in_the_docs(api, tmp_path):
    [snippet] = [each for each in snippets() if "from mem0" in each.code]
    script = tmp_path / "snippet.py"
    script.write_text(snippet.code)
    address = {"MEMSHELF_BASE_URL": api.service.url, "MEMSHELF_API_KEY": api.key}
    assert "bees" in await run_python(api, tmp_path, script, **address)


@pytest.fixture(scope="module")
def installed():
    return npm_install(CLIENTS)


@pytest.mark.parametrize("script", ["current.mjs", "older.mjs"])
async def test_typescript(api, tmp_path, installed, script):
    await run(api, tmp_path, "node", installed / script)


async def test_the_openclaw_plugin(api, tmp_path, installed):
    await run(api, tmp_path, "node", installed / "openclaw.mjs", HOME=str(tmp_path))


async def test_the_vercel_provider(api, model, tmp_path, installed):
    await run(api, tmp_path, "node", installed / "vercel.mjs", MODEL_URL=f"{model.url}/v1")
    first, second = (request["messages"] for request in model.requests["text"])
    assert second[0]["role"] == "system"
    assert "Memory: I am allergic to peanuts" in second[0]["content"]
    assert "shellfish" not in str([first, second])
