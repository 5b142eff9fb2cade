"""Real processes send their spans to a receiver, by the official SDK and exporter."""

import socket
import subprocess
import sys
from collections import defaultdict
from contextlib import contextmanager
from uuid import uuid4

import httpx2
import pytest
from mcp import Client, StdioServerParameters

from app.kit import tracing
from benchmarks.server import MEMSHELF
from tests.support.agents import over_http, refusal, use
from tests.support.collector import collecting
from tests.support.commands import Shell
from tests.support.mem0 import Mem0
from tests.support.routes import BODY, MARKER, all_routes, query_for, seeded
from tests.support.service import PASSWORD, Service, bearer, eventually, working
from tests.support.stand_in import digest, fact, google_error

ENDPOINT = "OTEL_EXPORTER_OTLP_ENDPOINT"
APPEND, UNSAMPLED, MEM0, MCP, META = (uuid4().hex for _ in range(5))
CALLER = "00f067aa0ba902b7"
APPEND_ROUTE = "POST /v1/memory/working/threads/{threadId}/messages"


def parent(trace, flags="01"):
    return {"traceparent": f"00-{trace}-{CALLER}-{flags}"}


@contextmanager
def worker(shell, **settings):
    environment = shell.environment(**settings)
    with subprocess.Popen([MEMSHELF, "worker"], cwd=shell.folder, env=environment) as process:
        try:
            yield
        finally:
            process.terminate()


@pytest.fixture(scope="module")
async def collector(tmp_path_factory, new_database, gemini_settings, _stand_in):
    """It has the spans of a server that takes no jobs and of a worker, which have both stopped."""
    shell = Shell(tmp_path_factory.mktemp("traced"))
    with collecting() as collector:
        settings = gemini_settings | {
            "DATABASE_URL": await new_database(),
            "ADMIN_PASSWORD": PASSWORD,
            "MEMSHELF_JOB_RETRY_SECONDS": "0.02",
            ENDPOINT: collector.url,
            "OTEL_EXPORTER_OTLP_HEADERS": "x-team=blue",
            # So the last spans arrive only if a process sends them as it stops.
            "OTEL_BSP_SCHEDULE_DELAY": "600000",
        }
        with (
            worker(shell, **settings, OTEL_SERVICE_NAME="jobs"),
            shell.serving(**settings, MEMSHELF_WORKERS="0") as server,
        ):
            url = str(server.http.base_url)
            async with httpx2.AsyncClient(base_url=url, timeout=120, trust_env=False) as http:
                service = Service(None, url, http, {})
                service.admin = bearer((await service.log_in("admin")).json()["token"])
                _stand_in.reset()
                await converse(service, _stand_in)
                await use_every_door(service, _stand_in)
    return collector


async def converse(service, model):
    api = await service.project(episodic={"autoEpisodeIntervalMs": 1000})
    model.scripts["digest"] = [
        google_error(500, "INTERNAL", f"It choked on {MARKER}"),
        digest(fact("lives in", MARKER, f"I live in {MARKER}"), summary=f"Of {MARKER}."),
    ]
    messages, body = working(await api.thread(), "/messages"), {"role": "user"}
    await api.call(
        "POST", messages, body | {"content": f"I live in {MARKER}"}, 201, headers=parent(APPEND)
    )
    await eventually(api.facts)
    await api.flush()
    await api.call("POST", messages, body | {"content": "Hi"}, 201, headers=parent(UNSAMPLED, "00"))
    await api.flush()


async def use_every_door(service, model):
    model.scripts["digest"] = [digest(fact("collects", "stamps", f"I collect {MARKER} stamps"))]
    api, ids = await seeded(service)
    await Mem0(api).remember(f"I like {MARKER}", user_id=MARKER, metadata={MARKER: MARKER})
    search = {"query": MARKER, "filters": {"user_id": MARKER, "metadata": {MARKER: MARKER}}}
    await api.call("POST", "/mem0/v3/memories/search/", search, headers=parent(MEM0))
    await api.recall(MARKER, where={MARKER: MARKER})
    await api.send("GET", f"/v1/{MARKER}", headers={"traceparent": MARKER, "X-Request-Id": MARKER})
    await api.tell(f"My key is {MARKER}", dataset=MARKER, id=MARKER, name=MARKER)
    call = {"name": "query_memory", "arguments": {"query": MARKER}}
    message = {"jsonrpc": "2.0", "id": MARKER, "method": "tools/call", "params": call}
    headers = parent(MCP) | {"Accept": "application/json, text/event-stream"}
    await api.call("POST", f"/mcp?dataset={MARKER}", message, headers=headers)
    async with over_http(api) as client:
        await client.call_tool("query_memory", {"query": MARKER}, meta=parent(META))
        await refusal(client, "verify_memory", doc_id=MARKER)
        await refusal(client, MARKER)
    routes = [route for route in await all_routes(service) if route[1].startswith("/v1")]
    for method, path in sorted(routes, key=lambda route: route[0] == "DELETE"):
        filled = path.format_map(defaultdict(lambda: MARKER, ids))
        body, query = BODY | {"dataset": api.dataset}, query_for(method, path, api.project_id)
        await api.send(method, filled, body, params=query)


