"""Both transports, with the official client."""

import asyncio
import fcntl
import json
import re
import subprocess

from mcp import Client, StdioServerParameters

from benchmarks.server import MEMSHELF
from tests.support.agents import over_http, refusal, use
from tests.support.service import eventually


async def test_the_tools_with_fixed_names(api):
    async with over_http(api) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert all(tool.output_schema and tool.annotations for tool in tools.values())
        assert tools["delete_memory"].annotations.destructive_hint
        guidelines = await client.read_resource("memory://usage-guidelines")
        assert "save_memory" in guidelines.contents[0].text

        saved = await use(
            client, "save_memory", category="ops", topic="Release", content="Ship with make deploy"
        )
        doc = {"doc_id": saved["doc_id"]}
        assert saved == {"status": "success", "topic": "Release", "category": "ops"} | doc
        [found] = await use(client, "query_memory", query="how is a deployment done?")
        assert list(found) == [
            "id",
            "category",
            "topic",
            "content",
            "timestamp",
            "last_verified",
            "score",
        ]
        assert re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", found["timestamp"])
        await use(
            client, "update_memory", **doc, topic="Pets", content="The puppy needs a vaccination"
        )
        assert (await use(client, "query_memory", query="dog health"))[0]["id"] == doc["doc_id"]
        for tool, more in (
            ("verify_memory", {}),
            ("pin_memory", {}),
            ("promote_memory", {"scope": "long_term"}),
        ):
            assert (await use(client, tool, **doc, **more))["status"] == "success"
        assert "puppy" in (await use(client, "get_prelude"))["context"]
        assert "puppy" in (await use(client, "recall", query="puppy"))["context"]
        await use(client, "delete_memory", **doc)
        assert "not found" in await refusal(client, "verify_memory", **doc)


async def test_ingest_is_durable_dated_and_read_for_facts(api):
    await api.tell("I drive a Volvo")
    await api.write_fact("drives", "a Volvo")
    async with over_http(api, mode="legacy") as client:
        said = {
            "content": "I drive a Volvo and I keep bees",
            "timestamp": "2024-02-04T23:30:00-05:00",
        }
        first, again = [await use(client, "ingest_memory", **said) for _ in range(2)]
        assert first == again == {"status": "queued", "request_id": first["request_id"]}
        undated = await use(client, "ingest_memory", content="It rained", timestamp="soon")
        assert "current time" in undated["warning"]
        await api.flush()
        assert (await use(client, "get_request_status", request_id=first["request_id"]))[
            "status"
        ] == "completed"
        assert "Volvo" in (await use(client, "query_memory", query="4 February 2024"))[0]["content"]
    assert await api.triples() == ["user drives a volvo", "user keeps bees"]


async def test_a_full_queue_is_a_clear_error(gemini, model, monkeypatch):
    monkeypatch.setattr(gemini.service.runtime.settings, "max_backlog", 1)
    gate = model.hold("digest")
    async with over_http(gemini) as client:
        await use(client, "ingest_memory", content="first")
        await eventually(lambda: model.requests["digest"])
        assert "queue is full" in await refusal(client, "ingest_memory", content="second")
    gate.set()


async def test_a_key_reaches_only_its_own_project_s_memories(service, api):
    other = await service.project()
    other.dataset = api.dataset
    async with over_http(api) as mine, over_http(other) as theirs:
        saved = await use(mine, "save_memory", category="c", topic="t", content="heron")
        await use(theirs, "save_memory", category="c", topic="t", content="spreadsheet formulas")
        assert await use(theirs, "query_memory", query="heron") == []
        assert "not found" in await refusal(theirs, "delete_memory", doc_id=saved["doc_id"])


async def test_agents_in_two_repositories_share_one_data_folder(shell):
    def agent(folder):
        (shell.folder / folder).mkdir(parents=True)
        subprocess.run(["git", "init", "-q", shell.folder / folder.split("/")[0]], check=True)
        return Client(
            StdioServerParameters(
                command=MEMSHELF, args=["mcp"], cwd=shell.folder / folder, env=shell.environment()
            )
        )

    async def topics(client):
        return sorted(found["topic"] for found in await use(client, "query_memory", query="tabs"))

    async with agent("b") as second:
        async with agent("a") as first:
            for topic in ("local", "shared"):
                saved = await use(
                    first,
                    "save_memory",
                    category="style",
                    topic=topic,
                    content=f"Use tabs: {topic}",
                )
            await use(first, "promote_memory", doc_id=saved["doc_id"], scope="global")
            assert await topics(second) == ["shared"]
        await use(second, "verify_memory", doc_id=saved["doc_id"])
    async with agent("a/deep/inside") as third:
        assert await topics(third) == ["local", "shared"]
    assert shell.data.stat().st_mode & 0o077 == 0
    await eventually(lambda: shell.postgres_pid is None)


async def test_initialize_is_answered_before_the_store_opens_and_stdout_is_only_json_rpc(shell):
    shell.data.mkdir()
    environment = shell.environment(MEMSHELF_LOG_LEVEL="debug")
    with (shell.data / "control.lock").open("w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)  # as if a first download were running
        process = await asyncio.create_subprocess_exec(
            MEMSHELF, "mcp", stdin=-1, stdout=-1, env=environment, cwd=shell.folder
        )

        async def ask(number, method, params):
            request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
            process.stdin.write(json.dumps(request).encode() + b"\n")
            return json.loads(await process.stdout.readline())["result"]

        hello = {
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "t", "version": "1"},
        }
        assert (await ask(1, "initialize", hello))["serverInfo"]["name"] == "memshelf"
    process.stdin.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')
    good = await ask(
        2, "tools/call", {"name": "ingest_memory", "arguments": {"content": "I keep bees"}}
    )
    bad = await ask(3, "tools/call", {"name": "delete_memory", "arguments": {"doc_id": 99}})
    assert (good.get("isError", False), bad["isError"]) == (False, True)
    process.stdin.close()
    assert (await process.stdout.read(), await process.wait(), shell.postgres_pid) == (b"", 0, None)


async def test_facts_and_their_deletion_follow_a_memory_into_the_shared_dataset(api):
    async with over_http(api, "&shared=everywhere") as client:
        said = "I am allergic to peanuts. I work at Acme."
        request = (await use(client, "ingest_memory", content=said))["request_id"]
        await api.flush()
        [job] = await api.facts(q="acme")
        await api.call("DELETE", api.path("semantic", f"/facts/{job['factId']}"))
        doc_id = (await use(client, "get_request_status", request_id=request))["doc_id"]
        await use(client, "promote_memory", doc_id=doc_id, scope="long_term")
    assert await api.flush("everywhere") == {"pending": 0, "failed": 0}
    assert await api.triples("everywhere") == ["user is allergic to peanuts"]
