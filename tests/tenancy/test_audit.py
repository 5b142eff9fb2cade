"""What an entry of the audit log says of keys, projects and datasets."""

from app.cli.admin import create_key
from app.tenancy.accounts.schemas import ApiKeyCreate
from tests.support.service import working


async def audit(api, **params):
    params |= {"projectId": api.project_id}
    return await api.service.operator("GET", "/dashboard/audit", params=params)


async def test_a_key_s_limits_are_recorded(api):
    key = await api.with_key(dataset="not made yet", expiresAt="2999-01-01", rateLimit=7)
    await api.service.operator("DELETE", f"/dashboard/api-keys/{key.key_id}", status=204)
    revoked, created = (await audit(api, dataset="not made yet"))["entries"]
    assert created["dataset"] == revoked["dataset"] == "not made yet"
    assert created["details"] == {
        "keyId": key.key_id,
        "name": "limited",
        "readOnly": False,
        "expiresAt": "2999-01-01T00:00:00.000Z",
        "rateLimit": 7,
    }


async def test_a_project_keeps_its_name_through_renaming_and_deletion(api):
    await api.service.operator("PATCH", api.dashboard, {"name": "Apiary"})
    await api.operator_as("viewer")
    await api.service.operator("DELETE", api.dashboard, status=204)
    page = await audit(api)
    assert page["projectNames"] == {api.project_id: "Apiary"}
    deleted, renamed = (entry["details"] for entry in page["entries"][:2])
    assert (deleted, renamed) == ({"name": "Apiary"}, {"name": "Apiary", "previousName": "test"})
    params = {"action": "create_user", "limit": 1}
    granted = await api.service.operator("GET", "/dashboard/audit", params=params)
    assert granted["projectNames"] == page["projectNames"]


async def test_a_refusal_names_its_dataset_wherever_the_request_gave_it(api):
    [message] = await api.tell("I keep bees")
    [episode], job = await api.episodes(), (await api.jobs())[0]
    reader, bound = await api.with_key(readOnly=True), await api.with_key(dataset="other")
    named = {"dataset": api.dataset}
    for key, path, body in (
        (bound, "/v1/memory/recall", named),
        (bound, api.path("recall", "/flush"), {}),
        (reader, "/v1/threads", named),
        (reader, working(message["threadId"], "/messages"), {"dataset": "misleading"}),
        (reader, f"/v1/memory/episodic/episodes/{episode['episodeId']}/retry", {}),
        (reader, f"/v1/jobs/{job['jobId']}/retry", {}),
    ):
        refused = await key.call("POST", path, body, 403)
        entry = (await audit(api))["entries"][0]
        assert (entry["requestId"], entry["dataset"]) == (refused["requestId"], api.dataset), path


async def test_a_refusal_keeps_no_name_of_a_dataset_that_is_not_there(api):
    bound = await api.with_key(dataset="other")
    await bound.call("POST", "/v1/memory/recall", {"dataset": "ferdinanda"}, 403)
    [entry] = (await audit(api, dataset="ferdinanda"))["entries"]
    assert (entry["dataset"], entry["hasDataset"]) == (None, True)
    assert await api.service.tables_containing("ferdinanda") == []


async def test_the_command_records_a_key_s_limits_too(api):
    body = ApiKeyCreate(name="made by command", dataset="ana", rate_limit=7)
    await create_key(api.service.runtime.settings, api.project_id, body)
    [entry] = (await audit(api, dataset="ana"))["entries"]
    assert (entry["actorType"], entry["dataset"]) == ("command", "ana")
    assert entry["details"]["rateLimit"] == 7
