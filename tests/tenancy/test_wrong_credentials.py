"""Every documented route and every MCP tool, with each credential that is wrong for it.

What is allowed is listed here and the rest must be refused, so a new route cannot be left out.
"""

import re

import pytest

from app.tenancy.accounts.cookies import COOKIE
from tests.support.agents import over_http, refusal, use
from tests.support.routes import BODY, MARKER, PUBLIC, all_routes, query_for, seeded
from tests.support.service import bearer

PROJECT = "/dashboard/projects/{projectId}"
FOR_ANY_OPERATOR = r"\w+ /auth/.*|GET /dashboard/(projects|status)"
FOR_ADMINS = (
    r"\w+ /dashboard/(users|audit).*|POST /dashboard/projects|DELETE /dashboard/projects/{\w+}"
)
FOR_READERS = r"GET (?!.*/(api-keys|webhooks)).*|POST .*/(recall|prepare|window|search|answer)"
ACROSS_DATASETS = r"GET /v1/(threads|jobs|embeddings)|POST /v1/embeddings/refresh"
FOR_SHARERS = r"GET /v1/memory/(documents|records)/.*"
SHARING_TOOLS = {"query_memory", "recall", "list_documents", "read_document"}
READING_TOOLS = SHARING_TOOLS | {"get_prelude", "get_request_status"}
SHARER = "another dataset's key, which shares this one"


@pytest.fixture(scope="module")
async def world(bare_service):
    owner, ids = await seeded(bare_service)
    hook = {"url": f"{bare_service.url}/hook", "events": ["job.failed"]}
    created = await bare_service.operator("POST", f"{owner.dashboard}/webhooks", hook, 201)
    return owner, ids | {
        "projectId": owner.project_id,
        "webhookId": created["webhook"]["id"],
        "keyId": (await owner.with_key()).key_id,
        "userId": (await owner.operator_as("viewer"))["id"],
    }


async def wrong_credentials(owner):
    """Each with a function from "METHOD path" to the statuses that it must get, if any."""
    service = owner.service
    revoked, expired = await owner.with_key(), await owner.with_key(expiresAt="2999-01-01")
    await service.operator("DELETE", f"/dashboard/api-keys/{revoked.key_id}", status=204)
    await service.sql("UPDATE api_keys SET expires_at = now() WHERE id = :id", id=expired.key_id)
    gone, stale, admin = await service.user(), await service.user(), await service.user()
    await service.http.post("/auth/logout", headers=gone["headers"])
    await service.sql("UPDATE logins SET expires_at = now() WHERE user_id = :id", id=stale["id"])
    cookie = {"Cookie": f"{COOKIE}={admin['headers']['Authorization'].split()[1]}"}

    def key(refused):
        return lambda route: refused(route) if re.match(r"\w+ /(v1|mcp)", route) else {401}

    def login(refused):
        return lambda route: {401} if re.match(r"\w+ /(v1|mcp)", route) else refused(route)

    def operator(refused):
        def statuses(route):
            if re.fullmatch(FOR_ANY_OPERATOR, route):
                return None
            return {403} if re.fullmatch(FOR_ADMINS, route) else refused(route)

        return login(statuses)

    def reader(route):
        return None if re.fullmatch(FOR_READERS, route) or "/mcp" in route else {403}

    def outsider(route):
        listing = re.fullmatch(ACROSS_DATASETS, route) or "/mcp" in route
        return None if listing else {403} if "{dataset}" in route or "{" not in route else {404}

    def sharer(route):
        return None if re.fullmatch(FOR_SHARERS, route) else outsider(route)

    def forged(route):
        return None if route.startswith("GET") else {403}

    dead = {
        "none": {},
        "basic": {"Authorization": f"Basic {owner.key}"},
        "unknown": bearer("ms_" + "0" * 64),
        "revoked key": bearer(revoked.key),
        "expired key": bearer(expired.key),
        "logged out": gone["headers"],
        "expired login": stale["headers"],
        "key in the cookie": {"Cookie": f"{COOKIE}={owner.key}"},
    }
    elsewhere = await service.project()
    return {name: (headers, lambda route: {401}) for name, headers in dead.items()} | {
        "read-only key": (bearer((await owner.with_key(readOnly=True)).key), key(reader)),
        "another dataset's key": (
            bearer((await owner.with_key(dataset="other")).key),
            key(outsider),
        ),
        "another dataset's key, which shares a third": (
            bearer((await owner.with_key(dataset="other", sharedDatasets=["third"])).key),
            key(outsider),
        ),
        SHARER: (
            bearer((await owner.with_key(dataset="other", sharedDatasets=[owner.dataset])).key),
            key(sharer),
        ),
        "another project's member": (
            (await elsewhere.operator_as("member"))["headers"],
            operator(lambda route: {404}),
        ),
        "viewer": ((await owner.operator_as("viewer"))["headers"], operator(reader)),
        "member": ((await owner.operator_as("member"))["headers"], operator(lambda route: None)),
        "cookie alone": (cookie, login(forged)),
        "cookie with a wrong token": (cookie | {"X-CSRF-Token": "0" * 64}, login(forged)),
    }


