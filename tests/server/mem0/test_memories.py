import asyncio
import re
from uuid import uuid4

from app.memory.notes.lifecycle import sweep_notes
from tests.support.mem0 import Mem0, chat, texts
from tests.support.service import running_service


async def test_what_was_added_is_listed_and_found_by_meaning_at_once(mem0):
    turns = chat("system: Be brief", "user: Peanuts make my throat swell", "assistant: Noted")
    added = await mem0.add(turns)
    assert texts(added) == ["Peanuts make my throat swell", "Assistant said: Noted"]
    assert "Left out 1" in added["message"]
    assert (await mem0.found("food allergies"))[0] == "Peanuts make my throat swell"
    assert await mem0.listed() == sorted(texts(added))
    event = await mem0.call("GET", f"/v1/event/{added['event_id']}/")
    assert (event["status"], event["results"]) == ("SUCCEEDED", added["results"])
    assert [e["id"] for e in (await mem0.call("GET", "/v1/events/"))["results"]] == [event["id"]]


async def test_with_no_worker_it_is_found_by_its_words_and_search_says_so(
    new_database, monkeypatch
):
    monkeypatch.setattr("app.server.mem0.searching._INDEX_WAIT_SECONDS", 0)
    async with running_service(await new_database(), workers=False) as service:
        mem0 = Mem0(await service.project())
        await mem0.add("The spare key is under the gnome")
        found = await mem0.search("spare key")
    assert (texts(found), found["degraded"]) == (["The spare key is under the gnome"], ["indexing"])


async def test_only_the_user_s_inferred_words_are_read_for_facts(mem0):
    turns = chat("user: I live in Oslo", "assistant: I live in Paris")
    await mem0.add([*turns, {"role": "user", "name": "Ben", "content": "I live in Rome"}])
    await mem0.add("I work at Acme", infer=False)
    await mem0.api.flush("ana")
    assert await mem0.api.triples("ana") == ["user lives in oslo"]
    await mem0.add("I moved to Bergen")
    await mem0.api.flush("ana")
    hidden = set(await mem0.listed()) - set(await mem0.listed(latest_only=True))
    assert hidden == {"I live in Oslo"}


async def test_a_resent_chat_adds_only_what_is_new_but_other_labels_make_another_memory(bare):
    first = await bare.add(chat("user: I keep bees"))
    again = await bare.add(chat("user: I keep bees", "user: And hens"))
    assert [r["event"] for r in again["results"]] == ["NOOP", "ADD"]
    assert again["results"][0]["id"] == first["results"][0]["id"]
    await bare.add("I keep bees", run_id="r2")
    await bare.add("I keep bees", metadata={"topic": "pets"})
    for narrower in ({"run_id": "r2"}, {"metadata": {"topic": "pets"}}):
        assert await bare.listed({"user_id": "ana"} | narrower) == ["I keep bees"]


async def test_a_secret_or_a_long_turn_does_not_refuse_an_inferred_chat(bare):
    await bare.api.configure(notes={"maxChars": 60})
    secret, long = "My token is ghp_" + "a1B2" * 9, "The hive hums. " * 10
    kept = texts(await bare.add(chat(f"user: {secret}", f"user: {long}and stops")))
    assert "a1B2" not in str(kept)
    assert kept[0].startswith("My token is")
    assert kept[-1].endswith("stops")
    assert "seems to contain" in (await bare.add(secret, 400, infer=False))["detail"]
    assert "notes.maxChars" in (await bare.add(long, 400, infer=False))["detail"]


async def test_earlier_questions_do_not_crowd_out_an_answer(mem0):
    days = ("Monday", "Tuesday", "Friday", "Sunday")
    await mem0.add(chat(*(f"user: What could I cook on {day}?" for day in days)))
    await mem0.add("I only cook vegetarian food")
    assert await mem0.found("What could I cook today?", top_k=1) == ["I only cook vegetarian food"]


