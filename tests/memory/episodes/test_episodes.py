from app.server.sweeps import sweep
from tests.support.service import eventually, working
from tests.support.stand_in import digest, google_error

DOWN = google_error(503, "UNAVAILABLE", "The model is overloaded.")


async def test_ending_a_thread_covers_only_what_is_new(api):
    thread = await api.thread()
    for text, day in (("I keep bees", "2024-01-01"), ("The hive swarmed", "2024-02-01")):
        await api.add(thread, text, day)
        ends = [await api.call("POST", f"/v1/threads/{thread}/end") for _ in range(2)]
        assert [end["episodeQueued"] for end in ends] == [True, False]
    await api.flush()
    new, old = await api.episodes()
    assert (new["status"], old["status"], new["messageCount"]) == ("completed", "archived", 1)
    assert new["summary"] == "user: I keep bees. user: The hive swarmed."
    page = await api.get(api.path("episodic", "/episodes"), status="all", before=new["endedAt"])
    assert ([e["episodeId"] for e in page["episodes"]], page["total"]) == ([old["episodeId"]], 2)


async def test_silence_closes_the_window(api):
    await api.add(
        await api.thread(settings={"episodic": {"autoEpisodeIntervalMs": 1000}}),
        "I play the oboe",
    )
    assert await eventually(api.triples) == ["user plays the oboe"]


async def test_a_thread_that_never_pauses_still_gets_an_episode(service, api):
    thread = await api.thread(settings={"episodic": {"autoEpisodeIntervalMs": 3_600_000}})
    await api.add(thread, "first")
    await service.sql(
        "UPDATE threads SET uncovered_since = now() - interval '7h' WHERE id = :id", id=thread
    )
    await api.add(thread, "second")
    assert (await eventually(api.episodes))[0]["messageCount"] == 2


async def test_a_new_thread_hurries_the_others_and_the_sweep_finds_idle_ones(service, api):
    slow = await api.thread(settings={"episodic": {"autoEpisodeIntervalMs": 3_600_000}})
    untimed = await api.thread(settings={"episodic": {"autoEpisodeIntervalMs": None}})
    for thread in (slow, untimed):
        await api.add(thread, "hello")
    await api.thread()
    assert await service.sql(
        "SELECT episode_due_at < now() + interval '301s' FROM threads WHERE id = :id", id=slow
    ) == [(True,)]
    await service.sql(
        "UPDATE threads SET last_activity_at = now() - interval '25h' WHERE id = :id", id=untimed
    )
    await sweep(service.runtime)
    assert [episode["threadId"] for episode in await api.episodes()] == [untimed]


async def test_a_long_window_is_split_and_nothing_is_cut(api):
    thread = await api.thread(settings={"episodic": {"maxMessages": 2}})
    for food in ("figs", "plums", "dates", "limes", "pears"):
        await api.add(thread, f"I like {food}")
    await api.flush()
    assert [episode["messageCount"] for episode in await api.episodes()] == [1, 2, 2]
    assert len(await api.facts()) == 5


async def test_switching_a_layer_off_keeps_messages_searchable(service):
    for settings, episodes in (
        ({"episodic": {"enabled": False}}, 0),
        ({"semantic": {"enabled": False}}, 1),
    ):
        api = await service.project(**settings)
        await api.tell("I live in Porto")
        assert (len(await api.episodes()), await api.facts()) == (episodes, [])
        assert await api.found("Porto") == ["I live in Porto"]


async def test_search_and_archive(api):
    await api.tell("I keep bees and sell the honey")
    await api.tell("The tax return is due in April")
    best, _ = (await api.get(api.path("episodic", "/episodes/search"), q="beekeeping"))["episodes"]
    assert "honey" in best["summary"]
    path = f"/v1/memory/episodic/episodes/{best['episodeId']}"
    await api.call("DELETE", path)
    await api.call("DELETE", path, status=400)
    assert (await api.get(path))["episode"]["status"] == "archived"
    assert "user keeps bees" in await api.triples()


async def test_a_failed_episode_is_visible_and_can_be_retried(gemini, model):
    await gemini.configure(episodic={"maxRetries": 1})
    thread = await gemini.thread()
    await gemini.add(thread, "first")
    await gemini.flush()
    model.scripts["digest"] = [DOWN] * 3
    await gemini.add(thread, "second")
    assert await gemini.flush() == {"pending": 0, "failed": 1}
    failed, previous = await gemini.episodes()
    assert (failed["status"], failed["retryCount"], previous["status"]) == (
        "failed",
        1,
        "completed",
    )
    assert "overloaded" in failed["error"]
    retry = f"/v1/memory/episodic/episodes/{failed['episodeId']}/retry"
    await gemini.call("POST", retry, status=400)
    await gemini.configure(episodic={"maxRetries": 2})
    assert (await gemini.call("POST", retry))["status"] == "pending"
    assert (await gemini.flush())["failed"] == 1
    [job] = await gemini.jobs(status="failed")
    assert (await gemini.call("POST", f"/v1/jobs/{job['jobId']}/retry"))["status"] == "pending"
    assert await gemini.flush() == {"pending": 0, "failed": 0}
    assert [episode["status"] for episode in await gemini.episodes()] == ["completed", "archived"]


async def test_a_write_never_waits_for_the_model(gemini, model):
    gates = [model.hold("digest", digest()), model.hold("text", "What came before.")]
    thread = await gemini.thread(autoCompactThreshold=2)
    await gemini.add(thread, "The heron came back")
    await gemini.call("POST", f"/v1/threads/{thread}/end")
    assert (await gemini.add(thread, "and left again"))["compacted"] is False
    await eventually(lambda: model.requests["digest"] and model.requests["text"])
    assert await gemini.found("heron") == ["The heron came back"]
    assert (await gemini.flush(timeoutMs=0))["pending"] >= 2
    for gate in gates:
        gate.set()
    await gemini.flush()
    window = await gemini.call("POST", working(thread, "/prepare"))
    assert [m["content"] for m in window["messages"]] == ["What came before.", "and left again"]
