"""A language model proposes, knowing the facts; code checks."""

import json

import pytest

from tests.support.stand_in import digest, fact


def shown(request):
    return json.loads(request["contents"][-1]["parts"][0]["text"].split("\n")[1])


def instructions(request):
    return request["systemInstruction"]["parts"][0]["text"]


def verdict(word):
    return json.dumps({"verdicts": [{"pair": 0, "verdict": word}]})


@pytest.fixture
def say(gemini, model):
    async def say(*turns, facts=(), at=None):
        model.scripts["digest"] = [digest(*facts)]
        await gemini.chat(*turns, at=at)

    return say


async def metadata(api):
    return (await api.episodes())[0]["metadata"]


@pytest.mark.parametrize(
    ("first", "text", "proposal", "left"),
    [
        (("drives", "Fiat 500"), "sold the Fiat", ("drives", "Fiat 500", "end"), []),
        (("has a cat named", "Tofu"), "Tofu died on Friday", ("has a pet", "Tofu", "end"), []),
        (
            ("is allergic to", "walnuts"),
            "It's hazelnuts, not walnuts",
            ("is allergic to", "hazelnuts", "state"),
            ["user is allergic to hazelnuts"],
        ),
        (
            ("takes", "50mcg levothyroxine"),
            "upped my dose to 75",
            ("takes", "75mcg levothyroxine", "change"),
            ["user takes 75mcg levothyroxine"],
        ),
    ],
)
async def test_it_sees_the_facts_and_names_the_one_that_it_ends(
    gemini, model, say, first, text, proposal, left
):
    await say(f"I {' '.join(first)}", facts=[fact(*first, first[1])], at="2024-01-01")
    await say(text, facts=[fact(*proposal[:2], text, kind=proposal[2], replaces=[1])])
    assert shown(model.requests["digest"][1])["knownFacts"] == {"1": f"user {' '.join(first)}"}
    assert await gemini.triples() == left


@pytest.mark.parametrize(("word", "ended"), [("conflict", True), ("neither", False)])
async def test_an_ending_that_the_words_do_not_show_goes_to_the_judge(
    gemini, model, say, word, ended
):
    await say("I'm vegetarian", facts=[fact("is", "vegetarian", "I'm vegetarian")], at="2024-01-01")
    model.scripts["judge"] = [verdict(word)]
    text = "I've started eating fish again"
    await say(text, facts=[fact("eats", "fish", text, replaces=[1])], at="2024-05-01")
    [pair] = shown(model.requests["judge"][0])
    assert pair["later"] == {"statement": "user eats fish", "day": "2024-05-01", "quote": text}
    assert pair["earlier"]["quote"] == "I'm vegetarian"
    assert ("user is vegetarian" in await gemini.triples()) != ended
    assert len(model.requests["digest"]) + len(model.requests["judge"]) == 3


async def test_an_ending_finds_its_fact_under_another_predicate_or_is_counted(gemini, say):
    await say("I drive a Fiat 500", facts=[fact("drives", "Fiat 500", "I drive a Fiat 500")])
    await say("sold the Fiat", facts=[fact("owns", "the Fiat", "sold the Fiat", kind="end")])
    assert await gemini.triples() == []
    assert "unmatchedEndings" not in await metadata(gemini)
    await say("sold the boat", facts=[fact("owns", "boat", "sold the boat", kind="end")])
    assert (await metadata(gemini))["unmatchedEndings"] == 1


async def test_a_pronoun_s_subject_may_come_from_the_known_facts(gemini, say):
    text = "My sister Anna lives in Bergen"
    await say(
        text,
        facts=[
            fact("has a sister named", "Anna", text),
            fact("lives in", "Bergen", text, subject="Anna"),
        ],
    )
    await say(
        "She moved to Oslo", facts=[fact("lives in", "Oslo", "She moved to Oslo", subject="Anna")]
    )
    await say(
        "my sister moved to Rome",
        facts=[fact("lives in", "Rome", "moved to Rome", subject="user's sister")],
    )
    assert await gemini.triples() == ["anna lives in rome", "user has a sister named anna"]


async def test_a_value_may_come_from_the_turn_that_was_answered(gemini, say):
    booked = fact("booked", "Ox Club", "booked the first one", kind="event")
    await say("A: I'd book Ox Club or Tharavadu.", "booked the first one", facts=[booked])
    assert await gemini.triples() == ["user booked ox club"]


