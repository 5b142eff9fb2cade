"""Documents, filters and read-only sharing, with the official client."""

import json

import pytest
from mcp import Client, StdioServerParameters

from benchmarks.server import MEMSHELF
from tests.support.agents import over_http, refusal, use
from tests.support.handbook import put

POLICY = "# Refunds\n\n## Pro plan\n\nA refund takes {} days.\n\n## Free plan\n\nNothing is paid."


@pytest.fixture
async def api(bare_service):
    return await bare_service.project()


async def test_a_document_is_put_cited_read_replaced_and_deleted(api):
    name = {"name": "policies/refunds"}
    async with over_http(api) as client:
        saved = await use(
            client, "put_document", **name, content=POLICY.format(30), metadata={"a": 1}
        )
        assert saved == name | {"status": "success", "passages": 2, "replaced": False}
        assert (await use(client, "put_document", **name, content=POLICY.format(14)))["replaced"]
        block = (await use(client, "recall", query="How many days does a refund take?"))["context"]
        assert ("14 days" in block, "30 days" in block, "Pro plan" in block) == (True, False, True)
        [listed] = (await use(client, "list_documents", where={"a": 1}))["documents"]
        assert (listed["name"], listed["title"]) == (name["name"], "Refunds")
        assert (await use(client, "list_documents", where='{"a": 2}'))["documents"] == []
        first = await use(client, "read_document", **name, limit=1)
        assert first["passages"] == [
            {"heading": "Refunds > Pro plan", "page": None, "text": "A refund takes 14 days."}
        ]
        last = await use(client, "read_document", **name, cursor=first["next_cursor"])
        assert (last["passages"][0]["text"], last["next_cursor"]) == ("Nothing is paid.", None)

        for change, reason in (
            ({"content": " "}, "no text"),
            ({"name": "../refunds.md"}, "name: must not"),
            ({"metadata": "{oops"}, "JSON object"),
        ):
            assert reason in await refusal(
                client, "put_document", **name | {"content": "x"} | change
            )
        assert (await use(client, "list_documents"))["documents"] == [listed]
        await use(client, "delete_document", **name)
        for tool in ("read_document", "delete_document"):
            assert "not found" in await refusal(client, tool, **name)
    log = await api.service.operator("GET", "/dashboard/audit", params={"dataset": api.dataset})
    assert [entry["action"] for entry in log["entries"]] == [
        "erase_document",
        *["put_document"] * 2,
    ]


async def test_recall_filters_and_says_what_it_ignored(api):
    for team in ("billing", "sales"):
        await api.note(f"The {team} rota changes on Monday", metadata={"team": team})
    async with over_http(api, "&shared=everywhere&readShared=typo") as client:
        for where in ({"team": "sales"}, json.dumps({"not": {"team": "billing"}})):
            block = (await use(client, "recall", query="rota", where=where))["context"]
            assert ("sales" in block, "billing" in block) == (True, False)
        missing, ignored = (await use(client, "recall", query="rota", metadata={}))["warnings"]
        assert ("typo" in missing, "'metadata'" in ignored, "where" in ignored) == (True,) * 3
        assert "JSON object" in await refusal(client, "recall", where="team = sales")
        for tool in ("recall", "list_documents"):
            assert "not an operator" in await refusal(client, tool, where={"team": {"like": "s"}})


async def test_an_agent_reaches_only_the_datasets_that_it_was_given(api):
    for dataset in ("handbook", "prices", "payroll"):
        await put(api, f"{dataset}.md", f"Refunds are in the {dataset}.", dataset=dataset)
    async with over_http(api, "&readShared=handbook&readShared=prices") as client:
        block = (await use(client, "recall", query="refunds"))["context"]
        assert [name in block for name in ("handbook", "prices", "payroll")] == [True, True, False]
        assert (await use(client, "list_documents"))["other_datasets"] == ["handbook", "prices"]
        read = await use(client, "read_document", name="prices.md")
        assert read["document"]["dataset"] == "prices"
        shared = {"dataset": "handbook", "name": "handbook.md", "content": "Changed"}
        other = shared | {"dataset": "payroll", "name": "payroll.md"}
        for tool in ("put_document", "delete_document"):
            assert "read-only" in await refusal(client, tool, **shared)
        for tool in ("put_document", "delete_document", "list_documents", "read_document"):
            assert "reaches only" in await refusal(client, tool, **other)
    for query, reason in (
        ("&shared=handbook&readShared=handbook", "memories are saved there"),
        ("".join(f"&readShared={number}" for number in range(11)), "At most 10"),
    ):
        async with over_http(api, query) as client:
            assert reason in await refusal(client, "ingest_memory", content="I keep bees")


async def test_the_flag_shares_a_dataset_over_stdio(api, shell):
    await put(api, "refunds.md", POLICY.format(14), dataset="handbook")
    url = api.service.runtime.settings.database_url.get_secret_value()
    flags = ["--project", api.project_id, "--read-shared", "handbook", "--read-shared", "prices"]
    environment = shell.environment(MEMSHELF_DATABASE_URL=url, MEMSHELF_EMBEDDER="none")
    server = StdioServerParameters(
        command=MEMSHELF, args=["mcp", *flags], cwd=shell.folder, env=environment
    )
    async with Client(server) as client:
        await use(client, "put_document", name="own.md", content="Our refund script is refund.sh")
        found = await use(client, "recall", query="refund")
        assert ("14 days" in found["context"], "refund.sh" in found["context"]) == (True, True)
        assert "prices" in found["warnings"][0]
        erase = {"dataset": "handbook", "name": "refunds.md"}
        assert "read-only" in await refusal(client, "delete_document", **erase)
