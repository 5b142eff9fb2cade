"""Drops the tagged clauses that a reader would not take for something to remember."""

import re
from collections.abc import Callable

from app.providers.local.tagger.labels import Act
from app.providers.local.tagger.tagging import TaggedClause
from app.text.terms import STOP_WORDS, terms

FIRST_PERSON = re.compile(r"\b(?:i|im|ive|my|we|our|me|mine|us)\b", re.IGNORECASE)
ALLERGY = re.compile(r"allerg|anaph|epi-?pen", re.IGNORECASE)

_SURE_CLAUSE = 0.6
# The head is sure of nearly every clause. What it doubts in a wrong one is the topic.
_SURE_TOPIC = 0.5
_VERY_SURE = 0.85
_CODE = re.compile(
    r"\w_\w|\w\.(?:py|js|csv|xlsx?|docx?|pdf|txt|json)\b|\b(?:folder|file|column)s? (?:is )?"
    r"(?:called|named)"
)
_RESTRICTED = re.compile(
    r"\b([\w-]+) (?=(that|made|containing|involving|featuring|near|with|without"
    r"|\w+ed (?:on|by|with|from|in))\b)"
)
_ONE_OFF = re.compile(
    r"\b(?:(?:just|only) (?:for )?(?:this|today|tonight|now|once)|for (?:now|today|tonight)"
    r"|this (?:time|once|one)|only for$)",
    re.IGNORECASE,
)
_STANDING = re.compile(
    r"\b(?:always|never|ever|every|each|any|all|when(?:ever)?|if|from now|from here|going forward"
    r"|future|default|rule|only|no|don['’]?t|not|stop|keep|call me|prefer|stick|skip|avoid|use"
    r"|answers?|repl(?:y|ies)|responses?|spelling|units|english)\b",
    re.IGNORECASE,
)
# "I always mix these up" asks for nothing.
_AIMED = re.compile(
    r"\b(?:you|your|u|please|pls|prefer|want|like|need|rather|value|appreciate|hate|answers?|repl\w+"
    r"|responses?)\b",
    re.IGNORECASE,
)
_TELLING = re.compile(
    r"(?:i|im|ive|my|we|our|the|an?|it|they|he|she|there|that|will)\b", re.IGNORECASE
)
UNDECIDED = re.compile(r"\b(?:might|maybe|perhaps|could|either|would|wish)\b", re.IGNORECASE)


def is_english(text: str, is_common: Callable[[str], bool]) -> bool:
    """The tagger knows no other language, and would mark words of one at random."""
    words = re.findall(r"[^\W\d]+", text[:2000])
    longer = [
        word.lower()
        for at, word in enumerate(words)
        if len(word) > 2 and not (at and word.istitle())
    ]
    known = sum(word in STOP_WORDS or is_common(word) for word in longer)
    return len(words) < 3 or known >= 0.4 * len(longer) or bool(re.search(r"\b(?:I|[Mm]y)\b", text))


def is_credible(clause: TaggedClause, said: str) -> bool:
    """Enough to read a triple, a person or an ending from."""
    if clause.confidence < _SURE_CLAUSE:
        return False
    if clause.act is Act.REQUEST:
        is_standing = _STANDING.search(said) or clause.confidence > 0.97
        is_aimed = _AIMED.search(said) or not _TELLING.match(said)
        return (
            bool(is_standing and is_aimed) and len(said.split()) > 1 and not _ONE_OFF.search(said)
        )
    return not _CODE.search(said)


def is_cut_short(value: str, said: str) -> bool:
    """ "I avoid products that contain nuts" does not say "avoids products"."""
    kept = value.lower().split()
    return any(
        word in kept and restricting.split()[0] not in kept
        for word, restricting in _RESTRICTED.findall(said.lower())
    )


def is_worth_quoting(clause: TaggedClause, said: str, *, is_answer: bool) -> bool:
    """Enough to keep in the user's own words, with nothing else to bear it out."""
    words = set(terms(said)) - {term for who in clause.who for term in terms(who)}
    if not words or (clause.act is not Act.CONSTRAINT and UNDECIDED.search(said)):
        return False
    if clause.act is Act.CONSTRAINT and clause.values and ALLERGY.search(said):
        return True
    is_personal = is_answer or bool(clause.who or FIRST_PERSON.search(said))
    if clause.act in (Act.PLAN, Act.EVENT):
        return clause.is_whole and clause.confidence >= _VERY_SURE and len(said.split()) > 2
    if not clause.values or (len(said.split()) < 2 and not is_answer):
        return False
    doubts = (not clause.is_whole) + (not is_personal) + (clause.confidence < _VERY_SURE)
    if not doubts and clause.act is Act.CONSTRAINT:
        return True  # missing one costs more than a wrong one
    return doubts < 2 and clause.topic_confidence >= (_VERY_SURE if doubts else _SURE_TOPIC)
