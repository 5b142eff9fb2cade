"""A long text is worked on in steps, with the result that one step would give."""

import re
import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from app.text import splitting
from app.text.secrets import masked
from app.text.splitting import matches, slices
from app.text.terms import fold, terms


@given(st.text("ab ,\n"), st.integers(1, 9))
def test_slices_join_up_to_the_text(text, length):
    pieces = list(slices(text, length))
    assert "".join(pieces) == text
    assert max(map(len, pieces)) <= length


@given(st.text("ab .", max_size=80))
def test_matching_in_steps_finds_what_one_search_does(text):
    pattern, usual = re.compile(r"(?<=\.) +|\bab+\b"), (splitting._STEP, splitting._REACH)
    splitting._STEP, splitting._REACH = 5, 4
    try:
        assert [m.span() for m in matches(pattern, text)] == [
            m.span() for m in pattern.finditer(text)
        ]
    finally:
        splitting._STEP, splitting._REACH = usual


def test_no_word_or_secret_is_cut_at_a_step():
    text = "Zürich gardens, password: hunter2hunter2 " * 2000
    assert terms(text) == terms(text[:41]) * 2000
    assert masked(text) == masked(text[:41]) * 2000
    assert "hunter" not in masked(text)


def test_stacked_accents_are_normalised_a_bounded_run_at_a_time(monkeypatch):
    sizes, normalize = [], unicodedata.normalize
    monkeypatch.setattr(
        unicodedata,
        "normalize",
        lambda form, text: sizes.append(len(text)) or normalize(form, text),
    )
    assert fold("Z" + "\u0301\u0316" * 50_000 + "ed") == "zed"
    assert max(sizes) <= 2000
