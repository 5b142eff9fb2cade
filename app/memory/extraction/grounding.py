"""Checks each proposed fact against the messages, and turns those that hold up into claims."""

import difflib
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from app.database.models import Claim
from app.database.models.enums import ClaimKind, ProfileRank
from app.extractor.prompted.prompts import EARLIER_TURNS
from app.extractor.protocols import KnownFact, Proposal, Turn
from app.memory.extraction.claims import SELF_REFERENCE, claim_of
from app.memory.extraction.invention import Conversation, invented_name, invented_number
from app.memory.extraction.rejections import Reason, Rejected, Rejection
from app.memory.extraction.utterances import Utterance
from app.memory.facts import names
from app.memory.facts.attributes import meaning
from app.text.dates import NUMBER_WORDS, time_phrases
from app.text.languages import is_english
from app.text.lexicon import PEOPLE, SAME_RELATION
from app.text.mood import is_asserted
from app.text.people import INTRODUCES, UNNAMED, People
from app.text.pleasantries import is_pleasantry
from app.text.predicates import REQUEST
from app.text.splitting import question_in, sentence_spans
from app.text.terms import stem, terms
from app.text.voice import Stretch, blanked, framed_spans

_OPENS_WITH_KIN = re.compile(
    rf"\W*(?:my|our) (?:\w+ ){{0,2}}?({'|'.join(sorted(PEOPLE))})s? ", re.IGNORECASE
)
# What the user pastes with one of these words may be their own. In English they must call it
# theirs, and in any other language the model's reading has to do.
_CV = r"(?:cv|r[eé]sum[eé]|lebenslauf|curr[ií]cul\w+|bio(?:gra\w+)?|cover letter|linkedin|резюме)\b"
_ANY_CV = re.compile(rf"\b{_CV}", re.IGNORECASE)
_OWN_CV = re.compile(rf"\bmy (?:(?:own|current|updated|latest|new|old) )?{_CV}", re.IGNORECASE)
# With one of these, a user takes up something that the turn before named.
_POINTING = re.compile(
    r"\b(?:one|former|latter|both|that|those|it|them|yes|yeah|yep|yup|correct|exactly)\b",
    re.IGNORECASE,
)
_OWNED = re.compile(r"\b(?:my|our) (\w+(?: (?-i:[A-Z\d])\w*){0,2})", re.IGNORECASE)
_NEGATION = re.compile(
    r"\b(?:not|never|no|dont|doesnt|cant|isnt|dislikes?|hates?)\b|n['’]t\b", re.IGNORECASE
)
# The share of a request's words that its message must have.
_SUPPORT = 0.6
_SENTENCE_REACH = 300
_ONESELF = re.compile(r"\b(?:i|im|ive|me|my|mine|myself|we|us|our)\b", re.IGNORECASE)
_NAME_TYPES = ("PERSON", "ORG", "PLACE")
_NOT_SUBJECTS = {"assistant", "you", "ai", "system"}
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
        return set(_words(" ".join([*own, *(fact.object for fact in self.facts)])))

    @cached_property
    def names(self) -> Conversation:
        known = [f"{fact.subject} {fact.predicate} {fact.object}" for fact in self.facts]
        return Conversation([*_texts(self._turns), *known])

    def numbers_for(self, proposal: Proposal) -> Conversation:
        """A long history has every small number, so only what bears on the proposal counts."""
        words = set(_words(f"{proposal.subject} {proposal.object} {proposal.statement or ''}"))
        known = [
            f.object
            for f in self.facts
            if any(w.isalpha() and w in words for w in _words(f.object))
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


def ground(proposals: Sequence[Proposal], window: Window) -> tuple[list[Grounded], list[Rejection]]:
    """The proposals that hold up, and those that do not."""
    kept: dict[object, Grounded] = {}
    rejected = []
    people = People.of((fact.subject, fact.predicate, fact.object) for fact in window.facts)
    for proposal in proposals:
        try:
            if not (proposal.subject and proposal.predicate):
                raise Rejected("incomplete")
            source, quote = _find_quote(proposal, window)
            if not proposal.from_rules:
                if proposal.subject.lower() == "you" and re.match(r"(?:i|my)\b", quote[0], re.I):
                    # A small model may address the user.
                    proposal = proposal.model_copy(update={"subject": names.USER})
                proposal = _checked(proposal, source, quote, window)
                proposal = _without_invented_end(_with_known_subject(proposal, people), source)
            claim = claim_of(proposal, source, quote)
            if not claim.predicate or not (claim.object or claim.kind == ClaimKind.END):
                raise Rejected("incomplete")
        except Rejected as why:
            rejected.append(Rejection.of(proposal, why))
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


def _checked(
    proposal: Proposal, source: Utterance, quote: re.Match[str], window: Window
) -> Proposal:
    """Of a language model's. If only its sentence has something invented, the triple stays."""
    numbers, said_on = window.numbers_for(proposal), source.said_at.date()
    periods = [
        p.period
        for tense in ("past", "future")
        for p in time_phrases(source.text[:2000], said_on, tense)
    ]
    days = {said_on, *filter(None, (proposal.starts_on, proposal.ends_on))}
    days.update(day for period in periods for day in (period.first, period.last))

    def invented(text: str, **kind: bool) -> str | None:
        return invented_name(text, window.names, **kind) or invented_number(text, numbers, days)

    subject = proposal.subject.partition(" (")[0]
    if subject.lower() in _NOT_SUBJECTS:
        raise Rejected("subjectNotInSource")
    is_named = not SELF_REFERENCE.match(subject.lower().replace("’", "'").removeprefix("the "))
    if word := invented(subject, is_name=is_named):
        raise Rejected("subjectNotInSource", word)
    is_name = proposal.object_type in _NAME_TYPES or bool(INTRODUCES.fullmatch(proposal.predicate))
    if word := invented(proposal.object, is_name=is_name):
        raise Rejected("objectNotInSource", word)
    if _is_not_theirs(proposal, source, quote, window):
        raise Rejected("objectNotInSource")
    if word := invented(proposal.predicate, is_sentence=True):
        raise Rejected("objectNotInSource", word)
    # A request steers every later answer, so it must be in the words of the one who makes it.
    sense = meaning(names.predicate_name(proposal.predicate), "")
    is_request = sense.profile_rank is ProfileRank.REQUEST and proposal.kind != "end"
    if is_request and not _is_worded_in(proposal.object, window.own_words[source]):
        if is_english(source.text) or quote[0] not in window.own_words[source]:
            raise Rejected("objectNotInSource")
        proposal = proposal.model_copy(update={"object": quote[0]})
    if _is_about_another(proposal, quote):
        raise Rejected("aboutSomeoneElse")
    if not proposal.predicate.isascii() and _scripts(proposal.predicate) - _scripts(quote.string):
        raise Rejected("predicateInAnotherScript")
    if invented(proposal.statement or "", is_sentence=True):
        return proposal.model_copy(update={"statement": None})
    return proposal


def _is_not_theirs(
    proposal: Proposal, source: Utterance, quote: re.Match[str], window: Window
) -> bool:
    """Whether a value that the user has no word of is read into a greeting, or is the assistant's
    guess, which the user did not take up."""
    value = set(_words(proposal.object))
    if _scripts(proposal.object) - _scripts("".join(window.names.texts)):
        return True
    if not is_english(source.text) or value & window.said or _POINTING.search(quote[0]):
        return False
    replies = (each.text for each in window.utterances if each.role == "assistant")
    guessed = set(_words(" ".join([window.prompt_for(source), *replies])))
    return is_pleasantry(quote[0]) or (bool(value) and value <= guessed)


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
    reason: Reason = "quoteNotInSource"
    texts = [(source, window.own_words[source]) for source in sources]
    texts += [] if proposal.from_rules else window.own_documents.items()
    for source, text in texts if words else ():
        for match in pattern.finditer(text):
            if match[0] != source.text[match.start() : match.end()]:  # it spans something pasted
                continue
            if (
                proposal.from_rules
                or text != window.own_words[source]
                or _is_meant(proposal, match)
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
    raise Rejected(reason)


def _is_meant(proposal: Proposal, quote: re.Match[str]) -> bool:
    """A question may take something for granted: "should I take my metformin with food?". In
    another language than English, the model's reading has to do."""
    owned = {word for phrase in _OWNED.findall(quote[0]) for word in _words(phrase)}
    return (
        proposal.predicate == REQUEST
        or is_asserted(quote.string, *quote.span())
        or not owned.isdisjoint(_words(proposal.object))
        or not is_english(quote.string)
    )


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


def _is_worded_in(text: str, message: str) -> bool:
    """Allowing for a typo that the model fixed."""
    said = set(_words(message))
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
