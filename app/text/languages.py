"""Tells, by its small words, whether rules that were made for one language apply to a text."""

import re

from app.text.terms import STOP_WORDS, word_set

LANGUAGE_NAMES = word_set("""
    arabic bengali bulgarian cantonese catalan chinese croatian czech danish dutch english farsi
    finnish french german greek hebrew hindi hungarian indonesian italian japanese korean malay
    mandarin norwegian persian polish portuguese romanian russian serbian slovak spanish swahili
    swedish tagalog tamil thai turkish ukrainian urdu vietnamese welsh
""")
# English prose has about twice this share of them, and other languages less than half.
_STOP_WORD_SHARE = 0.2
_TOO_FEW_WORDS = 3
_GERMAN = re.compile(
    r"\b(?:der|das|und|ich|nicht|mit|für|eine?[nmr]?|meine?[nmr]?|ist|hat|habe|wir|auf|bitte)\b",
    re.IGNORECASE,
)


def is_english(text: str) -> bool:
    """A few plain words count as English."""
    words = re.findall(r"[^\W\d_]+", text[:2000].lower())
    if len(words) <= _TOO_FEW_WORDS and all(word.isascii() for word in words):
        return True
    return sum(word in STOP_WORDS for word in words) >= _STOP_WORD_SHARE * len(words)


def is_german(text: str) -> bool:
    return _GERMAN.search(text) is not None
