"""What the local extractor found in a sentence, before it becomes a proposal."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from app.extractor.protocols import KnownFact, ProposalKind
from app.extractor.tagger.tagging import Clause
from app.text.dates import Period
from app.text.people import Mention


@dataclass(frozen=True)
class Sentence:
    """One of the writer's own, with the clauses that the tagger found in it."""

    start: int
    end: int
    text: str
    clauses: Sequence[Clause]

    def text_of(self, clause: Clause) -> str:
        return self.text[clause.start - self.start : clause.end - self.start]


@dataclass(frozen=True)
class Statement:
    # The words of the turn that say it.
    quote: str
    predicate: str
    value: str
    # None for the writer.
    about: Mention | None = None
    kind: ProposalKind = "state"
    value_type: str | None = None
    began: Period | None = None
    ends_on: date | None = None
    is_constraint: bool = False
    # The facts that it ends or takes the place of, and those that it only may.
    replaces: Sequence[KnownFact] = ()
    doubts: Sequence[KnownFact] = ()


@dataclass(frozen=True)
class Introduction:
    """It says who somebody is: "my sister Ana"."""

    quote: str
    name: str
    role: str
