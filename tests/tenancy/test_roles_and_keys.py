import asyncio
from collections import Counter
from copy import copy

import httpx2
import pytest

from tests.support.agents import over_http, use
from tests.support.service import PASSWORD, bearer, running_service, working


@pytest.fixture
async def api(bare_service):
    return await bare_service.project()


@pytest.fixture(scope="module")
async def replicas(new_database, gemini_settings):
    url, settings = await new_database(), gemini_settings | {"rate_limit": 40, "workers": False}
    async with running_service(url, **settings) as one, running_service(url, **settings) as two:
        yield one, two


async def test_a_member_works_in_their_project_until_the_role_is_taken_away(api):
    service, member = api.service, await api.operator_as("member")
    await service.project()

    async def status(method, path, body=None):
        reply = await service.http.request(method, path, json=body, headers=member["headers"])
        return reply.status_code

    listed = await service.http.get("/dashboard/projects", headers=member["headers"])
    assert [project["id"] for project in listed.json()["projects"]] == [api.project_id]
    keys = await service.http.get("/dashboard/api-keys", headers=member["headers"])
    assert {key["projectId"] for key in keys.json()["apiKeys"]} == {api.project_id}
    assert await status("POST", "/dashboard/api-keys", {"name": "k"}) == 403
    assert await status("PATCH", api.dashboard, {"name": "default"}) == 403
    own = [
        ("POST", "/dashboard/api-keys", {"name": "k", "projectId": api.project_id}),
        ("POST", f"{api.dashboard}/v1/threads"),
        ("PATCH", f"{api.dashboard}/settings"),
    ]
    assert [await status(*call) for call in own] == [201, 201, 200]
    user = f"/dashboard/users/{member['id']}"
    viewer = {"memberships": [{"projectId": api.project_id, "role": "viewer"}]}
    await service.operator("PATCH", user, viewer)
    assert [await status(*call) for call in own] == [403, 403, 403]
    prune = api.dashboard + api.path("notes", "/prune")
    assert await status("POST", prune, {"olderThanDays": 1, "dryRun": True}) == 200
    await service.operator("PATCH", user, {"memberships": []})
    assert [await status(*call) for call in own] == [404, 404, 404]
    assert (await service.operator("PATCH", user, {}))["user"]["role"] == "limited"


async def test_the_last_admin_stays_and_an_unknown_role_is_never_taken_for_admin(replicas):
    service = replicas[0]
    me = (await service.operator("GET", "/auth/me"))["user"]["userId"]
    await service.user(role="limited")
    await service.operator("PATCH", f"/dashboard/users/{me}", {"role": "limited"}, 400)
    body = {"username": "v", "password": PASSWORD, "role": "viewer"}
    await service.operator("POST", "/dashboard/users", body, 400)


async def test_a_misspelt_limit_is_refused_and_not_dropped(bare_service):
    login = {"username": "typo", "password": PASSWORD, "name": "typo"}
    for path, field, meant in (
        ("users", "membership", "memberships"),
        ("api-keys", "datasets", "dataset"),
        ("api-keys", "readonly", "readOnly"),
    ):
        refusal = await bare_service.operator("POST", f"/dashboard/{path}", login | {field: 1}, 400)
        assert f"Did you mean '{meant}'" in refusal["issues"][0]["message"]


async def test_a_key_bound_to_a_dataset_works_there_and_outlives_its_erasure(api):
    await api.tell("I keep bees", dataset="someone else")
    bound = await api.with_key(dataset=api.dataset)
    for _ in range(2):
        assert (await bound.call("POST", "/v1/threads", {}, 201))["dataset"] == api.dataset
        await bound.tell("I play the oboe")
        assert await bound.triples() == ["user plays the oboe"]
        threads = (await bound.get("/v1/threads"))["threads"]
        assert {row["dataset"] for row in (*threads, *await bound.jobs())} == {api.dataset}
        await bound.call("DELETE", bound.path("recall"))


async def test_a_rate_limit_holds_across_replicas(replicas):
    api = await replicas[0].project()
    for client, allowed in ((await api.with_key(rateLimit=7), 7), (api, 40)):
        replies = await asyncio.gather(
            *(r.http.get("/v1/jobs", headers=bearer(client.key)) for r in replicas * 30)
        )
        assert Counter(reply.status_code for reply in replies) == {200: allowed, 429: 60 - allowed}
    refused = await api.send("GET", "/v1/jobs")
    assert refused.json()["code"] == "rate_limited"
    assert 1 <= int(refused.headers["Retry-After"]) <= 60
    await api.service.sql("UPDATE api_keys SET window_start = window_start - interval '1 min'")
    await api.jobs()


