from dataclasses import replace
from datetime import datetime
from math import sqrt
from uuid import uuid4

import numpy as np
import pytest

from app.memory.recall.ranking.messages import WEIGHTS, rank_messages
from app.memory.sources.messages import MESSAGES, message_columns
from app.search.corpus import Corpus
from app.search.query import Query
from tests.support.corpora import row

MIN_SIMILARITY = 0.22


def message(text, cosine=0.0, *, on="2024-01-10T12:00", **columns):
    """Alone in its thread unless one is given. `cosine` is its similarity to every query."""
    defaults = {
        "thread": uuid4(),
        "sequence": 1,
        "said": datetime.fromisoformat(f"{on}Z").timestamp(),
        "offset": 0,
        "received": 0,
        "asks": "?" in text,
        "is_user": True,
        "themes": 0,
        "speaker": None,
        "model": "test",
    }
    vectors = [] if cosine is None else [(cosine, sqrt(1 - cosine**2))]
    return row(vectors=vectors, text=text, **defaults | message_columns("user", text) | columns)


def thread(*messages):
    for number, each in enumerate(messages, 1):
        each.thread, each.sequence = messages[0].thread, number
    return messages


def ranked(text, *messages, count=10, hidden=(), embedded=True, **weights):
    """The messages found among these and some small talk, best first, each with its hit."""
    rows = [*messages, *(message("Nice weather.", on="2020-02-02T12:00") for _ in range(8))]
    corpus = Corpus(list(MESSAGES.corpus.numbers), list(MESSAGES.corpus.labels))
    corpus.add(rows)
    query = Query(text, np.array([1, 0], np.float32) if embedded else None, MIN_SIMILARITY)
    allowed = corpus.alive & ~corpus.among(each.id for each in hidden)
    found = rank_messages(corpus, query, allowed, count, replace(WEIGHTS, **weights)).hits
    by_id = {each.id: each for each in rows}
    for hit in found:
        by_id[hit.id].hit = hit
    return [by_id[hit.id] for hit in found]


def assert_lifted(weight, text, lifted, plain, *context):
    """`plain` comes first without the signal, and `lifted` with it."""

    def order(**weights):
        found = ranked(text, lifted, plain, *context, **weights)
        return [each for each in found if each is lifted or each is plain]

    assert order(**{weight: 0}) == [plain, lifted]
    assert order() == [lifted, plain]


def test_words_lift_a_message_that_has_them():
    assert_lifted("words", "kayak", message("The kayak.", 0.58), message("The canoe.", 0.6))


def test_meaning_finds_a_paraphrase_and_then_words_count_for_nothing():
    near, far = message("The canoe.", 0.7), message("The river.", 0.4)
    assert ranked("kayak", near, far) == [near, far]
    assert [each.hit.score for each in (near, far)] == [
        each.hit.score for each in ranked("kayak", near, far, words=0)
    ]


def test_words_alone_rank_when_there_is_no_vector():
    both, one = message("A red kayak.", None), message("A blue kayak.", None)
    assert ranked("red kayak", one, both, embedded=False) == [both, one]
    assert ranked("red kayak", one, both) == [both, one]


def test_a_good_neighbour_lifts_a_turn():
    match, lifted = thread(message("The kayak.", 0.9), message("The paddle.", 0.3))
    _, _, plain = later = [message("Fine."), message("Good."), message("The oar.", 0.32)]
    thread(match, lifted, *later)
    assert_lifted("neighbours", "kayak", lifted, plain, match, *later[:2])


def test_a_short_turn_takes_more_from_its_neighbour_and_most_from_a_question():
    long_text = " ".join(f"word{number}" for number in range(60))
    pairs = [("The kayak?", "Red."), ("The kayak.", "Red."), ("The kayak.", long_text)]
    threads = [thread(message(first, 0.9), message(second, 0.3)) for first, second in pairs]
    ranked("kayak", *(each for turns in threads for each in turns))
    answer, short, long = (turns[1].hit.signals["neighbours"] for turns in threads)
    assert answer > short > long > 0


