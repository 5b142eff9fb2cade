"""Every route of Mem0's API, with each credential that is wrong for it."""

import re

import pytest

from app.server.mem0.endpoints import router
from tests.support.mem0 import Mem0
from tests.support.routes import MARKER
from tests.tenancy.test_wrong_credentials import wrong_credentials

ROUTES = [(method, route.path) for route in router.routes for method in sorted(route.methods)]
READS = r"GET .*|POST /mem0/(v\d/memories/search|v[23]/memories)/"
NOT_OFFERED = r".*/({rest:path}|memories/events/)"
BY_ID = r".*/({memoryId}|{eventId}|batch)/.*"
ACROSS_DATASETS = r"GET /mem0/v1/(ping|entities|events)/"


def request_for(method, path, added):
    """A request that would succeed for the owner."""
    memory, ana = added["results"][0]["id"], {"user_id": "ana"}
    change = {"text": "changed"} if method == "PUT" else {}
    if "batch" in path:
        body = {"memories": [{"memory_id": memory} | change]}
    elif "search" in path:
        body = ana | {"query": "island"}
    elif path.endswith("/add/") or (method, path) == ("POST", "/mem0/v1/memories/"):
        body = ana | {"messages": "more"}
    else:
        body = change or ana
    values = {"memoryId": memory, "eventId": added["event_id"], "kind": "user", "name": "ana"}
    return {"url": path.replace("{rest:path}", "v1/stats/").format(**values), "json": body}


def expected(name, route):
    if not name.startswith(("read-only key", "another dataset's key", "another project's key")):
        return 401
    if re.fullmatch(NOT_OFFERED, route):
        return 400
    if name == "read-only key":
        return 200 if re.fullmatch(READS, route) else 403
    if re.fullmatch(BY_ID, route):
        return 404
    return 200 if name == "another project's key" or re.fullmatch(ACROSS_DATASETS, route) else 403


async def test_every_route_refuses_each_wrong_credential(bare):
    added = await bare.add(f"{MARKER} is an island", infer=False)
    service, before = bare.api.service, await bare.list()
    bare.api.dataset = "ana"
    credentials = {name: pair[0] for name, pair in (await wrong_credentials(bare.api)).items()}
    credentials["another project's key"] = {
        "Authorization": f"Bearer {(await service.project()).key}"
    }
    assert len(ROUTES) > 25
    for name, headers in credentials.items():
        headers = {key: value.replace("Bearer", "Token") for key, value in headers.items()}
        for method, path in ROUTES:
            sent = request_for(method, path, added)
            reply = await service.http.request(method, headers=headers, **sent)
            status = expected(name, f"{method} {path}")
            assert reply.status_code == status, (name, method, path, reply.text)
            assert status == 200 or reply.json()["detail"]
            if name != "read-only key":
                assert MARKER not in reply.text, (name, method, path)
                assert status != 200 or added["results"][0]["id"] not in reply.text
    assert await bare.list() == before


@pytest.mark.parametrize("shared", [[], ["ana"]])
async def test_a_bound_key_reaches_its_own_user_alone(bare, shared):
    await bare.remember("theirs", agent_id="bot")
    bound = Mem0(await bare.api.with_key(dataset="ben", sharedDatasets=shared))
    await bound.remember("mine", user_id=None, agent_id="bot")
    for everyone in ({"user_id": "*"}, {"agent_id": "bot"}, {"NOT": {"user_id": "zoe"}}):
        assert (
            await bound.listed(everyone) == await bound.found("mine theirs", everyone) == ["mine"]
        )
    assert [o["name"] for o in (await bound.call("GET", "/v1/entities/"))["results"]] == [
        "ben",
        "bot",
    ]
    await bound.call("DELETE", "/v2/entities/agent/bot/")
    await bound.call("DELETE", "/v1/memories/", user_id="*")
    assert await bare.listed({"agent_id": "bot"}) == ["theirs"]


async def test_the_key_s_rate_limit_holds_and_token_is_for_mem0_alone(bare):
    limited = Mem0(await bare.api.with_key(rateLimit=1))
    replies = [await limited.send("GET", "/v1/ping/") for _ in range(3)]
    assert (replies[0].status_code, replies[-1].status_code) == (200, 429)
    assert replies[-1].headers["Retry-After"]
    assert "Try again" in replies[-1].json()["detail"]
    token = {"Authorization": f"Token {bare.api.key}"}
    await bare.api.call("GET", "/v1/jobs", status=401, headers=token)
