"""Finds English time expressions and settles them against the day they were said."""

import re
from calendar import day_name, month_name
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

from dateutil.relativedelta import relativedelta

Lean = Literal["past", "future"]


@dataclass(frozen=True)
class Period:
    first: date
    last: date


@dataclass(frozen=True)
class TimePhrase:
    start: int
    end: int
    # The word that introduces it: "since", "until", "for", "in", ... or "".
    lead: str
    period: Period


NUMBER_WORDS = {
    word: value
    for value, word in enumerate(
        "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "  # noqa: SIM905
        "fifteen sixteen seventeen eighteen nineteen twenty".split()
    )
} | {"thirty": 30, "forty": 40, "fifty": 50}
_AMOUNTS = NUMBER_WORDS | {"a": 1, "an": 1, "couple": 2, "few": 3, "several": 4}
_MONTHS = [name.lower() for name in month_name]
_WEEKDAYS = [name.lower() for name in day_name]
# Northern-hemisphere seasons, by their first month.
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_DAY_WORDS = {
    "the day before yesterday": -2,
    "the day after tomorrow": 2,
    "the other day": -2,
    "yesterday": -1,
    "last night": -1,
    "tomorrow": 1,
    "today": 0,
    "tonight": 0,
    "this morning": 0,
    "this afternoon": 0,
    "this evening": 0,
}

_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS[1:]) + "|sept"
_FULL_MONTH = "|".join(_MONTHS[1:])
_WEEKDAY = "|".join([*_WEEKDAYS, "tues", "thurs", "fri"])
_YEAR = r"(?:19|20)\d\d"
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?"
_ABOUT = r"(?:(?:about|around|almost|nearly|over|like|just|the last|the past|a) )*"
_SPAN = (
    rf"{_ABOUT}(?P<amount>\d{{1,3}}|{'|'.join(_AMOUNTS)})(?: of)? "
    r"(?P<unit>day|week|month|year|decade)s?"
)
_WHICH = r"(?P<which>this past|this coming|last|next|this)"
# Every pattern below needs one of these, and most texts have none.
_ANY_TIME_WORD = re.compile(
    rf"\d|day|week|month|year|decade|night|tomorrow|this "
    rf"|\b(?:{_MONTH}|{_WEEKDAY}|{'|'.join(_SEASONS)})\b"
)
_LEAD = re.compile(
    r"(?:\b(?:back|earlier|early|later|late|just|ever) )?"
    r"(?:\b(since|until|till|through|from|starting|as of|on|in|during|by|over) )?(?:the )?$"
)


def _days(first: date, count: int = 1) -> Period:
    return Period(first, first + timedelta(days=count - 1))


def _months(first: date, count: int = 1) -> Period:
    return Period(first, first + relativedelta(months=count, days=-1))


def _month_number(name: str) -> int:
    return next(number for number, full in enumerate(_MONTHS) if number and full[:3] == name[:3])


def _length(match: re.Match[str]) -> relativedelta:
    amount = int(_AMOUNTS.get(match["amount"], match["amount"]))
    units = {
        "day": relativedelta(days=1),
        "week": relativedelta(weeks=1),
        "month": relativedelta(months=1),
        "year": relativedelta(years=1),
        "decade": relativedelta(years=10),
    }
    return units[match["unit"]] * amount


def _nearest(periods: list[Period], today: date, which: str | None, lean: Lean) -> Period:
    """Pick among the recurrences of a weekday, month or season, given in order."""
    if which in ("last", "this past"):
        return [period for period in periods if period.last < today][-1]
    if which in ("next", "this coming"):
        return next(period for period in periods if period.first > today)
    if lean == "past":
        return [period for period in periods if period.first <= today][-1]
    return next(period for period in periods if period.last >= today)


def _calendar(match: re.Match[str], today: date, lean: Lean) -> Period:
    parts = match.groupdict()
    name = parts["month"]
    month = int(name) if name.isdigit() else _SEASONS.get(name) or _month_number(name)

    def of(year: int) -> Period:
        if parts.get("day"):
            return _days(date(year, month, int(parts["day"])))
        return _months(date(year, month, 1), 3 if name in _SEASONS else 1)

    if parts.get("year"):
        return of(int(parts["year"]))
    years = range(today.year - 2, today.year + 2)
    return _nearest([of(year) for year in years], today, parts.get("which"), lean)


def _day_of_month(match: re.Match[str], today: date, lean: Lean) -> Period:
    days = [today + relativedelta(months=step, day=int(match["day"])) for step in (-1, 0, 1)]
    return _nearest([_days(day) for day in days], today, None, lean)