async def test_threshold_fields_and_rerank(mem0):
    await mem0.add(chat("user: My dog is called Rex", "user: Invoices are due in March"))
    await mem0.api.service.runtime.providers.reranker.load()
    [best, worst] = (await mem0.search("name of my dog", threshold=0))["results"]
    assert 1 >= best["score"] > worst["score"] >= 0
    middle = (best["score"] + worst["score"]) / 2
    only = await mem0.search("name of my dog", threshold=middle, fields=["memory"])
    assert only["results"] == [{"memory": "My dog is called Rex"}]
    reranked = await mem0.search("name of my dog", rerank=True, top_k=1)
    assert reranked["results"][0]["score"] > best["score"]
    assert "My dog is called Rex" in await mem0.found("Hello there. " * 500 + "My dog's name?")


async def test_an_update_keeps_the_id_and_shows_in_the_history(mem0):
    memory = await mem0.remember("I live in Oslo", infer=True, metadata={"v": 1}, agent_id="a")
    await mem0.remember("I live in Bergen", agent_id="a", metadata={"v": 1})
    await mem0.api.flush("ana")
    path = f"/v1/memories/{memory}/"
    await mem0.call("PUT", path, {"text": "I live in Bergen"})
    updated = await mem0.call("PUT", path, {"metadata": {"w": 2}, "timestamp": 1700000000})
    assert updated == await mem0.call("GET", path)
    assert [updated[key] for key in ("id", "memory", "metadata", "agent_id", "created_at")] == [
        *(memory, "I live in Bergen", {"w": 2}, "a", "2023-11-14T22:13:20.000Z")
    ]
    history = await mem0.call("GET", f"{path}history/")
    assert [(h["event"], h["old_memory"], h["new_memory"], h["metadata"]) for h in history] == [
        ("ADD", None, "I live in Oslo", {"v": 1}),
        ("UPDATE", "I live in Oslo", "I live in Bergen", {"v": 1}),
        ("UPDATE", "I live in Bergen", "I live in Bergen", {"w": 2}),
    ]
    assert {h["memory_id"] for h in history} == {memory}
    assert "I live in Oslo" not in await mem0.found("Oslo")
    await mem0.api.flush("ana")
    assert await mem0.api.triples("ana") == ["user lives in bergen"]


async def test_a_long_history_drops_its_oldest_versions(bare):
    memory = await bare.remember("0")
    updates = [{"memory_id": memory, "text": f"{n} " + "word " * 3900} for n in range(1, 21)]
    await bare.call("PUT", "/v1/batch/", {"memories": updates})
    history = await bare.call("GET", f"/v1/memories/{memory}/history/")
    assert [int(h["new_memory"].split()[0]) for h in history] == list(range(15, 21))


async def test_updates_at_once_lose_no_version(bare):
    path = f"/v1/memories/{await bare.remember('first')}/"
    await asyncio.gather(*(bare.call("PUT", path, {"text": f"v{n}"}) for n in range(5)))
    history = await bare.call("GET", f"{path}history/")
    assert sorted(h["new_memory"] for h in history) == ["first", "v0", "v1", "v2", "v3", "v4"]


async def test_deleting_leaves_no_trace(mem0):
    added = await mem0.add("I live in Timbuktu")
    path = f"/v1/memories/{added['results'][0]['id']}/"
    await mem0.call("PUT", path, {"text": "I live in Timbuktu now"})
    await mem0.api.flush("ana")
    assert await mem0.found("Timbuktu")
    await mem0.api.service.runtime.flush_logs()
    await mem0.call("DELETE", path)
    assert await mem0.found("Where do I live?", threshold=0) == []
    for gone in (path, f"{path}history/", "/v1/memories/not-an-id/"):
        await mem0.call("GET", gone, status=404)
    assert (await mem0.call("GET", f"/v1/event/{added['event_id']}/"))["results"] == []
    assert await mem0.api.service.tables_containing("Timbuktu") == []


