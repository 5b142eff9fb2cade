"""Runs every snippet of docs/integrations.md as it stands there. A new one needs no change here.

A snippet is a fenced block of `python`, `ts` or `sh`. It runs in a new project, where the dataset
"ana" keeps bees, with the variables of the `environment` fixture, and a new git repository as its
home and working directory. It must succeed, any model that it calls must be told of the bees, and
it must leave something in memory. Comments on the lines before the fence change that:

    <!-- prints: TEXT -->     its output must have TEXT, and it need store nothing
    <!-- run by: PATH -->     it needs a set-up of its own, and that test file runs it
"""

import json
import os
import sys
from pathlib import Path

import pytest

from tests.sdk.building import SDK, compiled, run
from tests.support.snippets import snippets

# These would lead a snippet to the developer's own settings.
_SETTINGS = ("XDG_", "CLAUDE_", "CODEX_", "GIT_")
# A snippet may await, as in a notebook. Collecting garbage would be a third of its time.
_PYTHON = """import ast, asyncio, atexit, gc, sys
gc.disable()
atexit.register(gc.freeze)
code = compile(sys.argv[1], "snippet", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
if waiting := eval(code, {"__name__": "__main__"}):
    asyncio.run(waiting)
"""


def each(chosen):
    return pytest.mark.parametrize("snippet", chosen, ids=lambda snippet: snippet.name)


HERE = [snippet for snippet in snippets() if "run by" not in snippet.comments]


@pytest.fixture(scope="module")
async def programs(typescript, tmp_path_factory):
    sources = {snippet.name: snippet.code for snippet in HERE if snippet.language == "ts"}
    return await compiled(typescript, tmp_path_factory.mktemp("snippets"), sources)


@each(snippets())
def test_a_snippet_has_under_ten_lines_and_is_run(snippet):
    assert len([line for line in snippet.code.splitlines() if line.strip()]) < 10
    if elsewhere := snippet.comments.get("run by"):
        assert "snippets()" in (SDK.parent / elsewhere).read_text()


async def check(snippet, command, api, chat, environment, folder):
    api.dataset = "ana"
    await api.write_fact("keeps", "bees")
    path = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
    own = {name: value for name, value in environment.items() if not name.startswith(_SETTINGS)}
    own |= {"HOME": str(folder), "PATH": path}
    await run(["git", "init", "--quiet"], own, cwd=folder)
    output = await run(command, own, cwd=folder)
    assert all("user keeps bees" in json.dumps(request) for request in chat.requests)
    if expected := snippet.comments.get("prints"):
        assert expected in output
    else:
        exported = await api.export()
        assert exported["notes"] or any(thread["messages"] for thread in exported["threads"])


@each([snippet for snippet in HERE if snippet.language != "ts"])
async def test_a_snippet_works(snippet, api, chat, environment, tmp_path):
    program = [sys.executable, "-c", _PYTHON] if snippet.language == "python" else ["bash", "-ec"]
    await check(snippet, [*program, snippet.code], api, chat, environment, tmp_path)


@each([snippet for snippet in HERE if snippet.language == "ts"])
async def test_a_typescript_snippet_works(snippet, programs, api, chat, environment, tmp_path):
    await check(snippet, ["node", programs[snippet.name]], api, chat, environment, tmp_path)
