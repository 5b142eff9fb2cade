"""Reads triples off plain statements.

A triple takes two witnesses. A whole part of the sentence must fit a frame, with no word left over
that could qualify it, and the tagger must take that part for a fact of the frame's topic.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date

from app.extractor.local.dialogue import Dialogue
from app.extractor.local.frames import EVENT, FRAMES, NOUN_FRAMES, POSSESSED, ROLE, Frame
from app.extractor.local.statements import Introduction, Sentence, Statement
from app.extractor.tagger.labels import Act, Topic
from app.extractor.tagger.tagging import Clause
from app.text.dates import TimePhrase, time_phrases
from app.text.doses import medicine_in
from app.text.lexicon import PREGNANT, RELATIONS
from app.text.mood import is_asserted
from app.text.people import Mention, plain_role
from app.text.places import is_place
from app.text.terms import STOP_WORDS, mentions, terms, word_set

# The least worth of a plain clause. The frame is the other half of the evidence.
_WORTH = 0.6
_VALUE_WORDS = 6
_PARTS_JOINED = 4
_PLAIN_CHARS = 400

_BREAK = re.compile(
    r"\s*[,;:()—–]\s*|\s+-\s+|\s+(?:and|so|but|because|since(?= i\b)|with(?= (?:my|our) ))\s+"
    r"|\s+(?=as an? |at )",
    re.IGNORECASE,
)
# After a statement, one of these narrows it: "I live in Oslo, but only in summer".
_QUALIFIES = re.compile(
    r"\W*(?:but (?:only|not|just)|only|except|unless|until|or|if|when|for now|at least"
    r"|not\W*$|jk|kidding)\b",
    re.IGNORECASE,
)
_LEAD_IN = re.compile(
    r"^(?:(?:and|but|so|also|oh|ok|okay|well|btw|fyi|actually|anyway|now|oops|sorry"
    r"|hi|hello|hey|(?:please )?(?:remember|note) that)\W+|@\w+\W+|\[[^]]*]\W*)+",
    re.IGNORECASE,
)
_ADVERB = re.compile(
    r"(?<!\bmy)(?: (?:really|just|also(?! called| known)|still|currently|actually|absolutely|now"
    r"|recently)\b)+| (?:too|btw|these days|as well|by the way)$",
    re.IGNORECASE,
)
_WRITTEN_OUT = (
    (r"\bcan'?t\b", "cannot"),
    (r"\b(do|does|is|are)n'?t\b", r"\1 not"),
    (r"\bi'?m\b", "I am"),
    (r"\b(i|we)'?ve\b", r"\1 have"),
    (r"\bwe're\b", "we are"),
    (r"\b(s?he)'?s\b", r"\1 is"),
    (r"\b(?:have )?switched from (\S+) to (\S+)$", r"use \2 instead of \1"),
)
_NO_LONGER = re.compile(
    r"(?P<be>(?:am|is|are) )?no longer (?P<rest>.+)"
    r"|(?:(?P<be2>(?:am|is|are) )|do |does )not (?P<rest2>.+) any ?(?:more|longer)",
    re.IGNORECASE,
)
_SET_ASIDE = re.compile(
    r"(?:,| and)? (?:not|instead of|rather than) (?:in |at |to )?(?P<old>[^,]+)$", re.IGNORECASE
)
_NAME = r"(?:(?:mrs?|ms|dr|prof)\. )?(?-i:[^\W\d_][\w-]*(?: [A-Z][\w-]+)?)"
_RELATIVE = (
    r"(?:my|our) (?:(?:older|younger|little|big|eldest|youngest|best|new) )?"
    rf"(?P<role>{ROLE})\b"
)
_SUBJECTS = [
    re.compile(rf"{subject} (?P<rest>.+)", re.IGNORECASE)
    for subject in (
        "(?:i|we)",
        rf"{_RELATIVE}",
        rf"{_RELATIVE},? (?P<name>{_NAME}),?",
        "(?P<pronoun>s?he)",
        rf"(?P<name>{_NAME})",
    )
]
_INTRODUCTION = re.compile(
    rf"\b(?:{_RELATIVE}(?:['’]s name is| is (?:called|named)|,)?"
    rf"|(?:i|we)(?: have|['’]?ve got) (?:an?|two|three) (?P<had>{ROLE})s?(?:,| called| named))"
    rf" (?P<name>{_NAME}(?:(?:,| and) (?-i:[A-Z])\w+(?=,| and|\W*$))*)",
    re.IGNORECASE,
)
_NO_NAME = re.compile(r"mrs?|ms|dr|prof|s?hes|its|theyre|whos", re.IGNORECASE)
_LIST = re.compile(r",? (?:and|&) |, ", re.IGNORECASE)
_IN_VALUES = word_set("a an the of and my our")
_NEVER_IN_VALUES = word_set("like unless except without something things called named lol haha")
_CLEARLY_PAST = re.compile(r"yesterday|today|\bago\b|\blast\b|this morning|\d{4}", re.IGNORECASE)
# An ending of "my job" or "the car" names the attribute, whatever its value.
_ANY_VALUE = re.compile(r"(?:my|our|the) (?:job|car)", re.IGNORECASE)
# The question that a bare value answers, and the statement that the two make.
_QUESTIONS = (
    (r"where (?:do you live|are you based)|(?:city|town) (?:do you live|are you based)", "live in"),
    (r"where do you work|who do you work for", "work at"),
    (r"^(?:do you have )?any(?: food)? allergies|what are you allergic to", "am allergic to"),
)


@dataclass(frozen=True)
class PlainReading:
    statements: list[Statement]
    introductions: list[Introduction]

    @property
    def says_anything(self) -> bool:
        return bool(self.statements or self.introductions)


def read_plainly(sentence: Sentence, dialogue: Dialogue) -> PlainReading:
    clauses = [clause for clause in sentence.clauses if clause.worth >= _WORTH]
    text, question = sentence.text.rstrip(".!… "), dialogue.answered_by(sentence)
    if not clauses or len(text) > _PLAIN_CHARS or PREGNANT.search(text):
        return PlainReading([], [])
    is_of_writer = dialogue.is_of_writer(sentence)
    for asked, verb in _QUESTIONS:
        if is_of_writer and re.search(asked, question, re.IGNORECASE):
            answered = _statements(
                f"I {verb} {text}", clauses, dialogue.today, None, continues=False
            )
            if answered:
                return PlainReading([replace(each, quote=text) for each in answered], [])
    # Any other question may be about anybody.
    implied = Mention() if is_of_writer and not question else None
    statements = list(_in_parts(text, sentence.start, clauses, dialogue.today, implied))
    return PlainReading(statements, list(_introductions(text, clauses)))


def _in_parts(
    text: str, offset: int, clauses: Sequence[Clause], today: date, carried: Mention | None
) -> Iterator[Statement]:
    """A part with no subject has that of the statement before it, or at first `carried`."""
    breaks = [match.span() for match in _BREAK.finditer(text)]
    starts, ends = [0, *(end for _, end in breaks)], [*(start for start, _ in breaks), len(text)]
    at = 0
    while at < len(starts):
        found: list[Statement] = []
        for last in range(min(at + _PARTS_JOINED, len(ends)) - 1, at - 1, -1):
            start, end = starts[at], ends[last]
            own = [c for c in clauses if c.start < offset + end and offset + start < c.end]
            if own and not _QUALIFIES.match(text, end) and is_asserted(text, start, end):
                found = _statements(text[start:end], own, today, carried, continues=start > 0)
            if found:
                break
        if found and found[0].kind == "change" and _names_a_product(text[end:], clauses, today):
            found = []
        yield from found
        # In "I have a son, allergic to eggs", it is the son.
        goes_on = found and found[0].predicate not in ("has", "is married to")
        carried = (found[0].about or Mention()) if goes_on else None
        at = last + 1


def _names_a_product(rest: str, clauses: Sequence[Clause], today: date) -> bool:
    """In "we moved to Aurora, the Postgres bills were too high", nobody has moved house."""
    names = re.findall(r"(?<= )(?:[A-Z]\w{2,}|[a-z]+-[a-z-]*\d)", rest)
    return any(
        not (is_place(name) or _is_somebody(name, clauses) or time_phrases(f"in {name}", today))
        for name in names
    )


def _statements(
    part: str, clauses: Sequence[Clause], today: date, carried: Mention | None, *, continues: bool
) -> list[Statement]:
    words = _LEAD_IN.sub("", part.replace("’", "'"))
    for short, long in _WRITTEN_OUT:
        words = re.sub(short, long, words, flags=re.IGNORECASE)
    when = next(iter(time_phrases(words, today)), None)
    told = words[when.start : when.end] if when else ""
    rest = (words[: when.start].rstrip() + words[when.end :]).lstrip(", ") if when else words
    aside = _SET_ASIDE.search(rest := _ADVERB.sub("", rest))
    attempts = [(rest[: aside.start()], aside["old"])] if aside else []
    for said, old in [*attempts, (rest, "")]:
        for about, frame, value in _framed(said, clauses, carried):
            is_undated_event = frame.kind == "event" and not _CLEARLY_PAST.search(told)
            if is_undated_event or (frame.continues and not continues):
                continue
            values = _values(value, frame, clauses)
            if not values or not _fits(frame, clauses) or not _is_timely(frame, when, said, today):
                continue
            base = Statement(
                part,
                frame.predicate,
                "",
                about if about != Mention() else None,
                frame.kind,
                frame.value_type,
                when.period if when else None,
                is_constraint=frame.kind != "end" and clauses[0].act is Act.CONSTRAINT,
            )
            ended = _values(old, frame, clauses) if old else []
            return [
                *(replace(base, value=each, kind="end", is_constraint=False) for each in ended),
                *(replace(base, value="" if _ANY_VALUE.fullmatch(v) else v) for v in values),
            ]
    return []


def _framed(
    words: str, clauses: Sequence[Clause], carried: Mention | None
) -> Iterator[tuple[Mention, Frame, str]]:
    """Each way to read the words as a subject, a frame and a value. The writer is `Mention()`."""
    if owned := POSSESSED.fullmatch(words):
        noun = owned["noun"].lower()
        yield Mention(), NOUN_FRAMES.get(noun, Frame("", f"{noun} is")), owned["value"]
    subjects = [
        (_mention(match), match["rest"])
        for match in (pattern.fullmatch(words) for pattern in _SUBJECTS)
        if match and _is_somebody(match.groupdict().get("name"), clauses)
    ]
    is_third_person = re.match(r"\w{2,}s ", words)
    if carried and not (carried == Mention() and is_third_person):
        subjects.append((carried, f"is {words}" if words.lower().startswith("allergic") else words))
    for about, rest in subjects:
        if over := _NO_LONGER.fullmatch(rest):
            rest = (over["be"] or over["be2"] or "") + (over["rest"] or over["rest2"])
        for frame in FRAMES:
            if match := frame.match(rest):
                yield about, replace(frame, kind="end") if over else frame, match["value"]
        if (event := EVENT.fullmatch(rest)) and clauses[0].act in (Act.EVENT, Act.FACT):
            yield about, Frame("", event["verb"], kind="event"), event["value"]


def _mention(match: re.Match[str]) -> Mention:
    parts = match.groupdict()
    role, pronoun = parts.get("role"), parts.get("pronoun")
    return Mention(parts.get("name"), role and plain_role(role), pronoun and pronoun.lower())


def _is_somebody(name: str | None, clauses: Sequence[Clause]) -> bool:
    """A name must be one to the tagger: "Postgres" and "Happy" stand where names do."""
    if name is None:
        return True
    marked = [phrase for clause in clauses for phrase in clause.who]
    if name[0].isupper():
        marked += [
            phrase
            for clause in clauses
            for phrase in clause.values
            if clause.who or clause.topic is Topic.PET
        ]
    is_word = name.lower() in STOP_WORDS or name.lower() in RELATIONS or _NO_NAME.fullmatch(name)
    return not is_word and any(mentions(phrase, name) for phrase in marked)


def _fits(frame: Frame, clauses: Sequence[Clause]) -> bool:
    acts = (Act.END, Act.FACT, Act.CONSTRAINT, Act.EVENT)
    # A dislike may be the end of a liking.
    is_plain_state = frame.kind == "state" and frame.predicate != "dislikes"
    return any(
        clause.act in (acts[1:3] if is_plain_state else acts)
        and clause.topic is not Topic.PASSING
        and (frame.topics is None or clause.topic in frame.topics)
        for clause in clauses
    )


def _is_timely(frame: Frame, when: TimePhrase | None, words: str, today: date) -> bool:
    """A time must say when it began. Any other time makes it a passing state, or a plan."""
    if when is None:
        return True
    if when.lead == "for":
        return (
            bool(re.search(r"\bha(?:ve|s) (?:been|\w+ed)\b", words)) and when.period.last <= today
        )
    begins = when.lead == "since" or (frame.kind != "state" and when.lead in ("", "in", "on"))
    return begins and when.period.first <= today


def _values(text: str, frame: Frame, clauses: Sequence[Clause]) -> list[str]:
    """A list is split only where the tagger sees several values: "fish and chips" is one."""
    marked = [set(terms(each)) for c in clauses for each in (*c.values, *c.old_values, *c.who)]
    items = _LIST.split(text)
    if frame.value_type == "PLACE":  # "Porto, Portugal"
        items = [text] if len(items) == 1 or ("," in text and all(map(is_place, items))) else []
    elif frame.predicate == "is allergic to":
        items = items if len(items) == 1 or re.search(r" (?:and|&) [^,]+$", text) else []
    elif len(items) > 1 and ("&" in text or not all(set(terms(i)) in marked for i in items)):
        is_whole = "," not in text and any(set(terms(text)) <= each for each in marked)
        items = [text] if is_whole else []
    return items if all(_is_value(item, frame) for item in items) else []


def _is_value(text: str, frame: Frame) -> bool:
    words = text.lower().split()
    joining = (STOP_WORDS - _IN_VALUES) | _NEVER_IN_VALUES
    if (
        not 0 < len(words) <= _VALUE_WORDS
        or not joining.isdisjoint(words)
        or re.search('[?"“]', text)
    ):
        return False
    if frame.value_type == "PLACE":
        # "We moved to Postgres" and "I live in denial" are no homes.
        return is_place(text) or (frame.kind != "change" and text.istitle())
    if frame.predicate == "takes" and not medicine_in(text):
        return False
    return words[-1] not in _IN_VALUES or not text.islower()


def _introductions(text: str, clauses: Sequence[Clause]) -> Iterator[Introduction]:
    lasting = [clause for clause in clauses if clause.act is not Act.END]
    for match in _INTRODUCTION.finditer(text):
        names = _LIST.split(match["name"])
        for name in names if match["had"] else names[:1]:
            if _is_somebody(name, lasting) and is_asserted(text, *match.span()):
                yield Introduction(match[0], name, plain_role(match["role"] or match["had"]))