async def test_a_batch_changes_all_or_nothing(bare):
    ids = [await bare.remember("one"), await bare.remember("two", user_id="ben")]
    fixed = await bare.remember("three", immutable=True)
    everyone = {"user_id": "*"}
    for method, last, status in (
        ("PUT", fixed, 409),
        ("PUT", uuid4(), 404),
        ("DELETE", uuid4(), 404),
    ):
        change = {"text": "new"} if method == "PUT" else {}
        body = {"memories": [{"memory_id": str(each)} | change for each in (*ids, last)]}
        assert str(last) in (await bare.call(method, "/v1/batch/", body, status))["detail"]
    assert await bare.listed(everyone) == ["one", "three", "two"]
    await bare.call("DELETE", "/v1/batch/", {"memories": [{"memory_id": each} for each in ids]})
    assert await bare.listed(everyone) == ["three"]
    for user in ("ana", "ben"):
        params = {"projectId": bare.api.project_id, "dataset": user}
        audit = await bare.api.service.operator("GET", "/dashboard/audit", params=params)
        assert [entry["action"] for entry in audit["entries"]] == ["mem0_delete_batch"]


async def test_an_expired_memory_is_hidden_until_its_date_is_cleared(bare):
    path = f"/v1/memories/{await bare.remember('old offer', expiration_date='2020-01-01')}/"
    await bare.remember("new offer", expiration_date="2999-01-01")
    assert await bare.listed() == await bare.found("offer") == ["new offer"]
    assert await bare.listed(show_expired=True) == ["new offer", "old offer"]
    await bare.call("PUT", path, {"expiration_date": None})
    assert await bare.listed() == ["new offer", "old offer"]


async def test_recall_gives_no_earlier_text_and_nothing_expired(bare):
    api = bare.api
    path = f"/v1/memories/{await bare.remember('I live in Timbuktu', infer=True)}/"
    await bare.call("PUT", path, {"text": "I live in Oslo"})
    job = await bare.remember("I work at Acme", infer=True)
    await bare.add("I work at Initech", expiration_date="2020-01-01")
    promotion = api.path("notes", f"/notes/{job}/promote", "ana")
    await api.call("POST", promotion, {"scope": "long_term"})
    await api.call("PATCH", promotion.removesuffix("/promote"), {"pinned": True})
    reader = await api.with_key(dataset=api.dataset, sharedDatasets=["ana"])

    async def recalled(**body):
        await api.flush("ana")
        body |= {"query": "Where do I live and work?", "include": ["notes", "raw", "profile"]}
        replies = [await reader.recall(sharedDatasets=["ana"], **body)]
        replies.append(await api.recall(dataset="ana", **body))
        search = {"query": "live work", "where": body.get("where")}
        replies.append(await api.call("POST", api.path("notes", "/search", "ana"), search))
        if "where" not in body:
            replies.append(await api.get(api.path("notes", "/prelude", "ana")))
        return set(re.findall("timbuktu|oslo|acme|initech", str(replies).lower()))

    assert await recalled() == {"oslo", "acme"}
    guesses = [{"history": {"icontains": city}} for city in ("Timbuktu", "Zanzibar")]
    assert await recalled(where=guesses[0]) == await recalled(where=guesses[1])
    await bare.call("PUT", f"/v1/memories/{job}/", {"expiration_date": "2020-01-01"})
    await api.call("POST", api.path("recall", "/reprocess", "ana"), {}, 202)
    assert await recalled() == {"oslo"}
    assert await bare.found("Acme", show_expired=True) == ["I work at Acme"]
    await bare.call("PUT", f"/v1/memories/{job}/", {"expiration_date": None})
    await api.flush("ana")
    assert await api.triples("ana") == ["user lives in oslo", "user works at acme"]
    day_passes = """UPDATE notes SET metadata = metadata || '{"expiration_date": "2020-01-01"}'"""
    await api.service.sql(f"{day_passes} WHERE id = :id AND scope = 'long_term'", id=job)
    await sweep_notes(api.service.runtime)
    assert await api.triples("ana") == ["user lives in oslo"]


