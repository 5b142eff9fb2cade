"""Takes out of a quote the words that were deleted, corrected or erased elsewhere."""

import re
from collections.abc import Iterable

from app.database.models import Claim
from app.memory.facts.attributes import meaning, value_words
from app.text import predicates
from app.text.cleaning import one_line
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
    return text if text == quote.object or _says_something(text) else None


def without_context(quote: Claim, erased: Iterable[str]) -> str | None:
    """As `redacted`, for a quote whose question or earlier sentence may be from an erased text."""
    said, context = predicates.parts_of(quote.object)
    longest = max(context.split("…"), key=len).strip()
    if not longest or not any(longest in one_line(text) for text in erased):
        return quote.object
    return f'"{said}"' if _says_something(said) else None


def _says_something(quote: str) -> bool:
    return len(terms(predicates.parts_of(quote)[0])) >= _TERMS_LEFT


def redact(quote: Claim, text: str) -> None:
    if text != quote.object:
        # What ended it goes on pointing at it.
        quote.restates = quote.restates or meaning(quote.predicate, quote.object).key
        quote.source_quote = quote.source_quote if (quote.source_quote or "") in text else None
        quote.object = text
