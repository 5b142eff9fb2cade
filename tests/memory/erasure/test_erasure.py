from datetime import timedelta
from uuid import NAMESPACE_URL, UUID, uuid5

import pytest

from app.kit import clock
from app.memory.erasure.retention import apply_retention
from tests.support.service import eventually, working
from tests.support.stand_in import digest, fact


@pytest.fixture
def secret(request):
    """A word of this test's own. It is the same in each run, so that it is read the same way."""
    digits = uuid5(NAMESPACE_URL, request.node.name).hex[:10]
    return "Qx" + "".join(chr(97 + int(digit, 16)) for digit in digits)


def paths(api, message):
    return {
        "message": working(message["threadId"], f"/messages/{message['messageId']}"),
        "thread": f"/v1/threads/{message['threadId']}",
        "dataset": api.path("recall"),
    }


@pytest.mark.parametrize("what", ["message", "thread", "dataset"])
async def test_erased_text_is_in_no_table(service, api, secret, what):
    await api.configure(retention={"keepQueries": True})
    await api.tell("I like figs", dataset="bystander")
    untouched = await api.export("bystander")
    thread = await api.thread()
    message = await api.add(thread, f"I live in {secret} and I work at {secret}corp", "2024-01-01")
    for later in ("I moved to Oslo", "The weather is fine"):
        await api.flush()
        await api.call("POST", working(thread, "/compact"))
        await api.add(thread, later)
    await api.flush()
    work = (await api.facts(q="works"))[0]
    await api.call("DELETE", api.path("semantic", f"/facts/{work['factId']}"))
    await api.recall(secret)
    held = {"messages", "episodes", "facts", "claims", "entities", "recall_logs"}
    assert set(await service.tables_containing(secret)) == held
    await api.recall(secret)

    await api.call("DELETE", paths(api, message)[what])
    assert await service.tables_containing(secret) == []
    assert await api.flush() == {"pending": 0, "failed": 0}
    assert await service.tables_containing(secret) == []
    assert await api.export("bystander") == untouched
    if what == "message":
        assert await api.triples() == ["user lives in oslo"]
        assert "Oslo" in (await api.episodes("completed"))[0]["summary"]
        assert (await api.call("POST", working(thread, "/prepare")))["messageCount"] == 2


async def test_a_fact_with_another_source_stays_in_that_source_s_words(api):
    [first] = await api.tell("I'm based in Porto")
    [second] = await api.tell("I live in Porto")
    [move] = await api.tell("I moved to Oslo")
    for message in (first, move):
        await api.call("DELETE", paths(api, message)["message"])
    [home] = await api.facts()
    assert (home["sourceQuote"], home["sourceMessageIds"]) == (
        "I live in Porto",
        [second["messageId"]],
    )
    assert (home["validUntil"], home["invalidAt"]) == (None, None)


async def test_erasing_a_dataset_counts_what_went_and_forgets_its_name(service, api):
    await api.tell("I live in Porto")
    erased = await api.call("DELETE", api.path("recall"))
    assert erased["deleted"] == {"threads": 1, "episodes": 1, "facts": 1, "entities": 2}
    assert await service.tables_containing(api.dataset) == []
    await api.call("DELETE", "/v1/memory/recall/datasets/", status=400)


@pytest.mark.parametrize("stage", ["digest", "text", "embed"])
@pytest.mark.parametrize("what", ["message", "thread", "dataset"])
async def test_a_job_in_flight_cannot_write_it_back(gemini, model, secret, what, stage):
    replies = {"digest": digest(fact("lives in", secret, secret), summary=secret), "text": secret}
    gate = model.hold(stage, replies.get(stage))
    thread = await gemini.thread(autoCompactThreshold=2 if stage == "text" else None)
    message = await gemini.add(thread, f"I live in {secret}")
    await gemini.add(thread, "And that is all")
    await gemini.call("POST", f"/v1/threads/{thread}/end")
    await eventually(lambda: model.requests[stage])
    await gemini.call("DELETE", paths(gemini, message)[what])
    await gemini.thread()
    attempts = "SELECT count(*) FROM usage_logs WHERE project_id = :p AND kind = 'span'"

    async def finished():
        await gemini.service.runtime.flush_logs()
        return (await gemini.service.sql(attempts, p=gemini.project_id))[0][0]

    await gemini.flush(timeoutMs=300)
    before = await finished()
    gate.set()

    async def came_back():
        return await finished() > before

    await eventually(came_back)
    assert await gemini.flush() == {"pending": 0, "failed": 0}
    assert await gemini.service.tables_containing(secret) == []


async def test_retention_erases_by_age_only_where_it_is_set(service, api, secret):
    keeper = await service.project()
    for client in (api, keeper):
        thread = await client.thread()
        await client.add(thread, f"I work at {secret if client is api else 'Acme'}", "2020-01-01")
        await client.add(thread, "I like figs")
        await client.flush()
    await api.configure(retention={"maxAgeDays": 30})
    await apply_retention(service.runtime)
    await api.flush()
    assert await api.triples() == ["user likes figs"]
    assert await service.tables_containing(secret) == []
    assert len(await keeper.facts()) == 2


async def test_a_thread_that_lives_on_expires_a_day_at_a_time(service, api):
    cutoff = clock.now() - timedelta(days=30)
    midnight = cutoff.replace(hour=0, minute=0, second=0, microsecond=0)
    await api.tell("over", at=midnight.isoformat())
    thread = await api.thread()
    for text, at in (
        ("gone", midnight - timedelta(hours=1)),
        ("due", midnight),
        ("new", clock.now()),
    ):
        await api.add(thread, text, at.isoformat())
    await api.configure(retention={"maxAgeDays": 30})
    await apply_retention(service.runtime, UUID(api.project_id))
    left = [m["content"] for t in (await api.export())["threads"] for m in t["messages"]]
    assert left == ["due", "new"]


async def test_a_name_that_a_neighbouring_message_borrowed_goes_too(gemini, model, secret):
    model.scripts["digest"] = [digest(fact("is", "vegan", "She is vegan", subject=secret))]
    first, _ = await gemini.tell(f"My sister is {secret}", "She is vegan")
    assert len(await gemini.facts()) == 1
    await gemini.call("DELETE", paths(gemini, first)["message"])
    assert await gemini.service.tables_containing(secret) == []