async def test_a_timestamp_keeps_its_date(bare):
    memory = await bare.remember("I moved to Kyoto", infer=True, timestamp="2025-06-02T07:30+09:00")
    pin = bare.api.path("notes", f"/notes/{memory}", "ana")
    await bare.api.call("PATCH", pin, {"pinned": True})
    for day in ("2025-06-02", "2025-06-01"):
        await bare.api.flush("ana")
        block = await bare.api.block("Kyoto", dataset="ana", include=["profile"])
        assert set(re.findall(r"2025-\d\d-\d\d", block)) == {day}
        assert (await bare.list())["results"][0]["created_at"].startswith(day)
        await bare.call("PUT", f"/v1/memories/{memory}/", {"timestamp": "2025-06-01T22:30-07:00"})


async def test_pages_cover_every_memory_once(bare):
    await bare.add(chat(*(f"user: item {n}" for n in range(5))))
    seen, url = [], "/mem0/v3/memories/?page_size=2"
    while url:
        page = await bare.api.call("POST", url, {"filters": {"user_id": "ana"}})
        assert (page["count"], page["previous"] is None) == (5, not seen)
        seen, url = seen + texts(page), page["next"]
    assert seen == [f"item {n}" for n in (4, 3, 2, 1, 0)]


async def test_owners_are_listed_and_deleted(bare):
    await bare.remember("a", user_id="a/b c", agent_id="bot")
    await bare.remember("b", agent_id="bot", run_id="r1")
    await bare.remember("c", user_id=None, agent_id="bot")
    await bare.remember("d")
    await bare.api.call("POST", "/v1/threads", {"dataset": "ana"}, 201)
    owners = await bare.call("GET", "/v1/entities/")
    assert {(o["type"], o["name"], o["total_memories"]) for o in owners["results"]} == {
        *(("user", "a/b c", 1), ("user", "ana", 2), ("agent", "bot", 3), ("run", "r1", 1))
    }
    assert (owners["total_users"], owners["total_apps"]) == (2, 0)
    found = (await bare.list({"agent_id": "bot"}))["results"]
    assert [memory["user_id"] for memory in found] == [None, "ana", "a/b c"]
    await bare.call("DELETE", "/v2/entities/user/a%2Fb%20c/")
    assert await bare.listed({"agent_id": "bot"}) == ["b", "c"]
    await bare.call("DELETE", "/v2/entities/agent/bot/")
    assert (await bare.listed({"agent_id": "*"}), await bare.listed()) == ([], ["d"])
    await bare.call("DELETE", "/v1/memories/", user_id="ana")
    assert (await bare.listed(), len((await bare.api.export("ana"))["threads"])) == ([], 1)
    erased = await bare.call("DELETE", "/v2/entities/user/ana")
    assert (await bare.api.export("ana"))["threads"] == []
    assert (await bare.call("GET", f"/v1/event/{erased['event_id']}/"))["status"] == "SUCCEEDED"


async def test_a_memory_survives_an_export_and_a_copy_is_not_mistaken_for_it(bare):
    path = f"/v1/memories/{await bare.remember('first', run_id='r', metadata={'k': 1})}/"
    await bare.call("PUT", path, {"text": "second"})
    before, exported = await bare.call("GET", f"{path}history/"), await bare.api.export("ana")
    await bare.call("DELETE", "/v2/entities/user/ana/")
    await bare.api.call("POST", bare.api.path("recall", "/import", "ana"), exported)
    assert await bare.call("GET", f"{path}history/") == before
    await bare.api.call("POST", bare.api.path("recall", "/import", "copy"), exported)
    assert "more than one dataset" in (await bare.call("DELETE", path, status=409))["detail"]
