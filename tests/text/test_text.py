from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.text.cleaning import clean_text, one_line
from app.text.dates import time_phrases
from app.text.splitting import passages
from app.text.tokens import count_tokens

ANY_TEXT = st.text(st.characters(exclude_categories=()))


@given(ANY_TEXT)
def test_cleaned_text_can_be_stored(text):
    assert b"\x00" not in clean_text(text).encode()
    assert len(one_line(text).splitlines()) <= 1


@given(st.text("ab .!\n", max_size=200), st.integers(1, 30))
def test_passages_lose_nothing_but_spaces(text, length):
    pieces = passages(text, length)
    assert all(len(piece) <= length for piece in pieces)
    assert "".join("".join(pieces).split()) == "".join(text.split())


@given(st.lists(st.text(), min_size=1))
def test_counts_of_lines_add_up_to_no_less_than_the_whole(lines):
    parts = count_tokens(lines[0]) + sum(count_tokens("\n" + line) for line in lines[1:])
    assert count_tokens("\n".join(lines)) <= parts


@pytest.mark.parametrize(
    ("text", "lean", "first"),
    [
        ("the day before yesterday", "past", "2024-03-11"),
        ("two weeks ago", "past", "2024-02-28"),
        ("last Friday", "past", "2024-03-08"),
        ("on Friday", "future", "2024-03-15"),
        ("last month", "past", "2024-02-01"),
        ("in May", "past", "2023-05-01"),
        ("in May", "future", "2024-05-01"),
        ("on 3rd of June, 2019", "past", "2019-06-03"),
        ("for about 3 years", "past", "2021-03-13"),
        ("I may march on Fridays", "past", None),
        ("thirty two years ago", "past", "1992-03-13"),
        ("two and a half years ago", "past", "2021-09-13"),
        ("a year and a half ago", "past", "2022-09-13"),
        ("2-3 years ago", "past", None),
        ("a hundred and five days ago", "past", None),
        ("next week on Tuesday", "future", "2024-03-19"),
        ("Monday last week", "past", "2024-03-04"),
        ("a week on Friday", "future", "2024-03-22"),
        ("the week after next", "future", "2024-03-25"),
        ("ten days from now", "future", "2024-03-23"),
        ("in March last year", "past", "2023-03-01"),
        ("on Friday 5 April", "future", "2024-04-05"),
        ("25/12/2023", "past", "2023-12-25"),
        ("12/25/2023", "past", "2023-12-25"),
        ("03/04/2023", "past", None),
    ],
)
def test_time_phrases(text, lean, first):
    found = time_phrases(text, date(2024, 3, 13), lean)
    assert [str(phrase.period.first) for phrase in found] == ([first] if first else [])
