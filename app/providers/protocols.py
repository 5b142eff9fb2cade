"""What the pipeline needs from a provider, and the values that pass between them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Literal, Protocol
from uuid import UUID

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from app.kit.errors import MemshelfError
from app.providers.extractor.tagger.tagging import Tagging
from app.text.dates import Precision
from app.text.voice import Stretch

Vector = NDArray[np.float32]
JsonSchema = dict[str, object]
Verdict = Literal["same", "conflict", "neither"]

ENTITY_TYPES = (
    *("PERSON", "ORG", "PLACE", "PRODUCT", "SKILL", "TOPIC"),
    *("EVENT", "FOOD", "ROLE", "CONCEPT", "THING", "DATE"),
)


class ProviderError(MemshelfError):
    """A model call gave nothing usable. `code` names the kind of failure.

    `outage` means that the same call should work later: the provider could not be reached, timed
    out, failed on its own side or is out of quota. `retry_after` is how long it asks us to wait.
    """

    status = 502

    def __init__(
        self, code: str, message: str, *, outage: bool = False, retry_after: float | None = None
    ) -> None:
        super().__init__(f"{code}: {message}", code=code)
        self.outage = outage
        self.retry_after = retry_after


class PromptTooLong(ProviderError):
    """The model refused the prompt for its length, or read only a part of it."""

    def __init__(self, message: str) -> None:
        super().__init__("prompt_too_long", message)


@dataclass(frozen=True)
class QueryTokens:
    # One row of unit length for each token, and the word that it is part of.
    states: Vector
    words: list[str]


@dataclass(frozen=True)
class Embeddings:
    # One row of unit length for each text.
    vectors: Vector
    input_tokens: int
    # For each text, from an embedder that `has_token_states`: packed signs, or a query's states.
    stored_tokens: Sequence[bytes] = ()
    query_tokens: Sequence[QueryTokens] = ()


class Embedder(Protocol):
    service: str
    model: str
    # Names the vector space. It changes whenever vectors would stop being comparable.
    embedding_model: str
    # None until a reply has shown it.
    dimensions: int | None
    batch_size: int
    passage_chars: int
    # Below this cosine, a text is taken to have nothing to do with a query.
    min_similarity: float
    has_token_states: bool

    async def embed(self, texts: Sequence[str], *, query: bool) -> Embeddings: ...

    async def close(self) -> None: ...


class Reranker(Protocol):
    async def load(self) -> object: ...

    async def scores(self, query: str, texts: Sequence[str]) -> list[float]:
        """Higher for a text that answers the query better."""


@dataclass(frozen=True)
class Prompt:
    system: str
    # (role, text), where role is "user" or "assistant".
    turns: Sequence[tuple[str, str]]
    json_schema: JsonSchema | None = None


@dataclass(frozen=True)
class Completion:
    text: str
    input_tokens: int
    output_tokens: int
    # Set when the reply was paid for but is of no use: blocked, cut off or empty.
    failure: ProviderError | None = None


class LanguageModel(Protocol):
    service: str
    model: str

    async def complete(self, prompt: Prompt) -> Completion: ...

    async def close(self) -> None: ...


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
class Reading:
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
    readings: Mapping[int, Reading]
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
    # Facts in the reply that lacked a needed field.
    malformed: int = 0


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
