"""The sources that are being read, with whose words they are and what is known beside them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from app.extractor.prompted.prompts import EARLIER_TURNS
from app.extractor.protocols import KnownFact, Proposal, Turn
from app.memory.extraction.invention import Conversation
from app.memory.extraction.utterances import Utterance
from app.text.dates import NUMBER_WORDS
from app.text.languages import is_english
from app.text.lexicon import SAME_RELATION
from app.text.terms import stem, terms
from app.text.voice import Stretch, blanked, framed_spans

# What the user pastes with one of these words may be their own. In English they must call it
# theirs, and in any other language the model's reading has to do.
_CV = r"(?:cv|r[eé]sum[eé]|lebenslauf|curr[ií]cul\w+|bio(?:gra\w+)?|cover letter|linkedin|резюме)\b"
_ANY_CV = re.compile(rf"\b{_CV}", re.IGNORECASE)
_OWN_CV = re.compile(rf"\bmy (?:(?:own|current|updated|latest|new|old) )?{_CV}", re.IGNORECASE)
_SYNONYMS = {
    stem(word): stem(str(plain)) for word, plain in [*NUMBER_WORDS.items(), *SAME_RELATION.items()]
}


@dataclass(frozen=True)
class Window:
    """The sources that are being read, and what is known beside them."""

    utterances: Sequence[Utterance]
    earlier: Sequence[Turn]
    facts: Sequence[KnownFact]
    # By turn number: what is not the writer's own words, and what the tagger found worth keeping.
    foreign: Mapping[int, Sequence[Stretch]]
    notable: Mapping[int, Sequence[Stretch]]

    @cached_property
    def own_words(self) -> dict[Utterance, str]:
        return {
            each: blanked(
                each.text,
                self.foreign[each.number]
                if each.number in self.foreign
                else framed_spans(each.text),
            )
            for each in self.utterances
            if each.role == "user"
        }

    @cached_property
    def own_documents(self) -> dict[Utterance, str]:
        """The whole text of each turn that hands over the writer's own CV or the like."""
        return {
            each: each.text
            for each, own in self.own_words.items()
            if (_OWN_CV if is_english(each.text) else _ANY_CV).search(
                f"{self.own_before(each)[-200:]} {own}"
            )
        }

    @cached_property
    def said(self) -> set[str]:
        """The terms of the users' turns, and of the known facts."""
        own = [turn.text for turn in self._turns if turn.role == "user"]
        return set(words_of(" ".join([*own, *(fact.object for fact in self.facts)])))

    @cached_property
    def names(self) -> Conversation:
        known = [f"{fact.subject} {fact.predicate} {fact.object}" for fact in self.facts]
        return Conversation([*_texts(self._turns), *known])

    def numbers_for(self, proposal: Proposal) -> Conversation:
        """A long history has every small number, so only what bears on the proposal counts."""
        words = set(words_of(f"{proposal.subject} {proposal.object} {proposal.statement or ''}"))
        known = [
            f.object
            for f in self.facts
            if any(w.isalpha() and w in words for w in words_of(f.object))
        ]
        seen = self._turns[max(0, len(self.earlier) - EARLIER_TURNS) :]
        return Conversation([*_texts(seen), *known, *(fact.object for fact in proposal.replaces)])

    @cached_property
    def _turns(self) -> list[Turn]:
        return [*self.earlier, *map(Utterance.as_turn, self.utterances)]

    def prompt_for(self, utterance: Utterance) -> str:
        """What the assistant said just before."""
        before = self._before(utterance)
        return before[-1].text if before and before[-1].role == "assistant" else ""

    def own_before(self, utterance: Utterance) -> str:
        """The same writer's last turn."""
        speaker = utterance.name or utterance.role
        own = [turn.text for turn in self._before(utterance) if turn.speaker == speaker]
        return own[-1] if own else ""

    def _before(self, utterance: Utterance) -> list[Turn]:
        return [t for t in self._turns if t.number < utterance.number and t.role != "tool"]


def _texts(turns: Sequence[Turn]) -> list[str]:
    """A tool's result is nobody's words."""
    return [
        text for turn in turns if turn.role != "tool" for text in (turn.name, turn.text) if text
    ]


def words_of(text: str, *, query: bool = False) -> list[str]:
    """Terms, with numbers in digits and apart from their units, and "mum" as "mother"."""
    spaced = re.sub(r"\d+", lambda number: f" {number[0].lstrip('0') or 0} ", text)
    return [_SYNONYMS.get(term, term) for term in terms(spaced, query=query)]
