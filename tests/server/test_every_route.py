"""Walks the OpenAPI document, so that a new route cannot be left out."""

import json
import re
from uuid import uuid4

import pytest

from tests.support.agents import over_http, refusal
from tests.support.routes import BODY, MARKER, all_routes, query_for, seeded
from tests.support.service import bearer

# What a route answers its owner here, where that is not success: nothing has failed, and there
# is no language model. Other tests see each of them succeed.
REFUSED = ("Id}/retry", "/chat", "/narratives", "/answer")
READING = ("/recall", "/prepare", "/window", "/search")


@pytest.fixture(scope="module")
async def routes(service):
    return await all_routes(service)


async def request(api, method, path, ids, prefix=""):
    url = (prefix + path).format(**ids, projectId=api.project_id)
    headers = api.service.admin if url.startswith("/dashboard") else bearer(api.key)
    params = query_for(method, url, api.project_id) if "browse" not in url else {}
    body = BODY | {"dataset": ids["dataset"]}
    sent = {"content": "A file"} if method == "PUT" and "{document}" in path else {"json": body}
    return await api.service.http.request(method, url, params=params, headers=headers, **sent)


def scoped(routes):
    return [
        (m, p)
        for m, p in routes
        if re.match(r"/v1/|/dashboard/projects/\S+/(browse|chat|usage)", p)
    ]


async def test_each_route_serves_its_owner(service, routes):
    api, ids = await seeded(service)
    for method, path in sorted(scoped(routes), key=lambda route: route[0] == "DELETE"):
        if method == "DELETE" or path.endswith(("/facts/{factId}", "/verify")):
            api, ids = await seeded(service)
        reply = await request(api, method, path, ids)
        expected = (400,) if path.endswith(REFUSED) else (200, 201, 202)
        assert reply.status_code in expected, (method, path, reply.text)


@pytest.mark.parametrize("prefix", ["", "/dashboard/projects/{projectId}", "/dashboard"])
async def test_no_route_reads_or_changes_another_project(service, routes, prefix):
    owner, ids = await seeded(service)
    before = await owner.export()
    intruder = await service.project()
    for method, path in scoped(routes):
        if prefix and not path.startswith("/v1"):
            continue
        reply = await request(intruder, method, path, ids, prefix)
        if re.search(r"{(thread|message|note|fact|episode|job|row)Id}", path):
            assert (reply.status_code, reply.json()["code"]) == (404, "not_found"), (method, path)
        assert reply.status_code < 500, (method, path)
        # The inspector shows the intruder its own query.
        leaked = [ids["threadId"], ids["factId"], ids["noteId"], ids["jobId"]]
        for secret in leaked if path.endswith("/recent") else [MARKER, *leaked]:
            assert secret.lower() not in reply.text.lower(), (method, path)
    assert await owner.export() == before
    assert MARKER in json.dumps(before)


async def test_an_id_that_is_not_a_uuid_is_a_400(service, api, routes):
    with_ids = [(method, path) for method, path in routes if "Id}" in path]
    for method, path in with_ids:
        url = re.sub(r"{\w+}", "x", path)
        headers = bearer(api.key) if path.startswith("/v1") else service.admin
        reply = await service.http.request(method, url, json=BODY, headers=headers)
        assert (reply.status_code, reply.json()["error"]) == (400, "Invalid request params"), path


async def test_an_unknown_query_option_stops_a_write_and_is_named_by_a_read(service, routes):
    api, ids = await seeded(service)
    before = await api.export()
    ids |= dict.fromkeys(("projectId", "webhookId", "keyId", "userId"), api.project_id)
    body = BODY | {"dataset": api.dataset}
    legacy = [(method, f"/dashboard{path}") for method, path in routes if path.startswith("/v1")]
    for method, path in [*routes, *legacy]:
        headers = bearer(api.key) if path.startswith("/v1") else service.admin
        params = query_for(method, path, api.project_id) | {"dryRunn": "true"}
        reply = await service.http.request(
            method, path.format(**ids), params=params, headers=headers, json=body
        )
        if path.endswith("/answer"):
            assert reply.json()["code"] == "no_language_model"
        elif reply.status_code == 400:
            assert method != "GET" or path.endswith("/export"), (path, reply.text)
            assert '"dryRunn"' in reply.json()["error"], (method, path)
        elif path != "/metrics":
            assert method == "GET" or path.endswith(READING), (method, path)
            assert '"dryRunn" was ignored' in " ".join(reply.json()["warnings"]), (method, path)
    after = await api.export()
    # The searches among them count as recalls of the note.
    assert len(after.pop("notes")) == len(before.pop("notes"))
    assert after == before

    assert "warnings" not in await api.get("/v1/threads", dataset=api.dataset)
    [warning] = (await api.get("/v1/threads", userId="ana"))["warnings"]
    assert "This route takes dataset, " in warning
    await api.call("GET", "/mem0/v1/ping/", params={"org_id": "any"})
    async with over_http(api, "&userId=ana") as client:
        assert '"userId"' in await refusal(client, "ingest_memory", content="I keep bees")


async def test_the_dashboard_needs_a_project_that_exists(service):
    await service.operator("GET", f"/dashboard/projects/{uuid4()}/v1/threads", status=404)
    await service.operator("GET", "/dashboard/v1/threads", status=400)


async def test_the_reference_is_typed_and_served_without_outside_requests(service):
    document = (await service.http.get("/openapi.json")).json()
    del document["paths"]["/metrics"]
    for methods in document["paths"].values():
        for operation in methods.values():
            assert "422" not in operation["responses"]
            for status, response in operation["responses"].items():
                assert status == "204" or response["content"]["application/json"]["schema"]
    assert "https://" not in (await service.http.get("/docs")).text
