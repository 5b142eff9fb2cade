"""Keeps a sentence as it was said, with what it needs to make sense."""

import re
from collections.abc import Iterator
from dataclasses import replace

from app.extractor.local.dialogue import Dialogue
from app.extractor.local.expiry import expiry
from app.extractor.local.frames import ROLE
from app.extractor.local.statements import Sentence, Statement
from app.extractor.tagger.labels import Act, Topic
from app.extractor.tagger.screening import LASTING
from app.extractor.tagger.tagging import Clause
from app.text import predicates
from app.text.cleaning import clip, one_line
from app.text.doses import DOSE
from app.text.lexicon import ALLERGY, ELDERS, HOUSEHOLD, PETS, PREGNANT
from app.text.places import is_place

# Thresholds, chosen for precision by `training/thresholds.py`. A constraint and a request are in
# the profile, and so are read on every turn. An allergy or a dose is worth a greater risk.
_WORTH = 0.95
_CONSTRAINT = 0.9
# For one that has no "I" or "my" in it.
_UNSIGNED = 0.99
_VITAL = 0.5
_REQUEST = 0.8
_REQUEST_WITHOUT_LASTING_WORDS = 0.99

_MEDICAL = (Topic.ALLERGY, Topic.MEDICATION, Topic.HEALTH)

_SENTENCE_CHARS = 340
_CONTEXT_CHARS = 130
# With fewer words, a sentence is read with what came before it.
_STANDS_ALONE = 6
_NAME_WORDS = 3

_ONLY_HERE = re.compile(
    r"\b(?:(?:for|in|during|throughout|of) (?:this|our) (?:\w+ )?(?:chat|conversation|session"
    r"|thread|task|one)|just this|this once|for now|for today|until i say)\b",
    re.IGNORECASE,
)
_WRITER = re.compile(r"\b(?:i|im|ive|my|we|our|me)\b", re.IGNORECASE)
_THIRD_PERSON = re.compile(r"\b(?:s?he|s?hes|his|her|him)\b", re.IGNORECASE)
_RELATION = re.compile(rf"\b(?:{ROLE})s?\b", re.IGNORECASE)
_NAMES_A_THING = re.compile(r"\b(?!cant|can\b|allerg)[a-z]\w", re.IGNORECASE)
_FORBIDS = re.compile(
    r"\b(?:no|not|never|cant|cannot|dont|doesnt|free|vegan|vegetarian|halaa?l|kosher)\b|n['’]t",
    re.IGNORECASE,
)
_SUBJECTLESS = re.compile(
    r"(?:no|not|never|can['’]?t|cannot|don['’]?t|on|been|got|have)\b|\w*\d", re.I
)
# A complaint of the day.
_ACHES = re.compile(r"\b(?:killing me|hurts|hurting|aching|sore|playing up)\b", re.IGNORECASE)
_SOMEBODY = re.compile(rf"{_RELATION.pattern}|(?-i:(?<=\w )[A-Z][a-z]+)", re.IGNORECASE)


def quotes(sentence: Sentence, dialogue: Dialogue) -> Iterator[Statement]:
    """A standing request, and whatever else the sentence has that is worth remembering."""
    if dialogue.is_with_assistant and any(_is_request(c, sentence.text) for c in sentence.clauses):
        yield Statement(dialogue.own_words(sentence), predicates.REQUEST, _whole(sentence))
    kept = [
        clause
        for clause in sentence.clauses
        if _is_notable(clause, sentence, dialogue) or _is_constraint(clause, sentence, dialogue)
    ]
    if kept:
        yield quoted(replace(sentence, clauses=kept), dialogue)


def quoted(sentence: Sentence, dialogue: Dialogue) -> Statement:
    clauses = sentence.clauses
    acts = {clause.act for clause in clauses}
    is_plan = acts == {Act.PLAN} and not PREGNANT.search(sentence.text)
    return Statement(
        dialogue.own_words(sentence),
        predicates.PLANS if is_plan else predicates.SAID,
        f'"{_whole(sentence)}"{_context(sentence, dialogue)}',
        kind="plan" if is_plan else "event" if acts <= {Act.EVENT, Act.END} else "state",
        ends_on=expiry(sentence, dialogue.today),
        is_constraint=any(_is_constraint(c, sentence, dialogue) for c in clauses),
    )


def _is_request(clause: Clause, said: str) -> bool:
    least = _REQUEST if LASTING.search(said) else _REQUEST_WITHOUT_LASTING_WORDS
    return clause.act is Act.REQUEST and clause.certainty >= least and not _ONLY_HERE.search(said)


