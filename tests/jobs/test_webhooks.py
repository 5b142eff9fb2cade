"""Against a receiver of the test's own. No other address is ever contacted."""

import asyncio
import json
from dataclasses import dataclass, field

import pytest
from standardwebhooks import Webhook, WebhookVerificationError
from starlette.requests import Request
from starlette.responses import Response

from app.jobs.webhooks.addresses import is_allowed
from benchmarks.provider import listening
from tests.support.service import eventually, running_service


@dataclass
class Receiver:
    url: str = ""
    statuses: list = field(default_factory=list)
    calls: list = field(default_factory=list)

    async def __call__(self, scope, receive, send):
        if scope["type"] == "http":
            request = Request(scope, receive)
            self.calls.append((request.url.path, dict(request.headers), await request.body()))
            status = self.statuses.pop(0) if self.statuses else 204
            await Response(None, status, {"Location": "/elsewhere"})(scope, receive, send)

    def events(self, kind):
        bodies = (json.loads(body) for *_, body in self.calls)
        return [body["data"] for body in bodies if body["type"] == kind]


@pytest.fixture
async def receiver():
    made = Receiver()
    async with listening(made) as made.url:
        yield made


async def subscribe(api, receiver, status=201, **body):
    body = {"url": f"{receiver.url}/hook"} | body
    return await api.service.operator("POST", f"{api.dashboard}/webhooks", body, status)


async def test_events_are_signed_and_carry_only_this_project_s_ids(bare_service, receiver):
    api, other = await bare_service.project(), await bare_service.project()
    secret = (await subscribe(api, receiver))["secret"]
    await other.tell("I keep goats")
    [message] = await api.tell("I keep bees")
    [fact], [episode] = await api.facts(), await api.episodes()
    await eventually(lambda: len(receiver.calls) == 2)
    await api.call("DELETE", f"/v1/threads/{message['threadId']}")
    await eventually(lambda: len(receiver.calls) == 3)
    place = {"projectId": api.project_id, "dataset": api.dataset}
    assert receiver.events("facts.changed") == [place | {"factIds": [fact["factId"]]}] * 2
    assert receiver.events("episode.completed") == [
        place | {"episodeId": episode["episodeId"], "threadId": message["threadId"]}
    ]
    for _, headers, body in receiver.calls:
        Webhook(secret).verify(body, headers)
        with pytest.raises(WebhookVerificationError):
            Webhook(secret).verify(body + b" ", headers)
    assert secret not in json.dumps(await bare_service.operator("GET", f"{api.dashboard}/webhooks"))


async def test_a_delivery_is_retried_under_one_id_and_no_redirect_is_followed(
    bare_service, receiver
):
    api = await bare_service.project()
    await subscribe(api, receiver, events=["facts.changed"])
    receiver.statuses = [500, 307]
    await api.write_fact("keeps", "bees")
    await eventually(lambda: api.jobs(kind="webhook.deliver", status="completed"))
    assert [path for path, *_ in receiver.calls] == ["/hook"] * 3
    assert len({headers["webhook-id"] for _, headers, _ in receiver.calls}) == 1


async def test_a_failed_job_is_announced_but_a_failed_delivery_is_not(
    new_database, gemini_settings, model, receiver
):
    settings = gemini_settings | {"webhook_networks": "127.0.0.0/8"}
    async with running_service(await new_database(), **settings) as service:
        api = await service.project(episodic={"maxRetries": 0})
        hook = (await subscribe(api, receiver, events=["job.failed"]))["webhook"]
        model.scripts["digest"], receiver.statuses = ["rubbish"], [500] * 100
        await api.add(await api.thread(), "hello")
        assert await api.flush() == {"pending": 0, "failed": 1}
        await eventually(lambda: receiver.calls)
        await service.sql("UPDATE jobs SET attempts = max_attempts WHERE kind LIKE 'webhook%'")
        [delivery] = await eventually(lambda: api.jobs(kind="webhook.deliver", status="failed"))
        assert await api.jobs(kind="webhook.deliver") == [delivery]
        [job] = await api.jobs(kind="episode.summarise")
        assert receiver.events("job.failed")[0]["jobId"] == job["jobId"]

        # The address is checked at every call, and not only when the webhook is made.
        service.runtime.settings.webhook_networks, calls = "", len(receiver.calls)
        pinged = await service.operator("POST", f"{api.dashboard}/webhooks/{hook['id']}/ping")
        assert pinged["lastError"].startswith("private_address")
        port = receiver.url.rpartition(":")[2]
        for host in ("127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"):
            refused = await subscribe(api, receiver, 400, url=f"http://{host}:{port}/")
            assert "not public" in refused["issues"][0]["message"]
        assert len(receiver.calls) == calls


def test_which_addresses_count_as_public():
    private = "10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 ::1 :: "
    private += "fd00::1 fe80::1%eth0 fec0::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: ::10.0.0.1"
    assert [address for address in private.split() if is_allowed(address, "")] == []
    assert all(is_allowed(address, "") for address in ("93.184.216.34", "2606:2800:220:1::1"))
    assert is_allowed("10.1.2.3", "192.168.0.0/16,10.1.0.0/16")
    assert not is_allowed("10.2.2.3", "10.1.0.0/16")


async def test_a_receiver_that_hangs_holds_up_no_memory(new_database):
    held, released = [], asyncio.Event()

    async def hang(scope, receive, send):
        if scope["type"] == "http":
            held.append(scope)
            await released.wait()
            await Response()(scope, receive, send)

    settings = {"embedder": "none", "webhook_networks": "127.0.0.1", "max_backlog": 15}
    async with listening(hang) as url, running_service(await new_database(), **settings) as service:
        api = await service.project()
        await subscribe(api, Receiver(url))
        for number in range(20):
            await api.write_fact("collects", f"thing {number}")
            await api.flush()
        await api.tell("I keep bees")
        assert 0 < len(held) <= 8
        released.set()
