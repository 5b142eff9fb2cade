"""Spans of time in which a value held, and an index that finds those still running."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import takewhile
from uuid import UUID

from app.database.models import Claim
from app.database.models.enums import ClaimKind
from app.memory.facts.attributes import Meaning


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
    # The source of later words that may have changed it, unless it has been said again since.
    doubted_in: UUID | None = None
    # These sum its claims up, so that a value said a thousand times is as quick to compare.
    confidence: float = 0
    written: bool = False
    rivals: set[str] = field(default_factory=set)
    # The message and position of each claim. Values that share one were said together.
    breaths: set[tuple[UUID, int]] = field(default_factory=set)
    event_at: datetime | None = None

    def add(self, claim: Claim) -> None:
        self.claims.append(claim)
        self.doubted_in = None
        self.start = min(self.start, claim.valid_at)
        if claim.valid_until and not self.cut_short:
            self.end = max(claim.valid_until, self.start)
        self.confidence = max(self.confidence, claim.confidence)
        self.written |= claim.source_id is None
        self.rivals.update(claim.rivals)
        if claim.message_id:
            self.breaths.add((claim.message_id, claim.position))
        if claim.dated and claim.kind == ClaimKind.EVENT:
            self.event_at = self.event_at or claim.valid_at

    def runs_past(self, moment: datetime) -> bool:
        return self.end is None or self.end > moment

    def close(self, moment: datetime, successor: "Span | None") -> None:
        self.end = max(moment, self.start)
        if not self.cut_short:
            self.cut_short, self.successor = True, successor


class SpanIndex:
    """Spans by heading, for claims that come in order of time. A span that is over is set aside,
    so a claim costs the same however long the history before it."""

    def __init__(self) -> None:
        self._running: dict[Hashable, dict[Span, None]] = defaultdict(dict)
        # Each with a moment by which it was over, in order of those.
        self._over: dict[Hashable, list[tuple[datetime, Span]]] = defaultdict(list)

    def file(self, span: Span, *headings: Hashable) -> None:
        for heading in headings:
            self._running[heading][span] = None

    def unfile(self, span: Span, heading: Hashable) -> None:
        self._running[heading].pop(span, None)

    def size(self, heading: Hashable) -> int:
        return len(self._running[heading])

    def first(self, heading: Hashable, now: datetime) -> Span | None:
        """The oldest that runs past `now`."""
        running = self._running[heading]
        self._set_aside(
            heading, list(takewhile(lambda span: not span.runs_past(now), running)), now
        )
        return next(iter(running), None)

    def running(
        self, heading: Hashable, now: datetime, since: datetime | None = None
    ) -> Iterator[Span]:
        """Those that run past `since`, which is `now` unless a claim is backdated."""
        running, since = self._running[heading], since or now
        self._set_aside(heading, [span for span in running if not span.runs_past(now)], now)
        lately = takewhile(lambda each: each[0] > since, reversed(self._over[heading]))
        return (span for span in [*running, *(span for _, span in lately)] if span.runs_past(since))

    def _set_aside(self, heading: Hashable, spans: list[Span], now: datetime) -> None:
        for span in spans:
            del self._running[heading][span]
            self._over[heading].append((now, span))
