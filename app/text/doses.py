"""Doses of medicine."""

import re

from app.text.terms import terms

DOSE = re.compile(
    r"(?<![\w.])(\d+(?:[.,]\d+)?) ?(mg|mcg|µg|ug|g|ml|iu|units?|(?:milli|micro)grams?)\b",
    re.IGNORECASE,
)
_TIMING = frozenset(
    terms(
        "daily day night nightly morning evening twice week weekly dose tablet pill every per now "
        "bedtime one two"
    )
)


def medicine_in(value: str) -> str | None:
    """The term that names what is taken."""
    return next(
        (
            term
            for term in terms(DOSE.sub(" ", value))
            if term not in _TIMING and not term.isdigit()
        ),
        None,
    )