async def test_what_one_replica_stores_or_erases_the_other_sees_at_once(replicas, model):
    here = await replicas[0].project()
    there = copy(here)
    there.service = replicas[1]
    thread = await here.thread()
    await here.add(thread, "the first zebra")
    assert await there.found("zebra") == ["the first zebra"]
    async with over_http(here) as one, over_http(there) as two:
        await use(one, "save_memory", category="c", topic="t", content="a striped zebra")
        assert len(await use(two, "query_memory", query="zebra")) == 1
    await here.call("DELETE", f"/v1/threads/{thread}")
    assert await there.found("zebra") == []


async def test_guessing_is_throttled_across_replicas_without_locking_the_owner_out(
    replicas, real_hashes
):
    """Real hashes take long enough that the attempts overlap."""
    name = (await replicas[0].user())["username"]
    replies = await asyncio.gather(*(replica.log_in(name, "a guess") for replica in replicas * 8))
    assert Counter(reply.status_code for reply in replies) == {401: 10, 429: 6}
    refused = await replicas[1].log_in(name)
    assert (refused.status_code, refused.json()["code"]) == (429, "login_throttled")
    elsewhere = {"X-Forwarded-For": "192.0.2.7"}
    body = {"username": name, "password": PASSWORD}
    assert (await replicas[0].http.post("/auth/login", json=body, headers=elsewhere)).is_success
    other = (await replicas[0].user())["username"]
    burst = await asyncio.gather(*(replicas[0].log_in(other) for _ in range(14)))
    assert all(reply.is_success for reply in burst)


async def test_a_browser_s_login_is_a_guarded_cookie(bare_service):
    body = {"username": "admin", "password": PASSWORD}
    async with httpx2.AsyncClient(base_url=bare_service.url, trust_env=False) as browser:
        assert (await browser.get("/auth/browser")).json()["user"] is None
        assert (await browser.post("/auth/browser", json=body)).status_code == 403
        reply = await browser.post("/auth/browser", json=body, headers={"X-CSRF-Token": "x"})
        assert {"HttpOnly", "SameSite=strict"} <= set(reply.headers["set-cookie"].split("; "))
        assert "ms_sess_" not in reply.text
        token = {"X-CSRF-Token": (await browser.get("/auth/browser")).json()["csrfToken"]}
        assert (await browser.post("/auth/logout", headers=token)).status_code == 204
        assert not browser.cookies
        secure = {"X-CSRF-Token": "x", "Origin": "https://memory.example"}
        reply = await browser.post("/auth/browser", json=body, headers=secure)
        assert "Secure" in reply.headers["set-cookie"]


async def test_the_audit_log_says_who_did_what_and_keeps_no_memory(api):
    service, api.dataset = api.service, "wilhelmina"
    thread = await api.thread()
    await api.add(thread, "I keep pademelons")
    reader = await api.with_key(readOnly=True)
    await reader.export()
    await reader.call("POST", working(thread, "/messages"), {}, 403)
    await api.configure(retention={"keepQueries": True}, notes={"refusePatterns": ["hunter2"]})
    await api.call("DELETE", f"/v1/threads/{thread}")
    erased = await api.send("DELETE", api.path("recall"))
    await service.log_in("a password in the wrong box")

    async def entries(**params):
        return (await service.operator("GET", "/dashboard/audit", params=params))["entries"]

    logged = await entries(projectId=api.project_id)
    assert [(e["actorName"], e["action"], e["status"]) for e in reversed(logged)] == [
        ("admin", "create_project", 201),
        ("admin", "create_api_key", 201),
        ("admin", "create_api_key", 201),
        ("limited", "export", 200),
        ("limited", "add_message", 403),
        ("admin", "update_settings", 200),
        ("test", "erase_thread", 200),
        ("test", "erase_dataset", 200),
    ]
    assert logged[0]["requestId"] == erased.headers["X-Request-Id"]
    assert logged[2]["details"] == {"retention": {"keepQueries": True}, "notes": {}}
    of_dataset = [entry["action"] for entry in await entries(dataset="wilhelmina")]
    assert of_dataset == ["erase_dataset", "erase_thread", "add_message", "export"]
    assert (await entries(action="wrong_password"))[0]["details"] == {"username": None}
    for word in ("wilhelmina", "pademelons", "wrong box", reader.key):
        assert await service.tables_containing(word) == []
    await service.operator("DELETE", api.dashboard, status=204)
    assert len(await entries(projectId=api.project_id)) == len(logged) + 1