async def test_every_route_and_tool_refuses_each_wrong_credential(world):
    owner, ids = world
    service, before = owner.service, await owner.export()
    routes = [route for route in await all_routes(service) if route[1] not in PUBLIC]
    routes += [
        (method, prefix + path)
        for method, path in routes
        if path.startswith("/v1")
        for prefix in (PROJECT, "/dashboard")
    ] + [("POST", "/mcp")]
    assert len(routes) > 150
    body = BODY | {"dataset": owner.dataset, "projectId": owner.project_id, "name": "x"}
    for name, (headers, expected) in (await wrong_credentials(owner)).items():
        for method, path in routes:
            statuses = expected(f"{method} {path}")
            # What is allowed and would change something is left to other tests.
            if statuses is None and not re.fullmatch(f"GET .*|{FOR_READERS}", f"{method} {path}"):
                continue
            # A dead credential is refused before the body is looked at.
            sent = {"content": "{"} if statuses == {401} else {"json": body}
            params = query_for(method, path, owner.project_id)
            reply = await service.http.request(
                method, path.format(**ids), headers=headers, params=params, **sent
            )
            allowed = {400} if path.endswith("/answer") else {200}  # there is no language model
            assert reply.status_code in (statuses or allowed), (name, method, path, reply.text)
            is_shared = name == SHARER and re.fullmatch(FOR_SHARERS, f"{method} {path}")
            if name.startswith("another") and not is_shared:
                assert ids["threadId"] not in reply.text, (name, method, path)
                assert MARKER.lower() not in reply.text.lower(), (name, method, path)

    async with over_http(owner) as client:
        tools = [tool.name for tool in (await client.list_tools()).tools]
    arguments = {
        "doc_id": await doc_id(owner, ids),
        "request_id": ids["noteId"],
        "query": MARKER,
        "question": MARKER,
        "scope": "long_term",
        "name": ids["document"],
    } | dict.fromkeys(("category", "topic", "content"), "changed")
    assert set(tools) > READING_TOOLS
    async with over_http(await owner.with_key(readOnly=True)) as client:
        for tool in tools:
            if tool in READING_TOOLS:
                await use(client, tool, **arguments)
            elif tool == "answer":
                assert "needs a language model" in await refusal(client, tool, **arguments)
            else:
                assert "read-only" in await refusal(client, tool, **arguments), tool
    outsider = await owner.with_key(dataset="other")
    sharer = await owner.with_key(dataset="other", sharedDatasets=[owner.dataset])
    for key, dataset, query in (
        (outsider, owner.dataset, ""),
        (outsider, "other", f"&readShared={owner.dataset}"),
        (sharer, owner.dataset, ""),
        (sharer, "other", f"&shared={owner.dataset}"),
    ):
        key.dataset = dataset
        async with over_http(key, query) as client:
            for tool in tools:
                assert "another dataset" in await refusal(client, tool, **arguments), tool
    async with over_http(sharer) as client:
        for tool in tools:
            result = await client.call_tool(tool, arguments | {"dataset": owner.dataset})
            shown = result.model_dump_json()
            assert (MARKER in shown or "Islands" in shown) == (tool in SHARING_TOOLS), tool
            # What is left changes the key's own dataset.
            works = tool in SHARING_TOOLS | {"get_prelude", "save_memory", "ingest_memory"}
            assert result.is_error != works, tool
    stranger = await service.project()
    stranger.dataset = owner.dataset
    async with over_http(stranger) as client:
        for tool in tools:
            assert MARKER not in (await client.call_tool(tool, arguments)).model_dump_json(), tool

    after = await owner.export()
    for export in (before, after):  # reading a note is counted
        del export["notes"][0]["recallCount"], export["notes"][0]["lastAccessedAt"]
    assert after == before


async def doc_id(owner, ids):
    return (await owner.get(owner.path("notes", f"/notes/{ids['noteId']}")))["note"]["docId"]


async def test_each_kind_of_401_has_the_contract_s_words(world):
    owner, _ = world
    credentials = await wrong_credentials(owner)
    for name, path, error in (
        ("none", "/v1/jobs", "Missing or invalid Authorization header"),
        ("basic", "/auth/me", "Missing or invalid Authorization header"),
        ("unknown", "/v1/jobs", "Invalid API key"),
        ("member", "/v1/jobs", "Invalid API key"),
        ("read-only key", "/auth/me", "Invalid session"),
        ("revoked key", "/v1/jobs", "API key has been revoked"),
        ("expired key", "/v1/jobs", "API key has expired"),
        ("logged out", "/auth/me", "Session has been revoked"),
        ("expired login", "/auth/me", "Session has expired"),
    ):
        reply = await owner.service.http.get(path, headers=credentials[name][0])
        assert reply.json()["error"] == error
