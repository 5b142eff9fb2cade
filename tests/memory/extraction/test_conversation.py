"""What only the conversation says: short answers, pronouns, namesakes and corrections."""

import pytest


async def say(api, turns, apart):
    """In one thread and window, or each in a thread of its own."""
    for part in [[turn] for turn in turns] if apart else [turns]:
        await api.chat(*part)
    return "\n".join(await api.triples())


async def test_a_short_answer_is_read_with_its_question(api):
    await api.chat(
        "A: Where are you based?", "Manchester", "A: Any allergies?", "peanuts. epipen and all"
    )
    assert {"user lives in manchester", "user is allergic to peanuts"} <= set(await api.triples())


async def test_the_question_may_be_in_an_earlier_window(api):
    thread = await api.chat("Find me a gym", "A: Sure. Which city do you live in?")
    await api.add(thread, "Leeds")
    await api.flush()
    assert await api.triples() == ["user lives in leeds"]


ANNA = "My sister Anna lives in Bergen."
WALNUTS = "I'm allergic to walnuts."
DOSE = "I take 50mcg of levothyroxine"


@pytest.mark.parametrize("apart", [False, True])
@pytest.mark.parametrize(
    ("turns", "held", "gone"),
    [
        ([ANNA, "My sister moved to Oslo."], "anna lives in oslo", "bergen"),
        (
            ["My sister lives in Bergen.", "My sister Anna moved to Oslo."],
            "anna lives in oslo",
            "bergen",
        ),
        (
            ["Priya Raman works at Norsk Hydro.", "Priya works at Equinor now."],
            "priya raman works at equinor",
            "hydro",
        ),
        ([WALNUTS, "I'm allergic to hazelnuts, not walnuts."], "allergic to hazelnuts", "walnuts"),
        ([WALNUTS, "I never said I was allergic to walnuts"], "", "walnuts"),
        (["I drink coffee", "I drink tea instead of coffee now"], "tea", "coffee"),
        (["I use Vim", "I switched from Vim to Helix"], "uses helix", "vim"),
        ([DOSE, "I take 75mcg of levothyroxine now"], "75mcg of levothyroxine", "50"),
        (["Always end with a haiku.", "Enough of the haiku, please"], "", "haiku"),
        (["We have two cats, Miso and Tofu", "Tofu died on Friday"], "miso", "tofu"),
        (["I drive a Fiat 500", "sold the Fiat"], "", "fiat"),
        (["Always answer in French.", "From now on, answer in German"], "german", "french"),
        (["I live in Porto", "I live in Portugal", "I live in Lisbon"], "portugal", "porto"),
        (["I live in Porto", "I live in Portugal", "I moved to Berlin"], "berlin", "port"),
    ],
)
async def test_what_changed_holds_and_what_it_replaced_is_gone(api, turns, held, gone, apart):
    assert gone in await say(api, turns[:1], apart)
    api.dataset += "-whole"
    facts = await say(api, turns, apart)
    assert held in facts
    assert gone not in facts


@pytest.mark.parametrize(
    ("turns", "held", "gone"),
    [
        ([ANNA, "She moved to Oslo."], "anna lives in oslo", "bergen"),
        ([WALNUTS, "sorry, I meant hazelnuts"], "allergic to hazelnuts", "walnuts"),
        ([WALNUTS, "please forget that"], "", "walnuts"),
        ([DOSE, "Sorry, it's 25, I misread"], "it's 25", "50"),
    ],
)
async def test_words_that_point_back_change_a_fact_only_in_its_own_thread(api, turns, held, gone):
    facts = await say(api, turns, apart=False)
    assert (held in facts, gone in facts) == (True, False)
    api.dataset += "-apart"
    assert gone in await say(api, turns, apart=True)
    # The block does not mislead: it has the later words too, for the reader to weigh. A bare
    # "forget that" in another thread is about nothing that the block has.
    assert (turns[1] in await api.block(" ".join(turns))) == bool(held)


