"""What real clients, and the models behind them, do to an MCP server."""

import subprocess

import pytest
from google.genai.types import FunctionDeclaration
from mcp import Client, StdioServerParameters
from mcp.types import ErrorData, ListRootsResult, Root

from app.server.mcp.repository import repository_dataset
from benchmarks.server import MEMSHELF
from tests.support.agents import over_http, refusal, use

NOTE = {"category": "ops", "topic": "Release", "content": "Ship with make deploy"}


async def test_gemini_s_sdk_takes_every_tool(api):
    async with over_http(api) as client:
        tools = (await client.list_tools()).tools
        assert "not found" in await refusal(client, "verify_memory", doc_id=2**63)
    declared = [FunctionDeclaration(name=t.name, parameters=t.input_schema) for t in tools]
    fields = [field for each in declared for field in each.parameters.properties.values()]
    assert (len(declared), {field.format for field in fields}) == (len(tools), {None})


@pytest.mark.parametrize("filler", [None, ""])
async def test_filler_in_any_optional_argument_is_as_if_left_out(api, filler):
    async with over_http(api) as client:
        schemas = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}

        async def filled(tool, **given):
            return await use(
                client, tool, **dict.fromkeys(schemas[tool]["properties"], filler) | given
            )

        doc_id = (await filled("save_memory", **NOTE))["doc_id"]
        updated = await filled("update_memory", doc_id=doc_id, content="Ship on Fridays")
        assert (updated["topic"], updated["category"]) == ("Release", "ops")
        assert (await filled("pin_memory", doc_id=doc_id))["message"] == "Memory pinned"
        assert [found["id"] for found in await filled("query_memory", query="ship")] == [doc_id]
        assert "Fridays" in (await filled("recall"))["context"]
        assert (await filled("get_prelude"))["context"] == ""
        assert "warning" not in await filled("ingest_memory", content="It rained")
        nothing = dict.fromkeys(NOTE, filler)
        assert "at least one" in await refusal(client, "update_memory", doc_id=doc_id, **nothing)
        assert (await use(client, "update_memory", doc_id=doc_id, topic=""))["topic"] == ""


@pytest.mark.parametrize(
    ("origin", "status"),
    [
        ("https://elsewhere.example", 403),
        ("http://localhost.example", 403),
        ("null", 403),
        ("http://localhost:6274", 200),
        ("vscode-file://vscode-app", 200),
        (None, 200),
    ],
)
async def test_a_page_from_elsewhere_is_refused_even_with_a_key(api, origin, status):
    headers = {"Accept": "application/json, text/event-stream", "Host": "memory.example"}
    headers |= {"Origin": origin} if origin else {}
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    assert (await api.send("POST", "/mcp", ping, headers)).status_code == status


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_a_server_started_at_home_follows_the_client_s_roots(shell, mode):
    first, second = shell.folder / "first app", shell.folder / "second"
    for folder in (first, second):
        subprocess.run(["git", "init", "-q", folder], check=True)
    opened = first

    async def roots(context):
        if opened is None:
            return ErrorData(code=-32603, message="No folder is open")
        return ListRootsResult(roots=[Root(uri=opened.as_uri())])

    environment = shell.environment(MEMSHELF_EMBEDDER="none")
    server = StdioServerParameters(
        command=MEMSHELF, args=["mcp"], cwd=shell.folder, env=environment
    )
    async with Client(server, mode=mode, list_roots_callback=roots) as client:
        await use(client, "save_memory", **NOTE)
        opened = second
        assert await use(client, "query_memory", query="deploy") == []
        opened = first
        assert await use(client, "query_memory", query="deploy")
        if mode == "legacy":
            opened = None
            assert await use(client, "query_memory", query="deploy")
        assert "make deploy" in shell.run("export", "--dataset", repository_dataset(first))
