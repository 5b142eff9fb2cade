"""What the local extractor keeps in mind as it reads a window: the last turns, the people and the
facts. It turns each statement into a proposal about one definite subject."""

import re
from dataclasses import replace
from datetime import date, timedelta

from app.providers.local.statements import Introduction, Statement
from app.providers.protocols import Background, KnownFact, Proposal, Turn
from app.text import predicates
from app.text.lexicon import HOUSEHOLD, PETS
from app.text.people import Mention, People, Person
from app.text.splitting import sentences
from app.text.voice import blanked, framed_spans

# "She" and "that" look back this many turns.
_TURNS_BACK = 6
# Said so shortly before, a fact counts as the last thing said, even in another thread.
_JUST_NOW = timedelta(minutes=10)
_QUESTION_CHARS = 100
# A clause that starts later in its turn than this is no answer to the question before.
_ANSWER_CHARS = 12
_KNOWN = 600
_THIRD_PERSON = re.compile(r"\b(he|she|his|her|him|it)\b", re.IGNORECASE)


class Dialogue:
    def __init__(self, background: Background) -> None:
        self.proposals: list[Proposal] = []
        self._known = list(background.facts)
        self._turns = list(background.earlier[-_TURNS_BACK:])
        self._own: dict[int, str] = {}

    def begin(self, turn: Turn, own: str) -> None:
        """`own` is the turn's text with all but the writer's own words blanked."""
        self._turn, self.text = turn, turn.text
        self.own = self._own[turn.number] = own
        self._writer = (turn.name or "user").lower()
        self.people = People.of((fact.subject, fact.predicate, fact.object) for fact in self.facts)

    def end(self, turn: Turn) -> None:
        if turn.role in ("user", "assistant"):
            self._turns = [*self._turns[1 - _TURNS_BACK :], turn]

    @property
    def today(self) -> date:
        return self._turn.said_at.date()

    @property
    def facts(self) -> list[KnownFact]:
        """Oldest first, with this turn's writer as "user"."""
        if self._writer == "user":
            return self._known
        own = re.compile(rf"^{re.escape(self._writer)}(?=$|'s )")
        return [
            fact.model_copy(update={"subject": own.sub("user", fact.subject)})
            for fact in self._known
            if fact.subject != "user"
        ]

    @property
    def just_said(self) -> list[KnownFact]:
        """The facts of the writer's turn before this one."""
        if earlier := [turn.number for turn in self._turns if turn.speaker == self._turn.speaker]:
            return [fact for fact in self.facts if fact.turn == earlier[-1]]
        lately = [
            f
            for f in self.facts
            if f.turn is None and timedelta() <= self._turn.said_at - f.said_at < _JUST_NOW
        ]
        return [fact for fact in lately if fact.said_at == lately[-1].said_at]

    @property
    def question(self) -> str:
        """What the other side has just asked."""
        if not self._turns or self._turns[-1].speaker == self._turn.speaker:
            return ""
        asked = [each for each in sentences(self._turns[-1].text[-400:])[-2:] if each.endswith("?")]
        return asked[-1] if asked and len(asked[-1]) <= _QUESTION_CHARS else ""

    def is_answered_at(self, start: int) -> bool:
        return start < _ANSWER_CHARS and bool(self.question)

    def recent(self, at: int) -> list[str]:
        """What was said before this place in the turn, nearest first."""
        texts = sentences(self.own[max(0, at - 1000) : at])[::-1]
        for turn in reversed(self._turns):
            if turn.speaker == self._turn.speaker or turn is self._turns[-1]:
                own = self._own.get(turn.number) or blanked(turn.text, framed_spans(turn.text))
                texts += sentences(own[-1000:])[::-1]
        return (
            texts if self._turns else [*texts, *(f"{f.subject} {f.object}" for f in self.just_said)]
        )

    def asked_about(self) -> Mention | None:
        """Whom the question is about, if not the writer."""
        if len(named := self.people.mentioned_in(self.question)) == 1:
            return Mention(named[0].name, named[0].role)
        pronoun = _THIRD_PERSON.search(self.question)
        if pronoun is None or re.search(r"\byour?\b", self.question, re.IGNORECASE):
            return None
        who = Mention(pronoun=pronoun[1].lower())
        return who if who.pronoun != "it" or self.people.resolve(who, self.recent(0)) else None

    def take(self, found: Statement | Introduction) -> None:
        if isinstance(found, Introduction):
            return self._introduce(found)
        if found.about is None:
            return self._propose(found, None)
        if found.needs_known_subject and not self.people.called(found.about.name or ""):
            return None
        if person := self.people.resolve(found.about, self.recent(found.start)):
            if person not in self.people.known:
                self.people.meet(person)
            self._propose(found, person)
        return None

    def put_right(self, fact: KnownFact, value: str, start: int, end: int) -> None:
        """Say the fact again with another object."""
        value_type = {"lives in": "PLACE", "works at": "ORG"}.get(fact.predicate)
        person = None if fact.subject == "user" else Person(fact.subject)
        self._propose(
            Statement(
                start,
                end,
                None,
                fact.predicate,
                value,
                value_type=value_type,
                replaces=(fact.triple,),
            ),
            person,
        )

    def _introduce(self, found: Introduction) -> None:
        who, recent = found.who, self.recent(found.start)
        if who.pronoun and (meant := self.people.resolve(Mention(pronoun=who.pronoun), recent)):
            who = replace(who, role=meant.role)
        person = self.people.resolve(who, recent)
        if person is None or not (who.name or who.role):
            return
        role = who.role or ""
        saying = Statement(
            found.start, found.end, None, "", "", value_type="THING" if role in PETS else "PERSON"
        )
        article = "an" if role[:1] in "aeiou" else "a"
        if person.name is None:
            if role in HOUSEHOLD | PETS and role not in ("baby", "lab", "fish", "chicken"):
                self._propose(
                    replace(
                        saying,
                        predicate="has",
                        value=f"{article} {role}",
                        value_type=None,
                        confidence=0.7,
                    ),
                    None,
                )
            return
        if who.name and len(who.name.split()) > len(person.name.split()):
            self._propose(replace(saying, predicate=predicates.ALIAS, value=who.name), person)
        if who.name and role and role != who.name.lower():
            others = self.people.in_role(role)
            if len(others) == 1 and others[0].name is None:
                self._propose(
                    replace(saying, predicate=predicates.ALIAS, value=person.subject), others[0]
                )
            self._propose(
                replace(saying, predicate=f"has {article} {role} named", value=person.subject), None
            )
            self.people.meet(Person(person.subject, role))

    def _propose(self, found: Statement, person: Person | None) -> None:
        turn, subject = self._turn, person.subject if person else "user"
        if found.value.lower() == subject:
            return
        self.proposals.append(
            Proposal(
                turn=turn.number,
                subject=subject,
                subject_type="THING" if person and person.is_pet else "PERSON",
                predicate=found.predicate,
                object=found.value,
                object_type=found.value_type,
                kind=found.kind,
                quote=self.own[found.start : found.end].partition("\n")[0],
                confidence=found.confidence,
                starts_on=found.starts_on,
                ends_on=found.ends_on,
                is_constraint=found.is_constraint,
                replaces=[
                    each.model_copy(update={"subject": self._stored(each.subject)})
                    for each in found.replaces
                ],
                from_rules=True,
            )
        )
        gone = set(self.proposals[-1].replaces)
        self._known = (
            [fact for fact in self._known if fact.triple not in gone] if gone else self._known
        )
        if found.kind in ("state", "change", "plan"):
            said = KnownFact(
                subject=self._stored(subject),
                predicate=found.predicate,
                object=found.value,
                said_at=turn.said_at,
                turn=turn.number,
            )
            self._known = [
                *(
                    fact
                    for fact in self._known[-_KNOWN:]
                    if (fact.subject, fact.predicate, fact.object)
                    != (said.subject, said.predicate, said.object)
                ),
                said,
            ]

    def _stored(self, subject: str) -> str:
        return re.sub(r"^user(?=$|'s )", lambda _: self._writer, subject)