def _is_notable(clause: Clause, sentence: Sentence, dialogue: Dialogue) -> bool:
    # A name alone says nothing, unless it answers a question. Between two people it is a greeting.
    is_bare_name = (
        clause.topic in (Topic.PERSON, Topic.NAME)
        and len(sentence.text_of(clause).split()) <= _NAME_WORDS
        and not _RELATION.search(sentence.text_of(clause))
        and not dialogue.answered_by(sentence)
    ) or (clause.topic is Topic.NAME and not dialogue.is_with_assistant)
    is_told = clause.act not in (Act.REQUEST, Act.WITHDRAW) and clause.worth >= _WORTH
    return is_told and not (is_bare_name and clause.act is Act.FACT)


def _is_constraint(clause: Clause, sentence: Sentence, dialogue: Dialogue) -> bool:
    question = dialogue.answered_by(sentence)
    said = f"{question} {sentence.text}"
    if clause.act is not Act.CONSTRAINT:
        return False
    if ALLERGY.search(said) or (clause.topic is Topic.MEDICATION and DOSE.search(said)):
        return clause.certainty >= _VITAL
    # The tagger may waver between calling an illness a fact and calling it a constraint.
    if (clause.worth if clause.topic in _MEDICAL else clause.certainty) < _CONSTRAINT:
        return False
    if question:
        return True
    if not _is_of_the_household(clause, sentence, dialogue):
        return False
    if clause.topic is Topic.ALLERGY:
        return True
    # What somebody else merely prefers binds no advice.
    is_taste = clause.who and clause.topic in (Topic.DIET, Topic.MISC) and not _FORBIDS.search(said)
    return _names_a_thing(clause) and not (is_taste or _ACHES.search(sentence.text_of(clause)))


def _is_of_the_household(clause: Clause, sentence: Sentence, dialogue: Dialogue) -> bool:
    """It must be plain whose it is. Of a parent only health and diet count, and of a friend
    only an allergy."""
    text = sentence.text
    if not (clause.who or _RELATION.search(text) or _THIRD_PERSON.search(sentence.text_of(clause))):
        is_own = _WRITER.search(text) or _SUBJECTLESS.match(sentence.text_of(clause))
        is_sure = clause.topic is Topic.MEDICATION or clause.worth >= _UNSIGNED
        return bool(is_own) or (is_sure and clause.topic is not Topic.ALLERGY)
    if not clause.who and _WRITER.search(sentence.text_of(clause)):
        return True
    around = f"{text} {_context(sentence, dialogue)}"
    roles = {each.lower().removesuffix("s") for each in _RELATION.findall(around)}
    roles |= {person.role or "" for person in dialogue.people.mentioned_in(around)}
    close = HOUSEHOLD | PETS | (ELDERS if clause.topic in (*_MEDICAL, Topic.DIET) else set())
    return bool(roles if clause.topic is Topic.ALLERGY else roles & close)


def _names_a_thing(clause: Clause) -> bool:
    return any(_NAMES_A_THING.search(value) for value in clause.values)


def _whole(sentence: Sentence) -> str:
    """Dictation can run on without a full stop. Then it is the stretch around the clauses."""
    text = sentence.text
    if len(text) > _SENTENCE_CHARS:
        lead = max(0, sentence.clauses[0].start - sentence.start - _SENTENCE_CHARS // 5)
        text = f"… {text[lead:].partition(' ')[2]}" if lead else text
    return clip(one_line(text), _SENTENCE_CHARS)


def _has_somebody(text: str) -> bool:
    return any(_RELATION.match(each) or not is_place(each) for each in _SOMEBODY.findall(text))


def _context(sentence: Sentence, dialogue: Dialogue) -> str:
    """The question that it answers, or the earlier sentence that it leans on."""
    text, earlier = sentence.text, dialogue.sentences_before(sentence)
    is_short = len(text.split()) < _STANDS_ALONE
    pronoun = _THIRD_PERSON.search(text)
    is_named = any(not _THIRD_PERSON.match(who) for c in sentence.clauses for who in c.who)
    points_back = pronoun and not is_named and not _has_somebody(text[: pronoun.start()])
    if points_back:
        names_them = (s for s in earlier if _has_somebody(s) or dialogue.people.mentioned_in(s))
        if antecedent := next(names_them, None):
            return f' after "{clip(one_line(antecedent), _CONTEXT_CHARS)}"'
    if dialogue.answered_by(sentence) and (is_short or points_back or not _WRITER.search(text)):
        return f' when asked "{clip(one_line(dialogue.question), _CONTEXT_CHARS)}"'
    # "I can't touch them" does not say what.
    is_vague = (
        not any(map(_names_a_thing, sentence.clauses)) and sentence.clauses[0].act is Act.CONSTRAINT
    )
    if (is_short or points_back or is_vague) and dialogue.follows_in_turn(sentence):
        return f' after "{clip(one_line(earlier[0]), _CONTEXT_CHARS)}"'
    return ""
