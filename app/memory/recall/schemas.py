from typing import Annotated, ClassVar, Literal, Self
from uuid import UUID

from pydantic import (
    Field,
    ModelWrapValidatorHandler,
    PrivateAttr,
    StringConstraints,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema

from app.database.models import RecordVersion
from app.database.models.base import Json
from app.database.where import Where
from app.kit.schemas import (
    CLEAN,
    INT32_MAX,
    BriefName,
    DatasetName,
    DateOrInstant,
    Id,
    Input,
    Output,
    Share,
    SharedFrom,
    Tags,
    Timestamp,
    UntilDateOrInstant,
    omitted_when_null,
)
from app.kit.unknown_fields import unknown_fields
from app.memory.briefs.schemas import BriefRead
from app.memory.facts.schemas import FactRead
from app.memory.notes.schemas import NoteRead, ScopeRef, ScoredNote
from app.memory.records.schemas import RecordRead
from app.tenancy.projects.settings import MAX_BRIEFS

Extra = Literal[
    "profile",
    "episodes",
    "synthesis",
    "raw",
    "messages",
    "notes",
    "documents",
    "records",
    "explain",
]
MAX_SHARED = 10
_SYNONYMS = {
    **dict.fromkeys(("metadata", "filter", "filters"), "where"),
    **dict.fromkeys(("k", "topk", "n"), "limit"),
    **dict.fromkeys(("user", "userid", "namespace"), "dataset"),
    **dict.fromkeys(("datasets", "shared"), "sharedDatasets"),
    **dict.fromkeys(("sessionid", "runid"), "threadId"),
    "budget": "maxTokens",
    "threshold": "minConfidence",
    "after": "from",
    "before": "to",
}


class SearchOptions(Input):
    """What a recall and an answer both take."""

    # The field that holds the words to search for.
    text_field: ClassVar[str] = "query"

    dataset: DatasetName
    shared_datasets: list[DatasetName] = Field(
        [],
        max_length=MAX_SHARED,
        description="Other datasets of the project, which are searched too and never written.",
    )
    where: Where = None
    include: list[Extra] = Field([], description="Extras that are not asked for are null.")
    limit: int | None = Field(None, ge=1, le=100, description="The most facts to return.")
    message_limit: int = Field(10, ge=1, le=100)
    note_limit: int = Field(5, ge=1, le=100)
    passage_limit: int = Field(5, ge=0, le=100, description="The most passages of documents.")
    record_limit: int = Field(
        5, ge=0, le=100, description="The most records, beside those that other lines name."
    )
    scopes: list[ScopeRef] | None = Field(
        None, max_length=100, description="Of notes. Without it, all but sessions."
    )
    min_confidence: Share | None = None
    max_tokens: int | None = Field(None, ge=1, le=INT32_MAX, description="Bounds `context`.")
    as_of: DateOrInstant | None = Field(None, description="Answer as it would have at this time.")
    valid_at: DateOrInstant | None = Field(None, description="What was true at this time.")
    rerank: bool = Field(False, description="Re-order the best messages with a cross-encoder.")
    thread_id: Id | None = Field(
        None,
        description="The thread that the query continues. Its last turns say whom a pronoun means.",
    )
    thread_window: int = Field(
        20,
        ge=0,
        le=100,
        description="So many of that thread's latest messages are not repeated: `prepare`'s "
        "`messageLimit`.",
    )
    thread_ids: list[Id] | None = Field(None, max_length=1000)
    tags: Tags | None = Field(None, description="Only threads with one of these tags.")
    since: DateOrInstant | None = Field(None, alias="from", description="Only what was said since.")
    until: UntilDateOrInstant | None = Field(
        None, alias="to", description="Only what was said by then. A date includes its whole day."
    )

    _warnings: list[str] = PrivateAttr([])

    @model_validator(mode="wrap")
    @classmethod
    def _note_unknown(cls, sent: object, handler: ModelWrapValidatorHandler[Self]) -> Self:
        request = handler(sent)
        if isinstance(sent, dict):
            nested = [
                warning
                for scope in sent.get("scopes") or ()
                for warning in unknown_fields(ScopeRef, scope, within="scopes.")
            ]
            texts = dict.fromkeys(("q", "text", "prompt", "query", "question"), cls.text_field)
            unknown = unknown_fields(cls, sent, _SYNONYMS | texts)
            request._warnings = [*unknown, *sorted(set(nested))[:5]]
        return request

    def warnings(self) -> list[str]:
        return list(self._warnings)


class RecallRequest(SearchOptions):
    query: Annotated[str, StringConstraints(max_length=2000), CLEAN] | None = Field(
        None, description="Without it, who the user is."
    )
    briefs: list[BriefName] = Field(
        [], max_length=2 * MAX_BRIEFS, description="The briefs to add to `stableContext`, by name."
    )


class RecalledFact(FactRead):
    relevance_score: float | None = omitted_when_null("Left out with `asOf`.")
    metadata: Json | None = Field(None, description="That of its latest source that `where` takes.")
    dataset: SharedFrom = None


class RecalledRecord(RecordRead):
    relevance_score: float | None = omitted_when_null("Left out in the profile.")
    dataset: SharedFrom = None
    # The minutes from UTC that `validAt` was given with, for the date in the block.
    utc_offset: SkipJsonSchema[int] = Field(0, exclude=True)

    @classmethod
    def of(cls, version: RecordVersion, **more: object) -> Self:
        return super().of(version, utc_offset=version.utc_offset, **more)


class Profile(Output):
    identity: list[RecalledFact] = Field(
        [], description="Who the user is, and those close to them."
    )
    constraints: list[RecalledFact] = Field([], description="What advice must respect.")
    requests: list[RecalledFact] = Field([], description="How the user has asked to be answered.")
    notes: list[NoteRead] = Field([], description="The pinned ones.")
    records: list[RecalledRecord] = Field([], description="Those put with `profile: true`.")
    # How many more there are, which were not loaded.
    more_records: SkipJsonSchema[int] = Field(0, exclude=True)
    # They share the profile's part of the block. The routes for briefs give their fields.
    briefs: SkipJsonSchema[list[BriefRead]] = Field([], exclude=True)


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
    metadata: Json | None = Field(description="Its thread's, with its own keys on top.")
    dataset: SharedFrom = None
    withdrawn: Literal["deleted", "corrected"] | None = omitted_when_null(
        "Only if a fact that it states was deleted or corrected."
    )


class RecalledPassage(Output):
    passage_id: UUID
    dataset: str
    name: str = Field(description="The document's.")
    headings: list[str]
    page: int | None
    content: str
    metadata: Json | None
    relevance_score: float


class Explained(Output):
    kind: Literal["fact", "message", "note", "document", "record"]
    id: UUID
    dataset: SharedFrom = None
    text: str
    score: float
    signals: dict[str, float] = Field(description="The parts of the score, and raw measures.")
    left_out: str | None = Field(description="Why it is not in `context`, if it is not.")


class Explanation(Output):
    candidates: list[Explained]
    milliseconds: dict[str, float]


class Recall(Output):
    context: str = Field("", description="A block to put in a prompt; empty if nothing matters.")
    stable_context: str = Field(
        "",
        description="The first part of `context`: the profile and any briefs. It is the same for "
        "every query, so it can go in the system prompt and keep the provider's prompt cache.",
    )
    turn_context: str = Field(
        "",
        description="The rest of `context`: what was found for this query. Put it at the end of "
        "the conversation.",
    )
    fact_count: int = 0
    token_count: int = Field(0, description="An estimate for `context` that errs high.")
    degraded: list[str] = Field([], description="Stages that failed and were done without.")
    warnings: list[str] = Field([], description="What of the request had no effect, and why.")
    profile: Profile | None = omitted_when_null(
        "What of the profile is in `context`, if asked for."
    )
    synthesis: str | None = None
    facts: list[RecalledFact] | None = None
    groups: list[Group] | None = None
    episodes: RecalledEpisodes | None = None
    messages: list[RecalledMessage] | None = Field(None, description="Best first.")
    notes: list[ScoredNote] | None = None
    documents: list[RecalledPassage] | None = Field(None, description="Passages, best first.")
    records: list[RecalledRecord] | None = Field(None, description="Best first.")
    explain: Explanation | None = None
