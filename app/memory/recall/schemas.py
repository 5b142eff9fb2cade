from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field, StringConstraints

from app.kit.schemas import (
    CLEAN,
    INT32_MAX,
    DatasetName,
    DateOrInstant,
    Id,
    Input,
    Output,
    Share,
    Tags,
    Timestamp,
    UntilDateOrInstant,
    omitted_when_null,
)
from app.memory.facts.schemas import FactRead
from app.memory.notes.schemas import ScopeRef, ScoredNote

Extra = Literal["episodes", "synthesis", "raw", "messages", "notes", "explain"]


class RecallRequest(Input):
    dataset: DatasetName
    query: Annotated[str, StringConstraints(max_length=2000), CLEAN] | None = Field(
        None, description="Without it, the standing profile."
    )
    include: list[Extra] = Field([], description="Extras that are not asked for are null.")
    limit: int | None = Field(None, ge=1, le=100, description="The most facts to return.")
    message_limit: int = Field(10, ge=1, le=100)
    note_limit: int = Field(5, ge=1, le=100)
    scopes: list[ScopeRef] | None = Field(
        None, max_length=100, description="Of notes. Without it, all but sessions."
    )
    min_confidence: Share | None = None
    max_tokens: int | None = Field(None, ge=1, le=INT32_MAX, description="Bounds `context`.")
    as_of: DateOrInstant | None = Field(None, description="Answer as it would have at this time.")
    valid_at: DateOrInstant | None = Field(None, description="What was true at this time.")
    rerank: bool = Field(False, description="Re-order the best messages with a cross-encoder.")
    thread_ids: list[Id] | None = Field(None, max_length=1000)
    tags: Tags | None = Field(None, description="Only threads with one of these tags.")
    since: DateOrInstant | None = Field(None, alias="from", description="Only what was said since.")
    until: UntilDateOrInstant | None = Field(
        None, alias="to", description="Only what was said by then. A date includes its whole day."
    )


class RecalledFact(FactRead):
    relevance_score: float | None = omitted_when_null("Left out with `asOf`.")


class GroupFact(Output):
    subject: str
    predicate: str
    object: str
    source_quote: str | None
    valid_at: Timestamp
    valid_until: Timestamp | None
    relevance_score: float


class Group(Output):
    entity_name: str
    group_relevance: float
    facts: list[GroupFact]


class RecalledEpisode(Output):
    episode_id: UUID
    summary: str | None
    key_learnings: list[str] | None
    started_at: Timestamp | None
    ended_at: Timestamp | None
    relevance_score: float


class RecalledEpisodes(Output):
    episode_count: int
    episodes: list[RecalledEpisode] | None


class RecalledMessage(Output):
    message_id: UUID
    thread_id: UUID
    sequence_number: int
    role: str
    name: str | None
    content: str
    created_at: Timestamp
    relevance_score: float


class Explained(Output):
    kind: Literal["fact", "message", "note"]
    id: UUID
    text: str
    score: float
    signals: dict[str, float] = Field(description="The parts of the score, and raw measures.")
    left_out: str | None = Field(description="Why it is not in `context`, if it is not.")


class Explanation(Output):
    candidates: list[Explained]
    milliseconds: dict[str, float]


class Recall(Output):
    context: str = Field("", description="A block to put in a prompt; empty if nothing matters.")
    fact_count: int = 0
    token_count: int = Field(0, description="An estimate for `context` that errs high.")
    degraded: list[str] = Field([], description="Stages that failed and were done without.")
    synthesis: str | None = None
    facts: list[RecalledFact] | None = None
    groups: list[Group] | None = None
    episodes: RecalledEpisodes | None = None
    messages: list[RecalledMessage] | None = Field(None, description="Best first.")
    notes: list[ScoredNote] | None = None
    explain: Explanation | None = None