def _weekday(match: re.Match[str], today: date, lean: Lean) -> Period:
    name = match["weekday"]
    weekend = name == "weekend"
    number = 5 if weekend else [day[:3] for day in _WEEKDAYS].index(name[:3])
    this_week = today + timedelta(days=number - today.weekday())
    periods = [_days(this_week + timedelta(weeks=n), 2 if weekend else 1) for n in range(-2, 3)]
    return _nearest(periods, today, match["which"], lean)


def _unit(match: re.Match[str], today: date, lean: Lean) -> Period:
    step = {"last": -1, "this past": -1, "this": 0}.get(match["which"], 1)
    if match["unit"] == "week":
        return _days(today + timedelta(days=7 * step - today.weekday()), 7)
    if match["unit"] == "month":
        return _months(today + relativedelta(months=step, day=1))
    return _months(date(today.year + step, 1, 1), 12)


_Reader = Callable[[re.Match[str], date, Lean], Period]
# Earlier patterns win where two overlap.
_PATTERNS: list[tuple[str, _Reader]] = [
    (rf"(?P<year>{_YEAR})-(?P<month>\d\d)-(?P<day>\d\d)", _calendar),
    (rf"{_DAY} (?:of )?(?P<month>{_MONTH})(?:,? ?(?P<year>{_YEAR}))?", _calendar),
    (rf"(?P<month>{_MONTH})\.? (?:the )?{_DAY}(?:,? ?(?P<year>{_YEAR}))?", _calendar),
    (rf"(?P<month>{_MONTH}|{'|'.join(_SEASONS)}),? (?:of )?(?P<year>{_YEAR})", _calendar),
    (rf"{_WHICH} (?P<month>{_FULL_MONTH}|{'|'.join(_SEASONS)})", _calendar),
    (rf"(?:(?<=\bin )|(?<=since )|(?<=til )|(?<=till )|(?<=from ))(?P<month>{_MONTH})", _calendar),
    (rf"(?:(?<=in the )|(?<=over the ))(?P<month>{'|'.join(_SEASONS)})", _calendar),
    (
        rf"(?P<word>{'|'.join(_DAY_WORDS)})(?: morning| afternoon| evening| night)?",
        lambda match, today, _: _days(today + timedelta(days=_DAY_WORDS[match["word"]])),
    ),
    (rf"{_SPAN} (?:ago|back)", lambda match, today, _: _days(today - _length(match))),
    (rf"for {_SPAN}(?: now)?", lambda match, today, _: Period(today - _length(match), today)),
    (
        r"(?<=on the )(?P<day>[0-3]?\d)(?:st|nd|rd|th)(?! (?:floor|try|attempt|day|line|row|page))",
        _day_of_month,
    ),
    (rf"in {_SPAN}", lambda match, today, _: _days(today + _length(match))),
    (rf"(?<!every )(?:{_WHICH} )?(?P<weekday>{_WEEKDAY}|(?<=[ste] )weekend)", _weekday),
    (rf"{_WHICH} (?P<unit>week|month|year)", _unit),
    (
        rf"(?:(?<=\bin )|(?<=since )|(?<=til )|(?<=from )|(?<=during ))(?P<year>{_YEAR})",
        lambda match, today, _: _months(date(int(match["year"]), 1, 1), 12),
    ),
]
_COMPILED = [(re.compile(rf"\b(?:{pattern})\b(?!['’]s)"), read) for pattern, read in _PATTERNS]


def time_phrases(text: str, today: date, lean: Lean = "past") -> list[TimePhrase]:
    """Every time expression in the text, in order. `lean` settles "on Friday" and "in May"."""
    # Lower-casing can change the length of other scripts, which would shift the offsets.
    lowered = "".join(char.lower() if char.isascii() else char for char in text)
    found: list[TimePhrase] = []
    if not _ANY_TIME_WORD.search(lowered):
        return found
    for phrase in _candidates(lowered, today, lean):
        if not any(phrase.start < other.end and other.start < phrase.end for other in found):
            found.append(phrase)
    return sorted(found, key=lambda phrase: phrase.start)


def _candidates(text: str, today: date, lean: Lean) -> Iterator[TimePhrase]:
    for pattern, read in _COMPILED:
        for match in pattern.finditer(text):
            try:
                period = read(match, today, lean)
            except (ValueError, OverflowError):  # "31 February"
                continue
            if match[0].startswith("for "):
                yield TimePhrase(match.start(), match.end(), "for", period)
            elif lead := _LEAD.search(text, max(0, match.start() - 30), match.start()):
                yield TimePhrase(lead.start(), match.end(), lead[1] or "", period)
