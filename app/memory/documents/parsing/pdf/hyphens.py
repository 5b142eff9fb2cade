"""Joins wrapped lines, with or without the hyphen at which one ends."""

import re
from collections.abc import Iterable

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_BROKEN = re.compile(r"([^\W\d_]+(?:-[^\W\d_]+)*)[-\xad\u2010]$")
# Scripts that put no space between words.
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")
_ADDRESS = re.compile(r"(?:https?|ftp):\S*[/_=?&#-]$|https?:$")
# English words that take a hyphen in compounds.
_FIRST_PARTS = frozenset(("self", "well", "non", "cross", "third", "half", "e", "one", "two"))
_LAST_PARTS = frozenset(("based", "party", "term", "specific", "related", "known", "only", "free"))


class LineJoiner:
    """Goes by how the same document spells the word elsewhere."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._words: set[str] = set()
        is_rest = False
        for line in lines:
            words = _WORD.findall(line.lower())
            is_broken = line.endswith("-")
            self._words.update(words[is_rest : len(words) - is_broken])
            is_rest = is_broken

    def join(self, lines: list[str]) -> str:
        text = lines[0]
        for line in lines[1:]:
            text = self.ready_for(text, line) + line
        return text

    def ready_for(self, text: str, line: str) -> str:
        """The text, ending as it should before that line is added."""
        end = text[-60:]
        if _ADDRESS.search(text[-200:]) or (_UNSPACED.match(end[-1:]) and _UNSPACED.match(line)):
            return text
        if not end.endswith(("-", "\xad", "\u2010")) or not end[-2:-1].isalnum():
            return text + " "
        before, after = _BROKEN.search(end), _WORD.match(line)
        if before and after and self._is_one_word(before[1], after[0]):
            return text[:-1]
        return text + " " if after and after[0] in ("and", "or") else text

    def _is_one_word(self, start: str, rest: str) -> bool:
        is_same_case = rest[0].islower() or (start.isupper() and rest.isupper())
        start, rest = start.lower(), rest.lower()
        if f"{start}-{rest}" in self._words:
            return False
        if start + rest in self._words:
            return True
        if start in _FIRST_PARTS or rest in _LAST_PARTS:
            return False
        are_words = min(len(start), len(rest)) > 2 and {start, rest} <= self._words
        return is_same_case and "-" not in start and not are_words and rest not in ("and", "or")
