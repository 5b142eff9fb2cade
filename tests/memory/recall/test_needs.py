"""A block has what its query needs, and nothing else."""

import json
from datetime import date
from pathlib import Path

import pytest

from app.memory.recall.context.remarks import dates_remark
from app.memory.recall.query.intent import intent_of
from app.memory.recall.query.needs import Need, need_of
from app.text.pleasantries import is_pleasantry
from app.text.recalled import without_recalled
from app.text.substance import Substance

ADVICE = (
    "Certainly! Here are some steps to sleep better:\n\n"
    + "".join(
        f"{number}. **{title}**: {detail} " + "It is worth a try for a week or two. " * 4 + "\n"
        for number, (title, detail) in enumerate(
            [
                ("Fixed hours", "Get up at the same time every day."),
                ("No late coffee", "Stop caffeine by noon."),
                ("A cool room", "Keep it near 17 degrees."),
                ("Dim screens", "Put the phone away an hour before bed."),
            ],
            1,
        )
    )
    + "\nI hope this helps! Let me know if you have any questions."
)


@pytest.mark.parametrize(
    ("query", "need"),
    [
        *((each, Need.NOTHING) for each in ("yes", "thanks!", "Sooo good, cheers mate", "谢谢")),
        ("Write a function that reverses a linked list", Need.TASK),
        ("how do i sort a dict by value", Need.TASK),
        ("Summarise this: " + "The committee met and agreed on nothing. " * 3, Need.TASK),
        *((each, Need.ANSWER) for each in ("plan", "Do I still have a day job?", "¿Dónde vivo?")),
        ("how many weeks till my exam?", Need.ANSWER),
        ("Which books have I read?", Need.ITEMS),
        ("Summarise how my project went", Need.TOPICS),
        ("In what order did I bring up my worries?", Need.TOPICS),
    ],
)
def test_the_wording_says_what_is_needed(query, need):
    assert need_of(query, is_pointed=False) is need


@pytest.mark.parametrize(
    "sentence",
    ["That didn't work.", "Sorry, Thursday.", "Thanks for the recipe, but my son can't eat it."],
)
def test_a_courteous_sentence_that_tells_something_is_no_pleasantry(sentence):
    assert not is_pleasantry(sentence)


def test_a_reply_is_cut_down_to_its_points():
    shown = Substance(ADVICE, is_reply=True).excerpt({"advis"}, 300)
    assert all(point in shown for point in ("Fixed hours", "No late coffee", "cool", "screens"))
    assert not any(padding in shown for padding in ("Certainly", "Here are", "hope", "Let me"))
    assert "by noon" in Substance(ADVICE, is_reply=True).excerpt({"caffein"}, 300)
    assert Substance("Let me check the logs.", is_reply=True).excerpt(set(), 300) == ""
    asked = "Thanks! I finished chapter 3 on 2 May with Rosa, can you help me plan the next one?"
    gist = Substance(asked, is_reply=False).gist(set(), 120)
    assert gist == "I finished chapter 3 on 2 May with Rosa …"


async def test_small_talk_and_tasks_get_nothing_beyond_the_profile(api):
    await api.chat("I'm allergic to peanuts.", "A: Noted, thanks!", "Thanks, that is great!")
    await api.chat("Write a Python function that sorts a list", "A: Use `sorted(items)`.")
    await api.chat("How do I sleep better?", f"A: {ADVICE}", "Thanks! This plan looks solid.")
    small_talk = json.loads(Path("benchmarks/data/small-talk.json").read_text())[:80:8]
    tasks = ["what is 17*23", "Write a Rust program that parses a date"]
    replies = [await api.recall(each, include=["profile"]) for each in (*small_talk, *tasks)]
    assert {(each["turnContext"], each["context"]) for each in replies} == {
        ("", replies[0]["stableContext"])
    }
    block = await api.block("What did you advise?")
    assert ("No late coffee" in block, "looks solid" in block) == (True, False)


async def test_an_overview_has_a_short_dated_line_for_each_topic(api):
    steps = [
        "I picked oak for my bookshelf project and ordered six boards.",
        "The boards for my bookshelf arrived warped, so the yard replaced two.",
        "I cut the dovetails for the bookshelf by hand.",
        "I finished the bookshelf with linseed oil.",
    ]
    for month, step in enumerate(steps, 1):
        turns = (f"{step} Any tips?", f"A: {ADVICE}", "Thanks! This plan looks solid.", step)
        await api.chat(*turns, at=f"2024-{month:02}-01")
    for query in ("In what order did my bookshelf project go?", "Recap our chats in order"):
        block = await api.block(query, maxTokens=1000)
        lines = block.partition("# OVERVIEW")[2].splitlines()[1:]
        assert [line[:12] for line in lines] == [f"- [2024-{month:02}-0" for month in range(1, 5)]
        assert all(step in line for step, line in zip(steps, lines, strict=True))
        assert without_recalled(block).strip() == ""


async def test_a_quote_that_an_excerpt_has_takes_no_line_of_its_own(api):
    await api.chat("Ideas for Saturday? I have been restoring an old sailing dinghy all summer.")
    reply = await api.recall("my dinghy", include=["raw"])
    assert (reply["context"].count("restoring an old"), reply["factCount"]) == (1, 1)


async def test_a_theme_finds_what_shares_no_word_with_the_question(api):
    await api.chat("Unpacking boxes in my new flat in Perrysburg. How do I level a dryer?")
    assert "Perrysburg" in await api.block("find a dentist near me")


@pytest.mark.parametrize(
    ("query", "first", "last"),
    [
        *(
            (each, 11, 11)
            for each in ("我昨天说了什么？", "¿Qué dije ayer?", "Was habe ich gestern gesagt?")
        ),
        ("Qu'ai-je dit il y a trois jours ?", 9, 9),
        ("О чём мы говорили на прошлой неделе?", 3, 9),
        ("¿Qué dije el 5 de junio?", 5, 5),
        ("Was habe ich hier gesagt?", None, None),
    ],
)
def test_a_time_is_understood_in_other_languages(query, first, last):
    period = intent_of(query, date(2024, 6, 12)).period
    assert (period and (period.first.day, period.last.day)) == (first and (first, last))


def test_a_relative_date_is_resolved_at_its_own_precision():
    said = "I moved a year ago, joined last month, ran yesterday and will fly on Friday."
    assert dates_remark(said, date(2024, 6, 12)) == (
        '"a year ago" = 2023, "last month" = 2024-05, "yesterday" = 2024-06-11'
    )
