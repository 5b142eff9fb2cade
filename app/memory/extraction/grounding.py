"""Checks each proposed fact against the messages, and turns those that hold up into claims."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta

from app.database.models import Claim
from app.database.models.enums import ClaimKind
from app.kit import clock
from app.memory.extraction.utterances import Utterance
from app.memory.facts import names
from app.memory.facts.attributes import meaning
from app.providers.protocols import Proposal
from app.text.dates import NUMBER_WORDS
from app.text.lexicon import KIN, SAME_RELATION
from app.text.mood import is_asserted
from app.text.own_words import own_words
from app.text.terms import stem, terms

# A change told within this time is news about the present; an older one is history.
_NEWS = timedelta(days=366)
_WRITER = re.compile(r"^(?:user|i|me|myself)(?=$|'s )")
_KIN = "|".join(sorted({*KIN, *SAME_RELATION}))
_OPENS_WITH_KIN = re.compile(rf"\W*(?:my|our) (?:\w+ ){{0,2}}?({_KIN})s? ", re.IGNORECASE)
_ONESELF = re.compile(r"\b(?:i|im|ive|me|my|mine|myself|we|us|our)\b", re.IGNORECASE)
_NOT_SUBJECTS = {"assistant", "you", "ai", "system"}
_SYNONYMS = {
    stem(word): stem(str(plain)) for word, plain in [*NUMBER_WORDS.items(), *SAME_RELATION.items()]
}


class _Rejected(Exception):
    pass


def ground(
    proposals: Sequence[Proposal], messages: Sequence[Utterance]
) -> tuple[list[Claim], Counter[str]]:
    """The claims, and how many proposals were rejected for each reason."""
    sources, said = _sources(messages)
    claims: dict[object, Claim] = {}
    rejected: Counter[str] = Counter()
    for proposal in proposals:
        try:
            message, match = _find_quote(proposal, sources)
            claim = _claim(proposal, message, match)
            if not claim.predicate or not (claim.object or claim.kind == ClaimKind.END):
                raise _Rejected("incomplete")
            if claim.subject in _NOT_SUBJECTS or not _supported(proposal.subject, said):
                raise _Rejected("subjectNotInSource")
            if not _supported(proposal.object, said):
                raise _Rejected("objectNotInSource")
            if _is_about_another(proposal, match):
                raise _Rejected("aboutSomeoneElse")
            if not claim.predicate.isascii() and _scripts(claim.predicate) - _scripts(match.string):
                raise _Rejected("predicateInAnotherScript")
        except _Rejected as reason:
            rejected[str(reason)] += 1
        else:
            # In "I work at Acme and Globex", a quote of "Globex" belongs with the one before it.
            joined = (
                match.string.endswith((" and ", " & "), 0, match.start())
                and len(match[0].split()) < 4
            )
            siblings = [
                c for c in claims.values() if (c.source_id, c.slot) == (claim.source_id, claim.slot)
            ]
            if joined and siblings:
                claim.position = siblings[-1].position
            identity = (
                claim.source_id,
                claim.position,
                claim.subject,
                claim.predicate,
                claim.object,
            )
            claims.setdefault(identity, claim)
    return list(claims.values()), rejected


def unsupported(claims: Sequence[Claim], messages: Sequence[Utterance]) -> list[Claim]:
    """Claims that took a name or value from a message of their window that is now gone."""
    _, said = _sources(messages)
    return [c for c in claims if not (_supported(c.subject, said) and _supported(c.object, said))]


def _sources(messages: Sequence[Utterance]) -> tuple[dict[Utterance, str], set[str]]:
    """The users' own words in each message, and the terms of them all."""
    sources = {
        message: own_words(message.content) for message in messages if message.role == "user"
    }
    texts = [*sources.values(), *(message.name or "" for message in sources)]
    return sources, {term for text in texts for term in _words(text)}


