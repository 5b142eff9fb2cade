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
    withdrawn = list(withdrawn)
    text = without_context(quote, [claim.source_quote or "" for claim in withdrawn])
    for claim in (claim for claim in withdrawn if claim.source_id == quote.source_id):
        if text is None:
            break
        if predicates.is_quote(claim) and set(value_words(claim.object)) <= set(value_words(text)):
            return None
        shorter = _without(claim.source_quote or "\0", text)
        text = _without(claim.object, shorter if _says_something(shorter) else text)
        if text == quote.object and shorter != text:
            return None  # it is all that sentence, and its value cannot be picked out
    return text if text == quote.object or (text and _says_something(text)) else None


def without_context(quote: Claim, gone: Iterable[str]) -> str | None:
    """As `redacted`, for a quote whose question or earlier sentence has some of these texts."""
    said, context = predicates.parts_of(quote.object)
    pieces = [piece.strip() for piece in re.split('[…"]', context) if len(terms(piece)) > 1]
    texts = (text for text in map(one_line, gone) if len(text.split()) > 1) if pieces else ()
    if not any(piece in text or text in piece for text in texts for piece in pieces):
        return quote.object
    return f'"{said}"' if _says_something(said) else None


def _without(words: str, text: str) -> str:
    return re.sub(rf"(?<!\w){re.escape(words)}(?!\w)", "…", text, flags=re.IGNORECASE)


def _says_something(quote: str) -> bool:
    return len(terms(predicates.parts_of(quote)[0])) >= _TERMS_LEFT


def redact(quote: Claim, text: str) -> None:
    if text != quote.object:
        # What ended it goes on pointing at it.
        quote.restates = quote.restates or meaning(quote.predicate, quote.object).key
        quote.source_quote = quote.source_quote if (quote.source_quote or "") in text else None
        quote.object, quote.statement = text, None
