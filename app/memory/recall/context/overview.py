"""Picks the turns that make an overview: one for each topic, from every conversation."""

import re
from collections.abc import Sequence

from app.memory.recall.retrieval.loading import FoundMessage
from app.text.pleasantries import is_pleasantry
from app.text.splitting import sentences
from app.text.terms import terms

_GOES_ON = re.compile(r"\W*(?:yeah|yes|hm+|ok(?:ay)?|sure|right|got it|thanks)\b", re.IGNORECASE)
_OPENING_CHARS = 300
# Two turns are on one topic if they share this much of the shorter one's terms.
_SAME_TOPIC = 0.7
# What it costs a turn to go on with a topic, in places in the ranking.
_GOING_ON = 25


def one_for_each_topic(ranked: Sequence[FoundMessage]) -> list[FoundMessage]:
    """Best first. A turn that opens a topic comes before those that go on with one."""
    places = {
        message.id: at + _GOING_ON * _goes_on(message.content[:_OPENING_CHARS])
        for at, message in enumerate(ranked)
    }
    kept: list[tuple[FoundMessage, set[str]]] = []
    for message in sorted(ranked, key=lambda each: places[each.id]):
        own = set(terms(message.content[:_OPENING_CHARS]))
        if not any(_is_a_copy(own, other) for _, other in kept):
            kept.append((message, own))
    return [message for message, _ in kept]


def _goes_on(opening: str) -> bool:
    return bool(_GOES_ON.match(opening)) or any(map(is_pleasantry, sentences(opening)[:1]))


def _is_a_copy(own: set[str], other: set[str]) -> bool:
    """Another number is another item, and so is any new word in a short turn."""
    new = own - other
    is_alike = len(own & other) >= _SAME_TOPIC * len(own) and (len(own) > 8 or not new)
    return is_alike and not any(term[0].isdigit() for term in new)
