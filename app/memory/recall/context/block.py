"""Writes the context block, within a token budget."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import zip_longest
from uuid import UUID

from app.kit import clock
from app.memory.facts.names import USER
from app.memory.facts.schemas import FactRead
from app.memory.notes.schemas import NoteRead
from app.memory.recall.context.excerpts import Excerpt
from app.memory.recall.ranking.facts import anchor
from app.memory.recall.retrieval.profile import in_turns, with_later_words
from app.memory.recall.schemas import Group, Profile, RecalledFact
from app.memory.sources.documents import PASSAGES
from app.text.cleaning import clip, one_line
from app.text.predicates import is_quote
from app.text.private import without_private
from app.text.recalled import (
    CONSTRAINTS,
    CONTEXT_INTRO,
    DOCUMENTS,
    PINNED,
    PROFILE,
    PROFILE_INTRO,
    REQUESTS,
    REQUESTS_INTRO,
    SHARED,
)
from app.text.tokens import count_tokens

_FACTS = "# FACTS [subject predicate object  (valid: from – to)]"
_ENTITIES = "# ENTITIES"
_EXCERPTS = "# EXCERPTS"
_PROFILE_SECTIONS = (PROFILE, CONSTRAINTS, REQUESTS, PINNED)
# The profile's share of a budget, and its tokens when there is none.
_PROFILE_SHARE = 0.4
_PROFILE_TOKENS = 600
_PINNED_CHARS = 400
# After the best few, long exchanges wait, so that one long answer does not crowd out ten facts.
_BEST = 2
_SHORT_SHARE = 0.08
_SHORT_TOKENS = 80
_UNBOUNDED = 2**40


@dataclass
class Block:
    facts: list[RecalledFact] = field(default_factory=list)
    excerpts: list[Excerpt] = field(default_factory=list)
    # Types by name, for the anchors that are stored entities.
    entity_types: Mapping[str, str] = field(default_factory=dict)
    profile: Profile = field(default_factory=Profile)
    # The lines of the profile's sections, by heading.
    profile_lines: dict[str, list[str]] = field(default_factory=dict)
    # The excerpts from the time that was asked about. They come first.
    timely: Collection[UUID] = ()
    mask: Callable[[str], str] = str

    @property
    def profile_ids(self) -> set[UUID]:
        return {
            item.fact_id if isinstance(item, FactRead) else item.note_id
            for item in in_turns(self.profile)
        }

    def stable_text(self) -> str:
        """The profile."""
        sections = [
            [heading, *self.profile_lines[heading]]
            for heading in _PROFILE_SECTIONS
            if heading in self.profile_lines
        ]
        return _joined(_profile_intro(REQUESTS in self.profile_lines), sections)

    def turn_text(self) -> str:
        """What was found for the query."""
        sections = []
        shown = self.profile_ids
        own = [fact for fact in self.facts if fact.fact_id not in shown and fact.dataset is None]
        if groups := _by_anchor(own):
            sections.append(
                [_FACTS, *(self.fact_line(fact) for facts in groups.values() for fact in facts)]
            )
            if entities := [line for name in groups if (line := self.entity_line(name))]:
                sections.append([_ENTITIES, *entities])
        for heading in (_EXCERPTS, SHARED, DOCUMENTS):
            under = [excerpt for excerpt in self.excerpts if _heading(excerpt) == heading]
            in_order = (
                _in_reading_order(under)
                if heading == DOCUMENTS
                else _in_time_order(under, self.timely)
            )
            stated = [fact for fact in self.facts if fact.dataset and heading == SHARED]
            if lines := [*map(self.fact_line, stated), *map(_excerpt_line, in_order)]:
                sections.append([heading, *lines])
        return _joined(CONTEXT_INTRO, sections)

    def fact_line(self, fact: RecalledFact) -> str:
        origin = f"[{one_line(fact.dataset)}] " if fact.dataset else ""
        return f"- {origin}{self._triple(fact)}  {_dates(fact)}"

    def changing_line(self, facts: Sequence[RecalledFact]) -> str:
        """One line, so that the earlier words are never read, or kept, without the later."""
        parts = (f"{self._triple(fact)}  (said: {_start(fact)})" for fact in facts)
        return f"- {'; later, '.join(parts)}"

    def _triple(self, fact: RecalledFact) -> str:
        return self.mask(" ".join(map(one_line, (fact.subject, fact.predicate, fact.object))))

    def groups(self) -> list[Group]:
        return [
            Group(entity_name=name, group_relevance=facts[0].relevance_score, facts=facts)
            for name, facts in _by_anchor([f for f in self.facts if f.dataset is None]).items()
        ]

    def statements(self) -> list[str]:
        """The user's own lines as sentences, for a synthesis."""
        facts = [
            self.mask(f"{fact.subject} {fact.predicate} {fact.object} ({_start(fact)})")
            for fact in self.facts
            if fact.dataset is None
        ]
        return facts + [
            f'{excerpt.speaker} said on {excerpt.said_at:%Y-%m-%d}: "{excerpt.text}"'
            for excerpt in self.excerpts
            if excerpt.remark is None and _heading(excerpt) == _EXCERPTS
        ]

    def entity_line(self, name: str) -> str | None:
        listed = name != USER and name in self.entity_types
        return f"- {self.mask(one_line(name))} ({self.entity_types[name]})" if listed else None


