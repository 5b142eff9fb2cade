"""A fact ends only on words that name it, whether the local extractor or a model proposes that."""

import json

import pytest

from tests.support.stand_in import digest, fact

PEANUTS = "I'm allergic to peanuts"
SERTRALINE = "I take 50mg of sertraline"
DECOYS = [
    (PEANUTS, "There's a stale branch, delete it"),
    (PEANUTS, "forget that, give me a cookie recipe"),
    (PEANUTS, "Noeline isn't allergic to peanuts after all"),
    (PEANUTS, "My son is no longer allergic to peanuts"),
    (PEANUTS, "I wish I wasn't allergic to peanuts"),
    (PEANUTS, "We're out of peanuts now"),
    (PEANUTS, "Sorry, it's urgent!"),
    (PEANUTS, "I'll use almonds, not peanuts"),
    (PEANUTS, "I haven't outgrown peanuts"),
    (PEANUTS, "I'm not just allergic to peanuts"),
    (PEANUTS, "I'm not allergic to cashews, just peanuts"),
    (PEANUTS, "My son is not allergic to peanuts like I am"),
    (PEANUTS, "I never said I'm not allergic to peanuts"),
    (SERTRALINE, "Fix the typo on line 12"),
    (SERTRALINE, "I never miss my sertraline"),
    (SERTRALINE, "I stopped taking aspirin because of my sertraline"),
    (SERTRALINE, "I'm thinking of coming off the sertraline"),
    (SERTRALINE, "I forgot my sertraline and didn't take it today"),
    (SERTRALINE, "I haven't stopped the sertraline"),
    (SERTRALINE, "came off sertraline and feel great, my cousin wrote this on her page"),
    ("My wife Anna is a nurse", "I broke up the function into two helpers"),
    ("My dog Rex is a beagle", "Rex passed obedience class today!"),
    ("My dog Rex is a beagle", "Rex's brother died"),
    ("My dog Basil is a spaniel", "Alas, the basil has died."),
    ("I live in Oslo", "We moved to Aurora last week, the Postgres bills were too high"),
    ("My spaniel, Olive, is nine and getting stout.", "The olive has died, I think I drowned it."),
    ("My dog Rex is a beagle", "Rex was put to sleep for his dental work and is still groggy"),
    ("I do all my drawing in Krita.", "Everybody in my class has ditched Krita for Procreate."),
    ("I work at Acme", "I almost quit my job today"),
]


@pytest.mark.parametrize("apart", [False, True])
@pytest.mark.parametrize(("first", "later"), DECOYS)
async def test_what_only_sounds_like_an_ending_ends_nothing(api, first, later, apart):
    thread = await api.chat(first)
    before, profile = await api.triples(), await api.profile()
    await (api.tell(later) if apart else api.add(thread, later))
    await api.flush()
    assert before
    assert set(before) <= set(await api.triples())
    assert set(profile) <= set(await api.profile())


def verdicts(word):
    return [json.dumps({"verdicts": [{"pair": 0, "verdict": word}]})]


@pytest.mark.parametrize(
    ("first", "later"), [each for each in DECOYS if each[0] in (PEANUTS, SERTRALINE)]
)
async def test_nor_can_a_model_end_an_allergy_or_a_medicine_with_it(gemini, model, first, later):
    stated = ("is allergic to", "peanuts") if first == PEANUTS else ("takes", "50mg of sertraline")
    model.scripts["digest"] = [
        digest(fact(*stated, first, kind="constraint")),
        digest(fact(*stated, later, kind="end", replaces=[1])),
        digest(fact(*stated, later, kind="end")),
    ]
    # The judge is asked only if the words name the fact, and is then trusted.
    is_named = any(word in later for word in ("peanuts", "sertraline"))
    model.scripts["judge"] = verdicts("neither" if is_named else "conflict") * 2
    for text in (first, later, later):
        await gemini.chat(text)
    assert await gemini.triples() == [f"user {' '.join(stated)}"]


async def test_a_model_may_end_an_allergy_in_words_that_our_rules_cannot_read(gemini, model):
    first, later = "Ich bin allergisch gegen Penicillin", "Penicillin vertrage ich wieder"
    stated = ("is allergic to", "Penicillin")
    model.scripts["digest"] = [
        digest(fact(*stated, first, kind="constraint")),
        digest(fact(*stated, later, kind="end", replaces=[1])),
    ]
    model.scripts["judge"] = verdicts("conflict")
    await gemini.chat(first)
    await gemini.chat(later)
    assert await gemini.triples() == []


