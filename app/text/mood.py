"""Tells a statement from a question, a supposition or quoted speech, in English."""

import re

from app.text.phrases import any_phrase
from app.text.splitting import sentences

_REACH = 400
_SENTENCE_BREAK = re.compile(r"[.!?…]+[\"”')]*\s+|[。！？\n]")
# These put the rest of the sentence in doubt.
_SUPPOSING = re.compile(
    r"\b(?:what if|imagine|suppose|supposing|pretend(?:ing)?|hypothetically|assume|assuming"
    r"|let['’]?s say|i wish|if only|role-?play|act as|translate|in (?:my|the|a) dream|i dreamt"
    r"|i dreamed|how (?:do|would|to) (?:you |i )?say)\b|^\W*say\b",
    re.IGNORECASE,
)
# These reach only to the end of their clause.
_CLAUSE_BREAK = re.compile(r"[,;:—–]| - |\b(?:but|because|since|as|so|given|now that)\b", re.I)
_CONDITION = re.compile(r"\b(?:if|unless|whether|in case)\b", re.IGNORECASE)
_ASKING = re.compile(
    r"^\W*(?:(?:what|where|when|why|how|who|which)\b[\w ]{0,20}?)?"
    r"\b(?:do|does|did|am|is|are|was|were|should|would|could|can|will|have|has)(?:n['’]?t)? "
    r"(?:i|we|my|our)\b(?: \w+){0,3} ?$",
    re.IGNORECASE,
)
_REQUESTING = any_phrase(r"""
    wh(?:at|y|o|en|ere|ich), how, (?:can|could|would) (?:you|u), i (?:need|want), write, create,
    make, give, explain, tell, show, list, generate, describe, fix, translate, find, summari[sz]e,
    re-?write, convert, calculate, suggest, recommend, provide, help, add, draft, comment,
    implement, complete, continue, compare,
""")
_OPENERS = re.compile(r"^\W*(?:(?:please|now|and|also|ok(?:ay)?|so),? )*", re.IGNORECASE)


def has_statement(text: str) -> bool:
    """Whether any of it tells something, and does not only ask or request."""
    return any(
        not (each.endswith("?") or _REQUESTING.match(_OPENERS.sub("", each)))
        and len(each.split()) > 1
        for each in sentences(text)
    )


def is_asserted(text: str, start: int, end: int) -> bool:
    """Whether the writer vouches for the words at text[start:end]."""
    before = _SENTENCE_BREAK.split(text[max(0, start - _REACH) : start])[-1]
    words = _SENTENCE_BREAK.split(text[start:end])[0].split()
    opening = " ".join([*before.split(), *words[:3]])
    clause = _CLAUSE_BREAK.split(before)[-1]
    line = text[max(0, start - _REACH) : start].rpartition("\n")[2]
    quoted = (line.count('"') - len(re.findall(r'\d"', line))) % 2 or line.count("“") > line.count(
        "”"
    )
    bare_question = not before.strip() and text[start : end + 1].rstrip().endswith("?")
    return not (
        quoted
        or (
            bare_question
            and not _CLAUSE_BREAK.search(text[start:end])
            and _is_one_sentence(text[start:end])
        )
        or _SUPPOSING.search(opening)
        or _CONDITION.search(" ".join([clause, *words[:1]]))
        or _ASKING.search(" ".join([*clause.split(), *words[:2]]))
    )


def _is_one_sentence(text: str) -> bool:
    return _SENTENCE_BREAK.search(text.strip()) is None
