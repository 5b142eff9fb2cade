"""Webhook deliveries in the list of jobs. The receiver is the test's own."""

import pytest
from starlette.responses import Response

from benchmarks.provider import listening
from tests.support.service import eventually

KIND = "webhook.deliver"


@pytest.fixture
async def url():
    """It accepts a call to /up, and refuses any other."""

    async def receive(scope, *channels):
        if scope["type"] == "http":
            await Response(None, 204 if scope["path"] == "/up" else 500)(scope, *channels)

    async with listening(receive) as address:
        yield address


async def subscribe(api, url):
    body = {"url": url, "events": ["facts.changed"]}
    return (await api.service.operator("POST", f"{api.dashboard}/webhooks", body, 201))["webhook"]


async def test_a_delivery_names_its_event_and_to_those_who_may_see_it_its_url(bare_service, url):
    api = await bare_service.project()
    up, down = [await subscribe(api, f"{url}/{path}") for path in ("up", "down")]
    await api.write_fact("keeps", "bees")
    await eventually(lambda: api.jobs(kind=KIND, status="completed"))

    async def seen(headers):
        reply = await bare_service.http.get(f"{api.dashboard}/v1/jobs?kind={KIND}", headers=headers)
        return {tuple(job["delivery"].values()) for job in reply.json()["jobs"]}

    hooks = [(hook["id"], "facts.changed", hook["url"]) for hook in (up, down)]
    assert await seen(bare_service.admin) == set(hooks)
    assert await seen((await api.operator_as("viewer"))["headers"]) == {
        (*hook[:2], None) for hook in hooks
    }
    assert url not in str(await api.jobs())

    await bare_service.operator("DELETE", f"{api.dashboard}/webhooks/{down['id']}", status=204)
    assert await seen(bare_service.admin) == {hooks[0]}


async def test_a_delivery_that_finds_its_webhook_gone_is_dropped_not_completed(bare_service, url):
    api = await bare_service.project()
    hook = await subscribe(api, f"{url}/down")
    await api.write_fact("keeps", "bees")
    assert await api.jobs(kind=KIND)
    await bare_service.sql("DELETE FROM webhooks WHERE id = :id", id=hook["id"])

    async def dropped():
        return await api.jobs(kind=KIND) == []

    assert await eventually(dropped)
