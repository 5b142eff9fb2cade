"""Says when a quoted plan or passing state is over."""

import re
from datetime import date, timedelta

from app.extractor.local.statements import Sentence
from app.extractor.tagger.labels import Act, Topic
from app.extractor.tagger.tagging import Clause
from app.text.dates import time_phrases
from app.text.lexicon import ALLERGY, PREGNANT

# How long a passing state and a plan hold, if no end is given.
_PASSING = timedelta(days=60)
_PLAN = timedelta(days=180)
_PREGNANCY_WEEKS = 42
_INFANT = re.compile(r"\b(?:days?|weeks?|months?)[- ]old\b", re.IGNORECASE)
_GOING_ON = re.compile(
    r"(?:['’]m|\b(?:im|am|is|are)) (?!start|begin|switch|mov|join|going|try)\w+ing\b.* this \w+$",
    re.IGNORECASE,
)
_FOR_A_WHILE = re.compile(
    r"(?:until|till?|through) |for (?:the (?!past|last)|another )", re.IGNORECASE
)


def expiry(sentence: Sentence, today: date) -> date | None:
    """Its last day, or None if any part of it lasts."""
    states = [clause for clause in sentence.clauses if clause.act is not Act.PLAN]
    if all(_is_passing(clause, sentence, today) for clause in states):
        return _last_day(sentence.text, today, is_plan=not states)
    return None


def _is_passing(clause: Clause, sentence: Sentence, today: date) -> bool:
    """An allergy is never taken for passing, whatever the tagger says."""
    said = sentence.text_of(clause)
    has_an_end = any(
        each.period.last >= today
        and (_FOR_A_WHILE.match(said, each.start) or _GOING_ON.search(said[: each.end]))
        for each in time_phrases(said, today, "future")
    )
    # "Since I was pregnant" tells of something else, which lasts.
    is_now = clause.topic is not Topic.MEDICATION and not re.search(r"\b(?:since|when|was)\b", said)
    is_a_stage = is_now and (PREGNANT.search(said) or _INFANT.search(said))
    passes = clause.topic is Topic.PASSING or has_an_end or is_a_stage
    is_state = clause.act in (Act.FACT, Act.CONSTRAINT)
    return bool(passes) and is_state and not ALLERGY.search(sentence.text)


def _last_day(text: str, today: date, *, is_plan: bool) -> date:
    phrases = time_phrases(text, today, "future")
    ends = [each.period.last for each in phrases if each.lead != "since"]
    if ahead := [day for day in ends if day > today]:
        return max(ahead)
    if PREGNANT.search(text):
        weeks = re.search(r"\b([1-3]?\d) ?(?:weeks?|wks?)\b", text)
        return today + timedelta(weeks=_PREGNANCY_WEEKS - (int(weeks[1]) if weeks else 6))
    return today if today in ends else today + (_PLAN if is_plan else _PASSING)
