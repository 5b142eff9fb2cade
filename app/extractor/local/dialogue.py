"""What the local extractor keeps in mind as it reads a window: the last turns, the people and the
facts. It turns each statement into a proposal about one definite subject."""

import re
from collections.abc import Sequence
from datetime import date

from app.extractor.local.statements import Introduction, Sentence, Statement
from app.extractor.protocols import Background, KnownFact, Proposal, Turn
from app.text import predicates
from app.text.lexicon import ELDERS, HOUSEHOLD, PETS
from app.text.people import Mention, People, Person
from app.text.splitting import question_in, sentences
from app.text.voice import blanked, framed_spans

_TURNS_BACK = 4
_CHARS_BACK = 600
_KNOWN = 600
# A sentence that starts later in its turn than this is no answer to the question before.
_ANSWER_CHARS = 16
# "My sister" is the sister that we know of. "My friend" may be any friend.
_FEW = HOUSEHOLD | ELDERS | PETS | {"sister", "brother", "boss", "manager"}


class Dialogue:
    def __init__(self, turns: Sequence[Turn], background: Background) -> None:
        self.proposals: list[Proposal] = []
        self._known = list(background.facts)
        self._turns = list(background.earlier[-_TURNS_BACK:])
        self._own: dict[int, str] = {}
        everyone = (*background.earlier, *turns)
        # What one person asks of another is no request to the assistant.
        self.is_with_assistant = any(turn.role == "assistant" for turn in everyone) or (
            len({turn.speaker for turn in everyone if turn.role == "user"}) == 1
        )

    def begin(self, turn: Turn, own: str) -> None:
        """`own` is the turn's text with all but the writer's own words blanked."""
        self._turn, self._own[turn.number] = turn, own
        self._writer = (turn.name or "user").lower()
        self.people = People.of((fact.subject, fact.predicate, fact.object) for fact in self.facts)
        is_reply = self._turns and self._turns[-1].speaker != turn.speaker
        # What the other side has just asked.
        self.question = question_in(self._turns[-1].text) if is_reply else ""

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
        """The facts of the writer's turn before this one, in this thread."""
        earlier = [turn.number for turn in self._turns if turn.speaker == self._turn.speaker]
        return [fact for fact in self.facts if fact.turn in earlier[-1:]]

    def own_words(self, sentence: Sentence) -> str:
        """Up to anything that it quotes."""
        return self._own[self._turn.number][sentence.start : sentence.end].strip().split("\n")[0]

    def answered_by(self, sentence: Sentence) -> str:
        return self.question if sentence.start < _ANSWER_CHARS else ""

    def follows_in_turn(self, sentence: Sentence) -> bool:
        before = self._own[self._turn.number][: sentence.start].rstrip(" ")
        return len(before.strip()) >= _ANSWER_CHARS and not before.endswith("\n")

    def sentences_before(self, sentence: Sentence) -> list[str]:
        """The writer's own, nearest first."""
        texts = [
            self._own.get(turn.number) or blanked(turn.text, framed_spans(turn.text))
            for turn in self._turns
            if turn.speaker == self._turn.speaker
        ]
        texts.append(self._own[self._turn.number][: sentence.start])
        return [each for text in texts for each in sentences(text[-_CHARS_BACK:])][::-1]

    def is_of_writer(self, sentence: Sentence) -> bool:
        """Whether, with no subject, it can only be about its writer: "Allergic to peanuts"."""
        before = self.sentences_before(sentence)[:1]
        return not any(self.people.mentioned_in(each) for each in before) and not any(
            clause.who for clause in sentence.clauses[:1]
        )

    def subject_of(self, about: Mention | None, sentence: Sentence) -> Person | None:
        """None unless there is no doubt."""
        if about is None:
            return Person("user")
        before = self.sentences_before(sentence)[:1]
        if about.pronoun:
            # Only straight after a plain statement about them: in "Anna's teacher rang", she is
            # not Anna.
            person = self.people.resolve(about, before)
            latest = [fact for fact in self.facts if before and (fact.quote or "\0") in before[0]]
            is_meant = person and any(
                person.subject in (f.subject, f.object.lower()) for f in latest
            )
            return person if is_meant and not re.search(r"\w['’]s ", before[0]) else None
        return self.people.resolve(about, before) if about.name or about.role in _FEW else None

    def introduce(self, found: Introduction, *, replaces: Sequence[KnownFact] = ()) -> None:
        person = self.people.resolve(Mention(found.name, found.role))
        if person is None or person.name is None:
            return
        kind = "THING" if found.role in PETS else "PERSON"
        if len(found.name.split()) > len(person.name.split()):
            self.propose(
                Statement(found.quote, predicates.ALIAS, found.name, value_type=kind), person
            )
        others = self.people.in_role(found.role)
        if len(others) == 1 and others[0].name is None:
            alias = Statement(found.quote, predicates.ALIAS, person.subject, value_type=kind)
            self.propose(alias, others[0])
        predicate = f"has {'an' if found.role[0] in 'aeiou' else 'a'} {found.role} named"
        self.propose(
            Statement(found.quote, predicate, person.subject, value_type=kind, replaces=replaces)
        )
        self.people.meet(Person(person.subject, found.role))

    def propose(self, found: Statement, person: Person | None = None) -> None:
        turn, subject = self._turn, person.subject if person else "user"
        if person and subject != "user" and person not in self.people.known:
            self.people.meet(person)
        replaces, doubts = (
            [
                fact.triple.model_copy(update={"subject": self._stored(fact.subject)})
                for fact in facts
            ]
            for facts in (found.replaces, found.doubts)
        )
        self.proposals.append(
            Proposal(
                turn=turn.number,
                subject=subject,
                subject_type="THING" if person and person.is_pet else "PERSON",
                predicate=found.predicate,
                object=found.value,
                object_type=found.value_type,
                kind=found.kind,
                quote=found.quote,
                confidence=0.9,
                starts_on=found.began and found.began.first,
                precision=found.began.precision if found.began else "day",
                ends_on=found.ends_on,
                is_constraint=found.is_constraint,
                replaces=replaces,
                doubts=doubts,
                from_rules=True,
            )
        )
        known = [
            fact for fact in self._known[-_KNOWN:] if not (replaces and fact.triple in replaces)
        ]
        if found.kind in ("state", "change", "plan"):
            said = KnownFact(
                subject=self._stored(subject),
                predicate=found.predicate,
                object=found.value,
                said_at=turn.said_at,
                quote=found.quote,
                turn=turn.number,
                is_constraint=found.is_constraint,
            )
            known = [
                *(
                    fact
                    for fact in known
                    if fact.object != said.object or fact.triple != said.triple
                ),
                said,
            ]
        self._known = known

    def _stored(self, subject: str) -> str:
        return re.sub(r"^user(?=$|'s )", lambda _: self._writer, subject)
