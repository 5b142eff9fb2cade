"""Finds what may be an id in a text: "T-1042", "order 77", "#12" or "ana@example.com"."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from app.text.terms import UNSPACED, fold, stem

# An id of more words than this is found only as words are.
_MOST_WORDS = 6
_CODE_DIGITS = 5
_RUN = rf"[^\W{UNSPACED}]+"
_WORD = re.compile(rf"([#$€£¥]?)({_RUN}(?:[-.@+]{_RUN})*|[{UNSPACED}])")
_HYPHENS = str.maketrans("\u2010\u2012\u2013", "---")
_CALLS_IT_AN_ID = frozenset(("id", "no", "nr", "number", "ref", "reference"))
_YEAR = re.compile(r"(?:19|20)\d\d")
_DECIMAL_OR_DATE = re.compile(r"\d+\.\d+|\d{4}-\d\d-\d\d")


class Span(NamedTuple):
    """Some words of a text, in the form that `plain_id` gives."""

    text: str
    start: int
    end: int
    # The stem of the word before it, which may be a record's type.
    after: str
    # It follows "#" or "number", or is all that the text says.
    is_called_an_id: bool
    is_an_amount: bool

    def looks_like_an_id(self, *, least_digits: int) -> bool:
        """Whether it needs no word before it to be taken for one. "500" and "pro" do."""
        if self.is_an_amount or _DECIMAL_OR_DATE.fullmatch(self.text):
            return False
        if not self.text.isdigit():
            return not self.text.isalpha()
        is_round = self.text.endswith("00") and len(self.text) <= least_digits
        return len(self.text) >= least_digits and not (is_round or _YEAR.fullmatch(self.text))


def _words(text: str) -> list[tuple[str, str]]:
    return _WORD.findall(fold(text).translate(_HYPHENS))


def plain_id(key: str) -> str:
    """Without differences of case, accents, and the marks around its words."""
    return " ".join(word for _, word in _words(key))


def spans_in(text: str) -> Iterator[Span]:
    """From the start of the text, and at each word the longest first."""
    marked = _words(text)
    words = [word for _, word in marked]
    for start, (mark, _) in enumerate(marked):
        before = words[max(0, start - 2) : start]
        is_called = bool(before) and before[-1] in _CALLS_IT_AN_ID
        after = stem("".join(before[: len(before) - is_called][-1:]))
        for end in range(min(start + _MOST_WORDS, len(words)), start, -1):
            yield Span(
                " ".join(words[start:end]),
                start,
                end,
                after,
                is_called_an_id=is_called or mark == "#" or end - start == len(words),
                is_an_amount=mark not in ("", "#"),
            )


def is_a_code(plain: str) -> bool:
    """Such as a tracking number, which can mean nothing else."""
    return sum(map(str.isdigit, plain)) >= _CODE_DIGITS and any(map(str.isalpha, plain))


def could_be_mistaken(one: str, other: str) -> bool:
    """Whether two plain ids are of one series, as "t-1042" and "t-977" are, or share a number."""
    if "@" in one or "@" in other:
        return "@" in one and "@" in other
    numbers = [set(re.findall(r"\d{3,}", each)) for each in (one, other)]
    return _series(one) == _series(other) or not numbers[0].isdisjoint(numbers[1])


def _series(plain: str) -> tuple[str, int]:
    """What it starts with or, if that is a digit, its length."""
    prefix = re.split(r"[-_\d]", plain, maxsplit=1)[0]
    return (prefix, 0) if prefix else ("number" if plain.isdigit() else "", len(plain))
