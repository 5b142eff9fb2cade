"""What becomes a fact and what it replaces, with the local extractor and with a scripted model."""

import asyncio
import json

import pytest

from tests.support.stand_in import digest, fact


@pytest.fixture(params=["local", "model"])
async def both(request, api, gemini, model):
    """A client whose `say` also takes what a language model would reply."""
    client = api if request.param == "local" else gemini

    async def say(text, *replies, at=None, **body):
        facts = [fact(predicate, value, text, **dict(*more)) for predicate, value, *more in replies]
        model.scripts["digest"] = [digest(*facts)]
        return (await client.tell(text, at=at, **body))[0]

    client.say = say
    return client


async def test_a_dislike_closes_the_liking_which_is_still_found_for_its_time(both):
    await both.say("I love jazz", ("loves", "jazz"), at="2024-01-01")
    await both.say("I can't stand jazz now", ("dislikes", "jazz"), at="2024-03-01")
    [current] = await both.facts()
    [earlier] = await both.facts(validAt="2024-02-01")
    assert current["predicate"] == "dislikes"
    assert (earlier["validUntil"], earlier["supersededBy"]) == (
        current["validAt"],
        current["factId"],
    )
    recalled = await both.recall("jazz", validAt="2024-02-01", include=["raw"])
    assert [f["factId"] for f in recalled["facts"]] == [earlier["factId"]]
    assert (
        "I love jazz  (outdated: superseded on 2024-03-01)"
        in (await both.recall("jazz"))["context"]
    )


@pytest.mark.parametrize("order", [1, -1])
async def test_one_value_supersedes_in_either_order_of_arrival(both, order):
    for colour, day in [("green", "2024-01-01"), ("orange", "2024-02-01")][::order]:
        await both.say(f"My favourite colour is {colour}", ("favorite_color", colour), at=day)
    [current] = await both.facts()
    assert current["object"] == "orange"
    history = await both.get(both.path("semantic", f"/facts/{current['factId']}/history"))
    assert [f["object"] for f in history["chain"]] == ["green", "orange"]


async def test_a_restatement_adds_a_source(both):
    sources = [
        await both.say("My cat is called Miso", ("has a cat named", "Miso")) for _ in range(3)
    ]
    [only] = await both.facts()
    assert only["sourceMessageIds"] == [source["messageId"] for source in sources]


async def test_rewordings_are_one_fact_and_many_values_accumulate(both):
    await both.say("I live in Porto", ("lives in", "Porto"))
    await both.say("My home is in Porto", ("home is in", "Porto"))
    await both.say("I'm based in Porto", ("is based in", "porto"))
    await both.say("Allergic to peanuts", ("is allergic to", "peanuts"))
    await both.say("allergic to walnuts", ("is allergic to", "walnuts"))
    expected = ["user is allergic to peanuts", "user is allergic to walnuts", "user lives in porto"]
    assert await both.triples() == expected
    facts, excerpts = (await both.recall("Porto"))["context"].lower().split("# excerpts")
    assert facts.count("lives in porto") == excerpts.count("porto") == 1


async def test_a_message_and_the_api_state_one_fact(both):
    await both.say("I drive a Volvo", ("drives", "a Volvo"))
    written = await both.write_fact("drives", "Volvo")
    await both.flush()
    assert [f["factId"] for f in await both.facts()] == [written["factId"]]


async def test_no_longer_closes_and_a_plan_does_not(both):
    await both.say("I work at Acme", ("works at", "Acme"), at="2024-01-01")
    await both.say("I live in Porto", ("lives in", "Porto"), at="2024-01-01")
    await both.say(
        "I no longer work at Acme", ("works at", "Acme", {"kind": "end"}), at="2024-02-01"
    )
    await both.say("I'm moving to Oslo next year", ("lives in", "Oslo", {"startsOn": "2999-01-01"}))
    plan, home = await both.facts()
    assert (home["object"].lower(), home["validUntil"]) == ("porto", None)
    assert plan["predicate"].startswith("plans")
    assert "user works at acme" in await both.triples(validAt="2024-01-15")


async def test_a_move_told_late_starts_on_its_own_day(both):
    await both.say("I live in Porto", ("lives in", "Porto"), at="2024-01-01")
    moved = ("lives in", "Oslo", {"kind": "change", "startsOn": "2024-05-09"})
    await both.say("I moved to Oslo yesterday", moved, at="2024-05-10")
    assert await both.triples(validAt="2024-05-08") == ["user lives in porto"]
    assert await both.triples(validAt="2024-05-09T06:00:00Z") == ["user lives in oslo"]


async def test_one_digit_is_a_correction(both):
    for number in ("555-0142", "555-0143"):
        await both.say(f"My phone number is {number}", ("phone number is", number))
    assert await both.triples() == ["user phone number is 555-0143"]


