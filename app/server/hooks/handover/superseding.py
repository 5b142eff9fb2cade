"""Finds the earlier work that a later exchange undid, changed or finished.

The two seldom use the same sentence, but they name the same things, so rare terms are compared.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from app.server.hooks.handover.entries import Entry, Kind, entries_of, is_news
from app.server.hooks.handover.exchanges import Exchange
from app.text.phrases import any_phrase
from app.text.terms import terms

# In the cosine of two exchanges' terms. What is nearly as alike as the best goes with it.
_SAME_MATTER = 0.1
_NEARLY = 0.6
# The shares of an entry's terms, by their rarity, that a later text must have.
_RESTATED = 0.05
_FINISHED = 0.3
# A line of a block with this share of its terms in an exchange is taken to be from it.
_FROM_IT = 0.6
_MOST_CHANGES = 100
_NEW_RULE = any_phrase(r"from (?:now|here), new rule, stop, no more, any ?more, no longer, now")


class History:
    def __init__(self, exchanges: Sequence[Exchange]) -> None:
        self.exchanges = exchanges
        holders = Counter(term for exchange in exchanges for term in exchange.terms)
        self._weights = {t: math.log((len(exchanges) + 1) / n) ** 2 for t, n in holders.items()}
        self._entries = {e: list(entries_of(e, is_last=e is exchanges[-1])) for e in exchanges}
        self._norms = {each: math.sqrt(self._weight(each.terms)) or 1 for each in exchanges}
        self._following = dict(pairwise(exchanges))
        # For an exchange that no longer holds, the entry that says what took its place.
        self.changed_by: dict[Exchange, Entry] = {}
        changes = {entry.exchange: entry for entry in self._changes()[-_MOST_CHANGES:]}
        for exchange, entry in changes.items():
            # Bad news is often talked over first, and acted on in the next exchange.
            outcome = changes.get(self._following.get(exchange, exchange), entry)
            is_settled = entry.kind is Kind.REVERTED or outcome.kind is not Kind.REVERTED
            self.changed_by |= dict.fromkeys(
                self._changed_by(exchange), entry if is_settled else outcome
            )

    def current(self) -> list[Entry]:
        """Oldest first."""
        entries = [entry for own in self._entries.values() for entry in own]
        replaced = set(self._replaced([e for e in entries if e.kind is Kind.CONVENTION]))
        return [entry for entry in entries if entry not in replaced and self._holds(entry)]

    def later_words(self, lines: Sequence[str]) -> list[Entry]:
        """On those lines of a block that tell of work which was changed since."""
        said = [own for line in lines if (own := set(terms(line.partition("] ")[2] or line)))]
        found = (
            later
            for earlier, later in self.changed_by.items()
            if any(len(own & earlier.terms) >= _FROM_IT * len(own) for own in said)
        )
        return list(dict.fromkeys(found))

    def _changes(self) -> list[Entry]:
        return [
            own[0]
            for exchange, entries in self._entries.items()
            if (own := [e for e in entries if e.kind in (Kind.REVERTED, Kind.DECISION)])
            and own[0].is_sure
            and (own[0].kind is Kind.REVERTED or is_news(exchange))
        ]

    def _changed_by(self, later: Exchange) -> Iterator[Exchange]:
        likeness = {
            each: self._weight(each.terms & later.terms) / self._norms[each] / self._norms[later]
            for each in self.exchanges
            if each.said_at < later.said_at
        }
        least = max(_SAME_MATTER, _NEARLY * max(likeness.values(), default=0))
        return (each for each, cosine in likeness.items() if cosine >= least)

    def _replaced(self, rules: Sequence[Entry]) -> Iterator[Entry]:
        """For each rule that announces a change, the earlier one that is most like it."""
        words = {rule: set(terms(rule.text)) for rule in rules}
        for at, rule in enumerate(rules):
            if at and _NEW_RULE.search(rule.text):
                shares = {each: self._share(words[each], words[rule]) for each in rules[:at]}
                if shares[likest := max(shares, key=shares.__getitem__)] >= _RESTATED:
                    yield likest

    def _holds(self, entry: Entry) -> bool:
        own, said_at = set(terms(entry.text)), entry.exchange.said_at
        if entry.kind in (Kind.CONVENTION, Kind.REVERTED):
            return True
        if entry.kind is Kind.UNFINISHED:
            since = (each for each in self.exchanges if each.said_at > said_at)
            return all(self._share(own, each.terms) < _FINISHED for each in since)
        # A proposal falls with the exchange that carried it out.
        is_proposal = not (entry.is_sure or entry.exchange.answers)
        following = self._following.get(entry.exchange) if is_proposal else None
        return self.changed_by.keys().isdisjoint((entry.exchange, following))

    def _share(self, own: set[str], other: Collection[str]) -> float:
        return self._weight(own.intersection(other)) / (self._weight(own) or 1)

    def _weight(self, words: Collection[str]) -> float:
        return sum(self._weights.get(word, 0) for word in words)
