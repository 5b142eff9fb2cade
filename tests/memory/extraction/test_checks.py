"""A model's quote must be the user's own, and its names and numbers the conversation's."""

from datetime import UTC, datetime
from uuid import uuid4

import pytest

from app.extractor.protocols import Proposal
from app.memory.extraction.grounding import ground
from app.memory.extraction.utterances import Utterance
from app.memory.extraction.window import Window

SAID_AT = datetime(2026, 3, 12, tzinfo=UTC)
CV = "Priya Raman\nI am a data engineer at Zalando."
MAIL = 'Is this rude? "Send me the figures by noon or else. Greg" That is from my boss'


def check(turns, triple, quote=None, **fields):
    """The claim, or else the rejection. The quote is the last turn unless it is given."""
    turns = [turns] if isinstance(turns, str) else turns
    utterances = [
        Utterance(
            *(uuid4(), uuid4(), None, number),
            {"A: ": "assistant", "T: ": "tool"}.get(text[:3], "user"),
            *(None, text, SAID_AT, SAID_AT),
        )
        for number, text in enumerate(turns, 1)
    ]
    subject, predicate, value = triple.split("|")
    proposal = Proposal(
        subject=subject, predicate=predicate, object=value, quote=quote or turns[-1], **fields
    )
    kept, rejected = ground([proposal], Window(utterances, [], [], {}, {}))
    return kept[0].claim if kept else rejected[0]


@pytest.mark.parametrize(
    ("turns", "triple", "statement"),
    [
        (
            "Mi hijo es alérgico a los cacahuetes",
            "user's son|is allergic to|peanuts",
            "El hijo del usuario es alérgico a los cacahuetes.",
        ),
        (
            "Meine Mutter hat Diabetes",
            "user's mother|has|Diabetes",
            "Die Mutter der Nutzerin hat eine Zuckerkrankheit.",
        ),
        ("Wir haben zwei Katzen", "user|has|2 Katzen", "Der Nutzer hat 2 Katzen."),
        ("我有两个孩子", "user|has|2 children", "用户有2个孩子。"),
        ("Я живу в Москве", "user|lives in|Москва", "Пользователь живёт в Москве."),
        ("they came up to 96", "user|salary is|$96,000", "The user's salary is 96k."),
        ("my iron is rubbish", "user|has|low iron", "The user has low iron."),
        ("I don't eat meat or fish", "user|is|vegetarian", "The user is vegetarian."),
        ("Mila turned 5 on the 9th", "Mila|was born on|2021-03-09", "Mila was born on 9.3.2021."),
        ("I have twenty-seven hives", "user|keeps|27 hives", "The user keeps 27 hives."),
        ("I moved here last year", "user|moved|here", "The user moved in 2025."),
        ("Should I take my metformin with food?", "user|takes|metformin", None),
        (["A: Is it the Ox Club?", "yep"], "user|booked|Ox Club", "The user booked the Ox Club."),
    ],
)
def test_paraphrase_translation_and_inference_pass(turns, triple, statement):
    dates = {"starts_on": "2021-03-09"} if "born" in triple else {}
    claim = check(turns, triple, statement=statement, **dates)
    assert (getattr(claim, "reason", None), claim.statement) == (None, statement)


@pytest.mark.parametrize(
    ("turns", "triple", "reason", "detail"),
    [
        ("ordered the radar thing", "user|ordered|a Bosch radar", "objectNotInSource", "Bosch"),
        ("I got a raise", "user|salary is|96k", "objectNotInSource", "96"),
        ("I take 50 mg of it", "user|takes|500 mg", "objectNotInSource", "500"),
        ("I have a few kids", "user|has|3 kids", "objectNotInSource", "3"),
        ("Wir haben zwei Katzen", "user|has|7 Katzen", "objectNotInSource", "7"),
        ("my sister is vegan", "Hanna|is|vegan", "subjectNotInSource", "Hanna"),
        ("I have a sister", "user|has a sister named|hanna", "objectNotInSource", "hanna"),
        ("Ich wohne jetzt im Norden", "user|lives in|Hamburg", "objectNotInSource", "Hamburg"),
        (["T: city=Lyon", "I live there"], "user|lives in|Lyon", "objectNotInSource", "Lyon"),
        ("Do I live in Paris?", "user|lives in|Paris", "notAsserted", None),
    ],
)
def test_an_invented_name_or_number_is_rejected(turns, triple, reason, detail):
    rejection = check(turns, triple)
    assert (rejection.reason, rejection.detail) == (reason, detail)


@pytest.mark.parametrize(
    "statement",
    ["Sarah keeps bees.", "The user keeps bees in Kent.", "The user has kept bees since 2011."],
)
def test_a_sentence_with_something_invented_is_dropped_from_a_true_fact(statement):
    claim = check("I keep bees", "user|keeps|bees", statement=statement)
    assert (claim.object, claim.statement) == ("bees", None)


def test_what_is_pasted_gives_a_name_and_no_fact_unless_it_is_the_user_s_own_cv():
    assert check(MAIL, "user|has a boss named|Greg", "my boss").object == "Greg"
    job, quote = "user|works at|Zalando", "data engineer at Zalando"
    assert check(f"Proofread my CV:\n{CV}", job, quote).object == "Zalando"
    assert check(f"Proofread my niece's CV:\n{CV}", job, quote).reason == "notOwnWords"
    review = "Antworte darauf: „Ich bin Veganerin und komme aus Wuppertal“"
    assert check(review, "user|is|vegan", "Ich bin Veganerin").reason == "notOwnWords"
