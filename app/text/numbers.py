"""Finds the numbers in a text, in digits or spelt out."""

import re
from decimal import Decimal
from functools import cache, lru_cache

from unicode_rbnf import RbnfEngine

from app.text.dates import NUMBER_WORDS
from app.text.terms import STOP_WORDS, fold, stands_in, word_set

NUMBER = re.compile(r"\d{1,30}(?:[.,'\u00a0\u202f ]\d{3}(?!\d)){0,6}(?:[.,]\d{1,30})?")
_THOUSANDS = re.compile(r"[.,'\u00a0\u202f ](?=\d{3}(?!\d))")
_WORDS = (
    NUMBER_WORDS
    | dict.fromkeys(word_set("both couple pair twice twin twins double fortnight"), 2)
    | {"dozen": 12, "decade": 10, "hundred": 100, "thousand": 1000, "grand": 1000}
)
_LANGUAGES = word_set("""
    ar bg ca cs da de el es et fa fi fil fr he hi hr hu id it ja ko lt lv ms nl no pl pt ro ru sk
    sl sr sv sw ta th tr uk vi zh
""")
_LARGEST_SPELT = 10**6


def value_of(number: str) -> Decimal:
    """Of a match of `NUMBER`: "200.000" and "200,000" are the same, and so are "1.5" and "1,5"."""
    return Decimal(_THOUSANDS.sub("", number).replace(",", "."))


def numbers_in(text: str) -> set[Decimal]:
    """In digits or in single English words. "6.30" also gives 6 and 30."""
    found = {value_of(number) for number in NUMBER.findall(text)}
    found.update(map(Decimal, re.findall(r"\d{1,30}", text)))
    words = re.findall("[a-z]+", text.lower())
    return found | {Decimal(_WORDS[word]) for word in words if word in _WORDS}


def is_spelt_in(text: str, number: Decimal, *, english: bool) -> bool:
    if number != int(number) or number > _LARGEST_SPELT:
        return False
    folded = fold(text).replace("-", " ")
    return any(
        stands_in(folded, word)
        for language in (["en"] if english else _LANGUAGES)
        for word in _spellings(int(number), language)
    )


@lru_cache(maxsize=5000)
def _spellings(number: int, language: str) -> set[str]:
    """Cardinal and ordinal, in every gender and case."""
    engine = _engine(language)
    names = [name for name in engine.rulesets if name.startswith("spellout")]
    spelt = engine.format_number(number, ruleset_names=names).text_by_ruleset.values()
    return {fold(word).replace("-", " ") for word in spelt if word} - STOP_WORDS


@cache
def _engine(language: str) -> RbnfEngine:
    return RbnfEngine.for_language(language)
