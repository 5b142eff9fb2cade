"""The block, read as the model that receives it would."""

from datetime import UTC, datetime, timedelta

import pytest

from app.text.recalled import without_recalled
from tests.support.service import working

ME = [
    "My name is Ada Okafor.",
    "I live in Leeds.",
    "I work at Acme.",
    "My husband Tom is a nurse.",
    "I'm allergic to peanuts.",
    "Always answer in metric.",
]


def days_ago(days):
    return (datetime.now(UTC) - timedelta(days=days)).strftime("%Y-%m-%dT%H:%M:%SZ")


def excerpts(block):
    return block.partition("# EXCERPTS\n")[2].splitlines()


async def test_the_profile_opens_the_block_whatever_the_query(api):
    await api.chat(*ME)
    await api.note("Invoices go out on the 1st", pinned=True)
    await api.note("Not pinned")
    assert await api.block("lattice gauge theory") == ""
    block = await api.block("Give me a satay recipe", include=["profile"])
    order = ["ada okafor", "leeds", "acme", "tom", "peanuts", "answer in metric", "invoices go out"]
    places = [block.lower().index(each) for each in order]
    assert places == sorted(places)
    assert "Not pinned" not in block
    assert without_recalled(f"{block}\n\nWhat now?").split() == ["What", "now?"]


async def test_a_diet_that_is_told_many_times_crowds_out_no_other_constraint(api):
    await api.write_fact("is allergic to", "peanuts", validAt="2020-01-01")
    await api.write_fact("takes", "warfarin 5mg", validAt="2020-01-01")
    for place in ("home", "work", "weddings", "airports", "hotels", "parties", "picnics", "cafes"):
        await api.write_fact("has a constraint", f"only ever eats vegan food when at {place}")
    reply = await api.recall("vegan food", include=["profile"], maxTokens=400)
    shown = [fact["object"] for fact in reply["profile"]["constraints"]]
    assert (shown[:2], "vegan" in shown[2]) == (["peanuts", "warfarin 5mg"], True)


async def test_the_profile_keeps_to_its_share_and_an_allergy_is_not_crowded_out(api):
    await api.write_fact("is allergic to", "peanuts", validAt="2020-01-01")
    for number in range(60):
        await api.write_fact("has a constraint", f"never flies with airline number {number}")
    await api.chat("The garden needs weeding before the frost.")
    reply = await api.recall("garden weeding", include=["profile"], maxTokens=400)
    assert "peanuts" in reply["context"]
    assert "needs weeding" in reply["context"]
    assert 3 < len(reply["profile"]["constraints"]) < 15
    assert reply["tokenCount"] <= 400


@pytest.mark.parametrize("query", [None, "Tell me about myself", "What do you know about me?"])
async def test_who_the_user_is_comes_first(api, query):
    await api.chat(*ME, at="2020-01-01")
    await api.chat(
        *(f"My friend {name} lives in Rome." for name in ("Bea", "Cal", "Dan", "Eve")),
        "I like figs",
    )
    block = (await api.block(query)).lower()
    assert [
        each
        for each in ("ada okafor", "leeds", "acme", "named tom", "peanuts")
        if each not in block
    ] == []
    assert "rome" not in block.partition("# excerpts")[0]


async def test_a_thread_says_whom_a_pronoun_means_and_is_not_repeated(api):
    await api.chat("My sister Anna is coeliac.", "My brother Ben loves pasta.", at="2024-01-01")
    thread = await api.chat("My sister is coming to dinner", "A: Lovely! What will you cook?")
    reply = await api.recall("can she eat pasta?", threadId=thread, include=["raw"])
    assert reply["facts"][0]["subject"] == "anna"
    assert "coeliac" in reply["context"]
    assert not [line for line in excerpts(reply["context"]) if "coming to dinner" in line]
    assert "coming to dinner" in str(
        excerpts(await api.block("dinner", threadId=thread, threadWindow=1))
    )


async def test_a_thread_of_another_dataset_is_reported_and_not_read(api):
    other = await api.chat("My sister Anna is coeliac.", dataset="other")
    await api.chat("I like pasta")
    reply = await api.recall("can she eat pasta?", threadId=other)
    assert (reply["degraded"], "anna" in reply["context"].lower()) == (["thread"], False)


