"""Real processes: their logs, metrics and probes, and how they meet an outage and a stop."""

import asyncio
import json
import signal

import httpx2
import pytest
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.fleet import fleet, new_project, signal_postgres
from benchmarks.provider import Provider
from benchmarks.server import PASSWORD
from tests.support.service import bearer, eventually


class Running:
    """A server that takes no jobs, and a worker."""

    async def post(self, path, body=None, **options):
        return await self.http.post(f"/v1{path}", json=body, headers=self.key, **options)

    async def say(self, text, dataset="ana"):
        thread = (await self.post("/threads", {"dataset": dataset})).json()["threadId"]
        body = {"role": "user", "content": text}
        await self.post(f"/memory/working/threads/{thread}/messages", body)
        await self.post(f"/threads/{thread}/end")

    async def flush(self, dataset="ana"):
        return (await self.post(f"/memory/recall/datasets/{dataset}/flush")).json()

    async def answers(self, path, status):
        return (await self.http.get(path)).status_code == status


@pytest.fixture(scope="module")
async def running():
    it = Running()
    it.provider = Provider()
    async with it.provider.serving() as it.settings, fleet() as it.fleet:
        settings = it.settings | {
            "MEMSHELF_LOG_LEVEL": "debug",
            "MEMSHELF_JOB_RETRY_SECONDS": "0.1",
        }
        it.worker = it.fleet.start("worker", **settings, MEMSHELF_METRICS_TOKEN="scrape")
        settings |= {"MEMSHELF_WORKERS": "0", "MEMSHELF_DRAIN_DELAY_SECONDS": "2"}
        it.server = it.fleet.start("serve", **settings)
        await asyncio.gather(it.server.ready(), it.worker.ready())
        async with httpx2.AsyncClient(
            base_url=it.server.url, timeout=60, trust_env=False
        ) as it.http:
            it.key = await new_project(it.http, it.server, "test")
            yield it


