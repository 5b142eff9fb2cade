"""Every fact has a sentence that is fit to show, and it gives away nothing that is gone."""

import json

import pytest

from tests.support.stand_in import digest, fact

SISTER = "My sister Anna lives in Bergen"


async def statements(api, **params):
    return sorted(each["statement"] for each in await api.facts(**params))


@pytest.fixture
def say(gemini, model):
    async def say(*turns, facts=(), summary="The user talked.", at=None):
        model.scripts["digest"] = [json.dumps({"summary": summary, "facts": list(facts)})]
        await gemini.chat(*turns, at=at)

    return say


async def test_with_no_model_it_is_the_user_s_sentence_or_the_triple_in_plain_words(api):
    await api.chat("I work at McKinsey", SISTER, "Always answer in metric units")
    await api.write_fact("Jonas's birthday is", "3 May")
    await api.write_fact("favourite_colour", "teal")
    await api.write_fact("uses", "iPhone", objectIsEntity=True)
    await api.write_fact("plan", "gold", "acme", statement="Acme is on the Gold plan.")
    expected = [
        "Acme is on the Gold plan.",
        "Always answer in metric units",
        "Anna lives in Bergen.",
        "Jonas's birthday is 3 May.",
        "The user has a sister named Anna.",
        "The user uses iPhone.",
        "The user works at McKinsey.",
        "The user's favourite colour is teal.",
    ]
    assert await statements(api) == expected
    assert "- The user works at McKinsey.  (valid: " in await api.block("Where do I work?")
    export = await api.export()
    assert sorted(each["statement"] for each in export["facts"]) == expected


async def test_a_model_s_sentence_is_searched_and_shown_and_a_rejection_is_listed(gemini, say):
    text, sentence = "Mi hijo no puede comer maní", "El hijo del usuario es alérgico al maní."
    allergy = fact("is allergic to", "peanuts", text, "user's son", statement=sentence)
    invented = fact("has a son named", "Pablo", "Mi hijo", statement="Su hijo se llama Pablo.")
    await say(text, facts=[allergy, invented, {"subject": "user"}])
    assert await statements(gemini, q="alérgico") == [sentence]
    assert f"\n- {sentence}  (valid: " in await gemini.block("gracias", include=["profile"])
    [episode] = await gemini.episodes()
    assert episode["keyLearnings"] == [sentence]
    assert episode["rejections"][0] == {
        "statement": "Su hijo se llama Pablo.",
        "quote": "Mi hijo",
        "reason": "objectNotInSource",
        "detail": "Pablo",
    }
    assert episode["metadata"]["rejected"] == {"objectNotInSource": 1, "incomplete": 1}


async def test_a_medicine_is_changed_in_another_language_and_the_judge_is_asked_once(
    gemini, model, say
):
    await say("Ich nehme Ramipril", facts=[fact("takes", "Ramipril", "Ich nehme Ramipril")])
    model.scripts["judge"] = [json.dumps({"verdicts": [{"pair": 0, "verdict": "conflict"}]})]
    text = "Der Husten ist weg, seit ich stattdessen Candesartan habe"
    change = fact("takes", "Candesartan", text, kind="change", replaces=[1])
    await say(text, facts=[change, change | {"kind": "constraint", "quote": text[20:]}])
    assert await gemini.triples() == ["user takes candesartan"]
    assert len(model.requests["judge"]) == 1


@pytest.mark.parametrize("how", ["deleted", "erased"])
async def test_a_sentence_that_tells_of_a_fact_goes_with_it(gemini, model, say, how):
    await say("I live in Bergen", facts=[fact("lives in", "Bergen", "I live in Bergen")])
    sentence = "The user sails off Bergen."
    sailing = fact("likes", "sailing", "I sail here", statement=sentence)
    stray = fact("lives in", "Bergen", "never said")
    await say("I sail here", facts=[sailing, stray], summary=f"They chatted. {sentence}")
    [home] = await gemini.facts(q="lives")
    if how == "deleted":
        await gemini.call("DELETE", gemini.path("semantic", f"/facts/{home['factId']}"))
    else:
        [first] = [t for t in (await gemini.export())["threads"] if "Bergen" in str(t["messages"])]
        await gemini.call("DELETE", f"/v1/threads/{first['threadId']}")
        assert "bergen" not in str(await gemini.export()).lower()
    assert await statements(gemini) == ["The user likes sailing."]
    assert "Bergen" not in str(await gemini.episodes())


async def test_a_later_summary_answers_what_the_turns_leave_unsaid(gemini, model, say):
    await say("Booked the Lisbon trip!", summary="The user booked a trip.", at="2025-01-05")
    model.scripts["digest"] = [digest(summary="The user cancelled the Lisbon trip.")]
    await gemini.chat("the vet bill ate the money, so that's that", at="2025-02-05")
    block = await gemini.block("Is my Lisbon trip on?")
    assert block.index("Booked the Lisbon trip!") < block.index("cancelled the Lisbon trip")
