"""Cuts text into sentences and passages."""

import re
import textwrap
from collections.abc import Iterator
from itertools import pairwise

# It opens with a set of characters, which the search can skip ahead to.
_SENTENCE_END = re.compile(
    r"[.!?…。！？\n](?:(?<=[.!?…])(?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St|dr|mr|st|vs)\.)(?<!\bMrs\.)"
    r"(?<!\b[ei]\.[ge]\.)\s+|(?<=[。！？])|(?<=\n)\n*)"
)
_STEP, _REACH = 16_000, 7000
_TO_LAST_SPACE = re.compile(r".*\s", re.DOTALL)
_TO_LAST_STOP = re.compile(r'.*[,;:/"=&。，、]', re.DOTALL)


def slices(text: str, length: int) -> Iterator[str]:
    """Pieces that join up to the text. Each ends where a word does, if it has such a place."""
    start = 0
    while len(text) - start > length:
        whole = _TO_LAST_SPACE.match(text, start, start + length) or _TO_LAST_STOP.match(
            text, start, start + length
        )
        end = whole.end() if whole else start + length
        yield text[start:end]
        start = end
    yield text[start:]


def matches(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """`finditer` in steps, since one search of a long text would hold up every other thread.

    The first `_REACH` characters of any match must be a match themselves.
    """
    at = 0
    while at <= len(text):
        found = pattern.search(text, at, at + _STEP + _REACH)
        if found is None or found.start() >= at + _STEP:
            at += _STEP
        elif whole := pattern.match(text, found.start()):
            yield whole
            at = max(whole.end(), whole.start() + 1)
        else:
            at = found.start() + 1


def _cuts(text: str) -> Iterator[tuple[int, int]]:
    ends = _SENTENCE_END.finditer(text) if len(text) < _STEP else matches(_SENTENCE_END, text)
    return pairwise([0, *(end.end() for end in ends), len(text)])


def sentences(text: str) -> list[str]:
    parts = (text[start:end].strip() for start, end in _cuts(text))
    return [part for part in parts if part]


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """Where each of `sentences` lies."""
    for start, end in _cuts(text):
        if part := text[start:end].lstrip():
            yield end - len(part), end - len(part) + len(part.rstrip())


def question_in(reply: str) -> str:
    """The question that a reply ends on, or has just before its end."""
    last = sentences(reply[-400:].rpartition('." ')[2])[:-3:-1]
    return next((each for each in last if each.endswith("?")), "")


def passages(text: str, length: int) -> list[str]:
    """Runs of whole sentences, each at most `length` characters, that cover the text."""
    if len(text) <= length:
        return [text]
    packed: list[str] = []
    for sentence in sentences(text):
        for piece in _wrap(sentence, length):
            if packed and len(packed[-1]) + 1 + len(piece) <= length:
                packed[-1] += " " + piece
            else:
                packed.append(piece)
    return packed


def _wrap(sentence: str, length: int) -> list[str]:
    if len(sentence) <= length:
        return [sentence]
    # textwrap is quadratic in the length of an unbroken word, so it gets bounded slices.
    step = length * 16
    slices = (sentence[i : i + step] for i in range(0, len(sentence), step))
    return [line for part in slices for line in textwrap.wrap(part, length)]


def passage_spans(text: str, length: int) -> list[tuple[int, int]]:
    """Where each passage lies in the text, which has the line breaks that the passage has lost."""
    if len(text) <= length:
        return [(len(text) - len(text.lstrip()), len(text.rstrip()))] if text.strip() else []
    spans, at = [], 0
    for passage in passages(text, length):
        start = None
        for word in passage.split():
            found = text.index(word, at)
            start, at = found if start is None else start, found + len(word)
        if start is not None:
            spans.append((start, at))
    return spans
