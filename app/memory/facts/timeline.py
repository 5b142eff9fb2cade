"""Works out the facts of one subject and slot from its claims.

This is a pure function of the set of claims, which is why the order in which they arrived,
and how they fell into episodes, cannot change the result.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from app.database.models import Claim
from app.database.models.enums import ClaimKind, Withdrawal
from app.memory.facts.attributes import Meaning, meaning
from app.text.places import is_place, lies_within

_RETIRING_CONFIDENCE = 0.6


@dataclass(eq=False)
class Span:
    """A value, the time in which it held, and the claims that say so."""

    meaning: Meaning
    key: str
    start: datetime
    end: datetime | None = None
    claims: list[Claim] = field(default_factory=list)
    # Whether a later claim ended it, as opposed to an end date of its own.
    cut_short: bool = False
    successor: "Span | None" = None
    # The source of the ending that closed it.
    ended_in: UUID | None = None

    def runs_past(self, moment: datetime) -> bool:
        return self.end is None or self.end > moment

    def close(self, moment: datetime, successor: "Span | None") -> None:
        self.end = max(moment, self.start)
        if not self.cut_short:
            self.cut_short, self.successor = True, successor


def object_of(claim: Claim, aliases: Mapping[str, str]) -> str:
    return aliases.get(claim.object, claim.object) if claim.object_is_entity else claim.object


def timeline(claims: Iterable[Claim], aliases: Mapping[str, str]) -> list[Span]:
    spans: list[Span] = []
    # The spans that a claim could restate or exclude, filed under what they would share with it.
    filed: dict[object, list[Span]] = defaultdict(list)
    for claim in sorted(claims, key=_order):
        sense = meaning(claim.predicate, object_of(claim, aliases))
        if claim.kind == ClaimKind.END or sense.ends:
            for span in spans:
                if _is_ended_by(span, claim, sense):
                    span.close(claim.valid_at, None)
                    span.ended_in = claim.source_id
            continue
        key = claim.restates or sense.key
        headings = [key, sense.uncounted, *([sense.group] if sense.group else [])]
        related = dict.fromkeys(s for h in [*headings, *claim.rivals] for s in filed[h])
        same = next((span for span in related if _restates(claim, key, span)), None)
        if same is None:
            same = Span(sense, key, claim.valid_at)
            spans.append(same)
            for heading in [*headings, *claim.rivals]:
                filed[heading].append(same)
        same.claims.append(claim)
        same.start = min(same.start, claim.valid_at)
        if claim.valid_until and not same.cut_short:
            same.end = max(claim.valid_until, same.start)
        for span in related:
            if span is not same and span.runs_past(same.start) and _excludes(same, span):
                span.close(same.start, same)
    _link_successors(spans)
    return spans


def _link_successors(spans: list[Span]) -> None:
    """ "Hazelnuts, not walnuts": what began in the message that ended a value takes its place."""
    begun = {span.claims[0].source_id: span for span in reversed(spans)}
    for span in spans:
        if span.ended_in and not span.successor and begun.get(span.ended_in) is not span:
            span.successor = begun.get(span.ended_in)


def _order(claim: Claim) -> tuple[object, ...]:
    place = (claim.holds_at, claim.said_at, claim.sequence_number, claim.position)
    return (
        *place,
        claim.predicate,
        claim.object,
        claim.kind,
        claim.valid_at,
        claim.source_quote or "",
    )


def _is_ended_by(span: Span, claim: Claim, sense: Meaning) -> bool:
    """An ending with no value, as in "I quit my job", ends whatever the slot held."""
    if not span.runs_past(claim.holds_at) or span.claims[0].kind != ClaimKind.STATE:
        return False
    if claim.rivals:  # it points at the value that it ends
        keys = {
            span.meaning.key,
            *(meaning(each.predicate, each.object).key for each in span.claims),
        }
        return not keys.isdisjoint(claim.rivals)
    return span.meaning.negative == sense.negative and sense.names(span.meaning)


def _restates(claim: Claim, key: str, span: Span) -> bool:
    first = span.claims[0]
    if claim.withdrawn or first.withdrawn:
        # A deleted fact keeps its own claims and takes no new ones.
        return claim.fact_id == first.fact_id and claim.withdrawn == first.withdrawn
    sense, held = meaning(claim.predicate, claim.object), span.meaning
    same_place = sense.group == held.group == "home" and (
        sense.value == held.town or sense.town == held.value
    )
    if (key != span.key and not same_place) or not span.runs_past(claim.holds_at):
        return False
    # The same event on another day is another event.
    dated = [
        earlier for earlier in span.claims if earlier.dated and earlier.kind == ClaimKind.EVENT
    ]
    another_day = dated and abs((claim.valid_at - dated[0].valid_at).days) >= 1
    return not (claim.kind == ClaimKind.EVENT and claim.dated and another_day)


def _excludes(new: Span, old: Span) -> bool:
    # A corrected claim was never true. A deleted one was, and what it replaced stays replaced.
    if (
        Withdrawal.CORRECTED in (new.claims[0].withdrawn, old.claims[0].withdrawn)
        or new.key == old.key
    ):
        return False
    if _said_together(new, old):
        return False
    a, b = new.meaning, old.meaning
    if a.group and a.group == b.group and _may_retire(new, old):
        return True
    if a.negative != b.negative and a.attribute == b.attribute:
        # "no kids" excludes "two kids", but disliking Python 2 leaves Python 3 alone.
        denied, held = (a, b) if a.negative else (b, a)
        if denied.value in (held.value, held.uncounted):
            return True
    return any(old.key in c.rivals for c in new.claims) or any(
        new.key in c.rivals for c in old.claims
    )


def _may_retire(new: Span, old: Span) -> bool:
    """Retiring takes stronger evidence than storing. In doubt both hold, each with its date."""
    written = any(claim.source_id is None for claim in new.claims)
    if not written and max(claim.confidence for claim in new.claims) < _RETIRING_CONFIDENCE:
        return False
    if new.meaning.group != "home":
        return True
    here, there = new.claims[0].object, old.claims[0].object
    return (written or is_place(here)) and not (
        lies_within(here, there) or lies_within(there, here)
    )


def _said_together(a: Span, b: Span) -> bool:
    """Two values in one breath, as in "I work at Acme and Globex", both hold."""
    breaths = {(claim.message_id, claim.position) for claim in a.claims if claim.message_id}
    return any((claim.message_id, claim.position) in breaths for claim in b.claims)
