"""What an entry of the audit log says of keys, projects and datasets."""

from uuid import UUID

from app.cli.admin import create_key
from app.memory.erasure.retention import apply_retention
from app.memory.notes.lifecycle import sweep_notes
from app.tenancy.accounts.schemas import ApiKeyCreate
from tests.support.agents import over_http, refusal
from tests.support.service import working
from tests.transfer.uploading import upload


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


async def test_a_refusal_over_mcp_names_the_tool_and_its_dataset(api):
    await api.thread()
    reader, bound = await api.with_key(readOnly=True), await api.with_key(dataset="other")
    for key, own, tool, arguments in (
        (reader, api.dataset, "ingest_memory", {"content": "I keep bees"}),
        (bound, api.dataset, "recall", {}),
        (bound, "other", "list_documents", {"dataset": api.dataset}),
    ):
        key.dataset = own
        async with over_http(key) as client:
            await refusal(client, tool, **arguments)
        entry = (await audit(api, dataset=api.dataset))["entries"][0]
        assert (entry["action"], entry["status"], entry["actorId"]) == (tool, 403, key.key_id)


async def test_what_was_imported_and_erased_is_counted_and_a_dry_run_is_left_out(api):
    runtime, chat = api.service.runtime, "role,content,date\nuser,I keep bees,2020-01-01"
    await api.age_note(await api.note("Pruned by hand"))
    for dry_run in (True, False):
        await upload(api, chat, filename="chat.csv", dry_run=dry_run)
        prune = {"dryRun": dry_run, "olderThanDays": 30}
        await api.call("POST", api.path("notes", "/prune"), prune)
    await api.flush()
    [thread] = (await api.get("/v1/threads"))["threads"]
    preview = f"{api.dashboard}/browse/threads/{thread['threadId']}/erasure-preview"
    assert (await api.service.operator("POST", preview))["current"] == ["The user keeps bees."]
    await api.age_note(await api.note("Pruned by the setting"))
    await api.configure(notes={"pruneAfterDays": 30}, retention={"maxAgeDays": 30})
    for _ in range(2):
        await sweep_notes(runtime)
        await apply_retention(runtime, UUID(api.project_id))
    entries = reversed((await audit(api, dataset=api.dataset))["entries"])
    assert [(e["actorType"], e["action"], e["details"]) for e in entries] == [
        ("key", "import_dataset", {"threads": 1, "messages": 1}),
        ("key", "prune_notes", {"notes": 1, "facts": 0}),
        ("system", "prune_notes", {"notes": 1, "facts": 0}),
        ("system", "apply_retention", {"messages": 1, "facts": 1}),
    ]


async def test_the_command_records_a_key_s_limits_too(api):
    body = ApiKeyCreate(name="made by command", dataset="ana", rate_limit=7)
    await create_key(api.service.runtime.settings, api.project_id, body)
    [entry] = (await audit(api, dataset="ana"))["entries"]
    assert (entry["actorType"], entry["dataset"]) == ("command", "ana")
    assert entry["details"]["rateLimit"] == 7