def _profile_intro(has_requests: bool) -> str:
    return REQUESTS_INTRO if has_requests else PROFILE_INTRO


def _joined(intro: str, sections: Sequence[Sequence[str]]) -> str:
    return "\n\n".join(map("\n".join, [[intro], *sections])) if sections else ""


class _Budget:
    """Counts of single lines add up to no less than the count of the block that they make."""

    def __init__(self, tokens: float) -> None:
        self.left = tokens - count_tokens(CONTEXT_INTRO)
        self._paid: set[str] = set()
        self._costs: dict[str, int] = {}

    def _cost(self, line: str) -> int:
        if line not in self._costs:
            self._costs[line] = count_tokens("\n" + line)
        return self._costs[line]

    def buy(self, lines: Sequence[str], shared: Sequence[str], keeping: float = 0) -> bool:
        """`shared` lines, such as headings, are paid for once."""
        if self.left == math.inf:
            return True
        # No token stands for more than four characters, which spares most of the counting.
        if sum(map(len, lines)) > 4 * (self.left - keeping):
            return False
        cost = sum(map(self._cost, [*lines, *set(shared) - self._paid]))
        if cost > self.left - keeping:
            return False
        self.left -= cost
        self._paid.update(shared)
        return True


def pack(
    block: Block,
    profile: Profile,
    facts: Sequence[RecalledFact],
    exchanges: Sequence[Sequence[Excerpt]],
    max_tokens: int | None,
    sure: int,
) -> None:
    """Fill the block: the profile, then facts and exchanges in turn, best first, as they fit.

    An exchange is an excerpt, followed by those that are its question or its answer. Facts
    past the first `sure` get only what the exchanges leave, which hold more of the evidence.
    """
    budget = _Budget(max_tokens or _UNBOUNDED)
    share = max_tokens * _PROFILE_SHARE if max_tokens else _PROFILE_TOKENS
    _pack_profile(block, profile, budget, keeping=max(0, budget.left - share))
    if not max_tokens:
        budget.left = math.inf
    shown = block.profile_ids

    def take(exchange: Sequence[Excerpt], most: float = _UNBOUNDED) -> None:
        """All of it if that fits, or else the excerpt that matched."""
        for wanted in (exchange, exchange[:1]):
            new = [excerpt for excerpt in wanted if excerpt.id not in shown]
            lines = [_excerpt_line(excerpt) for excerpt in new]
            if budget.buy(lines, ["\n" + _heading(e) for e in new[:1]], max(0, budget.left - most)):
                block.excerpts += new
                shown.update(excerpt.id for excerpt in new)
                return

    def state(fact: RecalledFact) -> None:
        entity = block.entity_line(anchor(fact))
        headings = ["\n" + _FACTS, *(["\n" + _ENTITIES, entity] if entity else [])]
        if fact.dataset:
            headings = ["\n" + SHARED]
        if fact.fact_id in shown or budget.buy([block.fact_line(fact)], headings):
            block.facts.append(fact)

    short = (max_tokens or _UNBOUNDED) * _SHORT_SHARE
    for place, (fact, exchange) in enumerate(zip_longest(facts[:sure], exchanges)):
        if fact:
            state(fact)
        if exchange:
            waits = place >= _BEST and _heading(exchange[0]) != DOCUMENTS
            take(exchange, max(short, _SHORT_TOKENS) if waits else _UNBOUNDED)
    for exchange in exchanges:
        take(exchange)
    for fact in facts[sure:]:
        state(fact)


