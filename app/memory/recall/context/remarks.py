"""What the block adds to an excerpt: that it is outdated, and which day "last Friday" was."""

import re
from collections.abc import Callable, Sequence
from datetime import date, datetime

from app.database.models.enums import Withdrawal
from app.memory.recall.context.lines import Mask
from app.memory.recall.retrieval.loading import ClaimState
from app.memory.recall.retrieval.outdated import is_outdated
from app.text.cleaning import clip, one_line
from app.text.dates import Period, time_phrases

CONTRADICTED_NOTE = "outdated: a later note says otherwise"
DOUBTED_NOTE = "may be outdated: a later note has this topic"
_VALUE_CHARS = 60
_SUCCESSOR_CHARS = 200
_RELATIVE = re.compile(r"yesterday|tomorrow|last|past|next|ago|other day|from now", re.IGNORECASE)


def outdated_remarks(
    claims: Sequence[ClaimState],
    moment: datetime,
    mask: Mask,
    successor_of: Callable[[ClaimState], str],
) -> list[str]:
    """`claims` are those of one message or note."""
    over = [claim for claim in claims if is_outdated(claim, moment)]
    if not over:
        return []
    # If it states other things that still hold, the mark says which do not.
    stated = (one_line(mask(claim.object)).strip('"') for claim in over)
    values = sorted({f'"{clip(value, _VALUE_CHARS)}"' for value in stated})
    which = f"{', '.join(values)} " if len(over) < len(claims) else ""
    how = f"superseded on {max(claim.valid_until or moment for claim in over):%Y-%m-%d}"
    if any(claim.withdrawn == Withdrawal.CORRECTED for claim in over):
        how = "corrected since"
    now = sorted({clip(one_line(successor_of(claim)), _SUCCESSOR_CHARS) for claim in over} - {""})
    return [f"outdated: {which}{how}", *(f"now: {each}" for each in now)]


def dates_remark(text: str, said_on: date) -> str | None:
    """Only for the phrases that can mean one time alone, and no more exactly than they do."""
    if not _RELATIVE.search(text):
        return None
    relative = [
        (words, phrase)
        for phrase in time_phrases(text, said_on)
        if _RELATIVE.search(words := text[phrase.start : phrase.end]) and phrase.lead != "for"
    ]
    ahead = {p.end: p.period for p in time_phrases(text, said_on, "future")} if relative else {}
    found = [
        f'"{words}" = {_spelled(phrase.period)}'
        for words, phrase in relative
        if ahead.get(phrase.end) == phrase.period
    ]
    return ", ".join(dict.fromkeys(found)) or None


def _spelled(period: Period) -> str:
    first, last = period.first.isoformat(), period.last.isoformat()
    if period.precision == "year" and (
        first == last or (first[5:], last[5:]) == ("01-01", "12-31")
    ):
        return first[:4]
    if period.precision in ("month", "year"):
        return " to ".join(dict.fromkeys((first[:7], last[:7])))
    if first == last:
        return first if period.precision == "day" else f"around {first}"
    return f"{first} to {last}"
