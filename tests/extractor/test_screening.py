import pytest

from app.extractor.tagger.features import Preceding
from app.extractor.tagger.screening import only_asks
from app.extractor.tagger.tagging import Tagger

LISTING = "total = price * count + tax(price)\n" * 120


@pytest.mark.parametrize(
    ("turn", "reply_before", "is_skipped"),
    [
        ("How do vaccines work?", "", True),
        ("Write a haiku about rain. What is a kigo?", "Here it is.", True),
        ("How do vaccines work for my cat?", "", False),
        ("Write the dates as numbers from now on", "", False),
        ("Started Monday! What is a P45?", "", False),
        ("What about Leeds?", "Where would you like to move?", False),
    ],
)
def test_only_a_plain_question_or_task_is_skipped(turn, reply_before, is_skipped):
    assert only_asks(turn, reply_before) == is_skipped


def test_the_bulk_of_a_long_turn_is_skipped_and_what_follows_it_is_read(monkeypatch):
    tagger, runs = Tagger(), []
    scores = tagger._scores
    monkeypatch.setattr(tagger, "_scores", lambda window: runs.append(window) or scores(window))
    text = f"Fix this.\n{LISTING}By the way, I am allergic to peanuts."
    clause = tagger.tag(text, Preceding()).clauses[-1]
    assert "allergic to peanuts" in text[clause.start : clause.end]
    assert len(runs) == 2
