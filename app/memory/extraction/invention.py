"""Finds a name or a number that a language model wrote and that the conversation does not have.

All its other words may be its own, so a paraphrase, a translation or an inference passes.
"""

import difflib
import re
from calendar import day_name, month_name
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cached_property

from app.text.languages import LANGUAGE_NAMES, is_english, language_of
from app.text.numbers import NUMBER, is_spelt_in, numbers_in, value_of
from app.text.places import is_place
from app.text.terms import STOP_WORDS, fold, terms, word_set

_WORD = re.compile(r"[^\W\d_]+")
_NO_NAMES = {
    *STOP_WORDS,
    *LANGUAGE_NAMES,
    *(name.lower() for name in (*month_name, *day_name)),
    *word_set("user assistant christmas easter mr mrs ms dr tv cv gp ai am pm"),
}
# German gives every noun a capital. These are the signs of one that is no name.
_GERMAN_ARTICLE = re.compile(
    r"(?:\b(?i:d(?:er|ie|as|en|em|es)|(?:k?ein|ihr|sein|mein)\w{0,2}|[ai]m|zu[mr]|vom|beim|ins|als"
    r"|jede[nms]?)|\d\.?|[A-Z]\w+s) (?:[a-zäöüß]+e[mnrs]? ){0,2}$"
)
_GERMAN_NOUN = re.compile(
    r"\w{11,}|\w{3,}(?:ung|heit|keit|schaft|ion|ie|erin|tag|tags)|nutzer\w*|mittwochs?"
    r"|januar|februar|marz|mai|juni|juli|oktober|dezember|stand"
)
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_DOTTED_DATE = re.compile(r"\b(\d\d?)\.(\d\d?)\.(?=\d{4})")
# So many characters from a year, a small number is a day or a month.
_DATE_REACH = 20
_TYPO = 0.8
_TYPO_CHARS = 6


@dataclass(frozen=True)
class Conversation:
    """The texts that a name or a number may come from."""

    texts: Sequence[str]

    @cached_property
    def _folded(self) -> str:
        return fold("\n".join(self.texts))

    @cached_property
    def _words(self) -> set[str]:
        return set(_WORD.findall(self._folded))

    @cached_property
    def _abroad(self) -> str:
        """What is in another language than English, with the short answers in between."""
        other = [text for text in self.texts if not is_english(text)]
        short = [text for text in self.texts if other and len(text.split()) <= 3]
        return "\n".join(other + short)

    @cached_property
    def is_german(self) -> bool:
        return any(language_of(text) == "de" for text in self.texts)

    @cached_property
    def numbers(self) -> set[Decimal]:
        return numbers_in("\n".join(self.texts))

    def has_name(self, name: str) -> bool:
        """Allowing for a mended typo and, in other languages, for endings and compounds."""
        name = fold(name)
        if name in self._words or name.removesuffix("s") in self._words:
            return True
        if not name.isascii() and name in self._folded:  # a script without spaces
            return True
        if len(name) >= _TYPO_CHARS and difflib.get_close_matches(name, self._words, 1, _TYPO):
            return True
        stem = name[: max(3, len(name) - 2)]
        return any(
            (word.startswith(stem) and len(word) <= len(stem) + 6)
            or (min(len(name), len(word)) > 4 and (word in name or name in word))
            for word in set(_WORD.findall(fold(self._abroad)))
        )

    def has_number(self, number: Decimal) -> bool:
        """ "They came up to 96" may be 96,000."""
        return any(
            each in self.numbers
            or is_spelt_in(self._folded, each, english=True)
            or (bool(self._abroad) and is_spelt_in(self._abroad, each, english=False))
            for each in (number, *(number / 10**n for n in (3, 6) if number >= 10**n))
        )


def invented_name(
    text: str, told: Conversation, *, is_name: bool = False, is_sentence: bool = False
) -> str | None:
    """A capital tells a name. `is_name` is for a text that is one, whatever its letters."""
    unknown = [name for name in _names(text, told, is_sentence) if not told.has_name(name)]
    words = [word for word in _WORD.findall(text) if terms(word) and fold(word) not in _NO_NAMES]
    if is_name and words and not any(map(told.has_name, words)):
        return text
    return next(iter(unknown), None)


def _names(text: str, told: Conversation, is_sentence: bool) -> Iterator[str]:
    for word in _WORD.finditer(text):
        folded, before = fold(word[0]), text[: word.start()]
        if word[0].islower() or word[0] == word[0].swapcase() or len(folded) < 2:
            continue
        opens = is_sentence and not re.search(r"\w(?!.*[.:\"“„«]\s*$)", before)
        if folded in _NO_NAMES or (opens and not is_english(text)):
            continue
        if not (told.is_german and _is_german_noun(folded, before)):
            yield word[0]


def _is_german_noun(word: str, before: str) -> bool:
    return bool(_GERMAN_ARTICLE.search(before) or _GERMAN_NOUN.fullmatch(word)) and not is_place(
        word
    )


def invented_number(text: str, told: Conversation, days: Collection[date]) -> str | None:
    """`days` are those that a date may have been worked out from or as."""
    years = [year.span() for year in _YEAR.finditer(text)]
    for match in NUMBER.finditer(_DOTTED_DATE.sub(r"\1-\2-", text)):
        number, start, end = value_of(match[0]), *match.span()
        if number <= 1 or told.has_number(number):
            continue
        if (start, end) in years:
            # "She turned 5" tells the year of her birth.
            is_told = any(abs(day.year - number) in (0, 1, *told.numbers) for day in days)
        elif any(a - _DATE_REACH <= start <= b + _DATE_REACH for a, b in years):
            is_told = any(number in (day.day, day.month) for day in days)
        else:
            is_told = text.startswith(":", end) and told.has_number(number - 12)
        if not is_told:
            return match[0]
    return None
