"""Judges by their wording alone whether two texts on one topic say opposite things."""

import re
from dataclasses import dataclass
from itertools import product

from app.text.splitting import sentences
from app.text.terms import STOP_WORDS, fold, stem, word_set

_MAX_CHARS = 2000
_MAX_CLAUSES = 12
# More words than this are a description, of which a thing can have many.
_MAX_VALUE_WORDS = 4

_CLAUSE_END = re.compile(r";|\n|,? but | [-–—] ")
_REASON = re.compile(r"\b(?:because|since|so that)\b.*|, (?:so|as|which) .*")
_WORD = re.compile(r"\w+(?:[./:@+#'-]\w+)*[+#]*|[:=]")
_REJECTED = re.compile(
    r"(?:instead of|rather than|, (?:and )?(?:not|never)|\(not) (?P<instead>[^,()]+)"
    r"|(?<=ed )(?:away )?(?:from|off) (?P<left>.+?)(?= to |$)"
    r"|(?<=replaced )(?P<replaced>.+?)(?= with )"
)
_NEGATION = re.compile(
    r"\b(?:no longer|not|never|no|cannot|avoid|stop(?:ped)?|dropped|removed|\w+n't)\b"
)
_CHANGE = re.compile(r"\b(?:switched|moved|migrated|changed|replaced|upgraded|downgraded)\b")
_ADDITION = re.compile(r"\b(?:also|too|as well|another|in addition)\b")
# Words that lead to a value, and what kind of value it is.
_SLOTS = {
    word: slot
    for slot, words in {
        "what": "is are be use uses using prefer prefers : = with via through by",
        "where": "in on at to into under",
        "from": "from",
        "when": "every after before within",
        "case": "for when if unless while",
    }.items()
    for word in words.split()
}
_SUBJECT = "subject"
_FILLER = (STOP_WORDS - {"off"}) | word_set("""
    always anymore currently go goes instead must now please project repo repository run runs
    still team
""")


@dataclass(frozen=True)
class Clause:
    negated: bool
    words: frozenset[str]
    # The same words, by the slot that they fill.
    slots: dict[str, frozenset[str]]
    # What it says to do without: the npm of "pnpm instead of npm".
    rejected: frozenset[str]
    tells_of_change: bool
    adds: bool


def clauses(text: str, topic: str) -> list[Clause]:
    parts = (
        part
        for sentence in sentences(text[:_MAX_CHARS])
        for part in _CLAUSE_END.split(fold(sentence).replace("’", "'"))
    )
    understood = _words(fold(topic).replace("-", " ").replace("_", " "))
    found = (_clause(_REASON.sub("", part), understood) for part in parts)
    return [clause for clause in found if clause.words or clause.rejected][:_MAX_CLAUSES]


def _words(text: str) -> frozenset[str]:
    return frozenset(
        stem(word) for word in _WORD.findall(text) if word not in _FILLER and word not in _SLOTS
    )


def _clause(text: str, topic: frozenset[str]) -> Clause:
    rejected = " ".join(match[match.lastindex or 0] for match in _REJECTED.finditer(text))
    rest, negations = _NEGATION.subn(" ", _REJECTED.sub(" ", text))
    rest, changes = _CHANGE.subn(" ", rest)
    slot = _SUBJECT
    slots: dict[str, frozenset[str]] = {}
    for word in _WORD.findall(rest):
        slot = _SLOTS.get(word, slot)
        # The topic goes without saying, unless it is itself the value.
        if filling := _words(word) - (topic if slot in (_SUBJECT, "case") else frozenset()):
            slots[slot] = slots.get(slot, frozenset()) | filling
    words = _words(rest)
    adds = bool(_ADDITION.search(text))
    return Clause(negations == 1, words, slots, _words(rejected) - words, bool(changes), adds)


def disagree(older: list[Clause], newer: list[Clause]) -> bool:
    """What both texts say is left out, so one that only adds to the other agrees with it."""
    dropped = [clause for clause in older if clause not in newer]
    added = [clause for clause in newer if clause not in older and not clause.adds]
    return any(_conflict(old, new, len(older) == 1) for old, new in product(dropped, added))


def _conflict(old: Clause, new: Clause, stands_alone: bool) -> bool:
    if _rejects(new, old) or _rejects(old, new):
        return True
    one_covers_other = old.words <= new.words or new.words <= old.words
    if old.negated != new.negated:
        # "Not on Fridays" is an exception to what is said of any day.
        denied, affirmed = (old, new) if old.negated else (new, old)
        return bool(denied.words) and denied.words <= affirmed.words
    if old.negated or one_covers_other:
        return False
    if all(any(map(str.isdigit, word)) for word in old.words ^ new.words):
        return old.slots.get("case") == new.slots.get("case") and (
            old.slots.get(_SUBJECT) == new.slots.get(_SUBJECT) or len(old.slots) == 1
        )
    if new.tells_of_change:
        return _same(old, new, _SUBJECT) or (stands_alone and _SUBJECT not in new.slots)
    return _same(old, new, _SUBJECT) and _same(old, new, "case") and _one_value_differs(old, new)


def _rejects(one: Clause, other: Clause) -> bool:
    shared = len(one.rejected & other.words)
    return shared > 0 and 2 * shared >= len(one.rejected) and not other.negated


def _same(old: Clause, new: Clause, slot: str) -> bool:
    return old.slots.get(slot) == new.slots.get(slot)


def _one_value_differs(old: Clause, new: Clause) -> bool:
    values = [(old.slots[slot], new.slots[slot]) for slot in old.slots.keys() & new.slots.keys()]
    differing = [(one, other) for one, other in values if one - other and other - one]
    return len(differing) == 1 and max(map(len, differing[0])) <= _MAX_VALUE_WORDS
