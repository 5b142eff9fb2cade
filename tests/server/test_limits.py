import io
import json
import socket
import sys
from contextlib import suppress
from zipfile import ZIP_DEFLATED, ZipFile

import psutil
import pytest

from tests.support.service import eventually, running_service, working

MESSAGE = {"role": "user", "content": "hello"}


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


def bomb():
    packed = io.BytesIO()
    with ZipFile(packed, "w", ZIP_DEFLATED) as archive, archive.open("chat.json", "w") as file:
        for _ in range(300):
            file.write(b" " * 2**20)
    return packed.getvalue()


def sent_endlessly(url, start, piece):
    """The first line of the reply to a request that never ends."""
    with socket.create_connection((url.host, url.port), timeout=20) as connection:
        with suppress(ConnectionError):
            connection.sendall(start)
            for _ in range(30):
                connection.sendall(piece)
        return connection.recv(12).decode()


@pytest.mark.skipif(sys.platform != "linux", reason="it sets another process's memory limit")
def test_input_past_each_limit_is_refused_under_a_cap_on_memory_and_time(shell):
    with shell.serving(MEMSHELF_EMBEDDER="none", MEMSHELF_IMPORT_MAX_MB="50") as server:
        server.use_key(server.banner)
        http, process = server.http, psutil.Process(server.process.pid)
        thread = http.post("/v1/threads", json={"dataset": "d"}).json()["threadId"]
        messages, upload = working(thread, "/messages"), "/v1/memory/recall/datasets/d/import"
        cap = process.memory_info().data + 200 * 2**20
        process.rlimit(psutil.RLIMIT_DATA, (cap, cap))
        http.timeout = 20

        for path, body, status, cause in (
            (messages, MESSAGE | {"content": "x" * 2**20}, 413, "1048576 bytes"),
            (messages, MESSAGE | {"metadata": nested(33)}, 400, "32 levels"),
            (messages, b"[" * 1_000_000, 400, "JSON"),
            (messages, b'{"latencyMs": ' + b"9" * 1_000_000 + b"}", 400, "JSON"),
            (messages, MESSAGE | {"metadata": {"a": "x" * 2**18}}, 400, "262144 bytes"),
            (f"{messages}/batch", {"messages": [MESSAGE] * 1001}, 400, "1000 items"),
            (f"{messages}/batch", b'{"messages": [' + b"{}," * 300_000 + b"{}]}", 400, "1000"),
            ("/v1/threads", {"tags": ["t"] * 1001}, 400, "1000 items"),
            ("/v1/threads", {"tags": ["t" * 1001]}, 400, "1000 characters"),
            (upload, bomb(), 400, "50 MB"),
            (upload, b"[" * 5_000_000, 400, "nested"),
        ):
            content = body if isinstance(body, bytes) else json.dumps(body)
            reply = http.post(path, content=content)
            assert (reply.status_code, cause in reply.text) == (status, True), reply.text[:300]
        head = f"POST {messages} HTTP/1.1\r\nAuthorization: {http.headers['Authorization']}\r\n"
        chunked = head + "Transfer-Encoding: chunked\r\n\r\n"
        chunk = b"10000\r\n" + b" " * 0x10000 + b"\r\n"
        assert sent_endlessly(http.base_url, chunked.encode(), chunk) == "HTTP/1.1 413"
        assert (
            sent_endlessly(http.base_url, f"{head}X: ".encode(), b"x" * 0x10000) == "HTTP/1.1 400"
        )
        assert http.get(messages).json()["total"] == 0

        at_the_limits = MESSAGE | {"metadata": nested(31) | {"b": "x" * 250_000}}
        http.post(messages, json=at_the_limits).raise_for_status()
        http.post(f"{messages}/batch", json={"messages": [MESSAGE] * 1000}).raise_for_status()
        http.post("/v1/threads", json={"tags": ["t" * 1000] * 1000}).raise_for_status()


async def test_merged_metadata_cannot_grow_past_the_limit(bare_service):
    api = await bare_service.project()
    path = f"/v1/threads/{await api.thread(metadata={'a': 'x' * 200_000})}"
    await api.call("PATCH", path, {"metadata": {"b": "x" * 200_000}}, 400)
    assert list((await api.get(path))["metadata"]) == ["a"]


async def test_a_project_s_pattern_cannot_hold_the_server_up(bare_service):
    api = await bare_service.project(notes={"refusePatterns": ["(a+)+b"]})
    await api.note("a" * 20_000)
    await api.note("aab", status=400)


async def test_a_flood_is_refused_at_its_limit_and_does_not_starve_another_project(
    new_plain_database, gemini_settings, model
):
    settings = gemini_settings | {"embedder": "none", "max_backlog": 12}
    async with running_service(await new_plain_database(), **settings) as service:
        flooding, quiet = await service.project(), await service.project()
        gates = [model.hold("digest") for _ in range(4)]
        # A dataset's windows are read one at a time, so it takes four to hold every place.
        datasets = ["a", "b", "c", flooding.dataset]
        for dataset in datasets * 3:
            thread = await flooding.thread(dataset=dataset)
            await flooding.add(thread, "flood")
            await flooding.call("POST", f"/v1/threads/{thread}/end")
        await eventually(lambda: len(model.requests["digest"]) == 4)
        for path, body in (
            (working(thread, "/messages"), MESSAGE),
            (flooding.path("notes", "/notes"), MESSAGE),
            (flooding.path("recall", "/import"), [MESSAGE]),
        ):
            refused = await flooding.send("POST", path, body)
            assert (refused.status_code, refused.json()["code"]) == (429, "backlog_full")
        assert await flooding.found("flood")
        # Every place is held by the flood, and the other project's work is done all the same.
        await quiet.tell("hello")
        assert len(await flooding.jobs(status="completed")) == 0
        for gate in gates:
            gate.set()
        for dataset in datasets:
            assert await flooding.flush(dataset) == {"pending": 0, "failed": 0}
        await flooding.add(thread, "there is room again")