@pytest.mark.parametrize(
    ("first", "later", "gone"),
    [
        ("I take iron tablets", "I'm off the iron tablets", "iron"),
        (PEANUTS, "I'm no longer allergic to peanuts", "peanuts"),
        (SERTRALINE, "Good news, I stopped taking sertraline last month.", "sertraline"),
        ("My dog Rex is a beagle", "We had to put Rex down this morning", "rex"),
        ("My girlfriend Yara is a pilot", "Yara and I broke up", "yara"),
        ("Always add a summary line at the top.", "You can drop the summary line", "summary"),
    ],
)
async def test_words_that_name_it_take_it_out_of_the_profile(api, first, later, gone):
    await api.chat(first)
    assert gone in str(await api.profile()).lower()
    await api.chat(later)
    assert gone not in str(await api.profile()).lower()


@pytest.mark.parametrize(
    "later",
    [
        "My doctor Lindqvist upped my dose to 75mg",
        "upped my dose to 75",
        "havent needed the happy pills since the move, doc tapered me off",
    ],
)
async def test_a_change_that_does_not_name_the_medicine_is_shown_beside_it(api, later):
    await api.chat(SERTRALINE, at="2025-01-10")
    await api.chat(later, at="2025-03-10")
    block = await api.block("lattice gauge theory", include=["profile"])
    assert block.splitlines()[-1] == (
        "- The user takes 50mg of sertraline.  (said: 2025-01-10); "
        f'later: The user said "{later}"  (said: 2025-03-10)'
    )


async def test_a_home_in_doubt_leaves_the_profile_until_it_is_said_again(api):
    await api.chat("I live in Toledo", at="2025-01-10")
    await api.chat("Finally unpacked in our new flat in Dayton, what a week", at="2025-03-10")
    assert "user lives in toledo" in await api.triples()
    assert await api.profile() == []
    assert "user lives in Toledo.  (valid: 2025-01-10 – unknown)" in await api.block("Toledo")
    await api.chat("I live in Toledo", at="2025-04-10")
    assert await api.profile() == ["user lives in toledo"]


@pytest.mark.parametrize(
    ("turns", "held", "gone"),
    [
        (
            ["My hamster is called Pico.", "Oops, my hamster is called Paco, not Pico."],
            "paco",
            "pico",
        ),
        (["I work at Halvard Media", "*Halvord Media"], "works at halvord media", "halvard"),
        (["I'm allergic to walnuts.", "sorry, I meant hazelnuts"], "to hazelnuts", "walnuts"),
        (["I take 50mcg of levothyroxine", "Sorry, it's 25, I misread"], "it's 25", "50"),
    ],
)
async def test_a_slip_is_put_right_in_the_next_turn(api, turns, held, gone):
    await api.chat(*turns)
    profile = str(await api.profile()).lower().replace("\\", "")
    assert held in profile
    assert gone not in str(await api.triples())


async def test_a_correction_that_may_be_about_the_task_leaves_an_allergy_alone(api):
    await api.chat("I'm allergic to walnuts, so give me a cake with apples", "sorry, I meant pears")
    assert "user is allergic to walnuts" in await api.profile()


async def test_forget_that_takes_back_only_the_last_turn_of_its_own_thread(api):
    await api.chat("I'm allergic to walnuts.")
    await api.chat("please forget that")
    await api.chat("I live in Porto", "please forget that")
    assert await api.triples() == ["user is allergic to walnuts"]


@pytest.mark.parametrize(
    "later",
    [
        ["the clinic moved me up to 90mg btw", "oops its 60mg, just checked the box"],
        ["blood pressure dose now 90 mg", "*60. 90 was what she first thought of"],
    ],
)
async def test_a_dose_is_never_shown_without_the_last_word_on_it(api, later):
    await api.chat("propranolol 40 mg, is it ok with coffee", at="2025-01-10")
    await api.chat(*later, at="2025-03-10")
    block = await api.block("lattice gauge theory", include=["profile"])
    [line] = [each for each in block.splitlines() if "40 mg" in each]
    assert "60" in line.rpartition("later, ")[2]


async def test_an_ending_that_the_turn_goes_on_to_explain_away_ends_nothing(api):
    await api.tell(
        "I drive a Fiat", "We sold the Fiat! I mean my uncle's, I only wrote the advert."
    )
    assert "user drives a fiat" in await api.triples()
