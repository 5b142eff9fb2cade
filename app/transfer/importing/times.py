"""Reads times as people and programs write them, and refuses to guess a day from a month."""

import re
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Literal

from dateutil import parser, tz

DateOrder = Literal["dmy", "mdy"]

_NUMERIC = re.compile(r"(?<![\d:./-])(\d{1,2})([/.-])(\d{1,2})\2(\d{4}|\d\d)(?![\d:])")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)  # noqa: DTZ001
# Two defaults that differ in every part of the date show which parts the text left out.
_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 3))  # noqa: DTZ001


class AmbiguousDate(ValueError):
    pass


@dataclass
class TimeReader:
    # For times that name no zone.
    zone: tzinfo = UTC
    order: DateOrder | None = None
    # The orders that the file's unambiguous dates have, and whether any other was met.
    evidence: set[DateOrder] = field(default_factory=set)
    met_ambiguous: bool = False

    def read(self, value: object) -> datetime | None:
        if value is None or (isinstance(value, str) and not value.strip()):
            return None
        if isinstance(value, bool) or not isinstance(value, str | int | float):
            raise ValueError("the time must be a string or a number")
        text = " ".join(str(value).split()).lstrip("'")
        try:
            moment = self._parse(text)
        except (parser.ParserError, OverflowError, OSError):
            raise ValueError(f"cannot read the time {text[:60]!r}") from None
        return moment if moment.tzinfo else moment.replace(tzinfo=self.zone)

    def _parse(self, text: str) -> datetime:
        if _NUMBER.fullmatch(text) and not re.fullmatch(r"(19|20)\d{6}(\d{6})?", text):
            return _from_number(float(text.replace(",", ".")))
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            pass
        day_first = self._day_first(text)
        # "GMT+2" means two hours east to everyone but POSIX, whom dateutil follows.
        text = re.sub(r"\b(?:GMT|UTC)(?=[+-]\d)", "", text)
        text = re.sub(r"(\d+)年(\d+)月(\d+)日", r"\1-\2-\3 ", text)
        one, other = (
            parser.parse(text, default=d, dayfirst=day_first, tzinfos=_zone) for d in _DEFAULTS
        )
        if one != other:
            raise ValueError(f"the time {text[:60]!r} lacks a day, a month or a year")
        return one

    def _day_first(self, text: str) -> bool:
        match = _NUMERIC.search(text)
        if match is None:
            return False
        first, second = int(match[1]), int(match[3])
        if first > 12 or second > 12:
            self.evidence.add("dmy" if first > 12 else "mdy")
            return first > 12
        if self.order is None and first != second and match[2] != ".":
            self.met_ambiguous = True
            raise AmbiguousDate(
                f"the date {match[0]} is ambiguous: it could be day first or month first. "
                "Choose a date order, dmy or mdy"
            )
        return self.order != "mdy"


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    """Left to itself, dateutil drops a zone that it does not know, with only a warning."""
    if offset is not None:
        return tz.tzoffset(name, offset)
    if name in time.tzname:
        return tz.tzlocal()
    if name:
        raise parser.ParserError("unknown zone %s", name)
    return None


def _from_number(number: float) -> datetime:
    if 20_000 <= number < 80_000:  # a spreadsheet's count of days
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86400))
    if number < 1e8:
        raise ValueError(f"cannot read the time {number:g}")
    while number > 1e11:  # milliseconds, microseconds or nanoseconds since 1970
        number /= 1000
    return datetime.fromtimestamp(number, UTC)
