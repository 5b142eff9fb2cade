"""Turns a list of phrases into one pattern."""

import re


def any_phrase(listed: str) -> re.Pattern[str]:
    """Matches any of them as whole words, in any case. Each is a regular expression, and a comma
    with a space or a line break after it separates them."""
    phrases = re.split(r",\s+", listed.strip().removesuffix(","))
    return re.compile(rf"\b(?:{'|'.join(phrases)})\b", re.IGNORECASE)