async def test_sharing_an_entity_retires_nothing(both, model):
    model.scripts["judge"] = [
        json.dumps([{"pair": n, "verdict": "conflict"} for n in range(9)])
    ] * 3
    place = {"objectType": "PLACE"}
    await both.say("I live in Porto", ("lives in", "Porto", place))
    await both.say("I love Porto", ("likes", "Porto", place))
    await both.say(
        "My sister Ana lives in Porto", ("lives in", "Porto", place | {"subject": "Ana"})
    )
    assert not [f for f in await both.facts(includeInvalidated="true") if f["invalidAt"]]
    assert len((await both.get(both.path("semantic", "/entities/PORTO/facts")))["facts"]) == 3


async def test_small_talk_and_suppositions_make_no_facts(both):
    await both.say(
        "You are Max, a travel bot. I live in Paris.", ("lives in", "Paris"), role="system"
    )
    await both.say("I live in Rome", ("lives in", "Rome"), role="assistant")
    await both.say("hi")
    await both.say("ok thanks")
    await both.say("what if I lived on Mars?", ("lives on", "Mars"))
    await both.say("Do I live in Oslo?", ("lives in", "Oslo"))
    await both.say("Imagine that I own a yacht.", ("owns", "a yacht"))
    await both.say("Good morning!", ("is", "cheerful"))
    assert await both.facts() == []
    assert len((await both.export())["threads"]) == 8


async def test_the_assistant_s_guess_is_no_fact_about_the_user(both, model):
    quotes = ("You sound depressed", "I had a long day")
    model.scripts["digest"] = [digest(*(fact("is", "depressed", quote) for quote in quotes))]
    thread = await both.thread()
    await both.add(thread, "I had a long day")
    await both.add(thread, "You sound depressed", role="assistant")
    assert (await both.flush(), await both.facts()) == ({"pending": 0, "failed": 0}, [])


async def test_what_recall_wrote_reinforces_nothing(both, model):
    await both.say("I live in Porto", ("lives in", "Porto"))
    context = (await both.recall("Porto"))["context"]
    model.scripts["digest"] = [digest(fact("lives in", "Porto", "I live in Porto"))]
    await both.tell(f"{context}\n\nWhat is the weather like?")
    assert [len(f["sourceMessageIds"]) for f in await both.facts()] == [1]


async def test_facts_about_others_go_under_them(both):
    await both.say("My sister Ana is vegan", ("is", "vegan", {"subject": "Ana"}))
    await both.say("My sister Ana is vegan", ("is", "vegan"))
    await both.say("I'm a nurse", ("is", "a nurse"), name="Ben")
    assert [t for t in await both.triples() if " is " in t] == ["ana is vegan", "ben is a nurse"]


async def test_a_relative_date_is_read_against_the_message(both):
    event = ("adopted", "a dog", {"kind": "event", "startsOn": "2021-03-09"})
    await both.say("I adopted a dog yesterday", event, at="2021-03-10")
    [adopted] = await both.facts()
    assert adopted["validAt"][:10] == "2021-03-09"
    assert await both.facts(asOf="2021-04-01") == []


async def test_today_is_the_speaker_s_own(both):
    event = ("ran", "a marathon", {"kind": "event", "startsOn": "2024-06-02"})
    await both.say("I ran a marathon today", event, at="2024-06-02T00:30:00+12:00")
    assert "ran a marathon.  (valid: 2024-06-02" in (await both.recall("marathon"))["context"]


async def test_a_deleted_fact_stays_gone_and_edits_survive_reprocessing(both, model):
    texts = {"I live in Porto": ("lives in", "Porto"), "I work at Acme": ("works at", "Acme")}
    for text, reply in texts.items():
        await both.say(text, reply)
    await both.tell("Porto is a lovely city!", role="assistant")
    work, home = await both.facts()
    await both.call("DELETE", both.path("semantic", f"/facts/{home['factId']}"))
    await both.call("DELETE", both.path("semantic", f"/facts/{home['factId']}"), status=404)
    await both.call(
        "PATCH", both.path("semantic", f"/facts/{work['factId']}"), {"object": "Globex"}
    )
    await both.write_fact("likes", "figs")
    reworded = [
        fact("has a home in", "Porto", "live in Porto"),
        fact("is staff of", "Acme", "work at Acme"),
    ]
    model.scripts["digest"] = [digest(*reworded)] * 3
    await both.call("POST", both.path("recall", "/reprocess"), status=202)
    assert await both.flush() == {"pending": 0, "failed": 0}
    assert await both.triples() == ["user likes figs", "user works at globex"]
    assert "porto" not in (await both.recall("Do I live in Porto?"))["context"].lower()
    await both.say("I live in Porto", ("lives in", "Porto"))
    assert "user lives in porto" in await both.triples()


