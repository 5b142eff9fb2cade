"""Finds the known facts that a sentence may have changed.

It only proposes. `app/memory/extraction/endings.py` decides whether the words end them.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache

from app.extractor.local.frames import ROLE
from app.extractor.local.statements import Sentence
from app.extractor.protocols import KnownFact
from app.extractor.tagger.features import Preceding
from app.extractor.tagger.labels import Act, Topic
from app.extractor.tagger.tagging import Clause, Tagger
from app.text import predicates
from app.text.doses import DOSE
from app.text.people import INTRODUCES, Person, is_pronoun
from app.text.places import is_place, lies_within
from app.text.terms import terms

# How alike two texts are in meaning, as a cosine.
Nearness = Callable[[str, str], float]

_SURE = 0.9
_WITHDRAWN = 0.7
# The least cosine between a withdrawal and the request that it takes back in other words.
_SAME_REQUEST = 0.2
_TOPICS = {
    "lives in": Topic.HOME,
    "works at": Topic.EMPLOYER,
    "works as": Topic.JOB,
    "is allergic to": Topic.ALLERGY,
    "takes": Topic.MEDICATION,
    "drives": Topic.VEHICLE,
    "uses": Topic.TOOL,
    "likes": Topic.LIKE,
}
# The tagger tells the topics of a line apart only loosely.
_ALIKE = (
    {Topic.EMPLOYER, Topic.JOB},
    {Topic.HOBBY, Topic.ROUTINE, Topic.LIKE},
    {Topic.OWNS, Topic.TOOL, Topic.VEHICLE},
    {Topic.HEALTH, Topic.ACCESS, Topic.PASSING},
    {Topic.MEDICATION, Topic.PASSING},
    {Topic.PET, Topic.PARTNER},
)
# What may have changed one of these is shown beside it, however unsure the tagger is.
_VITAL = (Topic.MEDICATION, Topic.ALLERGY, Topic.DIET)
# People have one of these at a time, and so can end it without saying which.
_ONE_AT_A_TIME = (Topic.HOME, Topic.EMPLOYER, Topic.PARTNER, Topic.VEHICLE)
_NAMED_IN_PART = (*_ONE_AT_A_TIME, Topic.PET, Topic.OWNS, Topic.TOOL, Topic.MEDICATION)
_ANOTHER_MEDICINE = re.compile(
    r"\b(?:dos(?:e|age)|instead|chang|switch|me off|old (?:pill|tab|med)"
    r"|(?:to|on) \d{1,4}(?![,\d]))",
    re.IGNORECASE,
)
_MEDICAL = re.compile(r"\b(?:pill|tab|med|dos|allerg|doc|gp\b|diet|eat)|\d ?m[cg]", re.IGNORECASE)
_PRESCRIBER = re.compile(r"\b(?:dr|doc|doctor|gp|nurse|consultant|\w+ist)\b", re.IGNORECASE)
_POINTS_BACK = re.compile(r"\b(?:them|those|it|that)\W*$", re.IGNORECASE)
_PATIENT = re.compile(rf"\b(?:(?i:{ROLE})\b|[A-Z])")
_FILLER = frozenset(
    terms("always never please answer reply give stop use put keep thing every time want need")
)


@dataclass(frozen=True)
class _Told:
    """One thing that a known fact says."""

    act: Act
    topic: Topic
    value: frozenset[str]
    who: frozenset[str]


@dataclass
class Changes:
    # Those whose value the sentence names as over.
    replaces: list[KnownFact] = field(default_factory=list)
    # Those that it may be about.
    doubts: list[KnownFact] = field(default_factory=list)

    @property
    def facts(self) -> list[KnownFact]:
        return self.replaces + self.doubts


class ChangeFinder:
    """For one window."""

    def __init__(self, tagger: Tagger, nearness: Nearness | None) -> None:
        self._nearness = nearness
        self._clauses = cache(lambda text, reply: tagger.tag(text, Preceding(reply=reply)).clauses)

    def changes(self, sentence: Sentence, facts: Sequence[KnownFact], before: str = "") -> Changes:
        """`before` is the writer's sentence before it, which may say what "them" means."""
        found = Changes()
        earlier = [fact for fact in facts if (fact.quote or "\0") not in sentence.text]
        for clause in sentence.clauses:
            if clause.worth < (_WITHDRAWN if clause.act is Act.WITHDRAW else _SURE) and not (
                clause.topic in _VITAL and (clause.old_values or _MEDICAL.search(sentence.text))
            ):
                continue
            said = sentence.text_of(clause)
            if clause.act is Act.WITHDRAW:
                self._withdrawal(
                    said if not _POINTS_BACK.search(said) else f"{before} {said}",
                    earlier,
                    found,
                    is_sure=clause.worth >= _SURE,
                )
            elif clause.act is not Act.REQUEST:
                self._change(clause, said, earlier, found)
        return found

    def clauses_of(self, fact: KnownFact) -> Sequence[Clause]:
        """A quote is tagged again, which is rarely needed and spares storing its tags."""
        return self._clauses(*predicates.parts_of(fact.object))

    def _withdrawal(
        self, said: str, facts: Sequence[KnownFact], found: Changes, *, is_sure: bool
    ) -> None:
        requests = [fact for fact in facts if fact.predicate == predicates.REQUEST]
        words = set(terms(said)) - _FILLER
        shared = {request: len(words & set(terms(request.object))) for request in requests}
        if any(shared.values()):
            named = max(reversed(requests), key=shared.__getitem__)
            (found.replaces if is_sure else found.doubts).append(named)
        elif len(requests) == 1:
            found.doubts += requests
        elif requests and self._nearness:
            near = {request: self._nearness(said, request.object) for request in requests}
            nearest = max(near, key=near.__getitem__)
            found.doubts += [nearest] * (near[nearest] >= _SAME_REQUEST)

    def _change(
        self, clause: Clause, said: str, facts: Sequence[KnownFact], found: Changes
    ) -> None:
        is_over, who, new = (
            clause.act is Act.END,
            _whose(clause),
            _terms([DOSE.sub(" ", each) for each in clause.values]),
        )
        old = _terms(clause.old_values)
        if clause.topic is Topic.MEDICATION and re.search(r"\d", said) and not is_over:
            old |= set(terms(DOSE.sub(" ", " ".join(clause.values))))  # another dose of the same
        if is_over and clause.topic in (Topic.PET, Topic.PARTNER):
            old, who = old | who, frozenset()
        is_rival = clause.topic in (Topic.HOME, Topic.EMPLOYER) and clause.act is Act.FACT
        # "Upped my dose to 75", and "she has put me on another one instead".
        is_dose = clause.topic is Topic.MEDICATION and bool(
            _ANOTHER_MEDICINE.search(said) or (DOSE.search(said) and not old)
        )
        if not (is_over or old or is_rival or is_dose):
            return
        named, unnamed = [], []
        for fact in facts:
            shares_a_word = not old.isdisjoint(terms(fact.object))
            is_known = fact.predicate in _TOPICS or INTRODUCES.fullmatch(fact.predicate)
            if not (shares_a_word or is_known or (fact.is_constraint and clause.topic in _VITAL)):
                continue
            told = self._told(fact)
            alike = [each for each in told if _is_alike(each, clause, who)]
            # "On 50mg" may have the name of its medicine in the sentence before it.
            is_its_dose = is_dose and shares_a_word and DOSE.search(fact.object) and len(told) <= 1
            if is_its_dose and all(not each.value for each in told):
                told = alike = [_Told(Act.CONSTRAINT, Topic.MEDICATION, old, who)]
            if shares_a_word and any(_is_named(each, old) for each in alike):
                whole = all(_is_named(each, old) for each in told)
                (found.replaces if whole and clause.worth >= _SURE else found.doubts).append(fact)
                named.append(fact)
            elif any(each.topic is clause.topic and not each.value & new for each in alike):
                unnamed.append(fact)
        if named:
            return
        if is_rival:
            found.doubts += [fact for fact in unnamed if _is_rival(clause, fact)]
        elif (
            is_dose
            or (is_over and clause.topic in _VITAL)
            or (is_over and clause.topic in _ONE_AT_A_TIME and not clause.old_values)
        ):
            found.doubts += unnamed

    def _told(self, fact: KnownFact) -> list[_Told]:
        if fact.predicate == predicates.REQUEST:
            return []
        if predicates.is_quote(fact):
            return [each for clause in self.clauses_of(fact) for each in _told_by(clause)]
        value = _terms([fact.object])
        who = _terms([fact.subject]) - {"user"}
        if role := INTRODUCES.fullmatch(fact.predicate):
            return [_Told(Act.FACT, _topic_of_role(role[1]), value | _terms([role[1]]), who)]
        if fact.predicate in _TOPICS:
            return [_Told(Act.FACT, _TOPICS[fact.predicate], value, who)]
        clauses = self._clauses(f"My sister {fact.predicate} {fact.object}", "")
        return [_Told(Act.FACT, clause.topic, value, who) for clause in clauses[-1:]]


