"""Finds the clauses that assert something, with their tense, polarity and time."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Literal

from spacy.tokens import Doc, Token

from app.providers.local.english import lexicon
from app.providers.local.english.phrases import Phrase, child, children, lemma, prepositions
from app.text.dates import TimePhrase, time_phrases
from app.text.terms import word_set

Tense = Literal["present", "progressive", "perfect", "past", "future"]

_UNREAL = word_set("would could should might may must 'd shall ought")
# A clause under one of these is still the writer's own claim: "I know I'm allergic".
_VOUCHING = word_set("know mention forget realise realize learn find turn remember note confirm")
_DOUBTING_MARKS = word_set("if unless whether until till before once than like")
_SAME_IN_THE_PAST = word_set("quit put cut hit set let hurt read beat split bet shut")
_HEDGES = word_set("maybe perhaps probably possibly hopefully almost nearly someday sometimes")


@dataclass(frozen=True)
class Clause:
    subject: Token
    verb: Token
    tense: Tense
    negated: bool
    # "no longer", "not ... any more"
    ended: bool
    # "used to"
    former: bool
    able: bool
    when: TimePhrase | None
    # The indexes of the tokens that say when.
    timing: frozenset[int]
    today: date

    @property
    def lemma(self) -> str:
        return "be" if self.verb.lower_ in ("'s", "'m", "'re") else lemma(self.verb)

    @property
    def passive(self) -> bool:
        # In "she is seven and obsessed with trains" the participle shares the first verb.
        shares = (
            self.verb.dep_ == "conj" and self.verb.tag_ == "VBN" and lemma(self.verb.head) == "be"
        )
        return shares or child(self.verb, "auxpass") is not None

    @property
    def habitual(self) -> bool:
        return any(token.lower_ in lexicon.HABIT_WORDS for token in self.verb.subtree)

    @property
    def particle(self) -> str:
        word = child(self.verb, "prt")
        return word.lower_ if word else ""

    def phrase(self, head: Token) -> Phrase:
        return Phrase.of(head, self.timing)

    def part(self, *dependencies: str) -> Token | None:
        found = children(self.verb, *dependencies)
        return next((token for token in found if token.i not in self.timing), None)

    @property
    def direct_object(self) -> Token | None:
        """Failing a labelled one, a bare word after the verb, which the parser often mislabels."""
        if (labelled := self.part("dobj", "attr", "oprd")) is not None:
            return labelled
        stray = self.part("ccomp", "npadvmod", "dep")
        is_bare = (
            stray is not None and stray.i > self.verb.i and not child(stray, "nsubj", "aux", "det")
        )
        return (
            stray
            if is_bare and stray is not None and stray.lower_ not in lexicon.HABIT_WORDS
            else None
        )

    def prepositions(self, token: Token | None = None) -> list[tuple[str, Token]]:
        found = prepositions(self.verb if token is None else token, self.timing)
        return [(word, target) for word, target in found if target.i > self.verb.i]


def clauses(doc: Doc, today: date) -> Iterator[Clause]:
    for verb in doc:
        is_verb = verb.pos_ in ("VERB", "AUX") or child(verb, "nsubj", "nsubjpass") is not None
        if not is_verb or verb.dep_ in ("aux", "auxpass", "xcomp"):
            continue
        subject = _subject(verb)
        stated = subject is not None and subject.i < verb.i and _is_asserted(verb)
        if stated and subject is not None and (clause := _clause(subject, verb, today)):
            yield clause


def _subject(verb: Token) -> Token | None:
    if own := children(verb, "nsubj", "nsubjpass"):
        return own[-1] if own[-1].lower_ in ("i", "we") else own[0]
    shares = (
        verb.dep_ == "conj" and verb.head.pos_ in ("VERB", "AUX") and verb.tag_ != "VB"
    ) or _is_plain_pair(verb)
    return _subject(verb.head) if shares else None


def _is_plain_pair(verb: Token) -> bool:
    """Whether an infinitive belongs with the verb before it, and not with a "to" further back."""
    head = verb.head
    return (
        verb.dep_ == "conj"
        and head.tag_ in ("VB", "VBP")
        and head.dep_ != "xcomp"
        and not child(head, "xcomp")
    )


def _is_asserted(verb: Token) -> bool:
    subject = child(verb, "nsubj", "nsubjpass")
    helpers = children(verb, "aux", "auxpass")
    if subject is not None and any(helper.i < subject.i for helper in helpers):
        return False  # a question
    if any(word.lower_ in _UNREAL | _HEDGES for word in [*helpers, *children(verb, "advmod")]):
        return False
    opener = next((w for w in verb.lefts if w.dep_ == "mark" or w.tag_ in ("WRB", "WP")), None)
    if opener is not None and opener.lower_ in _DOUBTING_MARKS:
        return False
    if opener is not None and opener.tag_ in ("WRB", "WP"):
        return opener.lower_ == "when" and verb.tag_ == "VBD" and lemma(verb) in ("work", "live")
    if verb.dep_ == "ccomp" and verb.head.i < verb.i:
        speaker = child(verb.head, "nsubj")
        is_doctor = speaker is not None and lemma(speaker) in ("doctor", "dentist", "vet", "gp")
        return (is_doctor or lemma(verb.head) in _VOUCHING) and not child(verb.head, "neg")
    if verb.dep_ == "conj":
        return _is_asserted(verb.head) or subject is not None
    return verb.dep_ in ("ROOT", "ccomp", "advcl", "parataxis")


def _clause(subject: Token, verb: Token, today: date) -> Clause | None:
    helped = verb
    # "I have lived and worked here": the second verb shares the first one's helpers.
    if (
        verb.dep_ == "conj"
        and not child(verb, "aux", "nsubj")
        and verb.tag_ in ("VB", "VBN", "VBG")
    ):
        helped = verb.head if child(verb.head, "aux") else verb
    helpers = [word.lower_ for word in children(helped, "aux", "auxpass")]
    words = " ".join(token.lower_ for token in verb.doc[subject.i : verb.right_edge.i + 1])
    no_longer = "no longer" in words
    negated = any(w.dep_ == "neg" or w.lower_ == "never" for w in helped.children) and not no_longer
    ended = no_longer or (
        negated and ("anymore" in words or "any more" in words or "any longer" in words)
    )
    tense = _tense(verb, helpers)
    if verb.dep_ == "conj" and verb.tag_ == "VBN" and lemma(verb.head) == "be" and not helpers:
        tense = _tense(verb.head, [])
    former = False
    inner = child(verb, "xcomp")
    if inner is not None and child(inner, "aux"):
        if verb.lower_ == "used" and not helpers:
            verb, former = inner, True
        elif verb.lower_ == "going" or (lemma(verb) in ("plan", "intend") and tense != "past"):
            verb, tense = inner, "future"
    lean: Literal["past", "future"] = "past" if tense in ("past", "perfect") else "future"
    phrases = time_phrases(verb.doc.text, today, "past" if " since " in words else lean)
    when = min(phrases, key=lambda phrase: abs(phrase.start - verb.idx), default=None)
    timing = {t.i for t in verb.doc for p in phrases if p.start <= t.idx < p.end}
    if when and when.period.first > today and when.lead not in ("until", "till", "through"):
        is_state = lemma(verb) in ("be", "have") and tense == "present"
        tense = tense if tense in ("past", "perfect") or is_state else "future"
    if tense == "future" and negated:
        if "wo" not in helpers or when or lemma(verb) not in lexicon.STATIVE_VERBS:
            return None
        tense = "present"  # "she won't eat fish" is a refusal and no forecast
    able = bool({"can", "ca"} & set(helpers))
    return Clause(
        subject, verb, tense, negated, ended, former, able, when, frozenset(timing), today
    )


def _tense(verb: Token, helpers: list[str]) -> Tense:
    if {"will", "'ll", "wo"} & set(helpers):
        return "future"
    if {"did", "was", "were", "had", "got"} & set(helpers):
        return "past"
    if {"have", "has", "'ve"} & set(helpers) or (
        verb.lower_ in ("got", "been") and "'s" in helpers
    ):
        return "present" if verb.lower_ == "got" else "perfect"
    if verb.tag_ == "VBG":
        return "progressive"
    # The tagger takes some rare verbs for pasts, though a past differs from the plain form.
    is_plain = verb.lower_ == lemma(verb) and verb.lower_ not in _SAME_IN_THE_PAST
    return "past" if verb.tag_ in ("VBD", "VBN") and not helpers and not is_plain else "present"
