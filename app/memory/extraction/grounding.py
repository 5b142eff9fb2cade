"""Checks each proposed fact against the messages, and turns those that hold up into claims."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from app.database.models import Claim
from app.database.models.enums import ClaimKind, ProfileRank
from app.extractor.protocols import KnownFact, Proposal, Turn
from app.memory.extraction.claims import SELF_REFERENCE, claim_of
from app.memory.extraction.utterances import Utterance
from app.memory.facts import names
from app.memory.facts.attributes import meaning
from app.text.dates import NUMBER_WORDS
from app.text.lexicon import PEOPLE, SAME_RELATION
from app.text.mood import is_asserted
from app.text.people import UNNAMED, People
from app.text.predicates import REQUEST
from app.text.splitting import question_in, sentence_spans
from app.text.terms import stem, terms
from app.text.voice import Stretch, blanked, framed_spans

_OPENS_WITH_KIN = re.compile(
    rf"\W*(?:my|our) (?:\w+ ){{0,2}}?({'|'.join(sorted(PEOPLE))})s? ", re.IGNORECASE
)
# With one of these, a user takes up something that the turn before named.
_POINTING = re.compile(
    r"\b(?:one|former|latter|both|that|those|it|them|yes|yeah|yep|yup|correct|exactly)\b",
    re.IGNORECASE,
)
_NEGATION = re.compile(
    r"\b(?:not|never|no|dont|doesnt|cant|isnt|dislikes?|hates?)\b|n['’]t\b", re.IGNORECASE
)
# The share of a value's words that the conversation must have.
_SUPPORT = 0.6
_SENTENCE_REACH = 300
_ONESELF = re.compile(r"\b(?:i|im|ive|me|my|mine|myself|we|us|our)\b", re.IGNORECASE)
_NOT_SUBJECTS = {"assistant", "you", "ai", "system"}
_SYNONYMS = {
    stem(word): stem(str(plain)) for word, plain in [*NUMBER_WORDS.items(), *SAME_RELATION.items()]
}


class _Rejected(Exception):
    pass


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
    def said(self) -> set[str]:
        """The terms of the users' own words and names."""
        texts = [*self.own_words.values(), *(each.name or "" for each in self.own_words)]
        texts += [
            blanked(turn.text, framed_spans(turn.text))
            for turn in self.earlier
            if turn.role == "user"
        ]
        return {term for text in texts for term in _words(text)}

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
        turns = (*self.earlier, *map(Utterance.as_turn, self.utterances))
        return [turn for turn in turns if turn.number < utterance.number and turn.role != "tool"]


@dataclass(frozen=True)
class Grounded:
    """A proposal that holds up, with its claim and the words around it."""

    proposal: Proposal
    claim: Claim
    # The writer's own words: the sentence that says it, its turn, and their turn before that.
    sentence: str
    turn: str
    previous_turn: str

    @property
    def is_ending(self) -> bool:
        """An ending in so many words, or the denial of an allergy or a medicine."""
        sense = meaning(self.claim.predicate, self.claim.object)
        denies = sense.negative and sense.attribute in ("allergy", "take")
        return self.claim.kind == ClaimKind.END or sense.ends or denies


def ground(proposals: Sequence[Proposal], window: Window) -> tuple[list[Grounded], Counter[str]]:
    """The proposals that hold up, and how many were rejected for each reason."""
    kept: dict[object, Grounded] = {}
    rejected: Counter[str] = Counter()
    people = People.of((fact.subject, fact.predicate, fact.object) for fact in window.facts)
    for proposal in proposals:
        try:
            source, quote = _find_quote(proposal, window)
            if not proposal.from_rules:
                if proposal.subject.lower() == "you" and re.match(r"(?:i|my)\b", quote[0], re.I):
                    # A small model may address the user.
                    proposal = proposal.model_copy(update={"subject": names.USER})
                _check(proposal, source, quote, window)
                proposal = _without_invented_end(_with_known_subject(proposal, people), source)
            claim = claim_of(proposal, source, quote)
            if not claim.predicate or not (claim.object or claim.kind == ClaimKind.END):
                raise _Rejected("incomplete")
        except _Rejected as reason:
            rejected[str(reason)] += 1
            continue
        # In "I work at Acme and Globex", a quote of "Globex" belongs with the one before it.
        if quote.string.endswith((" and ", " & "), 0, quote.start()) and len(quote[0].split()) < 4:
            siblings = [
                each.claim
                for each in kept.values()
                if (each.claim.source_id, each.claim.slot) == (claim.source_id, claim.slot)
            ]
            claim.position = siblings[-1].position if siblings else claim.position
        identity = (
            claim.source_id,
            claim.kind,
            claim.subject,
            claim.predicate,
            claim.object,
            *proposal.replaces,
            *proposal.doubts,
        )
        sentence = _sentence_around(quote, window.prompt_for(source))
        grounded = Grounded(
            proposal, claim, sentence, quote.string.strip(), window.own_before(source)
        )
        kept.setdefault(identity, grounded)
    return list(kept.values()), rejected