async def test_a_misquote_counts_where_the_source_bears_the_fact_out(gemini, say):
    await say(
        "Morning! We have lived in Leeds for years. Tell me about Paris. I don't like jazz.",
        facts=[
            fact("lives in", "Leeds", "The user lives in Leeds"),
            fact("lives in", "Paris", "I live in Paris"),
            fact("likes", "jazz", "I like jazz"),
        ],
    )
    [kept] = await gemini.facts()
    assert (kept["object"], kept["sourceQuote"]) == ("Leeds", "We have lived in Leeds for years")


async def test_threads_that_are_posted_at_once_know_what_earlier_ones_found(gemini, model):
    hobbies = ["chess", "rowing", "pottery", "fencing"]
    model.scripts["digest"] = [digest(fact("likes", each, f"I like {each}")) for each in hobbies]
    threads = [await gemini.thread() for _ in hobbies]
    for thread, each in zip(threads, hobbies, strict=True):
        await gemini.add(thread, f"I like {each}")
    await gemini.flush()
    assert [len(shown(request)["knownFacts"]) for request in model.requests["digest"]] == [
        0,
        1,
        2,
        3,
    ]


async def test_of_many_facts_it_sees_those_that_bear_on_the_window(gemini, model, say):
    await gemini.write_fact("plays", "oboe", validAt="2020-01-01")
    for number in range(45):
        await gemini.write_fact("likes", f"track {number}")
    await say("I gave up the oboe")
    known = shown(model.requests["digest"][-1])["knownFacts"].values()
    assert len(known) == 30
    assert "user plays oboe" in known


async def test_requests_constraints_and_month_only_dates(gemini, say):
    text = "Always answer in metric. I use a wheelchair. I'm going to Peru in March 2999."
    await say(
        text,
        facts=[
            fact("wants", "Always answer in metric", "Always answer in metric", kind="request"),
            fact("uses", "a wheelchair", "I use a wheelchair", kind="constraint", subjectType=None),
            fact(
                "plans to visit",
                "Peru",
                "going to Peru",
                kind="plan",
                startsOn="2999-03",
            ),
        ],
    )
    profile = (await gemini.recall(include=["profile"]))["profile"]
    assert [f["object"] for f in profile["requests"] + profile["constraints"]] == [
        "Always answer in metric",
        "a wheelchair",
    ]
    assert (await gemini.facts(q="Peru"))[0]["validUntil"].startswith("2999-03-31")
    assert "(valid: 2999-03 – 2999-03-31)" in await gemini.block("Am I going to Peru?")


async def test_the_prompt_has_the_project_s_guidance_and_names_every_field(gemini, model, say):
    await gemini.configure(semantic={"remember": "shoe sizes", "neverRemember": "politics"})
    await say("hello")
    [request] = model.requests["digest"]
    fields = request["generationConfig"]["responseJsonSchema"]["properties"]["facts"]["items"][
        "properties"
    ]
    wanted = [
        "shoe sizes",
        "politics",
        *fields,
        *fields["kind"]["enum"],
    ]
    assert [each for each in wanted if each not in instructions(request)] == []


async def test_reprocessing_replaces_false_facts_and_keeps_edits(gemini, model, say):
    await say(
        "I joined Instagram",
        "I like figs",
        facts=[
            fact("works at", "Instagram", "I joined Instagram"),
            fact("likes", "figs", "I like figs"),
        ],
    )
    [figs] = await gemini.facts(q="figs")
    await gemini.call(
        "PATCH", gemini.path("semantic", f"/facts/{figs['factId']}"), {"object": "dates"}
    )
    model.scripts["digest"] = [digest(fact("likes", "figs", "I like figs"))]
    await gemini.call("POST", gemini.path("recall", "/reprocess"), status=202)
    await gemini.flush()
    assert await gemini.triples() == ["user likes dates"]


async def test_a_small_model_s_slips_are_mended_or_refused(say, gemini):
    moved, sister = "I moved to York last week.", "My sister Anna lives in Bergen. Should I go?"
    slipped = fact("lives in", "York", moved, subject="you", endsOn="2024-04-05")
    await say(moved, facts=[slipped], at="2024-04-05")
    await say(sister, facts=[fact("lives in", "Anna", sister, objectType="PERSON")])
    assert await gemini.triples() == ["user lives in york"]