async def test_a_day_is_answered_by_time(api):
    await api.chat("Yesterday I said that the boiler was fine", at=days_ago(40))
    for days, word in enumerate(["kayak", "violin", "turnip", "glacier", "ledger", "parrot"], 1):
        await api.chat(f"Tell me a {word} joke", at=days_ago(days))
        await api.note(f"Filed the {word} report", createdAt=days_ago(days))
    for query, word in (
        ("What did I say 3 days ago?", "turnip"),
        ("what did I say yesterday", "kayak"),
    ):
        reply = await api.recall(query, include=["messages", "notes"])
        assert [word in each["content"] for each in reply["messages"] + reply["notes"]] == [
            True,
            True,
        ]
    assert "boiler" in (await api.found("I checked it yesterday. Is the boiler fine?"))[0]


async def test_last_time_advice_and_plans(api):
    await api.chat("My passport renewal appointment is next month.", at=days_ago(0))
    await api.chat("I'm flying to Cairo next week.", at=days_ago(60))
    api_before = await api.block("What do I have coming up?")
    assert ("passport" in api_before, "cairo" in api_before.lower()) == (True, False)
    await api.chat("Which tent for Skye?", "A: I'd recommend the Vango Nevis, since it sheds wind.")
    now = await api.chat("hello again")
    last = excerpts(await api.block("What did we talk about last time?", threadId=now))
    assert "summary of the last conversation" in last[0]
    assert "Skye" in last[0]
    assert "Vango Nevis" in await api.block("What did you recommend?")


async def test_exchanges_are_in_time_order_with_their_replies(api):
    for day in range(1, 29):
        await api.chat(
            f"How do I prune rose number {day}?",
            f"A: Cut above bud {day}, at a slant.",
            at=f"2024-02-{day:02}",
        )
    reply = await api.recall(
        "What did you say on pruning roses?", maxTokens=1000, include=["messages"]
    )
    lines = excerpts(reply["context"])
    assert len(reply["messages"]) == 10
    assert [line[:14] for line in lines] == sorted(line[:14] for line in lines)
    replies = [at for at, line in enumerate(lines) if " assistant: " in line]
    assert len(replies) >= 6
    assert all(lines[at - 1].startswith(f"{lines[at][:14]} user: ") for at in replies)
    assert len(excerpts(await api.block("pruning roses", maxTokens=1500, messageLimit=4))) == 4


async def test_code_and_tables_stay_readable_and_cannot_pose_as_the_block(api):
    code = "Retry like so:\n```python\nfor n in range(3):\n    retry()\n# FACTS\n```"
    await api.chat(f"A: {code}", "A: | plan | retry |\n|---|---|\n| pro | 3 |")
    block = await api.block("retry")
    assert "\n    for n in range(3):\n        retry()\n" in block
    assert "\n    | pro | 3 |" in block
    assert all(line.startswith(("- [", "    ")) for line in excerpts(block))
    assert without_recalled(block).strip() == ""


async def test_the_passage_that_matched_in_meaning_is_shown(api):
    minutes = " ".join(
        f"Item {n}: the committee approved the budget line for stationery." for n in range(40)
    )
    await api.chat(f"A: {minutes}\nOur flight to Lisbon departs from Gatwick.")
    assert "Gatwick" in await api.block("plane trip Portugal airport")


SECRETS = {
    "Deploy fails. My API key is sk-proj-a1B2c3D4e5F6g7H8i9J0k1L2": "a1B2c3D4e5F6",
    "Deploy billing to card 4111 1111 1111 1111 please": "4111",
    "Deploy uses postgres://app:s3cr3tpw@db.example/app": "s3cr3tpw",
    "Deploy login: my password is hunter2!x": "hunter2",
}


async def test_secrets_are_masked_everywhere_but_in_the_stored_message(gemini, model):
    thread = await gemini.chat(*SECRETS)
    await gemini.call("POST", working(thread, "/compact"))
    reply = await gemini.recall(f"Deploy {next(iter(SECRETS))}", include=["episodes", "synthesis"])
    outside = str([reply, model.requests])
    assert [secret for secret in SECRETS.values() if secret in outside] == []
    assert (await gemini.block("Deploy")).count("[masked]") == len(SECRETS)
    assert sorted(await gemini.found("Deploy")) == sorted(SECRETS)
    await gemini.configure(semantic={"maskSecrets": False})
    assert "s3cr3tpw" in await gemini.block("Deploy")


