"""The broad parts of a life that a turn can tell of, and the English words that ask about them.

"Find a dentist near me" and "unpacking in Leeds" have no word and little meaning in common, but
both are about where the user lives.
"""

import re
from enum import IntFlag, auto


class Theme(IntFlag):
    """They are stored with each message, so their order must not change."""

    OTHER = auto()
    HOME = auto()
    WORK = auto()
    STUDY = auto()
    VEHICLE = auto()
    HEALTH = auto()
    MEDICINE = auto()
    FOOD = auto()
    PET = auto()
    PARTNER = auto()
    PEOPLE = auto()
    BELONGINGS = auto()
    PASTIMES = auto()
    AGE = auto()
    LANGUAGE = auto()
    # How the user wants to be answered.
    MANNER = auto()


_WORDS = {
    Theme.HOME: r"li(?:ve|ving)|resid\w+|based|staying|town|city|address|home|house|flat|apartment"
    r"|near(?:by| me| us| here)|around here|local|neighbou?rhood|commute|hometown|gr[eo]w up",
    Theme.WORK: r"work(?:s|ed|ing)?|employ\w+|compan(?:y|ies)|job|title|career|profession"
    r"|occupation|a living|bio|cv|r[eé]sum[eé]|linkedin|office",
    Theme.STUDY: r"stud(?:y|ies|ying)|major|degree|school|uni(?:versity)?|college|course|exam",
    Theme.VEHICLE: r"car|dr(?:ive|iving)|truck|van|(?:motor)?bike|scooter|vehicle|petrol|t[iy]re",
    Theme.HEALTH | Theme.MEDICINE | Theme.FOOD: r"health|medical|doctor|dentist|nurse|hospital"
    r"|patient|condition|diagnos\w+|injur\w+|illness",
    Theme.MEDICINE: r"med|medic(?:ine|ation)|pill|tablet|dos(?:e|age)|prescri\w+|pharmac\w+",
    Theme.FOOD: r"allerg\w+|eat|diet|food",
    Theme.PET: r"pet|dog|cat|pupp(?:y|ies)|kitten|vet",
    Theme.PARTNER: r"wife|husband|partner|spouse|[gb]f|(?:girl|boy)friend|married|single|dating"
    r"|valentine|anniversary",
    Theme.PEOPLE: r"family|kid|child(?:ren)?|son|daughter|grand\w+|sibling|household",
    Theme.BELONGINGS: r"us(?:e|ing)|own|software|editor|tool|lib(?:rary)?|laptop|computer|phone",
    Theme.PASTIMES: r"hobb(?:y|ies)|(?:free|spare) time|enjoy|favou?rite|interest|gift|present"
    r"|get (?:him|her)",
    Theme.AGE: r"how old|age|birthday|born",
    Theme.LANGUAGE: r"language|speak",
    Theme.MANNER: r"(?:way|how) i (?:like|want|prefer)|(?:as|like) usual|preferred \w+",
}
_ASKING = {
    themes: re.compile(rf"\b(?:{words})s?\b", re.IGNORECASE) for themes, words in _WORDS.items()
}


def themes_asked(question: str) -> Theme:
    found = Theme(0)
    for themes, words in _ASKING.items():
        if words.search(question):
            found |= themes
    return found
