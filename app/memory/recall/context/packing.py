"""Fits facts and excerpts into the budget, best first, each with its later words."""

import math
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple
from uuid import UUID

from app.memory.recall.context.block import ENTITIES, Block
from app.memory.recall.context.budget import Budget
from app.memory.recall.context.lines import Excerpt, excerpt_line
from app.memory.recall.ranking.facts import anchor
from app.memory.recall.schemas import RecalledFact, RecallRequest
from app.memory.sources.messages import MESSAGES
from app.memory.sources.notes import NOTES
from app.text.cleaning import one_line
from app.text.predicates import is_quote, parts_of
from app.text.recalled import CONTEXT_INTRO, DOCUMENTS, GAP, SHARED
from app.text.terms import terms
from app.text.tokens import count_tokens

# After the best few, long exchanges wait, so that one long answer does not crowd out ten facts.
_BEST = 2
_PLENTY = 15
_SHORT_SHARE = 0.1
_SHORT_TOKENS = 100
# So many of the best triples keep their line beside an excerpt, as they say what holds now.
_STATED = 3
# An excerpt with no more terms than this beyond a triple's says the same: "I moved to Oslo".
_SPARE_TERMS = 1


class Exchange(NamedTuple):
    matched: Excerpt
    # The question that it answers, and the answer that it got.
    companions: Sequence[Excerpt] = ()