def _terms(phrases: Sequence[str]) -> frozenset[str]:
    return frozenset(term for phrase in phrases if not is_pronoun(phrase) for term in terms(phrase))


def _whose(clause: Clause) -> frozenset[str]:
    """Whoever changes a dose, such as "Dr Lee" or "the clinic", is not the one who takes it."""
    if clause.topic is not Topic.MEDICATION:
        return _terms(clause.who)
    return _terms(
        [who for who in clause.who if _PATIENT.search(who) and not _PRESCRIBER.search(who)]
    )


def _told_by(clause: Clause) -> list[_Told]:
    if clause.act in (Act.END, Act.EVENT, Act.REQUEST, Act.WITHDRAW):
        return []
    if clause.topic in (Topic.PET, Topic.PARTNER):
        return [_Told(clause.act, clause.topic, _terms(clause.who + clause.values), frozenset())]
    values = [
        _terms([DOSE.sub(" ", value)]) for value in clause.values if not DOSE.fullmatch(value)
    ]
    return [
        _Told(clause.act, clause.topic, value, _whose(clause)) for value in values or [frozenset()]
    ]


def _topic_of_role(role: str) -> Topic:
    person = Person(role, role)
    return Topic.PET if person.is_pet else Topic.PARTNER if person.is_partner else Topic.PERSON


def _is_alike(told: _Told, clause: Clause, who: frozenset[str]) -> bool:
    """The same kind of thing, of the same person."""
    topics = {told.topic, clause.topic}
    return (
        told.act is not Act.PLAN
        and (
            len(topics) == 1
            or (clause.topic is Topic.MISC and told.topic not in _VITAL)
            or any(topics <= line for line in _ALIKE)
        )
        and (who == told.who or bool(who & told.who))
    )


def _is_named(told: _Told, old: frozenset[str]) -> bool:
    """ "The Fiat" names a Fiat 500, but milk is not oat milk."""
    ours, theirs = ({term for term in each if not term[0].isdigit()} for each in (told.value, old))
    is_part = told.topic in _NAMED_IN_PART and (theirs <= ours or ours <= theirs)
    return bool(ours and theirs) and (ours == theirs or is_part)


def _is_rival(clause: Clause, fact: KnownFact) -> bool:
    """Another town is a rival. "The new flat" is not, nor is the town's country."""
    if clause.topic is Topic.EMPLOYER:
        return bool(clause.values)
    return any(
        is_place(value) and not (lies_within(value, fact.object) or lies_within(fact.object, value))
        for value in clause.values
    )
