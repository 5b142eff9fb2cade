"""Tells a text's language by its stop words."""

import re
from functools import cache

from stop_words import get_stop_words

from app.text.terms import STOP_WORDS, fold, word_set

LANGUAGE_NAMES = word_set("""
    arabic bengali bulgarian cantonese catalan chinese croatian czech danish dutch english farsi
    finnish french german greek hebrew hindi hungarian indonesian italian japanese korean malay
    mandarin norwegian persian polish portuguese romanian russian serbian slovak spanish swahili
    swedish tagalog tamil thai turkish ukrainian urdu vietnamese welsh
""")
_LANGUAGES = ("de", "fr", "es", "it", "pt", "nl", "pl", "sv", "da", "tr", "cs", "ro", "ru", "uk")
_WORD = re.compile(r"[^\W\d_]+")
_SAMPLE_CHARS = 1000


def language_of(text: str) -> str | None:
    """In doubt it is English. None is for another script, whose stop words are not known."""
    words = set(_WORD.findall(fold(text[:_SAMPLE_CHARS])))
    # A lone word, or the first letters of a sum, may look foreign by chance.
    counts = {code: sum(len(word) > 1 for word in words & _stop_words(code)) for code in _LANGUAGES}
    best = max(counts, key=counts.__getitem__)
    if counts[best] > max(len(words & STOP_WORDS), text.isascii(), len(words) // 10):
        return best
    return "en" if not words or any(word.isascii() for word in words) else None


def is_english(text: str) -> bool:
    return language_of(text) == "en"


def content_and_stop_words(text: str, language: str) -> tuple[str, str]:
    words = re.findall(r"\w+", text)
    stopped = [word for word in words if fold(word) in _stop_words(language)]
    return " ".join(word for word in words if word not in stopped), " ".join(stopped)


@cache
def _stop_words(language: str) -> frozenset[str]:
    return frozenset(map(fold, get_stop_words(language)))
