"""Cuts a turn down to what it tells: no pleasantries, no narration, and a long reply's points."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from app.text.change_words import tells_of_change
from app.text.cleaning import one_line
from app.text.pleasantries import is_pleasantry
from app.text.snippets import Matched, best_passage, matched_span
from app.text.splitting import sentence_spans
from app.text.terms import terms

# An assistant says what it is about to say or do. With a number or a name in code, it says more.
_NARRATION = re.compile(
    r"(?:(?:now|next|first|ok|okay|sure|great),? )?(?:let me|let['’]s|i(?:['’]ll| will))"
    r" (?:now |first |quickly )?(?:check|look|take a look|see|read|start|begin|run|search|explore"
    r"|examine|investigate|break|walk|go through|dive|help)\b[^\d`]*$"
    r"|(?:here (?:are|is)|here['’]s|below (?:are|is))\b[^:]*:$"
    r"|here (?:are|is) (?:some|a few|several)\b[^:,]*$"
    r"|by (?:following|implementing|using|incorporating) these\b",
    re.IGNORECASE,
)
_YES_OR_NO = re.compile(r"(?:y(?:es|eah|ep|up)|no(?:pe)?)\W*$", re.IGNORECASE)
_ITEM = re.compile(r"^(?:(?P<heading>#{1,4}) |(?P<number> ?\d\d?[.)]) |[-*•] )", re.MULTILINE)
_AFTER_A_LIST = re.compile(r"\n\n(?=[^\s*-])")
_MARKUP = re.compile(r"\*\*|^\s*(?:#+|[-*•]) +", re.MULTILINE)
_CLAUSE_END = re.compile(r"[,;] | [-–—] ")
_REQUEST = re.compile(
    r"(?:(?:so|and|but) )?(?:(?:can|could|would) you|(?:what )?do you think|any (?:tips|ideas)"
    r"|any advice|i(?: was|['’]m) (?:wondering|hoping)|i['’]m (?:\w+ )?not sure|please)\b",
    re.IGNORECASE,
)
_PARTICULAR = re.compile(r"\d+|(?<=[a-z,] )[A-Z]\w+")
_LEAST_ITEMS = 3
# Only so many sentences at each end are looked at for padding.
_EDGE = 4
# A longer text is searched for its best passage and no more.
_LONGEST_OUTLINED = 12_000


class _Sentence(NamedTuple):
    start: int
    end: int
    text: str


class _Part(NamedTuple):
    """A sentence without what it goes on to ask for."""

    text: str
    terms: frozenset[str]
    # How much it tells, whatever the query.
    worth: float


class Substance:
    """What does not depend on the query is worked out once. `wanted` has the query's terms."""

    def __init__(self, text: str, *, is_reply: bool) -> None:
        self.text, self.is_reply = text, is_reply

    @cached_property
    def _told(self) -> list[_Sentence]:
        return _told(self.text[:_LONGEST_OUTLINED], is_reply=self.is_reply)

    @cached_property
    def _parts(self) -> list[_Part]:
        return [_part(_before_request(one_line(each.text))) for each in self._told]

    def excerpt(self, wanted: set[str], length: int, matched: Matched | None = None) -> str:
        """Empty if it tells nothing."""
        text = self.text
        if len(text) > _LONGEST_OUTLINED:
            return best_passage(text, wanted, length, matched_span(text, matched))
        if not (told := self._told):
            return ""
        first, last = told[0].start, told[-1].end
        is_long = last - first > length
        if self.is_reply and is_long and (points := _points(text, told, wanted, length)):
            return points
        near = matched_span(text, matched) if is_long else None
        near = near and (near[0] - first, near[1] - first)
        return best_passage(text[first:last], wanted, length, near)

    def gist(self, wanted: set[str], length: int) -> str:
        """For an overview: the sentences that tell most."""
        parts = list(self._parts)
        while len(parts) > 1 and parts[-1].text.endswith("?") and not wanted & parts[-1].terms:
            parts.pop()
        worth = [len(wanted & each.terms) + each.worth - at / 8 for at, each in enumerate(parts)]
        kept: dict[int, str] = {}
        for at in sorted(range(len(parts)), key=worth.__getitem__, reverse=True):
            room = length - sum(map(len, kept.values()))
            if not kept or len(parts[at].text) <= room:
                kept[at] = _shortened(parts[at].text, room)
        return _joined(kept)


