"""Finds English time expressions and settles them against the day they were said."""

import re
from calendar import day_name, month_name
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Literal

from dateutil.relativedelta import relativedelta

Lean = Literal["past", "future"]
Precision = Literal["day", "week", "month", "year"]


@dataclass(frozen=True)
class Period:
    first: date
    last: date
    # How exactly it was told. "Two years ago" is worked out to a day, but gives only the year.
    precision: Precision = "day"


@dataclass(frozen=True)
class TimePhrase:
    start: int
    end: int
    # The word that introduces it: "since", "until", "for", "in", ... or "".
    lead: str
    period: Period


_UNITS = "zero one two three four five six seven eight nine"
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBER_WORDS = {word: value for value, word in enumerate(f"{_UNITS} {_TEENS}".split())} | {
    word: 10 * value for value, word in enumerate(_TENS.split(), 2)
}
_AMOUNTS = NUMBER_WORDS | {"a": 1, "an": 1, "couple": 2, "few": 3, "several": 4}
# A unit's length, in days or else in months, and the precision of a date that is counted in it.
_LENGTHS: dict[str, tuple[float, int, Precision]] = {
    "hour": (1 / 24, 0, "day"),
    "day": (1, 0, "day"),
    **dict.fromkeys(("week", "wk"), (7, 0, "week")),
    "fortnight": (14, 0, "week"),
    "month": (0, 1, "month"),
    **dict.fromkeys(("year", "yr"), (0, 12, "year")),
    "decade": (0, 120, "year"),
}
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
    "tmrw": 1,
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
_ABOUT = r"(?:(?:about|around|almost|nearly|over|like|just|the last|the past|a) ){0,3}"
_AMOUNT = (
    rf"\d{{1,3}}(?:\.\d)?|(?:{_TENS.replace(' ', '|')})[- ](?:{_UNITS.replace(' ', '|')})"
    rf"|{'|'.join(_AMOUNTS)}"
)
_HALF = " and a half"
_SPAN = (
    rf"{_ABOUT}(?P<amount>half an?|{_AMOUNT})(?:{_HALF})?(?: of)? "
    rf"(?P<unit>{'|'.join(_LENGTHS)})s?(?:{_HALF})?"
)
_DAY_NAME = rf"(?P<weekday>{_WEEKDAY})|(?P<word>today|tomorrow|yesterday)"
_WHICH = r"(?P<which>this past|this coming|last|next|this)"
_OF_YEAR = rf",? ?(?:of )?(?:(?P<year>{_YEAR})|(?P<which_year>last|next|this) year)"
_ON_WEEKDAY = rf"(?:(?:{_WEEKDAY}),? (?:the )?)?"
# Every pattern below needs one of these, and most texts have none.
_ANY_TIME_WORD = re.compile(
    rf"\d|day|week|month|year|decade|night|tomorrow|tmrw|this |wk|yr|hour"
    rf"|\b(?:{_MONTH}|{_WEEKDAY}|{'|'.join(_SEASONS)})\b"
)
# After one of these, a count is only the end of a longer one: "2-3 years", "a hundred and five".
_MID_NUMBER = re.compile(
    rf"(?:\d[-–.,/]|(?:\d|\b(?:{'|'.join(NUMBER_WORDS)}|hundred|thousand|years?|months?))"
    r"(?: (?:and|or|to))?[- ])$"
)
_LEAD = re.compile(
    r"(?:\b(?:back|earlier|early|later|late|just|ever) )?"
    r"(?:\b(since|until|till|til|through|from|starting|as of|on|in|during|by|over) )?"
    r"(?:the )?(?:end of )?$"
)


def _days(first: date, count: int = 1) -> Period:
    return Period(first, first + timedelta(days=count - 1), "day" if count < 7 else "week")


def _months(first: date, count: int = 1) -> Period:
    last = first + relativedelta(months=count, days=-1)
    return Period(first, last, "month" if count == 1 else "year")


def _month_number(name: str) -> int:
    return next(number for number, full in enumerate(_MONTHS) if number and full[:3] == name[:3])


