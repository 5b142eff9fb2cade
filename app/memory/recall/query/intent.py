"""Reads a query for what its words alone would not find: a time, the user, a pronoun."""

import re
from dataclasses import dataclass
from datetime import date, timedelta

from app.text.dates import Period, time_phrases
from app.text.terms import terms
from app.text.translated_times import past_time_in

_ABOUT_ME = re.compile(
    r"\b(?:who am i|describe me|my profile|(?:tell me|know|remember|learned|learnt|have|got"
    r"|stored|everything|anything)"
    r"(?: \w+){0,2} (?:about|of|on) (?:me|myself))\W*(?:so far|again|now|please)?\W*$",
    re.IGNORECASE,
)
_LAST_TIME = re.compile(
    r"\b(?:(?<!the )last time(?! i\b)|(?:last|previous|earlier) (?:conversation|chat|session"
    r"|discussion)"
    r"|(?:where|what) (?:did|were) we (?:leave off|left off|up to|talking about|discussing"
    r"|working on)"
    r"|where were we\W*$|we last (?:spoke|talked|chatted)|we (?:talk about|discuss) last\W*$)",
    re.IGNORECASE,
)
_ADVICE = re.compile(
    r"\b(?:did|had|have) you (?:\w+ )?(?:recommend|suggest|advise|propose)|\b(?:was|were) your "
    r"(?:recommendation|suggestion|advice)",
    re.IGNORECASE,
)
_UPCOMING = re.compile(
    r"\b(?:coming up(?! with)|upcoming|on (?:my|the) (?:calendar|schedule|agenda|horizon)|(?:have"
    r"|got) (?:\w+ )?(?:planned|scheduled|booked|lined up)"
    r"|(?:my|any) (?:plans|appointments|deadlines)|what['’]?s next for me|in (?:my|the) diary)\b",
    re.IGNORECASE,
)
_ASKS = re.compile(
    r"\?|\b(?:what|whats|when|who|which|where|remind|recap|summari[sz]e|anything|show|list)\b",
    re.IGNORECASE,
)
_OF_THE_PAST = re.compile(
    r"\b(?:did|was|were|said|told|went|had|broke|\w{3,}ed|notes?|recap|summari[sz]e)\b",
    re.IGNORECASE,
)
_OF_MINE = re.compile(
    r"\b(?:do i have|have i got|am i doing|is (?:on|happening)|plans?)\b|what['’]?s on\b",
    re.IGNORECASE,
)
_RELATIVE = re.compile(r"yesterday|today|tonight|last|this|ago|other day|day\b|weekend")
_POINTS_BACK = re.compile(
    r"\b(?:he|she|him|her|his|hers|they|them|their|it|its|that|those|these|ones?|there|same"
    r"|instead)\b|^\W*(?:and|what about|how about|why)\b",
    re.IGNORECASE,
)
# A query with no other words than these has no subject but its time.
_TALK = frozenset(
    terms("""
    say said tell told talk talked discuss mention ask chat speak spoke happen happened go went
    going remind recap summarise summarize anything everything something note notes save write
    wrote time last recommend suggest advise propose recommendation suggestion advice conversation
    session leave previous earlier plan come upcoming get got calendar schedule agenda show list
    please whats left thing again next appointment deadline line
    summary overview timeline order topic brought bring cover far give catch past different
""")
)


@dataclass(frozen=True)
class Intent:
    # The query without the time that it asks about.
    topic: str
    about_me: bool = False
    last_time: bool = False
    # What the assistant recommended.
    advice: bool = False
    upcoming: bool = False
    # The days on which what is asked for was said.
    period: Period | None = None
    # It leans on the conversation: "her", "that one".
    points_back: bool = False

    @property
    def is_about_time(self) -> bool:
        return bool(self.last_time or self.advice or self.upcoming or self.period)

    @property
    def has_topic(self) -> bool:
        # "Booked" tells only of time, but its stem is also that of "books".
        return not _TALK.issuperset(terms(self.topic.replace("booked", ""), query=True))


def intent_of(text: str, today: date) -> Intent:
    topic, period, upcoming = text, None, bool(_UPCOMING.search(text))
    for phrase in time_phrases(text, today, "future" if _OF_MINE.search(text) else "past"):
        # "I ran yesterday, so what should I eat?" does not ask about yesterday.
        clause = (
            re.split(r"[.!?,;] ", text[: phrase.start])[-1]
            + re.split(r"(?<=[.!?,;]) ", text[phrase.start :])[0]
        )
        if not _ASKS.search(clause) or phrase.lead == "for":
            continue
        words, rest = (
            text[phrase.start : phrase.end].lower(),
            text[: phrase.start] + text[phrase.end :],
        )
        if phrase.period.last >= today and _OF_MINE.search(clause):
            topic, upcoming = rest, True
        # A date beside a subject is only a hint, which the ranker takes.
        elif (
            phrase.period.first <= today
            and _OF_THE_PAST.search(clause)
            and (_RELATIVE.search(words) or not Intent(rest).has_topic)
        ):
            topic, period = rest, _as_people_mean(words, phrase.period, today, phrase.lead)
    if period is None and (elsewhere := past_time_in(text)):
        for phrase in time_phrases(elsewhere[1], today):
            topic, period = elsewhere[0], _as_people_mean(elsewhere[1], phrase.period, today, "")
    return Intent(
        topic,
        about_me=not text or bool(_ABOUT_ME.search(text)),
        last_time=bool(_LAST_TIME.search(text)),
        advice=bool(_ADVICE.search(text)),
        upcoming=upcoming,
        period=period,
        points_back=bool(_POINTS_BACK.search(text)) and len(text) < 300,
    )


def _as_people_mean(words: str, period: Period, today: date, lead: str) -> Period:
    """ "Last week" may be the last seven days, and "two weeks ago" is no single day."""
    if lead == "since":
        return Period(period.first, today)
    if re.search(r"(?:last|past) week\b", words):
        return Period(period.first, max(period.last, today - timedelta(days=3)))
    slack = (
        15
        if "month" in words
        else 3
        if "week" in words
        else 2
        if re.search("few|couple|other|several", words)
        else 0
    )
    margin = timedelta(days=slack if period.first == period.last else 0)
    return Period(period.first - margin, period.last + margin)
