"""Works out the facts of one subject and slot from its claims.

This is a pure function of the set of claims, which is why the order in which they arrived,
and how they fell into episodes, cannot change the result.
"""

from collections.abc import Hashable, Iterable, Mapping

from app.database.models import Claim
from app.database.models.enums import ClaimKind, Withdrawal
from app.memory.facts.attributes import Meaning, meaning
from app.memory.facts.spans import Span, SpanIndex
from app.text.places import is_place, lies_within
from app.text.predicates import DOUBTS

_RETIRING_CONFIDENCE = 0.6
_DAY = 86400


def object_of(claim: Claim, aliases: Mapping[str, str]) -> str:
    """An entity's main name, but "robert is also called bob" keeps the other one."""
    if not claim.object_is_entity:
        return claim.object
    name = aliases.get(claim.object, claim.object)
    if name == aliases.get(claim.subject, claim.subject):
        return claim.subject if claim.object == name else claim.object
    return name


def timeline(claims: Iterable[Claim], aliases: Mapping[str, str]) -> list[Span]:
    spans: dict[Span, int] = {}
    index = SpanIndex()
    # A deleted fact keeps its own claims and takes no new ones.
    withdrawn: dict[object, Span] = {}
    for claim in sorted(claims, key=_order):
        sense = meaning(claim.predicate, object_of(claim, aliases))
        if claim.kind == ClaimKind.END or sense.ends:
            for span in () if claim.withdrawn else _ended_by(index, claim, sense):
                if claim.predicate == DOUBTS:
                    span.doubted_in = claim.source_id
                else:
                    span.close(claim.valid_at, None)
                    span.ended_in = claim.source_id
            continue
        key = claim.restates or sense.key
        if claim.withdrawn:
            same = withdrawn.get((claim.fact_id or key, claim.withdrawn))
        else:
            same = min(
                _restated(index, claim, key), key=lambda s: (s.key != key, spans[s]), default=None
            )
        if same is None:
            same = Span(sense, key, claim.valid_at)
            spans[same] = len(spans)
            if claim.withdrawn:
                withdrawn[claim.fact_id or key, claim.withdrawn] = same
        same.add(claim)
        _file(index, same, claim)
        for heading in _rival_headings(same):
            for span in index.running(heading, claim.holds_at, same.start):
                if _excludes(same, span):
                    span.close(same.start, same)
    _link_successors(list(spans))
    return list(spans)


def _file(index: SpanIndex, span: Span, claim: Claim) -> None:
    """Under each heading by which a later claim may look for it."""
    sense, first = span.meaning, span.claims[0]
    if claim is first:
        index.file(span, ("key", span.key), ("value", sense.negative, sense.value))
        if not sense.negative:
            index.file(span, ("value", False, sense.uncounted))
        if sense.group:
            index.file(span, ("group", sense.group))
        if not first.withdrawn:
            index.file(span, ("said", span.key), ("undated", span.key))
            if sense.group == "home":
                index.file(span, ("home", sense.value), ("town", sense.town))
        if first.kind == ClaimKind.STATE:
            index.file(span, ("state", sense.key), ("state", span.key), ("states", sense.negative))
            index.file(span, *(("word", sense.negative, word) for word in sense.value))
    if first.kind == ClaimKind.STATE:
        index.file(span, ("state", meaning(claim.predicate, claim.object).key))
    if span.event_at and not first.withdrawn:
        index.unfile(span, ("undated", span.key))
        index.file(span, ("event", span.key, span.event_at.timestamp() // _DAY))
    index.file(span, *(("rival of", key) for key in claim.rivals))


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


def _ended_by(index: SpanIndex, claim: Claim, sense: Meaning) -> list[Span]:
    """An ending with no value, as in "I quit my job", ends whatever the slot held."""
    if claim.rivals:  # it points at the value that it ends
        return [s for key in claim.rivals for s in index.running(("state", key), claim.holds_at)]
    words = (("word", sense.negative, word) for word in sense.value)
    rarest = min(words, key=index.size, default=("states", sense.negative))
    return [span for span in index.running(rarest, claim.holds_at) if sense.names(span.meaning)]


def _restated(index: SpanIndex, claim: Claim, key: str) -> list[Span]:
    sense, now = meaning(claim.predicate, claim.object), claim.holds_at
    is_event = claim.kind == ClaimKind.EVENT and claim.dated
    found = [index.first(("undated" if is_event else "said", key), now)]
    if is_event:
        today = claim.valid_at.timestamp() // _DAY
        found += [s for day in (today - 1, today) for s in index.running(("event", key, day), now)]
    if sense.group == "home":  # "Porto, Portugal" restates "Porto"
        found += [index.first(("town", sense.value), now), index.first(("home", sense.town), now)]
    # The same event on another day is another event.
    return [
        span
        for span in found
        if span and not (is_event and span.event_at and (claim.valid_at - span.event_at).days)
    ]


def _rival_headings(span: Span) -> list[Hashable]:
    """Where the spans that it could exclude are filed."""
    sense = span.meaning
    headings: list[Hashable] = [("rival of", span.key), *(("key", key) for key in span.rivals)]
    headings.append(("value", not sense.negative, sense.value))
    if not sense.negative:
        headings.append(("value", True, sense.uncounted))
    return [*headings, ("group", sense.group)] if sense.group and _may_retire(span) else headings


def _excludes(new: Span, old: Span) -> bool:
    # What was deleted may well have been false, so it takes nothing with it.
    if new.claims[0].withdrawn or old.claims[0].withdrawn == Withdrawal.CORRECTED:
        return False
    if new.key == old.key:
        return False
    # Two values in one breath, as in "I work at Acme and Globex", both hold.
    if not new.breaths.isdisjoint(old.breaths):
        return False
    a, b = new.meaning, old.meaning
    if a.group and a.group == b.group and _may_retire(new) and not _are_nested_homes(new, old):
        return True
    if a.negative != b.negative and a.attribute == b.attribute:
        # "no kids" excludes "two kids", but disliking Python 2 leaves Python 3 alone.
        denied, held = (a, b) if a.negative else (b, a)
        if denied.value in (held.value, held.uncounted):
            return True
    return old.key in new.rivals or new.key in old.rivals


def _may_retire(new: Span) -> bool:
    """Retiring takes stronger evidence than storing. In doubt both hold, each with its date."""
    first = new.claims[0]
    # After two weeks in Lisbon, the home is still the home.
    is_passing = first.valid_until is not None and first.valid_until > first.said_at
    is_known = new.meaning.group != "home" or is_place(first.object)
    return new.written or (new.confidence >= _RETIRING_CONFIDENCE and is_known and not is_passing)


def _are_nested_homes(a: Span, b: Span) -> bool:
    here, there = a.claims[0].object, b.claims[0].object
    return a.meaning.group == "home" and (lies_within(here, there) or lies_within(there, here))