def test_the_reply_to_a_matching_question_is_found_with_no_match_of_its_own():
    question, reply = thread(message("Which kayak?", 0.9), message("The red one."))
    statement, after = thread(message("A kayak.", 0.9), message("The red one."))
    found = ranked("kayak", question, reply, statement, after)
    assert reply in found
    assert after not in found


def test_a_thread_s_best_match_lifts_its_distant_turns():
    *context, lifted = thread(
        message("The kayak.", 0.9), *(message("Fine.") for _ in range(3)), message("The oar.", 0.3)
    )
    *other, plain = thread(*(message("Fine.") for _ in range(4)), message("The paddle.", 0.32))
    assert_lifted("thread", "kayak", lifted, plain, *context, *other)


def test_a_named_speaker_is_lifted():
    ana, bo = message("The kayak.", 0.6, speaker="Ana"), message("The kayak.", 0.7, speaker="Bo")
    assert_lifted("named", "Ana's kayak", ana, bo)
    assert ranked("The kayak of Ana and Bo", ana, bo) == [bo, ana]
    assert ana.hit.signals["speaker"] == bo.hit.signals["speaker"] == 0


def test_a_speaker_s_name_does_not_match_greetings():
    own, greeting = message("The kayak.", 0.7, speaker="Ana"), message("Hi Ana!", speaker="Bo")
    assert ranked("Ana's kayak", own, greeting) == [own]


@pytest.mark.parametrize("text", ["the kayak in May 2023", "the kayak in May"])
def test_a_named_date_is_lifted(text):
    in_may = message("The kayak.", 0.6, on="2023-05-20T12:00")
    assert_lifted("named", text, in_may, message("The kayak.", 0.7, on="2023-09-20T12:00"))


@pytest.mark.parametrize(
    ("on", "offset", "inside"),
    [
        ("2023-04-30T23:00", 0, False),
        ("2023-04-30T23:00", 120, True),
        ("2023-06-07T12:00", 0, True),
        ("2023-06-08T12:00", 0, False),
    ],
)
def test_a_period_is_on_the_speaker_s_clock_and_takes_in_the_week_after(on, offset, inside):
    said = message("The kayak.", on=on, offset=offset)
    assert ranked("What happened in May 2023?", said) == [said] * inside


def test_self_disclosure_is_lifted():
    own, general = message("I sold my kayak yesterday.", 0.68), message("Shops sold a kayak.", 0.7)
    assert_lifted("self_disclosure", "boat", own, general)


def test_an_unrelated_query_finds_nothing():
    assert ranked("tax return", message("I love my kayak.", 0.2), message("A river.", 0.15)) == []


def test_a_loose_match_counts_only_beside_a_related_one_and_no_close_one():
    loose, related = message("A river.", 0.15), message("An oar.", 0.3)
    close = message("A canoe.", 0.7)
    assert ranked("kayak", loose, related) == [related, loose]
    assert ranked("kayak", loose, related, close) == [close, related]


def test_only_allowed_messages_are_returned_and_they_fill_the_count():
    best, second, third = (message("The kayak.", cosine) for cosine in (0.9, 0.8, 0.7))
    assert ranked("kayak", best, second, third, count=2) == [best, second]
    assert ranked("kayak", best, second, third, count=2, hidden=[best]) == [second, third]
    assert ranked("kayak", best, second, hidden=[best, second]) == []


def test_with_no_query_the_newest_allowed_come_first():
    old, new, newest = (message("Hello.", on=f"2024-0{month}-01T12:00") for month in (1, 2, 3))
    assert ranked("", new, newest, old, count=2, hidden=[newest]) == [new, old]


def test_a_question_to_a_user_gives_way_and_one_to_the_assistant_does_not():
    to_user, answer = thread(message("Bees?", 0.5), message("Sure."))
    to_assistant, reply = thread(message("Bees?", 0.5), message("Sure.", is_user=False))
    ranked("bees", to_user, answer, to_assistant, reply)
    assert to_user.hit.signals["asking"] < to_assistant.hit.signals["asking"] == 0
