"""What holds for a while ends by itself, and a date is no more exact than it was told."""

import pytest

from app.text.recalled import without_recalled
from tests.support.stand_in import digest, fact

SAID = "2025-03-12"  # a Wednesday


@pytest.mark.parametrize(
    ("text", "last_day"),
    [
        ("I'm living in Lisbon for the next two weeks.", "2025-03-26"),
        ("I can't eat solid food until Friday.", "2025-03-14"),
        ("I'm 20 weeks pregnant.", "2025-08-13"),
        ("My daughter is 3 months old.", "2025-05-11"),
        ("My exam is on Friday next week.", "2025-03-21"),
    ],
)
async def test_a_passing_state_ends_by_itself(api, text, last_day):
    await api.chat("I live in Oslo", at="2024-01-01")
    await api.chat(text, at=SAID)
    [passing] = [each for each in await api.facts(validAt="2025-03-13") if text in each["object"]]
    assert passing["validUntil"][:10] == last_day
    assert await api.triples() == await api.profile() == ["user lives in oslo"]


@pytest.mark.parametrize(
    "text",
    [
        "I've been on warfarin for the past two weeks",
        "My daughter has had epilepsy since she was 3 months old",
        "I've been on insulin since I was pregnant",
    ],
)
async def test_a_time_at_which_it_began_does_not_end_it(api, text):
    await api.chat(text, at=SAID)
    assert await api.profile()


async def test_the_home_outlasts_a_stay_that_a_model_calls_a_home(gemini, model):
    stay = "I'm living in Lisbon for the next two weeks."
    model.scripts["digest"] = [
        digest(fact("lives in", "Oslo", "I live in Oslo")),
        digest(fact("lives in", "Lisbon", stay, endsOn="2025-03-26")),
    ]
    await gemini.chat("I live in Oslo", at="2024-01-01")
    await gemini.chat(stay, at=SAID)
    assert await gemini.triples() == ["user lives in oslo"]


@pytest.mark.parametrize(
    ("when", "shown"),
    [
        ("twenty-five years ago", "2000"),
        ("1.5 years ago", "2023-09"),
        ("on 14.02.2023", "2023-02-14"),
        ("a fortnight ago", "around 2025-02-26"),
        ("last year", "2024"),
    ],
)
async def test_a_start_is_shown_at_its_own_precision(api, when, shown):
    await api.chat(f"I moved to Oslo {when}", at=SAID)
    block = await api.block("Where do I live?")
    assert f"user lives in Oslo.  (valid: {shown} – present)" in block
    assert not without_recalled(block).strip()


async def test_so_is_a_model_s(gemini, model):
    text = "I moved to Oslo last year"
    model.scripts["digest"] = [digest(fact("lives in", "Oslo", text, startsOn="2024"))]
    await gemini.chat(text, at=SAID)
    [moved] = await gemini.facts()
    assert (moved["validAt"][:4], moved["validAtPrecision"]) == ("2024", "year")


async def test_a_month_that_may_be_past_or_ahead_dates_nothing(api):
    await api.chat("signed up for the Berlin half in april", at="2025-08-13")
    assert {each["validAt"][:10] for each in await api.facts(includeInvalidated=1)} == {
        "2025-08-13"
    }
