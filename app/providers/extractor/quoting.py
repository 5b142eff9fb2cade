"""Keeps a sentence as it was said, with what it needs to make sense and how long it holds."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta

from app.providers.extractor.dialogue import Dialogue
from app.providers.extractor.frames import ROLE
from app.providers.extractor.statements import Sentence, Statement
from app.providers.extractor.tagger.labels import Act, Topic
from app.providers.extractor.tagger.tagging import Clause
from app.text import predicates
from app.text.cleaning import clip, one_line
from app.text.dates import time_phrases
from app.text.doses import DOSE
from app.text.lexicon import ALLERGY, PREGNANT

# Thresholds, chosen for precision by `training/thresholds.py`. A constraint and a request are in
# the profile, and so are read on every turn. An allergy or a dose is worth a greater risk.
_WORTH = 0.9
_CONSTRAINT = 0.9
_VITAL = 0.6
_REQUEST = 0.8
_REQUEST_WITHOUT_LASTING_WORDS = 0.99

_SENTENCE_CHARS = 340
_CONTEXT_CHARS = 130
# With fewer words, a sentence is read with what came before it.
_STANDS_ALONE = 6
# How long a passing state and a plan hold, if no end is given.
_PASSING = timedelta(days=60)
_PLAN = timedelta(days=180)
_PREGNANCY_WEEKS = 42

_LASTING = re.compile(
    r"\b(?:always|never|ever|whenever|from (?:now|here|today)|going forward|in (?:the )?future"
    r"|(?:any|every|each) ?time|every (?:answer|reply|response)|by default|as a rule|any ?more"
    r"|(?:all|any) (?:of )?(?:your|future)|call me|address me|stop \w+ing|quit \w+ing|i prefer"
    r"|permanently|for good|henceforth)\b",
    re.IGNORECASE,
)
_ONLY_HERE = re.compile(
    r"\b(?:(?:for|in|during|throughout|of) (?:this|our) (?:\w+ )?(?:chat|conversation|session"
    r"|thread|task|one)|just this|this once|for now|for today|until i say)\b",
    re.IGNORECASE,
)
_WRITER = re.compile(r"\b(?:i|im|ive|my|we|our|me)\b", re.IGNORECASE)
_THIRD_PERSON = re.compile(r"\b(?:s?he|s?hes|his|her|him)\b", re.IGNORECASE)
_SOMEBODY = re.compile(rf"\b(?:{ROLE})s?\b|(?-i:(?<=\w )[A-Z][a-z]+)", re.IGNORECASE)
_INFANT = re.compile(r"\b(?:days?|weeks?|months?)[- ]old\b", re.IGNORECASE)
_FOR_A_WHILE = re.compile(r"(?:until|till?|through) |for (?:the |another )", re.IGNORECASE)


def quotes(sentence: Sentence, dialogue: Dialogue) -> Iterator[Statement]:
    """A standing request, and whatever else the sentence has that is worth remembering."""
    if dialogue.is_with_assistant and any(_is_request(c, sentence.text) for c in sentence.clauses):
        yield Statement(dialogue.own_words(sentence), predicates.REQUEST, _whole(sentence))
    kept = [
        clause
        for clause in sentence.clauses
        if clause.act not in (Act.REQUEST, Act.WITHDRAW)
        # Between two people, a name is a greeting.
        and (dialogue.is_with_assistant or clause.topic is not Topic.NAME)
        and (clause.worth >= _WORTH or _is_constraint(clause, sentence.text + dialogue.question))
    ]
    if kept:
        yield quoted(replace(sentence, clauses=kept), dialogue)


def quoted(sentence: Sentence, dialogue: Dialogue) -> Statement:
    clauses = sentence.clauses
    acts = {clause.act for clause in clauses}
    is_plan = acts == {Act.PLAN} and not PREGNANT.search(sentence.text)
    passes = all(
        clause.act is Act.PLAN or _is_passing(clause, sentence, dialogue.today)
        for clause in clauses
    )
    return Statement(
        dialogue.own_words(sentence),
        predicates.PLANS if is_plan else predicates.SAID,
        f'"{_whole(sentence)}"{_context(sentence, dialogue)}',
        kind="plan" if is_plan else "event" if acts <= {Act.EVENT, Act.END} else "state",
        ends_on=_last_day(sentence.text, dialogue.today, is_plan=is_plan) if passes else None,
        is_constraint=any(_is_constraint(c, sentence.text + dialogue.question) for c in clauses),
    )


def _is_request(clause: Clause, said: str) -> bool:
    least = _REQUEST if _LASTING.search(said) else _REQUEST_WITHOUT_LASTING_WORDS
    return clause.act is Act.REQUEST and clause.certainty >= least and not _ONLY_HERE.search(said)


def _is_constraint(clause: Clause, said: str) -> bool:
    is_vital = clause.topic in (Topic.ALLERGY, Topic.MEDICATION)
    least = _VITAL if is_vital and (ALLERGY.search(said) or DOSE.search(said)) else _CONSTRAINT
    return clause.act is Act.CONSTRAINT and clause.certainty >= least


def _is_passing(clause: Clause, sentence: Sentence, today: date) -> bool:
    """An allergy is never taken for passing, whatever the tagger says."""
    said = sentence.text_of(clause)
    has_an_end = any(
        _FOR_A_WHILE.match(said, each.start) and each.period.last >= today
        for each in time_phrases(said, today, "future")
    )
    passes = (
        clause.topic is Topic.PASSING or has_an_end or PREGNANT.search(said) or _INFANT.search(said)
    )
    return (
        bool(passes)
        and clause.act in (Act.FACT, Act.CONSTRAINT)
        and not ALLERGY.search(sentence.text)
    )


def _whole(sentence: Sentence) -> str:
    """Dictation can run on without a full stop. Then it is the stretch around the clauses."""
    text = sentence.text
    if len(text) > _SENTENCE_CHARS:
        lead = max(0, sentence.clauses[0].start - sentence.start - _SENTENCE_CHARS // 5)
        text = f"… {text[lead:].partition(' ')[2]}" if lead else text
    return clip(one_line(text), _SENTENCE_CHARS)


def _context(sentence: Sentence, dialogue: Dialogue) -> str:
    """The question that it answers, or the earlier sentence that it leans on."""
    text, earlier = sentence.text, dialogue.sentences_before(sentence)
    is_short = len(text.split()) < _STANDS_ALONE
    pronoun = _THIRD_PERSON.search(text)
    points_back = pronoun and not _SOMEBODY.search(text, 0, pronoun.start())
    if points_back and not any(
        c.who and not _THIRD_PERSON.match(c.who[0]) for c in sentence.clauses
    ):
        names_them = (s for s in earlier if _SOMEBODY.search(s) or dialogue.people.mentioned_in(s))
        if antecedent := next(names_them, None):
            return f' after "{clip(one_line(antecedent), _CONTEXT_CHARS)}"'
    if dialogue.answered_by(sentence) and (is_short or points_back or not _WRITER.search(text)):
        return f' when asked "{clip(one_line(dialogue.question), _CONTEXT_CHARS)}"'
    if (is_short or points_back) and dialogue.follows_in_turn(sentence):
        return f' after "{clip(one_line(earlier[0]), _CONTEXT_CHARS)}"'
    return ""


def _last_day(text: str, today: date, *, is_plan: bool) -> date:
    phrases = time_phrases(text, today, "future")
    ends = [each.period.last for each in phrases if each.lead != "since"]
    if ahead := [day for day in ends if day > today]:
        return max(ahead)
    if PREGNANT.search(text):
        weeks = re.search(r"\b([1-3]?\d) ?(?:weeks?|wks?)\b", text)
        return today + timedelta(weeks=_PREGNANCY_WEEKS - (int(weeks[1]) if weeks else 6))
    return today if today in ends else today + (_PLAN if is_plan else _PASSING)