def _pack_profile(block: Block, profile: Profile, budget: _Budget, keeping: float) -> None:
    kept, together = block.profile, with_later_words(profile.constraints)
    intro = "\n" + _profile_intro(bool(profile.requests))
    requests, shown = {fact.fact_id for fact in profile.requests}, set[UUID]()
    for item in in_turns(profile):
        if isinstance(item, NoteRead):
            content = without_private(item.content)
            text = block.mask(f"{item.title}: {content}" if item.title else content)
            line = f"- [{item.created_at:%Y-%m-%d}] {clip(one_line(text), _PINNED_CHARS)}"
            if budget.buy([line], [intro, "\n" + PINNED], keeping):
                block.profile_lines.setdefault(PINNED, []).append(line)
                kept.notes.append(item)
            continue
        facts = together.get(item.fact_id, [item])
        if item.fact_id in requests:
            whose = "" if item.subject == USER else f"{one_line(item.subject)}: "
            line = f"- {whose}{block.mask(one_line(item.object))}  {_dates(item)}"
            heading, section = REQUESTS, kept.requests
        else:
            line = block.changing_line(facts) if len(facts) > 1 else block.fact_line(item)
            is_constraint = item.fact_id in together
            heading, section = (
                (CONSTRAINTS, kept.constraints) if is_constraint else (PROFILE, kept.identity)
            )
        if item.fact_id not in shown and budget.buy([line], [intro, "\n" + heading], keeping):
            block.profile_lines.setdefault(heading, []).append(line)
            section.extend(facts)
            shown.update(fact.fact_id for fact in facts)


def _in_time_order(excerpts: Sequence[Excerpt], timely: Collection[UUID]) -> list[Excerpt]:
    """Turns that followed each other stay together."""
    runs = [[excerpt] for excerpt in excerpts if excerpt.place is None]
    last = None
    for place, excerpt in sorted(
        ((e.place, e) for e in excerpts if e.place), key=lambda pair: pair[0]
    ):
        if last != (place[0], place[1] - 1):
            runs.append([])
        runs[-1].append(excerpt)
        last = place
    runs.sort(
        key=lambda run: (
            run[0].kind != "episode",
            not any(e.id in timely for e in run),
            run[0].said_at,
        )
    )
    return [excerpt for run in runs for excerpt in run]


def _in_reading_order(passages: Sequence[Excerpt]) -> list[Excerpt]:
    """The best document first."""
    placed = [(passage.place, passage) for passage in passages if passage.place]
    documents = list(dict.fromkeys(place[0] for place, _ in placed))
    placed.sort(key=lambda pair: (documents.index(pair[0][0]), pair[0][1]))
    return [passage for _, passage in placed]


def _heading(excerpt: Excerpt) -> str:
    if excerpt.kind == PASSAGES.kind:
        return DOCUMENTS
    return SHARED if excerpt.origin else _EXCERPTS


def _by_anchor(facts: Sequence[RecalledFact]) -> dict[str, list[RecalledFact]]:
    groups: dict[str, list[RecalledFact]] = {}
    for fact in facts:
        groups.setdefault(anchor(fact), []).append(fact)
    return groups


def _day(moment: datetime, fact: FactRead) -> str:
    return clock.at_offset(moment, fact.utc_offset).date().isoformat()


def _start(fact: FactRead) -> str:
    """No more exactly than it was told."""
    day = _day(fact.valid_at, fact)
    forms = {"day": day, "week": f"around {day}", "month": day[:7], "year": day[:4]}
    return forms[fact.valid_at_precision]


def _dates(fact: FactRead) -> str:
    """A quote is not vouched for as true now. It was said, and the reader must know when."""
    if is_quote(fact):
        return f"(said: {_start(fact)})"
    until = "unknown" if fact.doubted_in else "present"
    until = _day(fact.valid_until, fact) if fact.valid_until else until
    return f"(valid: {_start(fact)} – {until})"


def _excerpt_line(excerpt: Excerpt) -> str:
    origin = f"{one_line(excerpt.origin)}: " if excerpt.origin else ""
    if excerpt.kind == PASSAGES.kind:
        return f"- [{origin}{excerpt.speaker}] {excerpt.text}"
    remark = f"  ({excerpt.remark})" if excerpt.remark else ""
    return f"- [{origin}{excerpt.said_at.date()}] {excerpt.speaker}: {excerpt.text}{remark}"
