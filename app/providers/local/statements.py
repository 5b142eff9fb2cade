"""What the parser or the tagger found in a turn, before its people are told apart."""

from dataclasses import dataclass
from datetime import date

from app.providers.protocols import ProposalKind, Triple
from app.text.people import Mention

# Stored and recalled, but too doubtful to retire another fact.
DOUBTFUL = 0.55


@dataclass(frozen=True)
class Statement:
    # Where in the turn it was said.
    start: int
    end: int
    # None for the writer.
    about: Mention | None
    predicate: str
    value: str
    kind: ProposalKind = "state"
    value_type: str | None = None
    confidence: float = 0.9
    starts_on: date | None = None
    ends_on: date | None = None
    is_constraint: bool = False
    replaces: tuple[Triple, ...] = ()
    # It is about a capitalised word, which could as well be a product or a place.
    needs_known_subject: bool = False

    def overlaps(self, start: int, end: int) -> bool:
        return self.start < end and start < self.end


@dataclass(frozen=True)
class Introduction:
    """It says who somebody is: "my sister Ana"."""

    start: int
    end: int
    who: Mention