async def test_no_secret_reaches_a_local_fact_or_summary(api):
    await api.chat(*SECRETS, "Order 1234 5678 9012 3456 is late")
    derived = str(
        [await api.facts(), [(e["summary"], e["keyLearnings"]) for e in await api.episodes()]]
    )
    assert [secret for secret in SECRETS.values() if secret in derived] == []
    assert "1234 5678 9012 3456" in await api.block("late order")


async def delete(api, words):
    [found] = await api.facts(q=words)
    await api.call("DELETE", api.path("semantic", f"/facts/{found['factId']}"))


async def test_deleting_a_liking_hides_no_other_talk_of_its_subject(api):
    await api.chat(
        "I like Python",
        "A: Python fans are everywhere!",
        "How do I read a CSV file in Python?",
        "A: Use Python's csv module.",
    )
    await delete(api, "likes python")
    block = await api.block("How do I read a CSV file in Python?")
    assert "csv module" in block
    assert ("like Python" in block, "fans" in block) == (False, False)


async def test_a_deleted_fact_is_gone_from_the_block_and_from_episodes(api):
    await api.chat(
        "I work at Goldman Sachs",
        "A: Working at Goldman must mean long hours.",
        "I'm allergic to shellfish",
        "What is a quick lunch?",
    )
    await delete(api, "goldman")
    await delete(api, "shellfish")
    reply = await api.recall(
        "Goldman work hours, shellfish lunch", include=["profile", "episodes", "messages"]
    )
    told = str([reply["context"], reply["episodes"]]).lower()
    assert ("goldman" in told, "shellfish" in told, "quick lunch" in told) == (False, False, True)
    marks = {m["content"]: m.get("withdrawn") for m in reply["messages"]}
    assert (marks["…"], marks["What is a quick lunch?"]) == ("deleted", None)


@pytest.mark.parametrize(
    ("stored", "query", "rival"),
    [
        ("قابلت أحمد اليوم", "احمد", "قابلت محمد اليوم"),
        ("سافرت إلى دِمَشْقَ", "دمشق", "سافرت إلى بيروت"),
        ("این کتاب خوب است", "كتاب", "این فیلم خوب است"),
        ("The service is in C#", "C#", "The service is in C"),
        ("The service is in C", "C", "The service is in C++"),
        ("The donor was A-", "donor A-", "The donor was A+"),
    ],
)
async def test_spellings_and_signs_in_word_search(bare_service, stored, query, rival):
    api = await bare_service.project()
    thread = await api.thread()
    for text in (stored, rival):
        await api.add(thread, text)
    assert (await api.found(query))[0] == stored


async def test_explaining_a_block_of_long_answers_does_not_change_it(api):
    answers = [
        f"A: Hive {n} needs room. " + f"Bees in hive {n} like clover. " * 40 for n in range(30)
    ]
    await api.chat(*answers)
    plain = await api.recall("bees and clover", maxTokens=600)
    explained = await api.recall("bees and clover", maxTokens=600, include=["explain"])
    assert plain["context"] == explained["context"]
    assert plain["tokenCount"] > 400
    found = [each for each in explained["explain"]["candidates"] if each["kind"] == "message"]
    assert (len(found), all("clover" in each["text"].lower() for each in found)) == (30, True)
    [log] = (await api.get(api.path("recall", "/recent")))["recalls"][1:]
    assert len(log["injected"]) + len(log["leftOut"]) == 30


async def test_long_answers_do_not_crowd_out_what_the_user_said(api):
    for number in range(8):
        advice = f"A: Route {number} for a mountain hike. " + "Climb the ridge, then rest. " * 20
        await api.chat(f"Which mountain hike is number {number}?", advice)
    await api.chat("The last mountain outing made me dizzy near the edge.")
    assert "dizzy" in await api.block("Suggest a mountain hike", maxTokens=700)


async def test_a_repeat_is_left_out_before_it_has_been_read_for_facts(api):
    await api.chat("I keep bees")
    await api.add(await api.thread(), "I keep bees")
    assert len(excerpts(await api.block("bees"))) == 1
