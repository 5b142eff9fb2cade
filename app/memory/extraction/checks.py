"""What the conversation must bear out of a language model's proposal."""

import difflib
import re
import unicodedata

from app.database.models.enums import ProfileRank
from app.extractor.protocols import Proposal
from app.memory.extraction.claims import SELF_REFERENCE
from app.memory.extraction.invention import invented_name, invented_number
from app.memory.extraction.rejections import Rejected
from app.memory.extraction.utterances import Utterance
from app.memory.extraction.window import Window, words_of
from app.memory.facts import names
from app.memory.facts.attributes import meaning
from app.text.dates import time_phrases
from app.text.languages import is_english
from app.text.lexicon import PEOPLE
from app.text.people import INTRODUCES
from app.text.pleasantries import is_pleasantry

_OPENS_WITH_KIN = re.compile(
    rf"\W*(?:my|our) (?:\w+ ){{0,2}}?({'|'.join(sorted(PEOPLE))})s? ", re.IGNORECASE
)
# With one of these, a user takes up something that the turn before named.
_POINTING = re.compile(
    r"\b(?:one|former|latter|both|that|those|it|them|yes|yeah|yep|yup|correct|exactly)\b",
    re.IGNORECASE,
)
# The share of a request's words that its message must have.
_SUPPORT = 0.6
_ONESELF = re.compile(r"\b(?:i|im|ive|me|my|mine|myself|we|us|our)\b", re.IGNORECASE)
_NAME_TYPES = ("PERSON", "ORG", "PLACE")
_NOT_SUBJECTS = {"assistant", "you", "ai", "system"}


def checked(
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
    value = set(words_of(proposal.object))
    if _scripts(proposal.object) - _scripts("".join(window.names.texts)):
        return True
    if not is_english(source.text) or value & window.said or _POINTING.search(quote[0]):
        return False
    replies = (each.text for each in window.utterances if each.role == "assistant")
    guessed = set(words_of(" ".join([window.prompt_for(source), *replies])))
    return is_pleasantry(quote[0]) or (bool(value) and value <= guessed)


def _is_worded_in(text: str, message: str) -> bool:
    """Allowing for a typo that the model fixed."""
    said = set(words_of(message))
    wanted = [term for term in words_of(text, query=True) if term != names.USER]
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
    value = set(words_of(proposal.object))
    sentence = next((part for part in said if value & set(words_of(part))), said[0])
    other = _OPENS_WITH_KIN.match(sentence)
    if other is None or _ONESELF.search(sentence, other.end()):
        return False
    return not set(words_of(other[1])) & set(words_of(f"{proposal.predicate} {proposal.object}"))


def _scripts(text: str) -> set[str]:
    """Those besides Latin, in which a predicate may always be. Kana count as Han."""
    found = {unicodedata.name(c, "").partition(" ")[0] for c in set(text) if c.isalpha()}
    return {
        "CJK" if script.startswith(("HIRAGANA", "KATAKANA")) else script for script in found
    } - {"LATIN"}
