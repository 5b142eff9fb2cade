import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.config.settings import Settings
from app.providers.local.analyst import parser_folder
from app.providers.local.english.extractor import Extractor
from benchmarks.extraction import claims_of

WORDS = """i im I'm my our we he her sister dog name is was been not never no longer used to live
work in at as and but , . ? " call me favourite quit moved yesterday since 2019 Ana a the 3 born"""


@pytest.fixture(scope="module")
async def extractor():
    return Extractor(await parser_folder(Settings(_env_file=None)))


@pytest.mark.parametrize(
    "text",
    [
        'She said "I live in Rome" and left.',
        "```\n# I live in Rome\n```",
        "> I live in Rome",
        "If I move to Rome, I will work at Fiat.",
        "i bambini giocano a calcio",
        "Einstein was born in Ulm.",
    ],
)
def test_words_that_are_not_the_user_s_claim(extractor, text):
    assert claims_of(extractor, text) == []


@settings(max_examples=400)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=12).map(" ".join) | st.text())
def test_any_text_is_survived_and_every_quote_is_in_it(extractor, text):
    assert all(claim.source_quote in text for claim in claims_of(extractor, text))


@pytest.mark.parametrize("contrast", [", not", " not", " and not", ", not in", " rather than"])
def test_what_a_correction_sets_aside_is_no_part_of_the_value(extractor, contrast):
    [claim] = claims_of(extractor, f"I live in Bergen{contrast} Oslo")
    assert (claim.predicate, claim.object) == ("lives in", "bergen")
