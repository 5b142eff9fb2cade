"""Lays out the part of the block that was found for the query."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from uuid import UUID

from app.memory.facts.names import USER
from app.memory.recall.context.budget import as_text
from app.memory.recall.context.lines import (
    Excerpt,
    Mask,
    excerpt_line,
    fact_line,
    sentence_of,
    start_of,
)
from app.memory.recall.context.profile_block import ProfileBlock
from app.memory.recall.ranking.facts import anchor
from app.memory.recall.schemas import Group, RecalledFact
from app.memory.sources.documents import PASSAGES
from app.memory.sources.records import RECORDS
from app.text.cleaning import one_line
from app.text.recalled import (
    CONTEXT_INTRO,
    DOCUMENTS,
    EXCERPTS,
    GAP,
    OVERVIEW,
    RECORD_STATES,
    SHARED,
)

FACTS = "# FACTS"
TRIPLES = "# FACTS [subject predicate object  (valid: from – to)]"
ENTITIES = "# ENTITIES"


@dataclass
class Block:
    profile: ProfileBlock
    mask: Mask
    # Types by name, for the anchors that are stored entities.
    entity_types: Mapping[str, str]
    # These come first: what is from the time that was asked about, and the summaries that open it.
    leading: Collection[UUID]
    is_overview: bool
    # Memory Soda's layout: triples and their entities, in place of sentences.
    has_triples: bool
    facts: list[RecalledFact] = field(default_factory=list)
    # Those of `facts` that have no line of their own, since another line says them.
    implied: set[UUID] = field(default_factory=set)
    excerpts: list[Excerpt] = field(default_factory=list)
    _lines: dict[UUID, str] = field(default_factory=dict)

    def turn_text(self) -> str:
        stated = [fact for fact in self.facts if fact.fact_id not in self.implied]
        sections = []
        if groups := _by_anchor([fact for fact in stated if fact.dataset is None]):
            sections.append(
                [self.facts_heading, *(self.line(f) for g in groups.values() for f in g)]
            )
            if entities := [line for name in groups if (line := self.entity_line(name))]:
                sections.append([ENTITIES, *entities])
        headings = list(map(self.heading_of, self.excerpts))
        for heading in (EXCERPTS, OVERVIEW, SHARED, DOCUMENTS, RECORD_STATES):
            under = [e for e, own in zip(self.excerpts, headings, strict=True) if own == heading]
            lines = [self.line(f) for f in stated if f.dataset and heading == SHARED]
            if heading == DOCUMENTS:
                lines += map(excerpt_line, _in_reading_order(under))
            elif heading == RECORD_STATES:
                lines += map(excerpt_line, under)
            else:
                lines += self._with_gaps(_in_time_order(under, self.leading))
            if lines:
                sections.append([heading, *lines])
        return as_text(CONTEXT_INTRO, sections)

    @property
    def facts_heading(self) -> str:
        return TRIPLES if self.has_triples else FACTS

    def line(self, fact: RecalledFact) -> str:
        if fact.fact_id not in self._lines:
            self._lines[fact.fact_id] = fact_line(fact, self.mask, as_triple=self.has_triples)
        return self._lines[fact.fact_id]

    def heading_of(self, excerpt: Excerpt) -> str:
        if excerpt.kind == PASSAGES.kind:
            return DOCUMENTS
        if excerpt.kind == RECORDS.kind:
            return RECORD_STATES
        return SHARED if excerpt.origin else OVERVIEW if self.is_overview else EXCERPTS

    def has_gap(self, earlier: Excerpt, later: Excerpt) -> bool:
        """Whether the second, shown after the first, could be taken for the turn after it."""
        if not (earlier.place and later.place) or self.heading_of(later) in (OVERVIEW, DOCUMENTS):
            return False
        if earlier.place[0] == later.place[0]:
            return abs(later.place[1] - earlier.place[1]) != 1
        return earlier.said_at.date() == later.said_at.date()

    def _with_gaps(self, excerpts: Sequence[Excerpt]) -> Iterator[str]:
        for at, excerpt in enumerate(excerpts):
            if at and self.has_gap(excerpts[at - 1], excerpt):
                yield GAP
            yield excerpt_line(excerpt)

    def groups(self) -> list[Group]:
        return [
            Group(entity_name=name, group_relevance=facts[0].relevance_score, facts=facts)
            for name, facts in _by_anchor([f for f in self.facts if f.dataset is None]).items()
        ]

    def statements(self) -> list[str]:
        """The user's own lines as sentences, for a synthesis."""
        facts = [
            f"{sentence_of(fact, self.mask).removesuffix('.')} ({start_of(fact)})"
            for fact in self.facts
            if fact.dataset is None
        ]
        records = [
            f"{each.speaker} is now: {each.text} ({each.said_at:%Y-%m-%d})"
            for each in self.excerpts
            if each.kind == RECORDS.kind and each.origin is None
        ]
        return (
            facts
            + records
            + [
                f'{excerpt.speaker} said on {excerpt.said_at:%Y-%m-%d}: "{excerpt.text}"'
                for excerpt in self.excerpts
                if not any(remark.startswith("outdated") for remark in excerpt.remarks)
                and self.heading_of(excerpt) in (EXCERPTS, OVERVIEW)
            ]
        )

    def entity_line(self, name: str) -> str | None:
        listed = self.has_triples and name != USER and name in self.entity_types
        return f"- {self.mask(one_line(name))} ({self.entity_types[name]})" if listed else None


def _in_time_order(excerpts: Sequence[Excerpt], leading: Collection[UUID]) -> list[Excerpt]:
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
    runs.sort(key=lambda run: (not any(e.id in leading for e in run), run[0].said_at))
    return [excerpt for run in runs for excerpt in run]


def _in_reading_order(passages: Sequence[Excerpt]) -> list[Excerpt]:
    """The best document first."""
    placed = [(passage.place, passage) for passage in passages if passage.place]
    documents = list(dict.fromkeys(place[0] for place, _ in placed))
    placed.sort(key=lambda pair: (documents.index(pair[0][0]), pair[0][1]))
    return [passage for _, passage in placed]


def _by_anchor(facts: Sequence[RecalledFact]) -> dict[str, list[RecalledFact]]:
    groups: dict[str, list[RecalledFact]] = {}
    for fact in facts:
        groups.setdefault(anchor(fact), []).append(fact)
    return groups
