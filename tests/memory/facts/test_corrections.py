"""Correcting, deleting and tracing facts that have ended, and erasing what was corrected."""

import pytest

from tests.support.service import working
from tests.support.stand_in import digest, fact


async def correct(api, old, **changes):
    reply = await api.call("PATCH", api.path("semantic", f"/facts/{old['factId']}"), changes)
    await api.flush()
    return (await history(api, reply["fact"]))["fact"]


async def history(api, of):
    return await api.get(api.path("semantic", f"/facts/{of['factId']}/history"))


async def in_2021(api):
    [held] = await api.facts(validAt="2021-01-01")
    return held


def dates(of):
    return of["validAt"], of["validUntil"], of["utcOffset"]


ENDED = [
    ("I work at Acme", "I no longer work at Acme", {"object": "Globex"}),
    ("I love jazz", "I hate jazz", {"object": "blues"}),
    ("I live in Porto", "I moved to Oslo", {"object": "Lisbon"}),
    ("I live in Porto", "I moved to Oslo", {"subject": "ana"}),
    ("I live in Porto", "I moved to Oslo", {"predicate": "studied in"}),
    ("I work at Acme", "I no longer work at Acme", {"confidence": 0.7}),
]


@pytest.mark.parametrize(("begun", "ended", "change"), ENDED)
async def test_correcting_the_words_of_an_ended_fact_keeps_its_dates(api, begun, ended, change):
    await api.tell(begun, at="2020-01-01T23:30:00-05:00")
    await api.tell(ended, at="2022-01-01")
    old, current = await in_2021(api), await api.triples()
    assert old["validUntil"]
    assert dates(await correct(api, old, **change)) == dates(old)
    assert await api.triples() == current


async def test_an_end_that_a_successor_gave_still_follows_from_it(api):
    await api.write_fact("lives in", "Porto", validAt="2020-01-01")
    oslo = await api.write_fact("lives in", "Oslo", validAt="2022-01-01")
    lisbon = await correct(api, await in_2021(api), object="Lisbon")
    assert lisbon["supersededBy"] == oslo["factId"]
    await correct(api, oslo, validAt="2023-01-01")
    assert (await in_2021(api))["validUntil"].startswith("2023-01-01")


async def test_correcting_an_ended_value_to_one_that_holds_does_not_end_that(api):
    await api.write_fact("likes", "blues", validAt="2019-01-01")
    await api.tell("I love jazz", at="2020-01-01")
    await api.tell("I hate jazz", at="2022-01-01")
    [jazz] = await api.facts(validAt="2021-01-01", q="jazz")
    await correct(api, jazz, object="blues")
    assert "user likes blues" in await api.triples()


@pytest.mark.parametrize("end", [None, "2023-01-01T00:00:00.000Z"])
async def test_an_end_date_given_by_hand_overrules_a_no_longer(api, end):
    await api.tell("I work at Acme", at="2020-01-01")
    await api.tell("I no longer work at Acme", at="2022-01-01")
    assert (await correct(api, await in_2021(api), validUntil=end))["validUntil"] == end


async def test_an_ended_fact_shows_the_words_that_ended_it(gemini, model):
    ending = {"kind": "end"}
    for text, at, facts in (
        ("I play golf and chess", "2020", [("plays", "golf"), ("plays", "chess")]),
        ("I live in Porto", "2020", [("lives in", "Porto")]),
        ("I moved to Oslo", "2022", [("lives in", "Oslo")]),
    ):
        model.scripts["digest"] = [digest(*(fact(*each, text) for each in facts))]
        await gemini.tell(text, at=f"{at}-01-01")
    quotes = {game: f"I no longer play {game}" for game in ("golf", "chess")}
    model.scripts["digest"] = [digest(*(fact("plays", *q, **ending) for q in quotes.items()))]
    await gemini.tell(". ".join(quotes.values()), at="2022-01-01")
    ended = {
        held["object"].lower(): ((await history(gemini, held))["endedBy"] or {}).get("quote")
        for held in await gemini.facts(includeInvalidated="true")
    }
    assert ended == quotes | {"porto": "I moved to Oslo", "oslo": None}


async def test_a_superseded_fact_can_be_deleted(api):
    await api.tell("I live in Porto", at="2020-01-01")
    await api.tell("I moved to Oslo", at="2022-01-01")
    porto = await in_2021(api)
    await api.call("DELETE", api.path("semantic", f"/facts/{porto['factId']}"))
    assert await api.facts(validAt="2021-01-01") == []
    assert await api.triples() == ["user lives in oslo"]
    assert "Porto" not in await api.block("Where did I live? Porto?")
    assert (await history(api, porto))["fact"]["supersededBy"] is None


async def test_a_partial_search_finds_parts_of_words_and_a_plain_one_does_not(api):
    for value in ("beekeeping", "Anchovies", "100% rye"):
        await api.write_fact("likes", value)
    for q, found in (
        ("keep", ["beekeeping"]),
        ("an", ["Anchovies"]),
        ("lik CHOV", ["Anchovies"]),
        ("the anchovy", ["Anchovies"]),
        ("%", ["100% rye"]),
        ("keep chov", []),
    ):
        assert [held["object"] for held in await api.facts(q=q, partial="true")] == found, q
    assert await api.facts(q="keep") == []


KEEPING_THE_VALUE = [
    [{"validAt": "2019-01-01"}],
    [{"validUntil": "2999-01-01"}],
    [{"confidence": 0.6}],
    [{"predicate": "sells"}],
    [{"subject": "ana"}],
    [{"object": "rare Tuvalu coins"}],
    [{"validAt": "2019-01-01"}, {"predicate": "sells"}],
]


@pytest.mark.parametrize("corrections", KEEPING_THE_VALUE, ids=str)
async def test_erasing_a_source_erases_corrections_that_repeat_it(api, corrections):
    [message] = await api.tell("I collect Tuvalu stamps")
    [held] = await api.facts()
    for change in corrections:
        held = await correct(api, held, **change)
    await api.call("DELETE", f"/v1/threads/{message['threadId']}")
    assert await api.facts(includeInvalidated="true") == []
    assert await api.service.tables_containing("Tuvalu") == []


async def test_a_correction_lasts_as_long_as_any_source_does(api):
    [first] = await api.tell("I live in Porto")
    note = await api.note("I live in Porto", extractFacts=True)
    await api.flush()
    await correct(api, (await api.facts())[0], validAt="2019-01-01")
    await api.call("DELETE", working(first["threadId"], f"/messages/{first['messageId']}"))
    assert await api.triples() == ["user lives in porto"]
    await api.call("DELETE", api.path("notes", f"/notes/{note['noteId']}"))
    assert await api.triples() == []


async def test_a_new_value_outlives_the_source_unless_it_keeps_a_name_from_it(api):
    [message, _] = await api.tell("I live in Porto", "My sister Philippa lives in Lisbon")
    for held in await api.facts(q="lives"):
        await correct(api, held, object="Bergen")
    await api.write_fact("likes", "Porto")
    await api.call("DELETE", f"/v1/threads/{message['threadId']}")
    assert await api.triples() == ["user likes porto", "user lives in bergen"]
