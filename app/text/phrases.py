"""Turns a list of phrases into one pattern.

Each phrase is a regular expression, and a comma with a space or a line break after it separates
them. They match as whole words, in any case.
"""

import re
from collections.abc import Callable

import re2


def any_phrase(listed: str) -> re.Pattern[str]:
    return re.compile(_pattern(listed))


def phrase_test(listed: str) -> Callable[[str], bool]:
    """For a long list that is tried on many texts. RE2 reads a text once, however many phrases
    there are, but it cannot look ahead or behind."""
    pattern = re2.compile(_pattern(listed).encode())
    return lambda text: pattern.search(text.encode(errors="replace")) is not None


def _pattern(listed: str) -> str:
    phrases = re.split(r",\s+", listed.strip().removesuffix(","))
    return rf"(?i)\b(?:{'|'.join(phrases)})\b"
