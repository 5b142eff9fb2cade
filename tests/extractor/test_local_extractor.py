from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.extractor.local import proposing as extractor
from app.extractor.protocols import Background, Turn
from app.extractor.reader import Reader

WORDS = """i im I'm my our we he her sister dog name is was been not never no longer used to live
work in at as and but , . ? " call me favourite quit moved yesterday since 2019 Ana a the 3 born
meant forget that died 50mg take always ( ) : \u200b
allergic peanuts sorry off until Friday <a> </a> * Oslo"""


@pytest.fixture(scope="module")
def propose():
    reader = Reader()

    def propose(*texts):
        now = datetime(2025, 8, 14, 12, tzinfo=UTC)
        turns = [Turn(number, "user", None, text, now) for number, text in enumerate(texts)]
        background = Background([], reader.read_now([], turns), [])
        return extractor.propose(turns, background, reader.tagger, None)

    return propose


TEXTS = st.lists(st.sampled_from(WORDS.split()), max_size=12).map(" ".join) | st.text()


@settings(max_examples=300)
@given(st.lists(TEXTS, min_size=1, max_size=3))
def test_any_text_is_survived_and_every_quote_is_in_it(propose, texts):
    assert all(each.quote in texts[each.turn] for each in propose(*texts))


@pytest.mark.parametrize("contrast", [", not", " not", " and not", ", not in", " rather than"])
def test_what_a_correction_sets_aside_is_no_part_of_the_value(propose, contrast):
    [stated] = [p for p in propose(f"I live in Bergen{contrast} Oslo") if p.kind != "end"]
    assert (stated.predicate, stated.object) == ("lives in", "Bergen")