def test_a_trace_goes_from_the_caller_through_the_timer_to_the_last_job(collector):
    [request] = collector.named(APPEND_ROUTE, APPEND)
    assert request.parent == CALLER
    assert request.attributes["http.response.status_code"] == 201
    assert request.attributes["service.name"] == "memshelf"
    inserts = [span for span in collector.named("INSERT", APPEND) if span.parent == request.id]
    assert any("INTO messages" in span.attributes["db.query.text"] for span in inserts)

    [extraction] = collector.named("job episode.extract", APPEND)
    assert extraction.attributes["service.name"] == "jobs"
    causes = ["job episode.summarise", "open episodes", APPEND_ROUTE]
    assert collector.ancestors(extraction) == causes

    calls = [span for span in collector.spans if "gen_ai.request.model" in span.attributes]
    failed, answered = (s.attributes for s in calls if s.trace == APPEND and "chat" in s.name)
    assert failed["error.type"] == "provider_error"
    assert answered["gen_ai.usage.input_tokens"] == 1000
    assert answered["gen_ai.usage.output_tokens"] == 100
    assert answered["memshelf.stage"]
    embedding = [span for span in calls if span.name.startswith("embeddings")]
    assert ["job messages.index", APPEND_ROUTE] in map(collector.ancestors, embedding)
    assert {headers["x-team"] for headers in collector.headers} == {"blue"}


@pytest.mark.parametrize(
    ("trace", "causes"),
    [
        (MEM0, ["POST /mem0/v3/memories/search/"]),
        (MCP, ["tools/call query_memory", "POST /mcp"]),
        (META, ["tools/call query_memory"]),
    ],
    ids=["mem0", "mcp", "mcp-meta"],
)
def test_every_door_continues_the_trace(collector, trace, causes):
    assert causes in map(collector.ancestors, collector.named("SELECT", trace))


def test_no_exported_byte_is_a_user_s_text(collector):
    sent = b"".join(collector.bodies).lower()
    assert len({span.attributes.get("http.route") for span in collector.spans}) > 50
    texts = [MARKER, "bees", "ferries", "golf", "islands", "travel", "user-", "choked", PASSWORD]
    assert [text for text in texts if text.lower().encode() in sent] == []


def test_polling_probes_and_unsampled_requests_make_no_spans(collector):
    roots = {span.name.split()[0] for span in collector.spans if not span.parent}
    assert roots <= {"GET", "POST", "PUT", "PATCH", "DELETE"}
    assert not collector.named("GET /health")
    assert not [span for span in collector.spans if span.trace == UNSAMPLED]


async def test_an_agent_s_own_collector_is_left_alone(shell, new_database):
    with collecting() as ours, collecting() as theirs:
        environment = shell.environment(
            MEMSHELF_DATABASE_URL=await new_database(),
            MEMSHELF_EMBEDDER="none",
            MEMSHELF_OTEL_EXPORTER_OTLP_ENDPOINT=ours.url,
            OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=f"{theirs.url}/v1/traces",
            OTEL_EXPORTER_OTLP_HEADERS="x-key=theirs",
            OTEL_PROPAGATORS="b3",
        )
        server = StdioServerParameters(
            command=MEMSHELF, args=["mcp"], env=environment, cwd=shell.folder
        )
        async with Client(server) as client:
            await use(client, "query_memory", query="bees")
        await eventually(lambda: ours.named("tools/call query_memory"))
    assert ours.named("SELECT")
    assert not any("x-key" in headers for headers in ours.headers)
    assert not theirs.bodies


def test_without_a_collector_the_sdk_is_not_imported():
    program = """
import sys, app.server.serving
from app.kit import tracing
with tracing.exporting(), tracing.span("work"):
    print([m for m in sys.modules if m.startswith(("opentelemetry.sdk", "opentelemetry.exporter"))])
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [
        ("OTEL_SDK_DISABLED", "True", ""),
        ("OTEL_TRACES_EXPORTER", "none", ""),
        ("OTEL_TRACES_SAMPLER", "always_off", ""),
        ("OTEL_TRACES_EXPORTER", "zipkin", "otlp or none"),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", "4318"),
        ("OTEL_BSP_MAX_QUEUE_SIZE", "-1", "max_queue_size"),
    ],
)
def test_settings_under_which_nothing_is_sent(monkeypatch, caplog, name, value, advice):
    with collecting() as collector:
        monkeypatch.setenv(ENDPOINT, collector.url)
        monkeypatch.setenv(name, value)
        with tracing.exporting(), tracing.span("work"):
            pass
    assert not collector.bodies
    assert advice in caplog.text


def test_a_collector_that_never_answers_holds_up_neither_work_nor_stopping(monkeypatch, caplog):
    monkeypatch.setattr("app.kit.trace_export._FLUSH_SECONDS", 0.01)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv(ENDPOINT, f"http://127.0.0.1:{silent.getsockname()[1]}")
        with tracing.exporting():
            for _ in range(3000):  # more than the queue holds
                with tracing.span("work"):
                    pass
    assert "The last spans were dropped" in caplog.text
