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


@pytest.mark.parametrize("method", ["DELETE", "PATCH", None])
async def test_an_assistant_s_echo_stays_out_once_its_source_is_erased(api, method):
    thread = await api.chat("I live in Denver.", "A: Denver is lovely in autumn.")
    await api.chat("Any hikes?", "A: Since you live in Denver, try Red Rocks.")
    [fact] = await api.facts(q="denver")
    if method:
        body = {"object": "boulder"} if method == "PATCH" else None
        await api.call(method, api.path("semantic", f"/facts/{fact['factId']}"), body)
        assert "Red Rocks" not in await api.block("hikes in Denver")
    await api.call("DELETE", working(thread, f"/messages/{fact['sourceMessageIds'][0]}"))
    await api.flush()
    reply = await api.recall("hikes in Denver", include=["profile", "episodes", "messages"])
    assert "denver" not in str(reply).lower()
    assert "lovely" in str(await api.get(working(thread, "/messages")))


async def test_a_deleted_address_is_in_no_summary_entity_list_or_recalled_message(api):
    address = "ada.okafor@example.org"
    await api.chat(f"Write to {address} about the boiler.", f"A: I wrote to {address}. Done.")
    fact = await api.write_fact("has email", address, objectIsEntity=True)
    await api.call("DELETE", api.path("semantic", f"/facts/{fact['factId']}"))
    reply = await api.recall("email about the boiler", include=["episodes", "messages"])
    assert reply["messages"]
    listed = [reply, await api.episodes(), await api.get(api.path("semantic", "/entities"))]
    assert "okafor" not in str(listed)


async def test_a_query_that_repeats_an_erased_shared_note_is_not_kept(service, api):
    await api.chat("Hello")
    path = api.path("notes", "/notes", "team")
    note = (await api.call("POST", path, {"content": "Project Quillon ships in May"}, 201))["note"]
    for query in ("Project Quillon", "lunch"):
        await api.recall(query, sharedDatasets=["team"], include=["notes"])
    recent = (await api.get(api.path("recall", "/recent")))["recalls"]
    assert [(e["dataset"], e["text"]) for e in recent[1]["injected"]] == [("team", note["content"])]
    await api.recall("Quillon in May?", sharedDatasets=["team"], include=["notes"])
    await api.call("DELETE", f"{path}/{note['noteId']}")
    assert await service.tables_containing("Quillon") == []
    assert "lunch" in str(await api.get(api.path("recall", "/recent")))


@pytest.mark.parametrize("undo", ["delete the false one", "clear the end of the true one"])
async def test_a_true_fact_is_current_again_when_what_superseded_it_is_undone(api, undo):
    await api.chat("I live in Porto.", at="2023-01-01")
    [true] = await api.facts()
    await api.chat("I moved to Oslo.", at="2024-01-01")
    [false] = await api.facts()
    if undo.startswith("delete"):
        await api.call("DELETE", api.path("semantic", f"/facts/{false['factId']}"))
    else:
        await api.call(
            "PATCH", api.path("semantic", f"/facts/{true['factId']}"), {"validUntil": None}
        )
    assert await api.triples() == ["user lives in porto"]
