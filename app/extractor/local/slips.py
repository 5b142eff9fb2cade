"""Reads a turn that puts right, or takes back, what its writer has just said."""

import re
from collections.abc import Sequence

from app.extractor.local.changes import ChangeFinder
from app.extractor.local.dialogue import Dialogue
from app.extractor.local.plain import read_plainly
from app.extractor.local.statements import Introduction, Sentence, Statement
from app.extractor.protocols import KnownFact
from app.text import predicates
from app.text.cleaning import one_line
from app.text.people import INTRODUCES, Person
from app.text.retractions import CORRECTS, DENIES, FORGETS
from app.text.terms import mentions, terms

_SLIP_WORDS = 18
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
_VALUE = r"(?P<value>[\w-]+(?: (?-i:[A-Z])\w+)?)(?:[,.!]|$)"
_MEANT = re.compile(rf"(?:\bi meant:?|\bit['’]?s|\btypo:|^\*) ?{_VALUE}", re.IGNORECASE)
# Without one of these, "sorry, it's urgent" is a correction only if the tagger finds a fact in it.
_OUTRIGHT = re.compile(r"\b(?:i meant|misread)\b|\btypo:|^\*", re.IGNORECASE)
_NOT = re.compile(r"\bnot (\w+)", re.IGNORECASE)


def read_slip(turn: Sentence, dialogue: Dialogue, finder: ChangeFinder) -> bool:
    """`turn` is all of the turn. True if it is nothing but such a correction."""
    text, said = turn.text, dialogue.own_words(turn)
    if len(text.split()) > _SLIP_WORDS:
        return False
    if denial := DENIES.search(text):
        words = set(terms(text[denial.end() :]))
        gone = [fact for fact in dialogue.facts if _is_denied(fact, words)]
    else:
        gone = dialogue.just_said if FORGETS.fullmatch(text) else []
    if gone or denial:
        dialogue.propose(Statement(said, predicates.SAID, "", kind="end", replaces=gone))
        return True
    if not CORRECTS.search(text) or not dialogue.just_said:
        return False
    wrong = [(f, value) for f in dialogue.just_said if (value := _wrong_value(f, turn, finder))]
    if read_plainly(turn, dialogue).says_anything:
        return False
    if len(wrong) != 1:
        return _keep_beside_a_dose(turn, dialogue)
    [(fact, value)] = wrong
    meant = _MEANT.search(text)
    if meant and not predicates.is_quote(fact) and not _NUMBER.search(fact.object + text):
        _restate(fact, meant["value"], said, dialogue)
        return True
    # It keeps the earlier words, which say what it is about, but not the slip.
    earlier = fact.object if predicates.is_quote(fact) else f'"{fact.quote or fact.object}"'
    mended = re.sub(rf"\b{re.escape(value)}", "…", earlier, flags=re.IGNORECASE)
    dialogue.propose(
        Statement(
            said,
            fact.predicate if fact.predicate == predicates.PLANS else predicates.SAID,
            f'"{one_line(text)}" correcting {mended}',
            ends_on=fact.valid_until and fact.valid_until.date(),
            is_constraint=fact.is_constraint,
            replaces=[fact],
            doubts=_changed_by(fact, dialogue, finder),
        )
    )
    return True


def _keep_beside_a_dose(turn: Sentence, dialogue: Dialogue) -> bool:
    """It is not plain which number is wrong, so the two turns are shown together."""
    doses = [f for f in dialogue.just_said if f.is_constraint and _NUMBER.search(f.object)]
    if not (doses and _NUMBER.search(turn.text)):
        return False
    said, whole = dialogue.own_words(turn), f'"{one_line(turn.text)}"'
    dialogue.propose(Statement(said, predicates.SAID, whole, is_constraint=True, doubts=doses))
    return True


def _changed_by(slip: KnownFact, dialogue: Dialogue, finder: ChangeFinder) -> list[KnownFact]:
    """The correction takes the slip's place as the later word on these."""
    if not predicates.is_quote(slip):
        return []
    text = predicates.parts_of(slip.object)[0]
    others = [fact for fact in dialogue.facts if fact != slip]
    return finder.changes(Sentence(0, len(text), text, finder.clauses_of(slip)), others).facts


def _is_denied(fact: KnownFact, words: set[str]) -> bool:
    own = set(terms(f"{fact.predicate} {fact.object}"))
    return bool(words & set(terms(fact.object))) and words <= own


def _restate(fact: KnownFact, value: str, said: str, dialogue: Dialogue) -> None:
    if role := INTRODUCES.fullmatch(fact.predicate):
        dialogue.introduce(Introduction(said, value, role[1]), replaces=[fact])
    else:
        kind = {"lives in": "PLACE", "works at": "ORG"}.get(fact.predicate)
        statement = Statement(
            said,
            fact.predicate,
            value,
            value_type=kind,
            is_constraint=fact.is_constraint,
            replaces=[fact],
        )
        dialogue.propose(statement, Person(fact.subject))


def _wrong_value(fact: KnownFact, turn: Sentence, finder: ChangeFinder) -> str | None:
    """The one that the turn calls wrong, or else the one of the same kind as the new value."""
    if fact.predicate == predicates.REQUEST:
        return None
    called_wrong = [*_NOT.findall(turn.text), *(old for c in turn.clauses for old in c.old_values)]
    if named := [old for old in called_wrong if terms(old) and mentions(fact.object, old)]:
        return named[0]
    if not (turn.clauses or _OUTRIGHT.search(turn.text)):
        return None
    candidates: Sequence[str] = [fact.object]
    if _NUMBER.search(turn.text):
        is_bare = re.search(r"\d ?(?:mg|mcg|ml|milligrams)?(?:[,.!]|$| sorry| i )", turn.text, re.I)
        candidates = _NUMBER.findall(fact.object) if is_bare else []
    elif predicates.is_quote(fact):
        marked = [
            each for c in finder.clauses_of(fact) for each in (*c.who, *c.values) if terms(each)
        ]
        candidates = marked[-1:] if turn.text.startswith("*") else marked
    return (
        candidates[0] if len(candidates) == 1 and not mentions(turn.text, candidates[0]) else None
    )
