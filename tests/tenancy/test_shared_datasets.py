"""A key for one customer, which may also read the handbook."""

import json

import pytest

from app.database.models import Base
from tests.support.agents import over_http, use
from tests.support.handbook import put

EVERYTHING = ["profile", "episodes", "raw", "messages", "notes", "documents", "explain"]


@pytest.fixture(scope="module")
async def company(bare_service):
    api = await bare_service.project(retention={"keepQueries": True})
    api.dataset = "handbook"
    await put(api, "refunds.md", "# Refunds\n\nA refund takes 14 days.")
    await api.note("A refund over 500 euros needs a manager")
    await api.note("Salaries rise with each refund refused", scope="session", scopeId="review")
    await api.tell("The refund desk closes at five")
    await put(api, "refunds.md", "# Salaries\n\nA refund costs a bonus.", dataset="payroll")
    await api.flush("payroll")
    return api


async def rows_of(api):
    """Every row that names the dataset, in any table."""
    await api.service.runtime.flush_logs()
    named = "SELECT id FROM datasets WHERE project_id = :project AND name = :name"
    [(dataset_id,)] = await api.service.sql(named, project=api.project_id, name=api.dataset)
    query = "SELECT t::text FROM {} t WHERE strpos(t::text, :id) > 0 ORDER BY 1"
    return {
        table: await api.service.sql(query.format(table), id=str(dataset_id))
        for table in Base.metadata.tables
    }


async def test_reading_a_shared_dataset_writes_nothing_to_it_and_makes_none(company):
    before = await rows_of(company)
    ana = await company.with_key(dataset="ana", sharedDatasets=["handbook", "planned"])
    ana.dataset = "ana"
    for _ in ("before she has a dataset", "and after"):
        found = await ana.recall("refund", sharedDatasets=["handbook"], include=EVERYTHING)
        for words in ("14 days", "needs a manager", "closes at five"):
            assert words in found["context"]
        [cited] = found["documents"]
        documents = ana.path("documents", "/documents", cited["dataset"])
        assert len((await ana.get(documents))["documents"]) == 1
        [passage] = (await ana.get(f"{documents}/{cited['name']}"))["passages"]
        assert passage["passageId"] == cited["passageId"]
        assert (await ana.get(ana.path("documents", "/documents", "planned")))["documents"] == []
        async with over_http(ana) as client:
            recalled = await use(client, "recall", query="refund")
            assert "14 days" in recalled["context"]
            assert ["planned" in warning for warning in recalled["warnings"]] == [True]
            [note] = await use(client, "query_memory", query="refund", session_id="review")
            assert (note["dataset"], "manager" in note["content"]) == ("handbook", True)
            await use(client, "read_document", name="refunds.md")
        await ana.tell("I keep bees")
    assert await rows_of(company) == before
    listed = await company.service.operator("GET", f"{company.dashboard}/browse/datasets")
    assert {row["dataset"] for row in listed["datasets"]} == {"handbook", "payroll", "ana"}


async def test_a_refusal_is_the_same_whether_or_not_the_dataset_exists(company):
    ana = await company.with_key(dataset="ana", sharedDatasets=["handbook"])

    async def refusals(name):
        body = {"dataset": "ana", "query": "refund", "sharedDatasets": ["handbook", name]}
        replies = [
            await ana.call("POST", "/v1/memory/recall", body, 403),
            await ana.call("GET", ana.path("documents", "/documents", name), status=403),
            await ana.call("GET", ana.path("documents", "/documents/refunds.md", name), status=403),
        ]
        return [(reply["code"], reply["error"].replace(name, "NAME")) for reply in replies]

    assert await refusals("payroll") == await refusals("missing") == await refusals("Handbook")
    assert {code for code, _ in await refusals("payroll")} == {"wrong_dataset"}


async def test_a_name_reaches_no_dataset_of_another_project(company):
    stranger = await company.service.project()
    for key in (stranger, await stranger.with_key(dataset="ana", sharedDatasets=["handbook"])):
        found = await key.recall("refund", dataset="ana", sharedDatasets=["handbook"])
        assert (found["context"], len(found["warnings"])) == ("", 1)
        await key.call(
            "GET", key.path("documents", "/documents/refunds.md", "handbook"), status=404
        )


async def test_only_a_bound_key_takes_shared_datasets_and_the_log_keeps_no_name(bare_service):
    api = await bare_service.project()
    for limits, reason in (
        ({"sharedDatasets": ["handbook"]}, "bound to one dataset"),
        ({"dataset": "ana", "sharedDatasets": ["ana"]}, "own dataset"),
        ({"dataset": "ana", "sharedDatasets": "handbook"}, "list"),
        ({"dataset": "ana", "sharedDatasets": [""]}, "at least 1"),
        ({"dataset": "ana", "sharedDataset": ["handbook"]}, "Did you mean 'sharedDatasets'"),
    ):
        body = {"name": "k", "projectId": api.project_id} | limits
        refused = await bare_service.operator("POST", "/dashboard/api-keys", body, 400)
        assert reason in refused["issues"][0]["message"]
    await api.with_key(dataset="ana", sharedDatasets=["manuals", "a/b", "manuals"])
    project = {"projectId": api.project_id}
    keys = (await bare_service.operator("GET", "/dashboard/api-keys", params=project))["apiKeys"]
    assert [key["sharedDatasets"] for key in keys] == [[], ["manuals", "a/b"]]
    entries = (await bare_service.operator("GET", "/dashboard/audit", params=project))["entries"]
    assert entries[0]["details"]["sharedDatasets"] == 2
    assert "manuals" not in json.dumps(entries)
