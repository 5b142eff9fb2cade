import json

from tests.released.receiver import receiving
from tests.support.answering import answers_with, ask
from tests.support.service import eventually


async def waiting(api, kind):
    async def capped():
        jobs = await api.jobs(kind=kind, status="pending")
        return [job for job in jobs if (job["lastError"] or "").startswith("daily_cap")]

    return await eventually(capped)


async def test_at_the_cap_work_waits_and_resumes_and_a_webhook_is_called_once(api, model):
    with receiving(200) as (url, calls):
        hook = {"url": url, "events": ["cap.reached"]}
        await api.service.operator("POST", f"{api.dashboard}/webhooks", hook, 201)
        await api.configure(caps={"dailyTokens": 1100})
        await api.tell("My garden has roses")
        await api.add(await api.thread(), "My garden has tulips")
        await api.flush(timeoutMs=1)
        [job] = await waiting(api, "episode.summarise")
        assert (job["attempts"], len(model.requests["digest"])) == (0, 1)
        found = await api.recall("garden", include=["synthesis"])
        assert ("tulips" in found["context"], found["degraded"]) == (True, ["synthesis"])
        assert (await ask(api, "What grows?", 402))["code"] == "daily_cap"
        report = await api.service.operator("GET", f"{api.dashboard}/usage/caps")
        assert report["caps"][0] == {
            "cap": "dailyTokens",
            "limit": 1100,
            "used": 1100,
            "reached": True,
        }

        await api.configure(caps={"dailyTokens": 2000})
        assert await api.flush() == {"pending": 0, "failed": 0}
        await ask(api, "What grows?", 402)
        await eventually(lambda: calls)
        assert len(await api.jobs(kind="webhook.deliver")) == 1
    told = json.loads(calls[0][0])["data"]
    assert (told["cap"], told["limit"], told["used"]) == ("dailyTokens", 1100, 1100)
    own = "FROM jobs WHERE project_id = :id"
    assert await api.service.sql(f"SELECT max(deferrals) {own}", id=api.project_id) == [(0,)]


async def test_briefs_have_a_cap_of_their_own_which_starts_again_each_day(api, model):
    answers_with(model, "garden")
    settings = (await api.configure())["settings"]
    assert settings["caps"] == {"dailyTokens": None, "dailyBriefTokens": 1_000_000}
    await api.tell("My garden has roses")
    await api.configure(caps={"dailyBriefTokens": 1000})
    for name in "ab":
        await api.put_brief(name, "What about my garden?")
    await waiting(api, "briefs.refresh")
    assert (await ask(api, "What about my garden?"))["known"]

    async def statuses():
        return [each["status"] for each in (await api.get(api.path("briefs", "/briefs")))["briefs"]]

    async def are_ready():
        return await statuses() == ["ready", "ready"]

    assert await statuses() == ["ready", "pending"]
    yesterday = "UPDATE daily_tokens SET day = day - 1 WHERE project_id = :id"
    await api.service.sql(yesterday, id=api.project_id)
    await eventually(are_ready)
    report = await api.service.operator("GET", f"{api.dashboard}/usage/caps")
    assert [each["used"] for each in report["caps"]] == [1100, 1100]
