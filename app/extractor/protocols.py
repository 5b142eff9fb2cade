"""What an analyst is given of a conversation, and what it gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Literal, Protocol
from uuid import UUID

from pydantic import BaseModel

from app.extractor.tagger.tagging import Tagging
from app.text.dates import Precision
from app.text.voice import Stretch

Verdict = Literal["same", "conflict", "neither"]

ENTITY_TYPES = (
    *("PERSON", "ORG", "PLACE", "PRODUCT", "SKILL", "TOPIC"),
    *("EVENT", "FOOD", "ROLE", "CONCEPT", "THING", "DATE"),
)


@dataclass(frozen=True)
class Turn:
    """A message as an analyst reads it. `said_at` is on the speaker's own clock."""

    number: int
    role: str
    name: str | None
    text: str
    said_at: datetime

    @property
    def speaker(self) -> str:
        return self.name or self.role

    @property
    def size(self) -> int:
        return len(self.text)


@dataclass(frozen=True)
class TaggedTurn:
    """Of one user's turn."""

    # What is pasted, quoted or make-believe.
    foreign: list[Stretch]
    tags: Tagging


class Triple(BaseModel, frozen=True):
    subject: str
    predicate: str
    object: str


class KnownFact(Triple, frozen=True):
    """A fact that held when the window began."""

    said_at: datetime
    quote: str | None = None
    valid_until: datetime | None = None
    is_constraint: bool = False
    # These two are None for one that the window itself has stated.
    id: UUID | None = None
    slot: str | None = None
    # The number of the turn that said it, if that is in this thread.
    turn: int | None = None

    @property
    def triple(self) -> Triple:
        return Triple(subject=self.subject, predicate=self.predicate, object=self.object)


@dataclass(frozen=True)
class Background:
    """What extraction knows besides the window's own text."""

    # The thread's turns before the window.
    earlier: Sequence[Turn]
    # Of the window's turns that are a user's, by number.
    readings: Mapping[int, TaggedTurn]
    # Oldest first.
    facts: Sequence[KnownFact]
    # The project's guidance.
    remember: str | None = None
    never_remember: str | None = None


# "change" is a state that began at `starts_on`, as in "I moved to Porto in May".
ProposalKind = Literal["state", "change", "event", "plan", "end"]


class Proposal(BaseModel):
    """A fact that an analyst believes a turn states. Code checks it before it is stored."""

    turn: int | None = None
    subject: str
    predicate: str
    object: str
    quote: str
    # A language model's sentence for it.
    statement: str | None = None
    kind: ProposalKind = "state"
    subject_type: str = "PERSON"
    # None when the object is a plain value and not an entity.
    object_type: str | None = None
    confidence: float = 0.8
    starts_on: date | None = None
    # How exactly `starts_on` was told.
    precision: Precision = "day"
    ends_on: date | None = None
    is_constraint: bool = False
    # The facts that it ends or takes the place of.
    replaces: list[Triple] = []
    # Those that it may be about, though it does not say so.
    doubts: list[Triple] = []
    # Made by the local extractor, whose words are the source's own and need no checking against it.
    from_rules: bool = False


@dataclass(frozen=True)
class Digest:
    summary: str
    key_learnings: list[str]
    proposals: list[Proposal] = field(default_factory=list)


@dataclass(frozen=True)
class Said:
    """A statement as a judge sees it."""

    statement: str
    day: date
    quote: str | None


class Analyst(Protocol):
    """Reads conversations. One implementation prompts a language model; one needs none."""

    async def digest(
        self, turns: Sequence[Turn], *, previous: str | None, background: Background | None
    ) -> Digest:
        """Summarise a window and, if given its background, propose facts."""

    async def judge(self, pairs: Sequence[tuple[Said, Said]]) -> list[Verdict]:
        """Say of each later and earlier statement whether they say the same or cannot both hold."""

    async def condense(self, turns: Sequence[Turn], *, previous: str | None) -> str:
        """Write the summary that stands in for compacted messages."""

    async def synthesize(self, statements: Sequence[str], *, query: str) -> str:
        """Put recalled memory into a few sentences."""
