"""Finds the past time that a question in another language than English asks about."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import combinations_with_replacement

# They tell both that it is a question and in which language: "hier" is a day only in French.
_QUESTION_WORDS = {
    "es": r"\b(?:qu[eé]|cu[aá]l(?:es)?|qui[eé]n|d[oó]nde|resume)\b",
    "pt": r"\b(?:qu[eê]|qual|quais|quem|onde)\b",
    "fr": r"\b(?:qu|que|quoi|quel(?:le)?s?|où)\b",
    "it": r"\b(?:cosa|che|quale|quali|chi)\b",
    "de": r"\b(?:was|wor[üaiu]\w+|wovon|welche\w?|wer|wen)\b",
    "nl": r"\b(?:wat|waar\w*|welke)\b",
    "sv": r"\b(?:vad|vilk\w+)\b",
    "pl": r"\b(?:co|czym|jaki\w*)\b",
    "tr": r"\b(?:ne|neler|hangi)\b",
    "id": r"\bapa\b",
    "vi": r"\bgì\b",
    "ru": r"\b(?:что|ч[её]м|как\w+)\b",
    "uk": r"\b(?:що|як\w+)\b",
    "ar": r"\b(?:ماذا|ما|عم)\b",
    "hi": "क्या",
    "zh": "什么|什麼|啥|哪",
    "ja": "何|なに|どんな",
    "ko": "뭐|뭘|무슨|무엇",
}
_LANGUAGES = {code: re.compile(words, re.IGNORECASE) for code, words in _QUESTION_WORDS.items()}
_IS_ENGLISH = re.compile(r"\b(?:the|what|my|you|did|it|how|and|this|that)\b", re.IGNORECASE)
_UNSPACED = ("zh", "ja", "ko")
_LONGEST = 160
_WORDS_IN_A_PHRASE = 5
_LONE_NUMERAL = re.compile("(?<![一二三四五六七八九十])[一二三四五六七八九十](?=[天日周个週])")
# What the library turns a phrase into, for those that name past days.
_PAST = re.compile(
    r"(?P<count>\d+) (?P<unit>day|week|month|year) ago|[a-z]{3,6}day"
    r"|\d\d? (?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*(?: \d{4})?"
)
# A shorter word in the Latin alphabet is taken for a weekday only by chance: "mar", "so", "di".
_SHORTEST_WEEKDAY = 5


def past_time_in(question: str) -> tuple[str, str] | None:
    """The question without its time, and that time in English. "¿Qué dije ayer?" gives
    "¿Qué dije ?" and "1 day ago". The first call for a language reads its data from disk."""
    text = _LONE_NUMERAL.sub(lambda match: f"{unicodedata.numeric(match[0]):.0f}", question)
    phrases = [each for language in languages_of(text) for each in _phrases(text, language)]
    if not phrases:
        return None
    start, end, english = max(phrases, key=lambda phrase: phrase[1] - phrase[0])
    return text[:start] + text[end:], english


def languages_of(question: str) -> list[str]:
    """Those in which it may be a short question."""
    if len(question) > _LONGEST or _IS_ENGLISH.search(question):
        return []
    return [code for code, words in _LANGUAGES.items() if words.search(question)]


def _phrases(text: str, language: str) -> Iterator[tuple[int, int, str]]:
    """The library's own search misses phrases of three words, so each run of words is tried."""
    from dateparser.conf import settings
    from dateparser.languages.loader import default_loader

    locale = default_loader.get_locale(language)
    word = r"\d+|[^\W\d]" if language in _UNSPACED else r"[^\s?¿؟!,.]+"
    spans = [match.span() for match in re.finditer(word, text)]
    for first, last in combinations_with_replacement(range(len(spans)), 2):
        start, end = spans[first][0], spans[last][1]
        said = text[start:end]
        if last - first >= _WORDS_IN_A_PHRASE or not locale.is_applicable(said, settings=settings):
            continue
        english = " ".join(locale.translate(said, settings=settings).split())
        # Hindi has one word for yesterday and tomorrow.
        past = _PAST.fullmatch(
            "1 day ago" if (language, english) == ("hi", "in 1 day") else english
        )
        if past and past["unit"] not in (None, "day") and past["count"] in ("0", "1"):
            yield start, end, f"{'this' if past['count'] == '0' else 'last'} {past['unit']}"
        elif past and (past[0][0].isdigit() or len(said.encode()) >= _SHORTEST_WEEKDAY):
            yield start, end, past[0]