def samples(text):
    return {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


async def test_metrics_cover_latency_backlog_failures_and_tokens(running):
    running.provider.faulty = 1
    await running.say("I collect stamps")
    scrape = {"url": f"{running.worker.url}/metrics", "headers": bearer("scrape")}

    async def failures():
        return "memshelf_model_failures_total{" in (await running.http.get(**scrape)).text

    await eventually(failures)
    waiting = samples((await running.http.get("/metrics")).text)
    assert waiting["memshelf_backlog_age_seconds",] > 0
    running.provider.faulty = 0
    assert await running.flush() == {"pending": 0, "failed": 0}
    text = (await running.http.get("/metrics")).text
    server, worker = samples(text), samples((await running.http.get(**scrape)).text)
    assert (server["memshelf_backlog_age_seconds",], server["memshelf_workers",]) == (0, 1)
    assert server["memshelf_request_seconds_count", "add_message"] == 1
    assert worker["memshelf_job_attempts_total", "episode.summarise", "completed"] == 1
    assert worker["memshelf_model_tokens_total", "output", "llm", "openai"] > 0
    assert (await running.http.get(scrape["url"])).status_code == 401


async def test_logs_are_json_with_request_ids_and_hold_no_secret_or_text(running):
    http, key = running.http, running.key
    await running.say("I collect Zanzibar", dataset="Zanzibar")
    await running.flush("Zanzibar")
    await http.get("/v1/memory/semantic/datasets/Zanzibar/facts?q=Zanzibar", headers=key)
    await http.get("/Zanzibar", headers=key)
    await http.post("/auth/login", json={"username": "Zanzibar", "password": "Zanzibar"})
    # Postgres quotes the whole row when a constraint fails, and so does the exception.
    for table in ("messages", "notes"):
        await running.fleet.sql(f"ALTER TABLE {table} ADD CHECK (content NOT LIKE 'Refuse%')")
    await running.say("Refuse Zanzibar")
    for name in ("save_memory", "update_memory", "Refuse"):
        arguments = dict.fromkeys(("category", "topic", "content"), "Refuse Zanzibar")
        call = {"method": "tools/call", "params": {"name": name, "arguments": arguments}}
        accepting = key | {"Accept": "application/json, text/event-stream"}
        reply = await http.post("/mcp", json={"jsonrpc": "2.0", "id": 1} | call, headers=accepting)
        assert reply.json()["result"]["isError"]
    await http.post(
        "/mcp", json={"jsonrpc": "2.0", "method": "x", "params": "Zanzibar"}, headers=accepting
    )
    await http.get("/v1/jobs", headers=key | {"X-Request-Id": "trace-1"})

    await eventually(lambda: "trace-1" in running.server.log.read_text())
    # Standard output, with the first key in it, comes before the first request.
    text = running.server.log.read_text().partition("API key:")[2].partition("\n")[2]
    lines = [json.loads(line) for line in text.splitlines()]
    [traced] = [line for line in lines if line.get("requestId") == "trace-1"]
    assert (traced["route"], traced["status"]) == ("list_jobs", 200)
    [failure] = [line for line in lines if line["event"] == "A request failed"]
    assert "CheckViolationError" in failure["exception"]
    assert any(
        line.get("status") == 500 and line["requestId"] == failure["requestId"] for line in lines
    )
    for secret in ("zanzibar", PASSWORD, key["Authorization"].split()[1], "ms_sess_"):
        assert secret not in (text + running.worker.log.read_text()).lower()


async def test_doctor_passes_a_sound_installation_and_names_each_fault(running, shell):
    settings = running.settings | {"DATABASE_URL": running.fleet.url}
    await running.flush()
    report = await asyncio.to_thread(shell.run, "doctor", **settings)
    assert "2 running, 1 taking jobs" in report
    assert {line.split()[0] for line in report.splitlines()} == {"ok"}
    settings |= {
        "DATABASE_URL": running.fleet.url.replace("/postgres?", "/absent?"),
        "MEMSHELF_LLM_BASE_URL": f"{running.worker.url}/nothing",
    }
    assert "2 check(s) failed" in await asyncio.to_thread(shell.run, "doctor", code=1, **settings)


async def test_a_frozen_postgres_gives_503_and_the_service_recovers_unaided(running):
    signal_postgres(running.fleet.cluster, signal.SIGSTOP)
    try:
        for _ in range(2):
            refused = await running.post("/threads")
            assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
        assert await running.answers("/health/live", 200)
        assert await running.answers("/health/ready", 503)
        down = {"status": "error", "services": {"postgres": "error"}}
        assert (await running.http.get("/health")).json() == down
        assert samples((await running.http.get("/metrics")).text)["memshelf_database_up",] == 0
    finally:
        signal_postgres(running.fleet.cluster, signal.SIGCONT)
    await asyncio.gather(running.server.ready(), running.worker.ready())
    await running.say("I collect coins")
    assert await running.flush() == {"pending": 0, "failed": 0}


async def test_sigterm_finishes_the_requests_and_jobs_in_hand(running):
    running.provider.seconds = 2.5
    await running.say("I collect shells", dataset="last")
    job = "SELECT status, attempts FROM jobs WHERE kind LIKE '%summarise' ORDER BY serial DESC"

    async def started():
        return (await running.fleet.sql(job))[0] == ("running", 1)

    await eventually(started)
    waiting = asyncio.create_task(
        running.post("/memory/recall/datasets/last/flush", {"timeoutMs": 4000})
    )
    for node in running.fleet.nodes:
        node.process.terminate()
    await eventually(lambda: running.answers("/health/ready", 503))
    assert (await waiting).status_code == 200
    assert [await asyncio.to_thread(node.process.wait) for node in running.fleet.nodes] == [0, 0]
    assert (await running.fleet.sql(job))[0] == ("completed", 1)
    assert await running.fleet.sql("SELECT 1 FROM processes") == []