class Packer:
    def __init__(
        self, block: Block, later: Mapping[UUID, Sequence[Excerpt]], request: RecallRequest
    ) -> None:
        """`later` has the later words on a fact or an excerpt, by its id."""
        self._block, self._later = block, later
        total, given = request.max_tokens or math.inf, request.model_fields_set
        # A limit that the caller gave holds for later words too.
        self._most = {
            kind: getattr(request, name)
            for kind, name in ((MESSAGES.kind, "message_limit"), (NOTES.kind, "note_limit"))
            if name in given
        }
        self._budget = Budget(total - count_tokens(block.profile.text()))
        self._short = max(total * _SHORT_SHARE, _SHORT_TOKENS)
        self._shown = set(block.profile.ids)
        self._stated = block.profile.facts

    def pack(self, facts: Sequence[RecalledFact], exchanges: Sequence[Exchange], sure: int) -> None:
        """Facts past the first `sure` get only what the exchanges leave."""
        excerpted = {each.matched.id for each in exchanges}
        first = [fact for fact in facts[:sure] if not is_quote(fact)][:_STATED]
        others = [fact for fact in facts[:sure] if excerpted.isdisjoint(fact.source_message_ids)]
        # A quote that the ranking of turns passed over is of little use if that found plenty.
        quotes = list(filter(is_quote, others))[: _BEST * (len(exchanges) < _PLENTY)]
        first += [fact for fact in others if not is_quote(fact)] + quotes
        first = [fact for fact in facts[:sure] if any(fact is each for each in first)]
        for fact in first[:1]:
            self._state(fact)
        for place, (exchange, fact) in enumerate(zip_longest(exchanges, first[1:])):
            if exchange:
                waits = place >= _BEST and self._block.heading_of(exchange.matched) != DOCUMENTS
                self._take(exchange, self._short if waits else math.inf, is_best=place < _BEST)
            if fact:
                self._state(fact)
        for exchange in exchanges:
            self._take(exchange)
        for fact in facts:
            self._state(fact, is_spare=True)
        self._drop_repeats(facts, keeping={each.matched.id for each in exchanges[:_BEST]})

    def _take(self, exchange: Exchange, most: float = math.inf, *, is_best: bool = False) -> None:
        """If a line and its later words cannot both fit, the later words stay."""
        own = [exchange.matched]
        if not (exchange.companions or is_best) and _says_no_more(exchange.matched, self._stated):
            self._buy(self._later_than(own), most=most)
            return
        whole = [*own, *exchange.companions]
        most = math.inf if self._block.is_overview else most
        for wanted in (whole, own):
            if self._buy([*wanted, *self._later_than(wanted)], most=most):
                return
        for later in self._later_than(own) if is_best else ():
            self._buy([later, *self._later_than([later])])

    def _state(self, fact: RecalledFact, *, is_spare: bool = False) -> None:
        block = self._block
        if any(fact is each for each in block.facts):
            return
        is_implied = fact.fact_id in self._shown or (is_spare and self._is_quoted(fact))
        entity = block.entity_line(anchor(fact))
        own = [block.facts_heading, *([ENTITIES, entity] if entity else [])]
        later = [
            e for i in (fact.fact_id, *fact.source_message_ids) for e in self._later.get(i, ())
        ]
        later += self._later_than(later)
        if is_implied:
            self._buy(later)
            block.implied.add(fact.fact_id)
        elif self._buy(later, [block.line(fact)], [SHARED] if fact.dataset else own):
            self._stated.append(fact)
        else:
            if not block.facts:
                self._buy(later)
            return
        block.facts.append(fact)

    def _drop_repeats(self, ranked: Sequence[RecalledFact], keeping: set[UUID]) -> None:
        """An excerpt may have come after a fact that it says again, or the other way round. The
        best ones stay beside a triple, which has lost the writer's own spelling."""
        block, places = self._block, {fact.fact_id: at for at, fact in enumerate(ranked)}
        block.facts.sort(key=lambda fact: places[fact.fact_id])
        block.implied.update(f.fact_id for f in block.facts if is_quote(f) and self._is_quoted(f))
        stated = [fact for fact in self._stated if fact.fact_id not in block.implied]
        stated += block.profile.facts
        beside = {(e.place[0], e.place[1] + s) for e in block.excerpts if e.place for s in (-1, 1)}
        block.excerpts = [
            e
            for e in block.excerpts
            if e.id in keeping or e.place in beside or not _says_no_more(e, stated)
        ]

    def _is_quoted(self, fact: RecalledFact) -> bool:
        said = parts_of(fact.object)[0] if is_quote(fact) else fact.source_quote or "\0"
        said = one_line(said).strip("… ")
        return any(said in each.text for each in self._block.excerpts)

    def _later_than(self, excerpts: Sequence[Excerpt]) -> list[Excerpt]:
        """Their later words, and the later words on those."""
        found = {excerpt.id: excerpt for excerpt in excerpts}
        waiting = list(excerpts)
        for excerpt in waiting:
            new = [each for each in self._later.get(excerpt.id, ()) if each.id not in found]
            found.update((each.id, each) for each in new)
            waiting += new
        return waiting[len(excerpts) :]

    def _buy(
        self,
        excerpts: Sequence[Excerpt],
        lines: Sequence[str] = (),
        headings: Sequence[str] = (),
        most: float = math.inf,
    ) -> bool:
        block = self._block
        new = list({each.id: each for each in excerpts if each.id not in self._shown}.values())
        if not (new or lines):
            return True
        for kind, limit in self._most.items():
            if sum(each.kind == kind for each in (*block.excerpts, *new)) > limit:
                return False
        lines = [*lines, *map(excerpt_line, new)]
        if not self._budget.may_fit(lines, most):
            return False
        gaps = sum(self._gaps(each, [*block.excerpts, *new[:at]]) for at, each in enumerate(new))
        if bought := self._budget.buy(
            [*lines, *[GAP] * gaps],
            [CONTEXT_INTRO, *headings, *map(block.heading_of, new)],
            most,
        ):
            block.excerpts += new
            self._shown.update(each.id for each in new)
        return bought

    def _gaps(self, excerpt: Excerpt, others: Sequence[Excerpt]) -> int:
        """The most marks of skipped turns that it can add: one in its day, and one beyond it."""
        if excerpt.place is None:
            return 0
        (thread, number), day = excerpt.place, excerpt.said_at.date()
        beside = (thread, number - 1), (thread, number + 1)
        near = [o for o in others if o.said_at.date() == day or (o.place and o.place[0] == thread)]
        if any(other.place in beside for other in near):
            return 0
        return len({o.said_at.date() == day for o in near if self._block.has_gap(o, excerpt)})


def _says_no_more(excerpt: Excerpt, facts: Sequence[RecalledFact]) -> bool:
    own = [fact for fact in facts if excerpt.id in fact.source_message_ids]
    if not own or excerpt.remarks:
        return False
    told = {term for f in own for term in terms(f"{f.subject} {f.statement}")}
    return len(set(terms(excerpt.text)) - told) <= _SPARE_TERMS
