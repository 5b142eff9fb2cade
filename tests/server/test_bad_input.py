import json

import pytest

from tests.support.service import working


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"role": "robot"}, ["role"]),
        ({"content": ""}, ["content"]),
        ({"content": "\x00"}, ["content"]),
        ({"content": None}, ["content"]),
        ({"content": 5}, ["content"]),
        ({"content": [{"type": "text"}]}, ["content"]),
        ({"tokens": {"input": -1}}, ["tokens", "input"]),
        ({"latencyMs": "5"}, ["latencyMs"]),
        ({"latencyMs": 2**40}, ["latencyMs"]),
        ({"createdAt": "2024-01-01T10:00:00"}, ["createdAt"]),
        ({"createdAt": "2024-02-30T10:00:00Z"}, ["createdAt"]),
        ({"createdAt": "0001-01-01T00:00:00+14:00"}, ["createdAt"]),
        ({"metadata": []}, ["metadata"]),
        ({"metadata": {"n": float("nan")}}, ["metadata"]),
        ({"metadata": json.loads('{"a":' * 100 + "1" + "}" * 100)}, ["metadata"]),
        ({"toolCalls": [{"id": "1"}]}, ["toolCalls"]),
    ],
)
async def test_a_bad_message_names_its_field_and_stores_nothing(api, change, field):
    thread = await api.thread()
    good = {"role": "user", "content": "hello"}
    for path, body, prefix in (
        ("/messages", good | change, []),
        ("/messages/batch", {"messages": [good, good | change]}, ["messages", 1]),
    ):
        reply = await api.call("POST", working(thread, path), status=400, content=json.dumps(body))
        assert reply["error"] == "Invalid request body"
        assert reply["issues"][0]["path"] == prefix + field
    assert (await api.get(working(thread, "/messages")))["total"] == 0


@pytest.mark.parametrize("body", [b"{", b"[]", b"\xff\xfe\x00", b"[" * 100_000, b"1" * 9000])
async def test_a_body_that_is_not_a_json_object(api, body):
    reply = await api.send("POST", "/v1/threads", content=body)
    assert (reply.status_code, reply.json()["code"]) == (400, "invalid_request")
    assert reply.json()["requestId"] == reply.headers["x-request-id"]


async def test_a_missing_body_is_an_empty_object(api):
    await api.call("POST", "/v1/threads", status=201, headers={"content-type": "application/json"})
    reply = await api.call("POST", "/v1/memory/recall", status=400)
    assert reply["issues"][0]["path"] == ["dataset"]


async def test_an_oversized_body_is_refused_with_or_without_a_length(api):
    async def chunks():
        for _ in range(17):
            yield b" " * 2**16

    await api.call("POST", "/v1/threads", {"metadata": {"a": "x" * 2**20}}, 413)
    await api.call("POST", "/v1/threads", status=413, content=chunks())


@pytest.mark.parametrize(
    "query", ["limit=0", "limit=201", "asOf=soon", "episodeId=1", "cursor=%F0%9F%99%82"]
)
async def test_a_bad_query(api, query):
    await api.thread()
    reply = await api.call("GET", api.path("semantic", f"/facts?{query}"), status=400)
    assert (reply["error"], reply["issues"][0]["path"]) == (
        "Invalid request query",
        [query.split("=")[0]],
    )


@pytest.mark.parametrize(("method", "path"), [("GET", "/v1/nothing"), ("PUT", "/v1/threads")])
async def test_an_unknown_route(api, method, path):
    assert (await api.call(method, path, status=404))["error"] == f"No route for {method} {path}"


@pytest.mark.parametrize(
    ("sent", "kept"), [("a\x00b", "ab"), ("party \ud83c", "party \ufffd"), ("🎉", "🎉")]
)
async def test_text_that_postgres_refuses_is_cleaned_everywhere(api, sent, kept):
    async def post(path, body, status):
        return await api.call("POST", path, status=status, content=json.dumps(body))

    metadata = {sent: {"nested": [sent]}}
    created = await post(
        "/v1/threads", {"dataset": api.dataset, "tags": [sent], "metadata": metadata}, 201
    )
    path = working(created["threadId"], "/messages")
    await post(path, {"role": "user", "content": sent, "name": sent, "metadata": metadata}, 201)
    await post("/v1/memory/recall", {"dataset": api.dataset, "query": sent, "tags": [sent]}, 200)
    await post(path, {"role": sent, "content": sent, sent: 1}, 400)
    [message] = (await api.get(path))["messages"]
    assert (message["content"], message["metadata"]) == (kept, {kept: {"nested": [kept]}})
    assert (await api.get(f"/v1/threads/{created['threadId']}"))["tags"] == [kept]
    assert await api.flush() == {"pending": 0, "failed": 0}


async def test_a_dataset_name_is_never_altered(api):
    await api.call("POST", "/v1/threads", {"dataset": "a\x00b"}, 400)
    for name in ("a%00b", "%ff", "x" * 257):
        await api.call("GET", f"/v1/memory/semantic/datasets/{name}/facts", status=400)
    names = ["org/user", "org%2Fuser", "100% ü ' \" ;", "facts/../x"]
    for name in names:
        await api.tell(f"hello from {name}", dataset=name)
    for name in names:
        [thread] = (await api.export(name))["threads"]
        assert thread["messages"][0]["content"] == f"hello from {name}"


async def test_a_dry_run_in_the_body_of_a_delete_erases_nothing(api):
    await api.write_fact("keeps", "bees")
    await api.call("DELETE", api.path("recall", ""), {"dryRun": True}, status=400)
    assert await api.triples() == ["user keeps bees"]
