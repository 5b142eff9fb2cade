"""Writes the profile, which is the part of the block that is the same for every query."""

import math
from collections import Counter
from dataclasses import dataclass, field
from uuid import UUID

from app.memory.briefs.schemas import BriefRead
from app.memory.facts.names import USER
from app.memory.notes.schemas import NoteRead
from app.memory.recall.context.budget import Budget, as_text
from app.memory.recall.context.lines import Mask, changing_line, dates_of, excerpt_line, fact_line
from app.memory.recall.context.records import record_excerpt
from app.memory.recall.retrieval.profile import by_urgency, is_vital, with_later_words
from app.memory.recall.schemas import Profile, RecalledFact, RecalledRecord
from app.text.cleaning import clip, one_line
from app.text.private import without_private
from app.text.recalled import (
    BRIEFS,
    CONSTRAINTS,
    PINNED,
    PROFILE,
    PROFILE_INTRO,
    RECORD_STATES,
    REQUESTS,
    REQUESTS_INTRO,
)

# The headings in order, each with what a warning calls its lines.
_SECTIONS = {
    PROFILE: "facts on who the user is",
    CONSTRAINTS: "other constraints",
    REQUESTS: "standing requests",
    PINNED: "pinned notes",
    RECORD_STATES: "records",
    BRIEFS: "briefs",
}
_VITAL = "allergies or medicines"
# The profile's share of a budget, and its tokens when there is none.
_SHARE = 0.4
_TOKENS = 600
_PINNED_CHARS = 400
# Briefs have a share of their own, after the profile.
_BRIEFS_SHARE = 0.4
_QUESTION_CHARS = 200


@dataclass
class ProfileBlock:
    shown: Profile = field(default_factory=Profile)
    # By heading.
    lines: dict[str, list[str]] = field(default_factory=dict)
    ids: set[UUID] = field(default_factory=set)
    # How many lines of each kind did not fit.
    cut: Counter[str] = field(default_factory=Counter)

    @property
    def facts(self) -> list[RecalledFact]:
        return [*self.shown.identity, *self.shown.constraints, *self.shown.requests]

    def text(self) -> str:
        sections = [[each, *self.lines[each]] for each in _SECTIONS if each in self.lines]
        return as_text(REQUESTS_INTRO if REQUESTS in self.lines else PROFILE_INTRO, sections)

    def warnings(self) -> list[str]:
        cut = ", ".join(f"{kind} ({count})" for kind, count in self.cut.items())
        return [f"The profile did not fit. Left out: {cut}. Raise maxTokens."] if cut else []


def pack_profile(
    profile: Profile, max_tokens: int | None, mask: Mask, *, masks_fields: bool
) -> ProfileBlock:
    """Allergies and medicines may take more than the profile's share, up to the whole budget."""
    block, together = ProfileBlock(), with_later_words(profile.constraints)
    kept, requests = block.shown, {fact.fact_id for fact in profile.requests}
    budget = Budget(max_tokens or 10 * _TOKENS)
    reserved = budget.left - (max_tokens * _SHARE if max_tokens else _TOKENS)
    intro = REQUESTS_INTRO if requests else PROFILE_INTRO

    def add(heading: str, line: str, *, vital: bool = False) -> bool:
        # What is less urgent does not get the room that an allergy just missed.
        most = budget.left if vital else 0 if block.cut[_VITAL] else budget.left - reserved
        if fits := budget.buy([line], [intro, heading], most):
            block.lines.setdefault(heading, []).append(line)
        else:
            block.cut[_VITAL if vital else _SECTIONS[heading]] += 1
        return fits

    seen: set[UUID] = set()
    for item in by_urgency(profile):
        if isinstance(item, NoteRead):
            if add(PINNED, _note_line(item, mask)):
                kept.notes.append(item)
        elif isinstance(item, RecalledRecord):
            excerpt = record_excerpt(item, mask=masks_fields)
            if add(RECORD_STATES, excerpt_line(excerpt)):
                kept.records.append(item)
                # If it was cut, a query may still need its other fields.
                block.ids.update(() if excerpt.remarks else [excerpt.id])
        elif item.fact_id in requests:
            whose = "" if item.subject == USER else f"{one_line(item.subject)}: "
            if add(REQUESTS, f"- {whose}{mask(one_line(item.object))}  {dates_of(item)}"):
                kept.requests.append(item)
        elif item.fact_id not in together:
            if add(PROFILE, fact_line(item, mask)):
                kept.identity.append(item)
        elif item.fact_id not in seen:
            facts = together[item.fact_id]
            seen.update(fact.fact_id for fact in facts)
            line = changing_line(facts, mask) if len(facts) > 1 else fact_line(item, mask)
            if add(CONSTRAINTS, line, vital=is_vital(item)):
                kept.constraints += facts
    if profile.more_records:
        block.cut[_SECTIONS[RECORD_STATES]] += profile.more_records
    room = Budget(min(budget.left, max_tokens * _BRIEFS_SHARE) if max_tokens else math.inf)
    headings = [BRIEFS] if block.lines else [intro, BRIEFS]
    for line in (_brief_line(brief, mask) for brief in profile.briefs):
        if not block.cut[_VITAL] and room.buy([line], headings):
            block.lines.setdefault(BRIEFS, []).append(line)
        else:
            block.cut[_SECTIONS[BRIEFS]] += 1
    block.ids |= {fact.fact_id for fact in block.facts} | {note.note_id for note in kept.notes}
    return block


def _note_line(note: NoteRead, mask: Mask) -> str:
    content = without_private(note.content)
    text = mask(f"{note.title}: {content}" if note.title else content)
    return f"- [{note.created_at:%Y-%m-%d}] {clip(one_line(text), _PINNED_CHARS)}"


def _brief_line(brief: BriefRead, mask: Mask) -> str:
    question = clip(one_line(mask(brief.question)), _QUESTION_CHARS)
    return f"- [{brief.refreshed_at:%Y-%m-%d}] Q: {question} A: {one_line(brief.answer or '')}"
