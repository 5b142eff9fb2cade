"""Works out which medicine a dose is of. A wrong dose is worse than none."""

import re
from collections.abc import Callable, Sequence

from app.providers.protocols import KnownFact
from app.text.doses import DOSE, medicine_in
from app.text.terms import terms

_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
_OF_A_DOSE = re.compile(
    r"\b(?:dos(?:e|age)|tablets?|pills?|upped|prescri\w+|meds)\b", re.IGNORECASE
)
_CHANGED = re.compile(
    r"\b(?:to|now|upp?(?:ed)?|down|increas\w+|rais\w+|lower\w+|doubl\w+|halv\w+|cut|new|chang\w+|actually"
    r"|says|sorry)\b",
    re.IGNORECASE,
)


def as_taken(
    value: str, own: str, facts: Sequence[KnownFact], is_common: Callable[[str], bool]
) -> str | None:
    """The medicine with its dose, or None if the turn `own` does not settle them.

    "Upped my dose to 75" is about the medicine that the turn names, or else the latest.
    """

    def is_medicine(word: str) -> bool:
        return len(word) > 6 and (not is_common(word) or word.endswith(("in", "ine", "ol", "one")))

    dose, number = DOSE.search(value), _NUMBER.search(value)
    if not number or (not dose and medicine_in(value)):
        return value
    taken = [
        fact.object for fact in facts if fact.predicate == "takes" and medicine_in(fact.object)
    ]
    named = [each for each in taken if medicine_in(each) in terms(own)]
    if not (dose or named or _OF_A_DOSE.search(own)):
        return None
    words = re.findall(r"[a-z]+", DOSE.sub(" ", value).lower())
    if (
        medicine_in(value)
        and not _CHANGED.search(value)
        and (any(map(is_medicine, words)) or not (taken and _CHANGED.search(own)))
    ):
        return value
    amount = dose[0] if dose else number[0]
    unknown = [
        word for word in re.findall(r"[a-z]{7,}", DOSE.sub(" ", own).lower()) if not is_common(word)
    ]
    if not named and (new := [*filter(is_medicine, words), *unknown]):
        return f"{new[0]} {amount}"
    if not (named or taken):
        return None
    latest = (named or taken)[-1]
    if not DOSE.search(latest):
        return f"{latest} {amount}"
    return DOSE.sub(lambda old: amount if dose else old[0].replace(old[1], amount), latest, count=1)
