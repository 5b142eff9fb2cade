"""Reads the words that the tagger marked as somebody: "my brother Tom", "Mrs Hall", "she"."""

import re

from app.text.dates import NUMBER_WORDS
from app.text.lexicon import PETS, RELATIONS
from app.text.people import Mention, is_pronoun, plain_role
from app.text.terms import STOP_WORDS, word_set

_MODIFIERS = word_set("""
    best old new little big older younger eldest oldest youngest ex late business twin step line
    team tech head former baby wee dear lovely elderly teenage
""")
_OWNED = re.compile(
    r"(?:^|\bis |['’]s |\bs?hes |, |\()(?:my|our) ((?:(?:best|business|line|team|tech|head"
    r"|ex) )?[a-z][\w-]+)",
    re.IGNORECASE,
)
_TITLES = word_set("mr mrs ms miss dr prof sir madam")
_COUNTS = word_set("both few several many no") | NUMBER_WORDS.keys()
_NOT_NAMES = STOP_WORDS | _MODIFIERS | _COUNTS | word_set("called named name names aka shes hes s")


def _role_word(word: str) -> str | None:
    plain = word.lower()
    return next((form for form in (plain, plain.removesuffix("s")) if form in RELATIONS), None)


def _hyphenated(text: str) -> str:
    return re.sub(r" in[ -]law\b", "-in-law", text)


def mention_of(who: str, before: str) -> Mention | None:
    """`before` is the text that leads up to it."""
    words = re.findall(r"[^\W\d][\w-]*(?:['’][A-Z]\w+)?", re.sub(r"['’]s\b", "", _hyphenated(who)))
    if not words:
        return None
    if is_pronoun(pronoun := re.sub(r"^(s?he)s$", r"\1", words[0].lower())) and len(words) == 1:
        return Mention(pronoun=pronoun)
    role, rest = None, words
    if places := [at for at, word in enumerate(words) if _role_word(word)]:
        at = places[-1]
        role, rest = _role_word(words[at]), words[at + 1 :] or words[: places[0]]
        if at and words[at - 1].lower() in ("best", "business", "ex"):
            role = f"{words[at - 1]} {role}"
        elif not words[at + 1 :] and before.lower().endswith(("my ", "our ")):
            role, rest = " ".join(words), []
    elif before.lower().endswith(("my ", "our ", "the ")) and words[0].islower():
        if len(words) == 1:
            return None  # as likely a thing as a person
        # A role that we do not know runs up to the name, or else is one word.
        size = next(
            (at for at, word in enumerate(words) if not word.islower()),
            1 + (words[0] in _MODIFIERS),
        )
        role, rest = " ".join(words[:size]), words[size:]
    if all(word.lower() in _TITLES for word in rest):
        rest = []
    name = " ".join(
        [word for word in rest if word.lower() not in _NOT_NAMES and not _role_word(word)][:3]
    )
    if not name and places and words[places[-1]].lower() not in RELATIONS:
        return None  # "three kids" are not one person
    role = role and re.sub(r"^(?:new|late|old) ", "", role)
    return Mention(name or None, role and plain_role(role)) if name or role else None


def role_in(text: str, *, pet: bool) -> str | None:
    """For a name that was marked alone: "Ana is my tandem partner", "Ana (landlord)"."""
    words = re.findall(r"[\w-]+", _hyphenated(text))
    for at, word in enumerate(words):
        if (role := _role_word(word)) and (role in PETS) == pet:
            qualified = role == "partner" and at and words[at - 1].lower() not in _NOT_NAMES
            return plain_role(
                f"{words[at - 1]} {role}" if qualified and "my" in words[:at] else role
            )
    owned = None if pet else _OWNED.search(text)
    is_role = owned and owned[1].islower() and owned[1] not in _NOT_NAMES
    return owned[1] if owned and is_role else None