def _length(match: re.Match[str]) -> relativedelta:
    words = re.split("[- ]", match["amount"])
    whole_word = {"half": 0.5, "next": 1.0, "another": 1.0}.get(words[0])
    amount = whole_word or sum(float(_AMOUNTS.get(each, each)) for each in words)
    amount += 0.5 * (_HALF in match[0])
    days, months, _ = _LENGTHS[match["unit"]]
    whole, part = divmod(amount * months, 1)
    return relativedelta(months=int(whole), days=round(amount * days + 30 * part))


def _counted(match: re.Match[str], day: date) -> Period:
    """Half a year is told more exactly than a year."""
    precision = _LENGTHS[match["unit"]][2]
    return Period(day, day, "month" if precision == "year" and _length(match).months else precision)


def _step(which: str) -> int:
    return {"last": -1, "this past": -1, "this": 0, "the": 0}.get(which, 1)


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
    if parts.get("which_year"):
        return of(today.year + _step(parts["which_year"]))
    years = range(today.year - 2, today.year + 2)
    return _nearest([of(year) for year in years], today, parts.get("which"), lean)


def _in_digits(match: re.Match[str], today: date, lean: Lean) -> Period:
    """Dots put the day first. With slashes, 03/04/2023 is March to some and April to others."""
    day, month = int(match["first"]), int(match["second"])
    if match["mark"] != "." and day != month and max(day, month) <= 12:
        raise ValueError("ambiguous")
    return _days(date(int(match["year"]), *((day, month) if month > 12 else (month, day))))


def _day_of_month(match: re.Match[str], today: date, lean: Lean) -> Period:
    days = [today + relativedelta(months=step, day=int(match["day"])) for step in (-1, 0, 1)]
    return _nearest([_days(day) for day in days], today, None, lean)


def _weekday(match: re.Match[str], today: date, lean: Lean) -> Period:
    name, parts = match["weekday"], match.groupdict()
    weekend = name == "weekend"
    number = 5 if weekend else [day[:3] for day in _WEEKDAYS].index(name[:3])
    this_week = today + timedelta(days=number - today.weekday())
    if parts.get("which_week"):
        return _days(this_week + timedelta(weeks=_step(parts["which_week"])))
    periods = [_days(this_week + timedelta(weeks=n), 2 if weekend else 1) for n in range(-2, 3)]
    return _nearest(periods, today, parts.get("which"), lean)


def _from_a_day(match: re.Match[str], today: date, lean: Lean) -> Period:
    """ "A week on Friday", and "two years ago today"."""
    is_past = " ago " in match[0]
    if match["weekday"]:
        day = _weekday(match, today, "past" if is_past else "future").first
    else:
        day = today + timedelta(days=_DAY_WORDS[match["word"]])
    return _days(day - _length(match) if is_past else day + _length(match))


def _unit(match: re.Match[str], today: date, lean: Lean) -> Period:
    parts = match.groupdict()
    step = _step(match["which"]) * (2 if parts.get("further") else 1)
    if match["unit"] in ("week", "wk"):
        return _days(today + timedelta(days=7 * step - today.weekday()), 7)
    if match["unit"] == "month":
        return _months(today + relativedelta(months=step, day=1))
    return _months(date(today.year + step, 1, 1), 12)


def _ahead(match: re.Match[str], today: date, lean: Lean) -> Period:
    return _counted(match, today + _length(match))


def _lasting(match: re.Match[str], today: date, lean: Lean) -> Period:
    if lean == "future" and not re.search("the (?:past|last)| now$", match[0]):
        return Period(today, today + _length(match))
    return replace(_counted(match, today - _length(match)), last=today)


