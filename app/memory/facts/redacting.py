"""Keeps the words of a deleted or corrected fact out of a quote from the same message."""

import re
from collections.abc import Iterable

from app.database.models import Claim
from app.memory.facts.attributes import value_words
from app.text import predicates
from app.text.terms import terms

# A quote with fewer terms than this left says nothing.
_TERMS_LEFT = 2


def redacted(quote: Claim, withdrawn: Iterable[Claim]) -> str | None:
    """Its object without their words, or None if that leaves nothing worth keeping. The rest is
    kept, since it may be an allergy."""
    text = quote.object
    for claim in withdrawn:
        if claim.source_id != quote.source_id:
            continue
        text = re.sub(re.escape(claim.source_quote or "\0"), "…", text, flags=re.IGNORECASE)
        if set(value_words(claim.object)) <= set(value_words(text)) and predicates.is_quote(claim):
            return None
        text = re.sub(rf"\b{re.escape(claim.object)}\b", "…", text, flags=re.IGNORECASE)
    said = text.partition('" ')[0]
    return text if text == quote.object or len(terms(said)) >= _TERMS_LEFT else None


def redact(quote: Claim, text: str) -> None:
    if text != quote.object:
        quote.object, quote.source_quote = text, None
