"""Writes the context block, within a token budget."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain, zip_longest

from app.kit import clock
from app.memory.facts.names import USER
from app.memory.facts.schemas import FactRead
from app.memory.recall.excerpts import Excerpt
from app.memory.recall.schemas import Group, RecalledFact
from app.text.cleaning import one_line
from app.text.own_words import CONTEXT_INTRO
from app.text.tokens import count_tokens

_FACTS = "# FACTS [subject predicate object  (valid: from – to)]"
_ENTITIES = "# ENTITIES"
_EXCERPTS = "# EXCERPTS"


@dataclass
class Block:
    facts: list[RecalledFact] = field(default_factory=list)
    excerpts: list[Excerpt] = field(default_factory=list)
    # Types by name, for the anchors that are stored entities.
    entity_types: Mapping[str, str] = field(default_factory=dict)

    def text(self) -> str:
        sections = [[CONTEXT_INTRO]] if self.facts or self.excerpts else []
        if self.facts:
            groups = _by_anchor(self.facts)
            lines = [fact_line(fact) for facts in groups.values() for fact in facts]
            sections.append([_FACTS, *lines])
            if entities := [line for name in groups if (line := self.entity_line(name))]:
                sections.append([_ENTITIES, *entities])
        if self.excerpts:
            sections.append([_EXCERPTS, *map(_excerpt_line, self.excerpts)])
        return "\n\n".join("\n".join(section) for section in sections)

    def groups(self) -> list[Group]:
        return [
            Group(entity_name=name, group_relevance=facts[0].relevance_score, facts=facts)
            for name, facts in _by_anchor(self.facts).items()
        ]

    def statements(self) -> list[str]:
        """The block's lines as sentences, for a synthesis."""
        facts = [
            f"{fact.subject} {fact.predicate} {fact.object} ({_day(fact.valid_at, fact)})"
            for fact in self.facts
        ]
        return facts + [
            f'{excerpt.speaker} said on {excerpt.said_at:%Y-%m-%d}: "{excerpt.text}"'
            for excerpt in self.excerpts
            if excerpt.remark is None
        ]

    def entity_line(self, name: str) -> str | None:
        listed = name != USER and name in self.entity_types
        return f"- {one_line(name)} ({self.entity_types[name]})" if listed else None


def pack(
    facts: Sequence[RecalledFact],
    excerpts: Sequence[Excerpt],
    entity_types: Mapping[str, str],
    max_tokens: int | None,
) -> Block:
    """Take facts and excerpts in turn, best first, passing over any that would not fit."""
    whole = Block(list(facts), list(excerpts), entity_types)
    if max_tokens is None or count_tokens(whole.text()) <= max_tokens:
        return whole
    block = Block(entity_types=entity_types)
    # Counts of single lines add up to no less than the count of the block that they make.
    left = max_tokens - count_tokens(CONTEXT_INTRO)
    paid: set[str] = set()
    for item in filter(None, chain.from_iterable(zip_longest(facts, excerpts))):
        if isinstance(item, Excerpt):
            line, shared = _excerpt_line(item), ["\n" + _EXCERPTS]
        else:
            entity = block.entity_line(anchor(item))
            line, shared = fact_line(item), ["\n" + _FACTS]
            shared += ["\n" + _ENTITIES, entity] if entity else []
        cost = sum(count_tokens("\n" + text) for text in {line, *shared} - paid)
        if cost <= left:
            left -= cost
            paid.update(shared)
            if isinstance(item, Excerpt):
                block.excerpts.append(item)
            else:
                block.facts.append(item)
    return block


def anchor(fact: FactRead) -> str:
    return fact.object if fact.object_is_entity else fact.subject


def _by_anchor(facts: Sequence[RecalledFact]) -> dict[str, list[RecalledFact]]:
    groups: dict[str, list[RecalledFact]] = {}
    for fact in facts:
        groups.setdefault(anchor(fact), []).append(fact)
    return groups


def _day(moment: datetime, fact: FactRead) -> str:
    return clock.at_offset(moment, fact.utc_offset).date().isoformat()


def fact_line(fact: FactRead) -> str:
    until = _day(fact.valid_until, fact) if fact.valid_until else "present"
    triple = " ".join(map(one_line, (fact.subject, fact.predicate, fact.object)))
    return f"- {triple}  (valid: {_day(fact.valid_at, fact)} – {until})"


def _excerpt_line(excerpt: Excerpt) -> str:
    remark = f"  ({excerpt.remark})" if excerpt.remark else ""
    return f"- [{excerpt.said_at:%Y-%m-%d}] {excerpt.speaker}: {excerpt.text}{remark}"
