"""Turns a tagged clause into statements: a triple where its topic settles one, else its words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date

from app.providers.local.clause_checks import ALLERGY, FIRST_PERSON, UNDECIDED, is_worth_quoting
from app.providers.local.statements import DOUBTFUL, Statement
from app.providers.local.tagger.labels import Act, Topic
from app.providers.local.tagger.tagging import TaggedClause
from app.text import predicates
from app.text.dates import NUMBER_WORDS, time_phrases
from app.text.doses import DOSE, is_bare_dose
from app.text.people import Mention
from app.text.places import is_place
from app.text.terms import terms

_SURE_TOPIC = 0.6
_SHORT_ANSWER_WORDS = 3
# The predicate of a topic, and the type of its value if that is a name.
_TRIPLES: dict[Topic, tuple[str, str | None]] = {
    Topic.NAME: ("is named", None),
    Topic.AGE: ("is", None),
    Topic.BIRTHDAY: ("birthday is", None),
    Topic.HOME: ("lives in", "PLACE"),
    Topic.ORIGIN: ("is from", "PLACE"),
    Topic.EMPLOYER: ("works at", "ORG"),
    Topic.JOB: ("works as", None),
    Topic.VEHICLE: ("drives", None),
    Topic.TOOL: ("uses", "PRODUCT"),
    Topic.ALLERGY: ("is allergic to", None),
    Topic.MEDICATION: ("takes", None),
}
# A topic's triple is made only if the clause, or the question before it, has one of these.
_CUES = {
    Topic.NAME: re.compile(
        r"(?:your|my|^) ?name|call (?:me|you)|^i['’]?(?:m| am) |this is| here\b", re.IGNORECASE
    ),
    Topic.JOB: re.compile(
        r"\b(?:am|im|is|s?hes|as|work\w*|job|role|do|living|trade|promoted|qualified|became|now)\b"
        r"|['’][ms]\b|\?",
        re.IGNORECASE,
    ),
    Topic.ALLERGY: ALLERGY,
    Topic.ORIGIN: re.compile(r"from|born|grew|raised|native|home ?town", re.IGNORECASE),
    Topic.BIRTHDAY: re.compile(r"birthday|bday", re.IGNORECASE),
}
_AGE = re.compile(
    rf"(?:^|\s)(\d\d?|{'|'.join(NUMBER_WORDS)})(?:[- ]?(?:years?|yrs?|yo|y/o)(?:[- ]old)?)?$",
    re.IGNORECASE,
)
_OF_AGE = re.compile(
    r"\b(?:old|aged?|turn\w*|years?|yo|y/o|am|im|is|s?hes)\b|['’][ms]\b", re.IGNORECASE
)
_NEGATED = re.compile(r"\b(?:not|never|no|dont|doesnt|cant|isnt|wont)\b|n['’]t\b", re.IGNORECASE)
_LIVING = re.compile(r"\b(?:live|lives|living|based|village|town)\b", re.IGNORECASE)
_EMPLOYMENT = re.compile(
    r"\b(?:work\w*|job|employ\w+|hired|started|role|as an?|offer|signed|position|team|company"
    r"|firm|intern\w*)\b",
    re.IGNORECASE,
)
_NO_EMPLOYER = re.compile(
    r"\b(?:interview\w*|round|appl(?:y|ied|ying)|offer from|school is|landlord|supplier|client)\b",
    re.IGNORECASE,
)
_OF_ANOTHER = re.compile(r"^(?!.*\byou\b).*\b(?:who|whose|he|she|his|her|their)\b", re.IGNORECASE)
_LEAD_IN = re.compile(
    r"^(?:(?:and|also|but|btw|so|oh|ok|okay|instead|actually|listen)\W+)+", re.IGNORECASE
)
_RIDDEN = re.compile(r"bike|bicycle|\brid(?:e|es|ing)\b|cycl|scooter|boat", re.IGNORECASE)
_LEFT_WORK = re.compile(
    r"\b(?:last (?:day|shift) at|(?:quit|left|lost) (?:my|the|his|her|that) job|laid off"
    r"|redundant|fired|resigned"
    r"|retired)\b",
    re.I,
)
# The tagger's word alone does not retire a fact.
_OVER = re.compile(
    r"\b(?:not|no|never|any ?more|instead|from|now|used to|ex|former|old|sold|sell|quit\w*|stop\w*"
    r"|left|leav\w+|g[ai]ven? \w* ?(?:up|away|back)|died|dead|lost|gone|went|ditch\w+|drop\w+"
    r"|cancel\w+|done|finish\w+|end\w+|off|over|rid|scrap\w+|swap\w+|switch\w+|chang\w+|replac\w+"
    r"|trad\w+|mov\w+|retir\w+|resign\w+|fired|redundant|stolen|nicked|bin\w*|last day|uninstall\w+"
    r"|broke|split|divorc\w+|dont|was|closed|passed|outgr\w+)\b|n['’]t\b",
    re.IGNORECASE,
)
_A_CAR = re.compile(r"(?:the |my |our )?(?:old )?(?:car|van|truck)(?:['’]?s)?", re.IGNORECASE)
CHANGE = re.compile(
    r"\b(?:now|new|moved|switch\w*|chang\w+|swapped|traded|replaced|upgraded|started|instead|ditched|signed|since|relocat\w+)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Setting:
    """Where a clause was said."""

    text: str
    # The question that its turn answers, if any.
    question: str
    today: date


def statements_of(
    clause: TaggedClause, about: Mention | None, setting: Setting
) -> Iterator[Statement]:
    said = setting.text[clause.start : clause.end].strip(" ,;:.!")
    base = Statement(
        clause.start,
        clause.end,
        about,
        predicates.SAID,
        "",
        confidence=round(min(0.85, 0.3 + 0.6 * clause.confidence), 2),
        is_constraint=clause.act is Act.CONSTRAINT,
    )
    if clause.act is Act.REQUEST:
        yield replace(base, about=None, predicate=predicates.REQUEST, value=_LEAD_IN.sub("", said))
    elif clause.act in (Act.PLAN, Act.EVENT):
        if is_worth_quoting(clause, said, is_answer=False):
            yield _dated(replace(base, about=None, value=f'"{said}"'), clause, setting)
    elif clause.act is not Act.WITHDRAW:
        yield from _endings(base, clause, said)
        if clause.act is not Act.END:
            yield from list(_triples(base, clause, said, setting)) or _in_own_words(
                base, clause, said, setting
            )


def _endings(base: Statement, clause: TaggedClause, said: str) -> Iterator[Statement]:
    if not _OVER.search(said):
        return
    predicate = _TRIPLES.get(clause.topic, (predicates.SAID,))[0]
    ending = replace(base, predicate=predicate, kind="end", is_constraint=False)
    for old in clause.old_values or (clause.values if clause.act is Act.END else ()):
        if terms(old):
            yield replace(
                ending, value="" if clause.topic is Topic.VEHICLE and _A_CAR.fullmatch(old) else old
            )
    if clause.act is Act.END and not clause.old_values:
        if _LEFT_WORK.search(said):
            yield replace(ending, predicate="works at")
        elif clause.topic is Topic.VEHICLE and "sold" in said.lower() and _A_CAR.search(said):
            yield ending


def _triples(
    base: Statement, clause: TaggedClause, said: str, setting: Setting
) -> Iterator[Statement]:
    topic, context = clause.topic, f"{setting.question} {said}".strip()
    if topic not in _TRIPLES or (topic in _CUES and not _CUES[topic].search(context)):
        return
    if clause.topic_confidence < _SURE_TOPIC and topic is not Topic.HOME:
        return
    if not (base.about or FIRST_PERSON.search(said)) and _OF_ANOTHER.search(setting.question):
        return
    if topic is Topic.EMPLOYER and _NO_EMPLOYER.search(said):
        return
    if not clause.is_whole and clause.topic_confidence < 0.9:
        return
    if (_NEGATED.search(said) and not clause.old_values) or UNDECIDED.search(said):
        return
    predicate, value_type = _TRIPLES[topic]
    base = replace(base, predicate=predicate, value_type=value_type)
    if CHANGE.search(said):
        base = _dated(base, clause, setting)
    values = [value for value in clause.values if terms(value)]
    if topic is Topic.ALLERGY:
        values = [value for value in values if not (value.isdigit() or ALLERGY.search(value))]
    if topic in (Topic.EMPLOYER, Topic.NAME):
        values = values[-1:]
    for value in with_doses(values) if topic is Topic.MEDICATION else values:
        if topic is Topic.AGE:
            if (age := _AGE.search(value)) and _OF_AGE.search(context):
                yield replace(base, value=f"{NUMBER_WORDS.get(age[1].lower(), age[1])} years old")
        elif topic is Topic.HOME:
            if is_place(value) or (_LIVING.search(context) and value[0].isupper()):
                yield replace(base, value=value)
        elif topic is Topic.VEHICLE and _RIDDEN.search(context):
            yield replace(base, predicate="has", value=value)
        else:
            # People have a second car, and join things that do not employ them.
            unproven = (topic is Topic.VEHICLE and not CHANGE.search(said)) or (
                topic is Topic.EMPLOYER
                and not _EMPLOYMENT.search(context)
                and not (CHANGE.search(said) and clause.topic_confidence > 0.9)
            )
            if not (unproven and re.search(r"\bjoined\b", said, re.IGNORECASE)):
                yield replace(
                    base, value=value, confidence=DOUBTFUL if unproven else base.confidence
                )


def with_doses(values: list[str]) -> list[str]:
    """A dose that was marked apart from its medicine goes with it."""
    joined: list[str] = []
    for value in values:
        if (
            joined
            and is_bare_dose(value) != is_bare_dose(joined[-1])
            and not (DOSE.search(value) and DOSE.search(joined[-1]))
        ):
            joined[-1] += f" {value}"
        else:
            joined.append(value)
    return joined


def _in_own_words(
    base: Statement, clause: TaggedClause, said: str, setting: Setting
) -> list[Statement]:
    if clause.old_values:
        # The fact must not repeat what it has just put right.
        parts = [p.strip() for p in re.split(r"[,;.]| (?=not\b)| instead of ", said)]
        clean = [p for p in parts if not any(old in p for old in clause.old_values)]
        said = next(
            (p for p in clean if any(v in p for v in clause.values)), ", ".join(clause.values)
        )
    if clause.topic is Topic.AGE or not is_worth_quoting(
        clause, said, is_answer=bool(setting.question)
    ):
        return []
    value = f'"{said}"'
    if setting.question and len(said.split()) <= _SHORT_ANSWER_WORDS:
        value += f' when asked "{setting.question}"'
    return [
        replace(
            base, predicate=predicates.DESCRIBED if base.about else predicates.SAID, value=value
        )
    ]


def _dated(base: Statement, clause: TaggedClause, setting: Setting) -> Statement:
    """By the time phrase in or just beside the clause."""
    ahead, today = clause.act is Act.PLAN, setting.today
    nearby = re.split(r"[.!?\n]", setting.text[clause.start : clause.end + 25])[0]
    nearby = (
        nearby
        if len(nearby) > clause.end - clause.start
        else setting.text[clause.start : clause.end]
    )
    periods = [
        p.period
        for p in time_phrases(nearby, today, "future" if ahead else "past")
        if p.lead != "for"
    ]
    if ahead:
        plan = replace(base, predicate=predicates.PLANS, kind="plan")
        when = next((period for period in periods if period.last >= today), None)
        return replace(plan, starts_on=max(when.first, today), ends_on=when.last) if when else plan
    began = next((period.first for period in periods if period.first <= today), None)
    return replace(base, kind="event" if clause.act is Act.EVENT else "change", starts_on=began)