def _sentence_around(quote: re.Match[str], prompt: str) -> str:
    """A turn of a word or two is read with the question that it answers."""
    own, start = quote.string, max(0, quote.start() - _SENTENCE_REACH)
    near = own[start : quote.end() + _SENTENCE_REACH]
    spans = [
        (a, b)
        for a, b in sentence_spans(near)
        if start + a < quote.end() and quote.start() < start + b
    ]
    sentence = near[spans[0][0] : spans[-1][1]]
    return f"{question_in(prompt).rstrip('?')} {sentence}" if len(own.split()) <= 3 else sentence


def _check(proposal: Proposal, source: Utterance, quote: re.Match[str], window: Window) -> None:
    """The conversation must bear out what a language model says of it."""
    known = {term for fact in window.facts for term in _words(f"{fact.subject} {fact.object}")}
    if proposal.subject.lower() in _NOT_SUBJECTS or not _supported(
        proposal.subject, window.said | known
    ):
        raise _Rejected("subjectNotInSource")
    said = window.said | {term for fact in proposal.replaces for term in _words(fact.object)}
    if proposal.kind == "end":
        said |= known
    if _POINTING.search(quote[0]) or set(_words(quote[0])) & set(_words(proposal.object)):
        said |= set(_words(window.prompt_for(source)))
    if not _supported(proposal.object, said):
        raise _Rejected("objectNotInSource")
    # A request steers every later answer, so all of it must be in the message that makes it.
    is_request = (
        meaning(names.predicate_name(proposal.predicate), "").profile_rank is ProfileRank.REQUEST
    )
    if (
        is_request
        and proposal.kind != "end"
        and not _supported(proposal.object, set(_words(quote.string)))
    ):
        raise _Rejected("objectNotInSource")
    if _is_about_another(proposal, quote):
        raise _Rejected("aboutSomeoneElse")
    if not proposal.predicate.isascii() and _scripts(proposal.predicate) - _scripts(quote.string):
        raise _Rejected("predicateInAnotherScript")


def _with_known_subject(proposal: Proposal, people: People) -> Proposal:
    """ "user's sister" is Anna if she is the only sister, and "Priya" is the one Priya Raman."""
    subject = names.entity_name(proposal.subject)
    if (
        SELF_REFERENCE.fullmatch(subject)
        or "(" in subject
        or any(p.subject == subject and p.name for p in people.known)
    ):
        return proposal
    role = subject.removeprefix(UNNAMED)
    meant = (
        people.in_role(role)
        if role != subject
        else people.called(subject)
        if " " not in subject
        else []
    )
    return (
        proposal.model_copy(update={"subject": meant[0].subject}) if len(meant) == 1 else proposal
    )


def _without_invented_end(proposal: Proposal, source: Utterance) -> Proposal:
    """A small model fills every date with the message's own, which would end the fact at once."""
    is_invented = (
        proposal.kind in ("state", "change")
        and proposal.ends_on == source.said_at.date()
        and not re.search(r"\b(?:today|tonight|until|till)\b", source.text, re.IGNORECASE)
    )
    return proposal.model_copy(update={"ends_on": None}) if is_invented else proposal