async def test_reprocessing_keeps_ids_and_history(api):
    await api.tell("I live in Porto", "I moved to Oslo", "I like figs")
    before = await api.facts(includeInvalidated="true")
    await api.call("POST", api.path("recall", "/reprocess"), status=202)
    await api.flush()
    assert await api.facts(includeInvalidated="true") == before


async def test_parallel_threads_give_one_fact(api):
    threads = [await api.thread() for _ in range(10)]
    await asyncio.gather(*(api.add(thread, "I play the oboe") for thread in threads))
    await asyncio.gather(*(api.call("POST", f"/v1/threads/{thread}/end") for thread in threads))
    await api.flush()
    assert [len(f["sourceMessageIds"]) for f in await api.facts()] == [10]


async def test_as_of_gives_the_open_ended_belief_of_its_time(api):
    first = await api.write_fact("lives in", "Porto", validAt="2020-01-01")
    await asyncio.sleep(0.005)
    await api.write_fact("lives in", "Oslo", validAt="2022-01-01")
    [believed] = await api.facts(asOf=first["createdAt"])
    assert (believed["object"], believed["validUntil"]) == ("Porto", None)
    [recalled] = (await api.recall("lives", asOf=first["createdAt"], include=["raw"]))["facts"]
    assert recalled["factId"] == first["factId"]
    assert "relevanceScore" not in recalled
    history = await api.get(api.path("semantic", f"/facts/{first['factId']}/history"))
    assert [v["validUntil"] for v in history["versions"]] == [None, "2022-01-01T00:00:00.000Z"]


async def test_facts_list_by_cursor_and_by_words(api):
    for number in range(5):
        await api.write_fact("likes", f"track {number}", validAt="2020-01-01")
    seen, params = [], {}
    while params is not None:
        page = await api.get(api.path("semantic", "/facts"), limit=2, **params)
        seen += [f["object"] for f in page["facts"]]
        params = page["nextCursor"] and {"cursor": page["nextCursor"]}
    assert (sorted(seen), page["total"]) == ([f"track {n}" for n in range(5)], 5)
    assert await api.triples(q="tracks 3") == ["user likes track 3"]


async def test_entities_merge_across_case_and_alias_but_not_on_looks(api):
    await api.tell(
        "My friend Anna lives in Oslo",
        "my friend ana lives in Rome",
        "I work at ACME Inc.",
        "i work at acme",
    )
    await api.tell("Bob likes chess", "My brother Robert goes by Bob")
    entities = (await api.get(api.path("semantic", "/entities")))["entities"]
    assert {e["name"]: e["aliases"] for e in entities if e["type"] != "PLACE"} == {
        "user": [],
        "ana": [],
        "anna": [],
        "acme": [],
        "robert": ["bob"],
    }
    assert {"robert likes chess", "robert is also called bob"} <= set(await api.triples())


async def test_endings_and_places_are_matched_exactly_enough(api):
    await api.tell("I drink oat milk", "I gave up milk")
    for place in ("Porto", "Porto, Portugal", "Portland, Oregon", "Portland, Maine"):
        await api.write_fact("lives in", place)
    assert await api.triples() == [
        "user drinks oat milk",
        "user lives in portland, maine",
        'user said "i gave up milk"',
    ]
    assert len(await api.facts(q="lives", includeInvalidated=1)) == 3


async def test_correcting_a_date_moves_the_fact_in_time(api):
    await api.write_fact("lives in", "Porto", validAt="2020-01-01")
    berlin = await api.write_fact("lives in", "Berlin", validAt="2022-01-01")
    path = api.path("semantic", f"/facts/{berlin['factId']}")
    await api.call("PATCH", path, {"validAt": "0001-01-01T00:00:00Z"}, 400)
    await api.call("PATCH", path, {"validAt": "2018-01-01"})
    assert await api.triples() == ["user lives in porto"]
    assert await api.triples(validAt="2019-01-01") == ["user lives in berlin"]


async def test_deleting_one_fact_spares_another_from_the_same_message(api):
    await api.tell("I live in Porto and I love Porto")
    [liking] = await api.facts(q="likes")
    await api.call("DELETE", api.path("semantic", f"/facts/{liking['factId']}"))
    await api.call("POST", api.path("recall", "/reprocess"), status=202)
    await api.flush()
    assert await api.triples() == ["user lives in porto"]


async def test_two_values_in_one_breath_both_hold(both, model):
    model.scripts["digest"] = [
        digest(fact("works at", "Acme", "I work at Acme"), fact("works at", "Globex", "Globex"))
    ]
    await both.tell("I work at Acme and Globex")
    assert await both.triples() == ["user works at acme", "user works at globex"]
