"""Both SDKs, and their examples, against the real server."""

import asyncio
import json
import re
import sys

import httpx
import pytest
from memshelf_client import ApiError, AsyncMemshelf, AuthError, Memshelf, NetworkError

from tests.sdk.building import SDK, compiled, node_with_ai, run


@pytest.mark.parametrize("source", ["python/memshelf_client/client.py", "typescript/src/index.ts"])
async def test_each_sdk_has_exactly_the_routes_of_the_server(service, source):
    paths = (await service.http.get("/openapi.json")).json()["paths"]
    served = {(m, p) for p in paths for m in paths[p] if p.startswith("/v1") or p == "/health"}
    code = (SDK / source).read_text().replace("{{", "{").replace("}}", "}")
    for name, prefix in re.findall(r'(_?[A-Z]) = "(/v1[^"]+)"', code):
        code = code.replace(f"${{{name}}}", prefix).replace(f"{{{name}}}", prefix)
    used = re.findall(r'"(get|post|put|patch|delete)(?: |", ["`])(/[^"`]*)', code, re.IGNORECASE)
    assert {(method.lower(), path) for method, path in used} == served


async def test_the_sync_client(api):
    def use():
        with Memshelf(api.key, api.service.url) as memory:
            thread = memory.create_thread("../a/b")["threadId"]
            memory.add_message(thread, "user", "I live in Porto", latency_ms=3)
            memory.add_messages(thread, [{"role": "user", "content": str(n)} for n in range(120)])
            assert memory.flush("../a/b") == {"pending": 0, "failed": 0}
            assert [m["sequenceNumber"] for m in memory.list_messages(thread)] == list(
                range(1, 122)
            )
            latest = memory.list_messages(thread, order="desc", after=116, limit=2)
            assert [m["sequenceNumber"] for m in latest] == [121, 120, 119, 118, 117]
            assert len(list(memory.list_episodes("../a/b", status="all", limit=1))) == 2
            both = memory.prepare_and_recall(thread, "Where do I live?", max_tokens=200)
            assert "user lives in Porto" in both["recalled"]["context"]
            exported = memory.export_dataset("../a/b")
            imported = memory.import_dataset("copy", exported)["imported"]
            assert (imported["messages"], imported["facts"]) == (121, len(exported["facts"]))

    await asyncio.to_thread(use)


async def test_the_async_client_pages_and_raises(api):
    async with AsyncMemshelf(api.key, api.service.url) as memory:
        for number in range(3):
            await memory.save_note("d", f"note {number}")
        assert len([note async for note in memory.list_notes("d", limit=2)]) == 3
        with pytest.raises(ApiError, match="Invalid request body") as refused:
            await memory.recall("")
        assert refused.value.body["issues"][0]["path"] == ["dataset"]
    async with AsyncMemshelf("ms_wrong", api.service.url) as memory:
        with pytest.raises(AuthError):
            await memory.recall("d")


async def test_a_retry_after_a_lost_reply_stores_one_message(api):
    class Lossy(httpx.AsyncHTTPTransport):
        losses = 1

        async def handle_async_request(self, request):
            response = await super().handle_async_request(request)
            self.losses -= 1
            if self.losses >= 0:
                await response.aclose()
                raise httpx.ReadError("connection reset")
            return response

    thread, network = await api.thread(), Lossy()
    async with AsyncMemshelf(api.key, api.service.url, transport=network, max_retries=1) as memory:
        await memory.add_message(thread, "user", "once")
        assert (await memory.get_stats(thread))["messageCount"] == 1
        network.losses = 2
        with pytest.raises(NetworkError):
            await memory.health()


async def test_the_typescript_client(typescript, environment):
    await run(["node", "--test", "test/client.test.mjs"], environment, cwd=typescript)


@pytest.mark.parametrize("version", [6, 7])
async def test_the_vercel_adapter(typescript, environment, bare_service, version):
    """With no embedder, which would spend seconds on each long result."""
    key = (await bare_service.project()).key
    environment |= {"MEMSHELF_BASE_URL": bare_service.url, "MEMSHELF_API_KEY": key}
    await run([*node_with_ai(version), "--test", "test/ai.test.mjs"], environment, cwd=typescript)


@pytest.mark.parametrize(
    "example",
    [
        "python/examples/openai_chat.py",
        "python/examples/langchain_chat.py",
        "typescript/examples/vercel-ai.ts",
    ],
)
async def test_an_example_remembers_across_runs(request, api, chat, environment, example, tmp_path):
    program, path = sys.executable, SDK / example
    if example.startswith("typescript"):
        sources = {"example": path.read_text()}
        program, path = (
            "node",
            (await compiled(request.getfixturevalue("typescript"), tmp_path, sources))["example"],
        )
    api.dataset = "ana"
    await api.write_fact("keeps", "bees")
    await api.write_fact("has a standing request", "Be brief")
    output = await run([program, path], environment, input="Any tips for my bees?\n")
    assert output == "A reply from the model.\n"
    system, asked = map(json.dumps, chat.requests[0]["messages"])
    assert ("- Be brief" in system, "user keeps bees" in system) == (True, False)
    assert "user keeps bees" in asked
    assert "Any tips for my bees?" in await api.found("tips")