@pytest.mark.parametrize("apart", [False, True])
async def test_the_block_does_not_mislead_about_a_change_that_names_no_fact(api, apart):
    turns = [DOSE, "upped my dose to 75", "Always answer in metric.", "miles are fine now"]
    await say(api, turns, apart)
    block = await api.block("lattice gauge theory", include=["profile"])
    [line] = [each for each in block.splitlines() if "50mcg" in each]
    assert 'later: The user said "upped my dose to 75"' in line
    assert "metric" not in block


@pytest.mark.parametrize("apart", [False, True])
@pytest.mark.parametrize(
    ("turns", "held"),
    [
        (
            [ANNA, "My colleague Anna lives in Madrid."],
            ["anna lives in bergen", "anna (colleague) lives in madrid"],
        ),
        (
            ["My cat Max loves tuna.", "My son Max is allergic to eggs."],
            ["cat named max\n", "max (son) is allergic to eggs"],
        ),
        (["I live in Porto", "I live in Portugal"], ["lives in porto", "lives in portugal"]),
        (
            ["I'm from Porto", "From now on, answer in French"],
            ["is from porto", "standing request from now on, answer in french"],
        ),
        (["I work at Acme", "I joined Instagram"], ["works at acme"]),
        (["I like C#.", "I hate C."], ["likes c#", "dislikes c\n"]),
        (["My blood type is A-."], ["blood type is a-"]),
        ([DOSE, "I take 20mg of citalopram"], ["50mcg", "20mg"]),
        ([DOSE, "What is 20 times 17?", "340", "cow is down, tag 417"], ["50mcg"]),
        (["Strobes give me seizures.", "Our dog Major died in the night."], ["seizures"]),
        (["Always answer in metric.", "make this one shorter"], ["metric"]),
    ],
)
async def test_both_hold(api, turns, held, apart):
    facts = await say(api, turns, apart) + "\n"
    assert [each for each in held if each not in facts] == [], facts


@pytest.mark.parametrize(
    "text", ["We moved to Postgres last month", "I live in denial", "we moved to kubernetes"]
)
async def test_only_a_place_replaces_a_home(api, text):
    await api.chat("I live in Porto", text)
    assert [t for t in await api.triples() if "lives in" in t] == ["user lives in porto"]


async def test_an_unknown_village_holds_beside_the_town_and_both_show_their_dates(api):
    await api.chat("I live in Porto", at="2024-01-01")
    await api.chat("I live in Quillbourne", at="2024-06-01")
    block = await api.block("lattice gauge theory", include=["profile"])
    assert "Porto.  (valid: 2024-01-01 – present)" in block
    assert "Quillbourne.  (valid: 2024-06-01 – present)" in block


async def test_erasing_a_message_takes_what_later_threads_borrowed_from_it(api):
    first = await api.chat("My sister Ottoline lives in Bergen.", "I drive a Zastava 750")
    await api.chat("My sister moved to Oslo.", "I sold my car")
    await api.call("DELETE", f"/v1/threads/{first}")
    await api.flush()
    assert await api.service.tables_containing("ottoline") == []
    assert await api.service.tables_containing("zastava") == []


async def test_reprocessing_reads_each_window_as_things_stood_before_it(api):
    await api.chat("I drive a Fiat 500", "We have two cats, Miso and Tofu", at="2024-01-01")
    await api.chat("sold the Fiat last week", "Tofu died on Friday", at="2024-03-05")
    before = await api.facts(includeInvalidated="true")
    await api.call("POST", api.path("recall", "/reprocess"), status=202)
    await api.flush()
    assert await api.facts(includeInvalidated="true") == before
    assert any(each["invalidAt"] for each in before)


async def test_plain_statements_in_a_row_are_all_kept(api):
    await api.chat(
        "My name is Maya. I live in Oslo. I work at Equinor. My sister Ana lives in Lisbon."
    )
    assert set(await api.triples()) == {
        "user is named maya",
        "user lives in oslo",
        "user works at equinor",
        "user has a sister named ana",
        "ana lives in lisbon",
    }


async def test_a_restriction_is_never_cut_off_a_fact(api):
    await api.chat(
        "I don't wear clothing made from leather.", "I avoid products that contain talc."
    )
    facts = await api.triples()
    assert facts
    assert [each for each in facts if "leather" not in each and "talc" not in each] == []