def _find_quote(proposal: Proposal, window: Window) -> tuple[Utterance, re.Match[str]]:
    # The turn that the model named is only a hint.
    sources = sorted(window.own_words, key=lambda source: source.number != proposal.turn)
    words = proposal.quote[:2000].strip(' "“”.,!…').split()
    pattern = re.compile(re.sub("['’]", "['’]", r"\s+".join(map(re.escape, words))), re.IGNORECASE)
    reason = "quoteNotInSource"
    for source in sources if words else ():
        for match in pattern.finditer(window.own_words[source]):
            if match[0] != source.text[match.start() : match.end()]:  # it spans something pasted
                continue
            if (
                proposal.from_rules
                or proposal.predicate == REQUEST
                or is_asserted(match.string, *match.span())
            ):
                return source, match
            reason = "notAsserted"
    if (
        reason == "quoteNotInSource"
        and words
        and any(pattern.search(source.text) for source in sources)
    ):
        reason = "notOwnWords"
    for source in sources if reason != "notAsserted" else ():
        if sentence := _sentence_stating(
            proposal, window.own_words[source], window.notable.get(source.number, ())
        ):
            return source, sentence
    raise _Rejected(reason)


def _sentence_stating(
    proposal: Proposal, own: str, notable: Sequence[Stretch]
) -> re.Match[str] | None:
    """For a model that misquotes: a statement with the whole value, and a sign of the predicate."""
    value, predicate = set(_words(proposal.object, query=True)), set(_words(proposal.predicate))
    negative = bool(_NEGATION.search(f"{proposal.predicate} {proposal.object}"))
    if not value or proposal.kind == "end":
        return None
    for sentence in re.finditer(r"[^\s.!?](?:[^.!?\n]|[.](?=\S))*", own):
        words = set(_words(sentence[0]))
        if (
            value <= words
            and negative == bool(_NEGATION.search(sentence[0]))
            and is_asserted(own, *sentence.span())
        ):
            tagged = any(value <= set(_words(own[start:end])) for start, end in notable)
            if predicate & words or (tagged and (not predicate or proposal.predicate == REQUEST)):
                return sentence
    return None


def _supported(text: str, said: set[str]) -> bool:
    """Whether those terms bear it out, allowing for a typo that the model fixed."""
    wanted = [term for term in _words(text, query=True) if term != names.USER]
    if any(term.isdigit() and term not in said for term in wanted):
        return False
    found = [
        term for term in wanted if term in said or difflib.get_close_matches(term, said, 1, 0.8)
    ]
    return len(found) >= _SUPPORT * len(wanted)


def _is_about_another(proposal: Proposal, quote: re.Match[str]) -> bool:
    """Whether "user is vegan" was taken from "My sister is vegan". The kinship is the user's."""
    is_home = meaning(names.predicate_name(proposal.predicate), "").group == "home"
    if not SELF_REFERENCE.fullmatch(proposal.subject.lower()) or (
        proposal.object_type == "PERSON" and not is_home
    ):
        return False
    before = re.split(r"[.!?\n]", quote.string[max(0, quote.start() - 200) : quote.start()])[-1]
    said = [part for part in re.split(r"(?<=[.!?])\s", before + quote[0]) if part]
    value = set(_words(proposal.object))
    sentence = next((part for part in said if value & set(_words(part))), said[0])
    other = _OPENS_WITH_KIN.match(sentence)
    if other is None or _ONESELF.search(sentence, other.end()):
        return False
    return not set(_words(other[1])) & set(_words(f"{proposal.predicate} {proposal.object}"))


def _scripts(text: str) -> set[str]:
    """Those besides Latin, in which a predicate may always be. Kana count as Han."""
    found = {unicodedata.name(c, "").partition(" ")[0] for c in set(text) if c.isalpha()}
    return {
        "CJK" if script.startswith(("HIRAGANA", "KATAKANA")) else script for script in found
    } - {"LATIN"}


def _words(text: str, *, query: bool = False) -> list[str]:
    """Terms, with numbers in digits and apart from their units, and "mum" as "mother"."""
    spaced = re.sub(r"\d+", lambda number: f" {number[0].lstrip('0') or 0} ", text)
    return [_SYNONYMS.get(term, term) for term in terms(spaced, query=query)]