def _part(text: str) -> _Part:
    worth = tells_of_change(text) + min(len(_PARTICULAR.findall(text)), 3) / 2 - text.endswith("?")
    return _Part(text, frozenset(terms(text)), worth)


def _told(text: str, *, is_reply: bool) -> list[_Sentence]:
    """Its sentences from the first that tells something to the last."""
    found = [_Sentence(start, end, text[start:end]) for start, end in sentence_spans(text)]
    first, last = 0, len(found)
    while first < min(last, _EDGE) and _is_padding(found[first].text, is_reply):
        first += 1
    while max(first, len(found) - _EDGE) < last and _is_padding(found[last - 1].text, is_reply):
        last -= 1
    # "No. We went in May." would lose its answer.
    return found[0 if 0 < first < last and _YES_OR_NO.match(found[0].text) else first : last]


def _is_padding(sentence: str, is_reply: bool) -> bool:
    # The end of a quoted letter is part of the letter.
    if sentence.endswith(('"', "”")):
        return False
    return is_pleasantry(sentence) or (is_reply and bool(_NARRATION.match(sentence)))


def _points(text: str, told: Sequence[_Sentence], wanted: set[str], length: int) -> str:
    """Of a reply that is a list: the item that the query is about, and how the others begin."""
    marks = list(_ITEM.finditer(text))
    kinds = ([m for m in marks if m["number"]], [m for m in marks if m["heading"]], marks)
    listed = next((kind for kind in kinds if len(kind) >= _LEAST_ITEMS), [])
    if not listed or "```" in text:
        return ""
    # A second list mostly says the first again, as an example or a summary.
    restarts = [m.start() for m in listed[_LEAST_ITEMS:] if (m["number"] or "").strip(" .)") == "1"]
    starts = [m.start() for m in listed if not restarts or m.start() < restarts[0]]
    after = _AFTER_A_LIST.search(text, starts[-1])
    ends = [*starts[1:], after.start() if after and not listed[0]["heading"] else len(text)]
    items = [_plain(text[start:end]) for start, end in zip(starts, ends, strict=True)]
    lead = [
        each.text for each in told if each.end <= starts[0] and not _is_padding(each.text, True)
    ]
    # What all the items have, such as their subject, says nothing of which one is meant.
    held = [wanted.intersection(terms(item)) for item in items]
    scores = [sum(1 / sum(term in other for other in held) for term in sorted(own)) for own in held]
    best = max(range(len(items)), key=scores.__getitem__)
    kept = {best: _shortened(items[best], length // 2)} if scores[best] >= 1 else {}
    # A verdict often stands before the list. So does the question in other words, which is long.
    if lead and len(lead[0]) <= length // 5:
        kept[-1] = _plain(lead[0])
    rest = [at for at in range(len(items)) if at not in kept]
    room = length - sum(map(len, kept.values()))
    for count, at in enumerate(rest):
        share = max(room // (len(rest) - count), min(len(items[at].partition(":")[0]) + 1, 60))
        if share <= room:
            kept[at] = _shortened(items[at], share)
            room -= len(kept[at]) + 1
    return _joined(kept)


def _plain(text: str) -> str:
    return " ".join(_MARKUP.sub("", text).split())


def _before_request(sentence: str) -> str:
    asks = (m for m in _CLAUSE_END.finditer(sentence, 30) if _REQUEST.match(sentence, m.end()))
    end = next(asks, None)
    return f"{sentence[: end.start()]} …" if end else sentence


def _shortened(text: str, length: int) -> str:
    """At the end of a sentence or a clause, if one is near."""
    if len(text) <= length:
        return text
    head = text[: length + 1]
    stop = max(head.rfind(mark) for mark in (". ", ", ", "; ", ": "))
    end = stop if stop > length // 2 else head.rfind(" ")
    return f"{head[: end if end > 0 else length].rstrip()} …"


def _joined(parts: dict[int, str]) -> str:
    """In their own order, with a mark where some were left out."""
    text = ""
    for at in sorted(parts):
        is_gap = text and at - 1 not in parts and not text.endswith("…")
        text += f"{' …' if is_gap else ''} {parts[at]}"
    return text.strip()