_Reader = Callable[[re.Match[str], date, Lean], Period]
# Earlier patterns win where two overlap.
_PATTERNS: list[tuple[str, _Reader]] = [
    (rf"(?P<year>{_YEAR})[-/](?P<month>\d\d)[-/](?P<day>\d\d)", _calendar),
    (rf"(?P<first>\d\d?)(?P<mark>[./-])(?P<second>\d\d?)(?P=mark)(?P<year>{_YEAR})", _in_digits),
    (rf"{_ON_WEEKDAY}{_DAY} (?:of )?(?P<month>{_MONTH})(?:{_OF_YEAR})?", _calendar),
    (rf"{_ON_WEEKDAY}(?P<month>{_MONTH})\.? (?:the )?{_DAY}(?:{_OF_YEAR})?", _calendar),
    (rf"(?P<month>{_MONTH}|{'|'.join(_SEASONS)}){_OF_YEAR}", _calendar),
    (rf"(?P<which_year>last|next|this) year,? in (?P<month>{_MONTH})", _calendar),
    (rf"(?P<weekday>{_WEEKDAY}),? (?:of )?(?P<which_week>last|next|this) week", _weekday),
    (rf"(?P<which_week>last|next|this) week,? (?:on )?(?P<weekday>{_WEEKDAY})", _weekday),
    (rf"{_SPAN} (?:ago|from|on) (?:{_DAY_NAME})", _from_a_day),
    (r"(?P<unit>week|month|year) (?P<further>before|after) (?P<which>last|next)", _unit),
    (rf"{_WHICH} (?P<month>{_FULL_MONTH}|{'|'.join(_SEASONS)})", _calendar),
    (rf"(?:(?<=\bin )|(?<=since )|(?<=til )|(?<=till )|(?<=from ))(?P<month>{_MONTH})", _calendar),
    (rf"(?:(?<=in the )|(?<=over the ))(?P<month>{'|'.join(_SEASONS)})", _calendar),
    (
        rf"(?P<word>{'|'.join(_DAY_WORDS)})(?: morning| afternoon| evening| night)?",
        lambda match, today, _: _days(today + timedelta(days=_DAY_WORDS[match["word"]])),
    ),
    (rf"{_SPAN} (?:ago|back)", lambda match, today, _: _counted(match, today - _length(match))),
    (
        rf"for (?:the next|the coming|another) {_SPAN}",
        lambda match, today, _: _lasting(match, today, "future"),
    ),
    (
        rf"for (?:the )?(?P<amount>next|another) (?P<unit>{'|'.join(_LENGTHS)})",
        lambda match, today, _: _lasting(match, today, "future"),
    ),
    (rf"for {_SPAN}(?: now)?", _lasting),
    (
        r"(?<=on the )(?P<day>[0-3]?\d)(?:st|nd|rd|th)(?! (?:floor|try|attempt|day|line|row|page))",
        _day_of_month,
    ),
    (rf"in {_SPAN}(?:['’]? time)?", _ahead),
    (rf"{_SPAN} from now", _ahead),
    (rf"(?<!every )(?:{_WHICH} )?(?P<weekday>{_WEEKDAY}|(?<=[ste] )weekend)", _weekday),
    (r"(?<=end of )(?P<which>the) (?P<unit>week|month|year)", _unit),
    (rf"{_WHICH} (?P<unit>week|wk|month|year)", _unit),
    (
        rf"(?:(?<=\bin )|(?<=since )|(?<=til )|(?<=from )|(?<=during ))(?P<year>{_YEAR})",
        lambda match, today, _: _months(date(int(match["year"]), 1, 1), 12),
    ),
]
_COMPILED = [(re.compile(rf"\b(?:{pattern})\b(?!['’]s)"), read) for pattern, read in _PATTERNS]


def time_phrases(text: str, today: date, lean: Lean = "past") -> list[TimePhrase]:
    """Every time expression in the text, in order. `lean` settles "on Friday" and "in May"."""
    # Lower-casing can change the length of other scripts, which would shift the offsets.
    lowered = text.encode(errors="surrogatepass").lower().decode(errors="surrogatepass")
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
            if "amount" in pattern.groupindex and _MID_NUMBER.search(
                text, max(0, match.start("amount") - 20), match.start("amount")
            ):
                continue
            try:
                period = read(match, today, lean)
            except (ValueError, OverflowError):  # "31 February"
                continue
            if match[0].startswith("for "):
                yield TimePhrase(match.start(), match.end(), "for", period)
            elif lead := _LEAD.search(text, max(0, match.start() - 30), match.start()):
                yield TimePhrase(lead.start(), match.end(), lead[1] or "", period)
