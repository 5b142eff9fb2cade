"""Proposes the facts of a window without a language model.

The tagger says which clauses are worth remembering and what they are about. Where the parser reads
an exact triple off such a clause, that is kept. People and corrections are then settled against
the earlier turns and the facts that are known.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from app.providers.local import corrections, subjects
from app.providers.local.clause_checks import FIRST_PERSON, is_credible, is_cut_short, is_english
from app.providers.local.dialogue import Dialogue
from app.providers.local.english.parser import Parser
from app.providers.local.medicines import as_taken
from app.providers.local.statements import Introduction, Statement
from app.providers.local.tagger.labels import Act, Topic
from app.providers.local.tagger.tagging import TaggedClause, Tagger, Tagging
from app.providers.local.topics import Setting, statements_of
from app.providers.protocols import Background, Proposal, Turn
from app.text.doses import DOSE
from app.text.lexicon import PETS
from app.text.mood import is_asserted
from app.text.places import is_place
from app.text.terms import terms
from app.text.voice import blanked

# The tagger must give the words of a parsed triple at least this worth.
_WORTH = 0.3
# Said outright in a short sentence, these need no word from the tagger.
_CORE = ("lives in", "works at", "is named", "is allergic to")
_PLAIN_WORDS = 8
_VERY_SURE = 0.85
_DENIAL = re.compile(r"does not|is not|cannot|used to")


class Extractor:
    def __init__(self, parser: Parser, tagger: Tagger) -> None:
        self._parser = parser
        self._tagger = tagger

    def propose(self, turns: Sequence[Turn], background: Background) -> list[Proposal]:
        dialogue = Dialogue(background)
        for turn in turns:
            if reading := background.readings.get(turn.number):
                own = blanked(turn.text, reading.foreign)
                dialogue.begin(turn, own)
                for found in self._read(dialogue, reading.tags):
                    dialogue.take(found)
            dialogue.end(turn)
        return dialogue.proposals

    def _read(self, dialogue: Dialogue, tags: Tagging) -> Iterator[Statement | Introduction]:
        """In the order of the text, so that each is settled knowing those before it."""
        own = dialogue.own
        clauses = [c for c in tags.clauses if is_credible(c, dialogue.text[c.start : c.end])]
        if not dialogue.question and not is_english(own, self._parser.is_common):
            return
        endings = [
            *corrections.taken_back(own, dialogue.facts, dialogue.just_said),
            *corrections.called_off(own, dialogue.facts),
            *corrections.losses(own, dialogue.people, dialogue.facts, dialogue.recent(0)),
        ]
        yield from endings
        if (
            (span := corrections.meant(own))
            and len(dialogue.just_said) == 1
            and not DOSE.search(dialogue.just_said[0].object)
        ):
            dialogue.put_right(dialogue.just_said[0], own[slice(*span)], *span)
            return
        if slip := corrections.slip(own, dialogue.just_said):
            fact, value, (start, end) = slip
            dialogue.put_right(fact, value, start, end)
            endings.append(Statement(start, end, None, "", ""))
        clauses = [
            c for c in clauses if not any(ending.overlaps(c.start, c.end) for ending in endings)
        ]
        parsed = [
            found
            for found in self._parser.read(
                own,
                dialogue.today,
                lambda start, end: tags.has_worth(start, end, _WORTH) or _is_plain(own, start, end),
            )
            if not any(ending.overlaps(found.start, found.end) for ending in endings)
            and self._is_borne_out(found, tags, clauses, own)
        ]
        triples = [found for found in parsed if isinstance(found, Statement)]
        steps: list[Statement | Introduction | TaggedClause] = [*parsed, *clauses]
        for step in sorted(steps, key=lambda step: (step.end, not isinstance(step, Introduction))):
            read = (
                self._clause(dialogue, step, triples) if isinstance(step, TaggedClause) else [step]
            )
            for found in read:
                if isinstance(found, Introduction):
                    if not (found.who.role in PETS and corrections.tells_of_a_death(own)):
                        yield found
                elif not corrections.is_denial(own, found):
                    yield from self._completed(dialogue, found, clauses)

    def _is_borne_out(
        self,
        found: Statement | Introduction,
        tags: Tagging,
        clauses: Sequence[TaggedClause],
        own: str,
    ) -> bool:
        if isinstance(found, Introduction):
            return True
        value = set(terms(found.value))
        if (
            found.kind == "state"
            and not found.value_type
            and is_cut_short(found.value, own[found.start : found.end])
        ):
            return False
        if found.kind != "end":
            for clause in (c for c in clauses if found.overlaps(c.start, c.end)):
                if clause.act in (Act.REQUEST, Act.WITHDRAW) and not value.isdisjoint(
                    terms(own[clause.start : clause.end])
                ):
                    return False
                if (
                    found.kind != "event"
                    and any(terms(old) and set(terms(old)) <= value for old in clause.old_values)
                    and not _DENIAL.match(found.predicate)
                ):
                    return False
        if found.predicate == "is named" and not re.search(
            r"name|call", own[found.start : found.end], re.I
        ):
            # "I'm Jain" has the shape of an introduction.
            return any(c.topic is Topic.NAME and found.overlaps(c.start, c.end) for c in clauses)
        if found.predicate == "lives in" and found.kind != "end" and not is_place(found.value):
            # "We moved to Postgres" and "I live in denial" are no homes.
            dwelling = re.match(r"(?:an?|the|their) ", found.value)
            if found.kind == "change" or not (dwelling or found.value[0].isupper()):
                return False
        if (
            found.predicate in _CORE
            and _is_plain(own, found.start, found.end)
            and (found.value_type or found.predicate != "works at")
        ):
            return True
        if _is_plain(own, found.start, found.end) and tags.has_worth(
            found.start, found.end, _WORTH
        ):
            return True
        return tags.worth_of(found.start, found.end, value) >= _WORTH

    def _clause(
        self, dialogue: Dialogue, clause: TaggedClause, parsed: Sequence[Statement]
    ) -> Iterator[Statement | Introduction]:
        own, text = dialogue.own, dialogue.text
        said = text[clause.start : clause.end]
        if clause.act in (Act.REQUEST, Act.WITHDRAW):
            yield from corrections.withdrawn(clause, said, dialogue.facts, self._tagger.similarity)
            yield from statements_of(clause, None, Setting(text, "", dialogue.today))
            return
        people = subjects.people_in(dialogue, clause, self._parser.is_common)
        if clause.act is not Act.END:
            yield from (
                Introduction(clause.start, clause.end, who)
                for who in people
                if who.name or who.role
            )
        if (
            clause.act is Act.FACT
            and clause.topic in subjects.ABOUT_PEOPLE
            and any(who.name and who.role for who in people)
        ):
            return
        if not is_asserted(own, clause.start, clause.end):
            return
        covered = {
            term
            for s in parsed
            if s.overlaps(clause.start, clause.end) and not (s.needs_known_subject and people)
            for term in terms(f"{s.predicate} {s.value}")
        }
        values = tuple(
            v for v in clause.values if len(covered & set(terms(v))) < 0.6 * len(set(terms(v)))
        )
        is_parsed = bool(covered) and not values
        if not is_parsed and (
            fix := corrections.corrected(own, clause, dialogue.facts, dialogue.just_said)
        ):
            dialogue.put_right(*fix, clause.start, clause.end)
            return
        answers = dialogue.is_answered_at(clause.start)
        about = people[0] if people else None
        if not people and not FIRST_PERSON.search(said):
            about = dialogue.asked_about() if answers else subjects.carried_on(dialogue, clause)
        if about and clause.topic is Topic.NAME and about.name:
            return
        if clause.topic is Topic.TOOL and any(map(dialogue.people.called, clause.values)):
            return
        setting = Setting(text, dialogue.question if answers else "", dialogue.today)
        for statement in statements_of(
            replace(clause, values=values or clause.values), about, setting
        ):
            if statement.kind == "end" or not is_parsed:
                yield statement

    def _completed(
        self, dialogue: Dialogue, found: Statement, clauses: Sequence[TaggedClause]
    ) -> Iterator[Statement]:
        if re.fullmatch(r"works in|\w+s for", found.predicate) and any(
            c.topic is Topic.EMPLOYER and any(v[0].isupper() and v in found.value for v in c.values)
            for c in clauses
            if found.overlaps(c.start, c.end) and c.topic_confidence > _VERY_SURE
        ):
            found = replace(found, predicate="works at", value_type="ORG")
        if found.kind != "end":
            value = set(terms(found.value))
            constraints = (
                c for c in clauses if c.act is Act.CONSTRAINT and found.overlaps(c.start, c.end)
            )
            if any(value & set(terms(dialogue.text[c.start : c.end])) for c in constraints):
                found = replace(found, is_constraint=found.kind != "event")
            yield from corrections.set_aside(dialogue.own, found, dialogue.facts)
        if found.predicate == "takes" and found.kind != "end":
            taken = as_taken(found.value, dialogue.own, dialogue.facts, self._parser.is_common)
            yield from [replace(found, value=taken)] if taken else []
        else:
            yield found


def _is_plain(own: str, start: int, end: int) -> bool:
    return bool(FIRST_PERSON.match(own, start)) and len(own[start:end].split()) <= _PLAIN_WORDS
