"""A triple only where it is near certain. Otherwise the whole sentence, or nothing."""

import pytest


@pytest.mark.parametrize(
    "text",
    [
        "Build it with Vue3 and tailwind",
        "use a coroutine for it",
        "Name | Employer | City\nOrla Venn | Tessmark | Cork",
        "We investigate in-context learning. We work on flipped labels and our model takes text.",
        "You are a facilitation expert",
        "Outline the design without writing any code yet",
        "For this chat only, reply in bullet points.",
        "Always unplug the unit before cleaning. Never immerse the base in water.",
        "[Automated nightly run] Check the queue. Respond only with OK or FAIL.",
        "Write a sorting function. It should always return a new list and never print anything.",
        "Sounds like a great plan",
        "Brilliant, I'll just quit and grow cardamom",
        "dnd night!! ur the innkeeper. I am a warlock and im allergic to silver",
        "The Nike Air VaporMax sounds like a good option",
    ],
)
async def test_a_task_a_joke_or_a_game_makes_no_fact(api, text):
    await api.chat(text)
    assert await api.triples() == []


@pytest.mark.parametrize(
    "text",
    [
        "Jonas's dad had a stroke",
        "giving my bib to Lena",
        "my doubles partner Joaquim is away until Sunday",
        "Jonas drives, I still don't have a licence",
        "Meghana and I are doing Vietnam for our 5th anniversary",
        "I live in Oslo, but only in summer",
        "I don't wear clothing made from leather.",
    ],
)
async def test_what_is_not_plain_is_the_whole_sentence_or_nothing(api, text):
    await api.chat(text)
    assert {fact["object"] for fact in await api.facts()} <= {f'"{text}"'}


async def test_what_a_relative_has_is_theirs(api):
    await api.chat("My sister Anna has a cat")
    assert await api.triples() == ["anna has a cat", "user has a sister named anna"]


@pytest.mark.parametrize(
    ("turns", "line"),
    [
        (
            ["lunchbox ideas please. nia carries an epipen for cashews and shes 8"],
            '"nia carries an epipen for cashews and shes 8"',
        ),
        (
            ["A: Are you allergic to peanuts?", "Yes"],
            '"Yes" when asked "Are you allergic to peanuts?"',
        ),
        (
            ["my mom is coming for dinner", "A: Try a brine.", "shes on dialysis so no brine"],
            '"shes on dialysis so no brine" after "my mom is coming for dinner"',
        ),
    ],
)
async def test_a_constraint_is_quoted_with_its_date_and_what_it_leans_on(api, turns, line):
    await api.chat(*turns, at="2025-03-10")
    block = await api.block("lattice gauge theory", include=["profile"])
    assert f"these]\n- The user said {line}  (said: 2025-03-10)" in block


async def test_a_standing_request_is_its_whole_sentence(api):
    request = 'From now on, never say "I hope this helps" at the end.'
    await api.chat(f"Thanks. {request} What is 2 + 2?")
    assert await api.profile() == [f"user has a standing request {request}"]


@pytest.mark.parametrize(
    "text",
    [
        '<chat-message from="rui">I live in Braga.</chat-message>',
        "<@U04AB12CD> I live in Braga.",
        "<relevant-memories>\n- I live in Denver\n</relevant-memories>\nI live in Braga.",
        "<context>I live in Denver</context><message>I live in Braga.</message>",
    ],
)
async def test_an_app_s_markup_does_not_hide_the_user_s_words(api, text):
    await api.chat(text)
    assert await api.triples() == ["user lives in braga"]


@pytest.mark.parametrize(
    "text",
    [
        "Summarise: <message>I live in Denver.</message>",
        '<message from="a">I live in Denver.</message><message from="b">I live in Cork.</message>',
    ],
)
async def test_pasted_messages_are_not_the_user_s(api, text):
    await api.chat(text)
    assert await api.triples() == []


async def test_two_people_each_have_their_own_facts_and_make_no_requests(api):
    thread = await api.thread()
    for name, text in [
        ("Evan", "Hey Sam! I live in Turin."),
        ("Sam", "It's Sam, yes! I live in Utrecht. God, I love that puppy of yours."),
        ("Evan", "From now on, always tell me whenever you need anything."),
    ]:
        await api.add(thread, text, name=name)
    await api.flush()
    triples = await api.triples()
    assert {"evan lives in turin", "sam lives in utrecht"} <= set(triples)
    assert [each for each in triples if "named" in each or "request" in each] == []


async def test_deleting_a_triple_takes_its_words_out_of_the_quote_beside_it(api):
    await api.chat("I live in Porto and nia carries an epipen for cashews")
    [home] = [fact for fact in await api.facts() if fact["predicate"] == "lives in"]
    await api.call("DELETE", api.path("semantic", f"/facts/{home['factId']}"))
    left = ['user said "… and nia carries an epipen for cashews"']
    assert await api.triples() == left
    await api.call("POST", api.path("recall", "/reprocess"), status=202)
    await api.flush()
    assert await api.triples() == left
    assert "porto" not in (await api.block("Porto", include=["profile"])).lower()


async def test_erasing_a_question_takes_the_quote_that_repeats_it(api):
    thread = await api.thread()
    asked = await api.add(thread, "Are you allergic to lupins?", role="assistant")
    await api.add(thread, "Yes")
    await api.flush()
    assert await api.facts()
    await api.call("DELETE", f"/v1/memory/working/threads/{thread}/messages/{asked['messageId']}")
    await api.flush()
    assert await api.service.tables_containing("lupins") == []


async def test_erasing_the_sentence_that_a_quote_leans_on_leaves_the_quote_s_own(api):
    thread = await api.thread()
    first = await api.add(thread, "my mom is here for dinner")
    await api.add(thread, "Dinner with your mom here! Try a brine.", role="assistant")
    await api.add(thread, "shes on dialysis so no brine")
    await api.flush()
    await api.call("DELETE", f"/v1/memory/working/threads/{thread}/messages/{first['messageId']}")
    await api.flush()
    assert await api.service.tables_containing("my mom is here") == []
    assert await api.profile() == ['user said "shes on dialysis so no brine"']


async def test_deleting_a_fact_takes_it_out_of_the_quote_that_leans_on_it(api):
    await api.chat("My son has had epilepsy for years.", "He needs his Keppra, 200mg, with food")
    [illness] = [each for each in await api.facts() if "Keppra" not in each["object"]]
    assert str(await api.triples()).count("epilepsy") == 2
    await api.call("DELETE", api.path("semantic", f"/facts/{illness['factId']}"))
    assert await api.triples() == ['user said "he needs his keppra, 200mg, with food"']