def _find_quote(
    proposal: Proposal, sources: dict[Utterance, str]
) -> tuple[Utterance, re.Match[str]]:
    words = proposal.quote[:2000].strip(' "“”.,!…').split()
    if not words:
        raise _Rejected("quoteNotInSource")
    pattern = re.compile(re.sub("['’]", "['’]", r"\s+".join(map(re.escape, words))), re.IGNORECASE)
    reason = "quoteNotInSource"
    # The turn that the model named is only a hint.
    for message in sorted(sources, key=lambda message: message.number != proposal.turn):
        for match in pattern.finditer(sources[message]):
            if match[0] not in message.content:  # it spans something that was pasted
                continue
            if is_asserted(match.string, match.start(), match.end()):
                return message, match
            reason = "notAsserted"
    raise _Rejected(reason)


def _supported(text: str, said: set[str]) -> bool:
    """Whether the user's own words bear it out, allowing for a typo that the model fixed."""
    wanted = [term for term in _words(text, query=True) if term != names.USER]
    if any(term.isdigit() and term not in said for term in wanted):
        return False
    return not wanted or any(
        term in said or difflib.get_close_matches(term, said, 1, 0.8) for term in wanted
    )


def _is_about_another(proposal: Proposal, quote: re.Match[str]) -> bool:
    """Whether "user is vegan" was taken from "My sister is vegan". The kinship is the user's."""
    if not _WRITER.fullmatch(proposal.subject.lower()) or proposal.object_type == "PERSON":
        return False
    before = re.split(r"[.!?\n]", quote.string[max(0, quote.start() - 200) : quote.start()])[-1]
    sentence = before + quote[0]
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


def _claim(proposal: Proposal, message: Utterance, quote: re.Match[str]) -> Claim:
    said_at = message.said_at
    speaker = names.entity_name(message.name or names.USER)
    subject = _WRITER.sub(lambda _: speaker, names.entity_name(proposal.subject), count=1)
    predicate = names.predicate_name(proposal.predicate)
    is_entity = proposal.object_type is not None
    value = (names.entity_name if is_entity else names.literal)(proposal.object)
    kind = proposal.kind
    start = _day_start(proposal.starts_on, said_at) if proposal.starts_on else said_at
    end = _day_end(proposal.ends_on, said_at) if proposal.ends_on else None
    if start > said_at or kind == "plan":
        # A plan is true from when it is told until its day has passed. It has an attribute
        # of its own, so it closes nothing.
        if proposal.starts_on and start >= said_at:
            end = end or _day_end(proposal.starts_on, said_at)
        if not predicate.startswith("plans"):
            predicate, value, is_entity = "plans that", f"{subject} {predicate} {value}", False
        kind, start = "state", said_at
    if kind == "event":
        end = None  # it stays true that it happened
    sense = meaning(predicate, value)
    if kind == "event" and sense.group:
        kind = "change"
    is_history = kind == "event" or (end is not None and end <= said_at)
    is_history |= kind in ("change", "end") and said_at - start > _NEWS
    return Claim(
        dataset_id=message.dataset_id,
        message_id=message.message_id,
        note_id=message.note_id,
        subject=subject,
        subject_type=names.entity_type(proposal.subject_type),
        predicate=predicate,
        object=value[: names.MAX_OBJECT],
        object_is_entity=is_entity and bool(value),
        object_type=names.entity_type(proposal.object_type),
        slot=sense.slot,
        kind=ClaimKind.STATE if kind == "change" else ClaimKind(kind),
        confidence=min(1.0, max(0.0, proposal.confidence)),
        source_quote=quote[0][: names.MAX_QUOTE],
        dated=proposal.starts_on is not None,
        valid_at=start,
        valid_until=end if end is None else max(start, end),
        utc_offset=clock.offset_minutes(said_at),
        said_at=said_at,
        holds_at=start if is_history else said_at,
        sequence_number=message.number,
        position=quote.start(),
        rivals=[],
    )


def _day_start(day: date, said_at: datetime) -> datetime:
    """The first moment that has this date both for the speaker and in UTC. Today is now."""
    if day == said_at.date():
        return said_at
    start = max(datetime.combine(day, time(), zone) for zone in (said_at.tzinfo, UTC))
    return min(start, said_at) if day < said_at.date() else start


def _day_end(day: date, said_at: datetime) -> datetime:
    return datetime.combine(day, time(23, 59, 59, 999_000), said_at.tzinfo)
