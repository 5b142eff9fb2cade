"""Each operation's keyword options, in snake_case. Written by sdk/generate.py."""

from datetime import date
from typing import Any, Literal, TypeAlias, TypedDict

from memshelf_client import types as t


class RecordOptions(TypedDict, total=False):
    history: bool
    """They are the conversation as the app holds it, whole or trimmed, so only what is new is
    stored, and no system prompt. If false, each is new unless its `id` is known."""


GetWindowFormat: TypeAlias = Literal[
    "openai", "responses", "anthropic", "gemini", "vercel", "vercel-ui", "langchain"
]


class GetWindowOptions(TypedDict, total=False):
    message_limit: int
    max_tokens: int | None
    """A budget for the whole window, summary included."""
    stepped: bool
    """Drop the oldest messages several at a time, so that the window keeps its start for some turns
    and the provider's prompt cache stays valid."""
    thinking: bool
    """Keep Claude's thinking in a turn that is still under way. Pass false if the system prompt or
    the recalled block has changed since the turn began."""


AddMessageRole: TypeAlias = Literal["user", "assistant", "system", "developer", "tool"]


class AddMessageOptions(TypedDict, total=False):
    model: str | None
    latency_ms: int | None
    id: str | None
    """Your own. A message that the thread has under it is not stored again."""
    tool_calls: list[dict[str, Any]] | None
    """An assistant's calls, in OpenAI's form. They are kept as sent."""
    tool_call_id: str | None
    name: str | None
    """The speaker: "I" then means this name."""
    created_at: str | date | None
    """When it was said. The offset is kept, for reading "today"."""
    tokens: t.Tokens | None
    metadata: dict[str, Any] | None


class ListMessagesOptions(TypedDict, total=False):
    limit: int
    before: int | None
    """Only lower sequence numbers."""
    after: int | None
    """Only higher sequence numbers."""
    order: Literal["asc", "desc"]
    where: dict[str, Any] | None
    """As JSON. Only what has such metadata: `{"agent": "billing"}`, `{"agent": {"in": ["a",
    "b"]}}`, `{"priority": {"gte": 2, "lt": 5}}`, or `and`, `or` and `not` of those."""
    q: str | None
    """Only messages with each of these words, or parts of words."""
    from_: str | date | None
    """Only those said since."""


class AddMessagesOptions(TypedDict, total=False):
    pass


class PrepareOptions(TypedDict, total=False):
    message_limit: int
    max_tokens: int | None
    """A budget for the whole window, summary included."""
    format: (
        Literal["openai", "responses", "anthropic", "gemini", "vercel", "vercel-ui", "langchain"]
        | None
    )
    """Also give the window as `prompt`, in this library's form."""
    stepped: bool
    """Drop the oldest messages several at a time, so that the window keeps its start for some turns
    and the provider's prompt cache stays valid."""
    thinking: bool
    """Keep Claude's thinking in a turn that is still under way. Pass false if the system prompt or
    the recalled block has changed since the turn began."""


class CompactOptions(TypedDict, total=False):
    pass


class GetStatsOptions(TypedDict, total=False):
    pass


class RecallOptions(TypedDict, total=False):
    shared_datasets: list[str]
    """Other datasets of the project, which are searched too and never written."""
    where: dict[str, Any] | None
    """Only what has such metadata: `{"agent": "billing"}`, `{"agent": {"in": ["a", "b"]}}`,
    `{"priority": {"gte": 2, "lt": 5}}`, or `and`, `or` and `not` of those."""
    include: list[
        Literal[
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
    ]
    """Extras that are not asked for are null."""
    limit: int | None
    """The most facts to return."""
    message_limit: int
    note_limit: int
    passage_limit: int
    """The most passages of documents."""
    record_limit: int
    """The most records, beside those that other lines name."""
    scopes: list[t.ScopeRef] | None
    """Of notes. Without it, all but sessions."""
    min_confidence: float | None
    max_tokens: int | None
    """Bounds `context`."""
    as_of: str | date | None
    """Answer as it would have at this time."""
    valid_at: str | date | None
    """What was true at this time."""
    rerank: bool
    """Re-order the best messages with a cross-encoder."""
    thread_window: int
    """So many of that thread's latest messages are not repeated: `prepare`'s `messageLimit`."""
    thread_ids: list[str] | None
    tags: list[str] | None
    """Only threads with one of these tags."""
    from_: str | date | None
    """Only what was said since."""
    to: str | date | None
    """Only what was said by then. A date includes its whole day."""
    briefs: list[str]
    """The briefs to add to `stableContext`, by name."""


class ListRecentRecallsOptions(TypedDict, total=False):
    scope_id: str | None
    """A scope's id, or `global` or `long_term`."""
    limit: int


class AnswerOptions(TypedDict, total=False):
    shared_datasets: list[str]
    """Other datasets of the project, which are searched too and never written."""
    where: dict[str, Any] | None
    """Only what has such metadata: `{"agent": "billing"}`, `{"agent": {"in": ["a", "b"]}}`,
    `{"priority": {"gte": 2, "lt": 5}}`, or `and`, `or` and `not` of those."""
    include: list[
        Literal[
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
    ]
    """Only `notes` has an effect, where a project's notes are opt-in."""
    limit: int | None
    """The most facts to return."""
    message_limit: int
    note_limit: int
    passage_limit: int
    """The most passages of documents."""
    record_limit: int
    """The most records, beside those that other lines name."""
    scopes: list[t.ScopeRef] | None
    """Of notes. Without it, all but sessions."""
    min_confidence: float | None
    max_tokens: int | None
    """The most memory that one call shows the model. By default 16000."""
    as_of: str | date | None
    """Answer as it would have at this time."""
    valid_at: str | date | None
    """What was true at this time."""
    rerank: bool
    """Re-order the best messages with a cross-encoder."""
    thread_id: str | None
    """The thread that the query continues. Its last turns say whom a pronoun means."""
    thread_window: int
    """So many of that thread's latest messages are not searched."""
    thread_ids: list[str] | None
    tags: list[str] | None
    """Only threads with one of these tags."""
    from_: str | date | None
    """Only what was said since."""
    to: str | date | None
    """Only what was said by then. A date includes its whole day."""


class PutBriefOptions(TypedDict, total=False):
    pass


class GetBriefOptions(TypedDict, total=False):
    pass


class DeleteBriefOptions(TypedDict, total=False):
    pass


class ListBriefsOptions(TypedDict, total=False):
    pass


class CreateThreadOptions(TypedDict, total=False):
    key: str | None
    """Your own name for it, such as a chat's id. If the dataset has a thread with this key, that
    one is returned unchanged."""
    tags: list[str]
    metadata: dict[str, Any] | None
    auto_compact_threshold: int | None
    settings: t.ThreadSettingsPatch | None


class ListThreadsOptions(TypedDict, total=False):
    dataset: str | None
    key: str | None
    tag: str | None
    where: dict[str, Any] | None
    """As JSON. Only what has such metadata: `{"agent": "billing"}`, `{"agent": {"in": ["a",
    "b"]}}`, `{"priority": {"gte": 2, "lt": 5}}`, or `and`, `or` and `not` of those."""
    limit: int
    cursor: str | None


class GetThreadOptions(TypedDict, total=False):
    pass


class UpdateThreadOptions(TypedDict, total=False):
    pass


class EraseThreadOptions(TypedDict, total=False):
    pass


class EndThreadOptions(TypedDict, total=False):
    pass


class ListFactsOptions(TypedDict, total=False):
    q: str | None
    """Words that must all occur."""
    partial: bool
    """A word of `q` may also be part of a longer one."""
    limit: int
    include_invalidated: bool
    as_of: str | date | None
    """What was believed at this time."""
    valid_at: str | date | None
    """What was true at this time."""
    episode_id: str | None
    where: dict[str, Any] | None
    """As JSON. Only what has such metadata: `{"agent": "billing"}`, `{"agent": {"in": ["a",
    "b"]}}`, `{"priority": {"gte": 2, "lt": 5}}`, or `and`, `or` and `not` of those."""
    cursor: str | None


class CreateFactOptions(TypedDict, total=False):
    object_is_entity: bool
    statement: str | None
    """The fact as one sentence. Without it, the triple is put in plain words."""
    confidence: float
    valid_at: str | date | None
    """Now, if not given."""
    valid_until: str | date | None


class CorrectFactOptions(TypedDict, total=False):
    subject: str | None
    predicate: str | None
    object: str | None
    object_is_entity: bool | None
    statement: str | None
    """The fact as one sentence. Without it, the triple is put in plain words."""
    confidence: float | None
    valid_at: str | date | None
    valid_until: str | date | None


class DeleteFactOptions(TypedDict, total=False):
    pass


class GetFactHistoryOptions(TypedDict, total=False):
    pass


class ListEntitiesOptions(TypedDict, total=False):
    pass


class ListEntityFactsOptions(TypedDict, total=False):
    pass


class SaveNoteOptions(TypedDict, total=False):
    scope: Literal["session", "project", "global", "long_term"]
    scope_id: str | None
    """Needed for `session` and `project`."""
    title: str | None
    category: str | None
    kind: Literal[
        "raw", "narrative_extractive", "narrative_synthesised", "narrative_extractive_fallback"
    ]
    source: str | None
    tool_name: str | None
    files_read: list[str]
    files_modified: list[str]
    turn_id: str | None
    metadata: dict[str, Any] | None
    pinned: bool
    created_at: str | date | None
    dated: bool
    """Its date is searched too, and on another date it is another note."""
    extract_facts: bool
    """Read it for facts, as the user's own words."""


class ListNotesOptions(TypedDict, total=False):
    scope: Literal["session", "project", "global", "long_term"] | None
    scope_id: str | None
    kind: (
        Literal[
            "raw", "narrative_extractive", "narrative_synthesised", "narrative_extractive_fallback"
        ]
        | None
    )
    pinned: bool | None
    where: dict[str, Any] | None
    """As JSON. Only what has such metadata: `{"agent": "billing"}`, `{"agent": {"in": ["a",
    "b"]}}`, `{"priority": {"gte": 2, "lt": 5}}`, or `and`, `or` and `not` of those."""
    watermark: int | None
    limit: int
    cursor: str | None


class GetNoteOptions(TypedDict, total=False):
    pass


class UpdateNoteOptions(TypedDict, total=False):
    content: str | None
    title: str | None
    category: str | None
    metadata: dict[str, Any] | None
    pinned: bool | None


class DeleteNoteOptions(TypedDict, total=False):
    pass


PromoteNoteScope: TypeAlias = Literal["session", "project", "global", "long_term"]


class PromoteNoteOptions(TypedDict, total=False):
    pass


class VerifyNoteOptions(TypedDict, total=False):
    pass


class SearchNotesOptions(TypedDict, total=False):
    scopes: list[t.ScopeRef] | None
    """Without it, all."""
    limit: int
    where: dict[str, Any] | None
    """Only what has such metadata: `{"agent": "billing"}`, `{"agent": {"in": ["a", "b"]}}`,
    `{"priority": {"gte": 2, "lt": 5}}`, or `and`, `or` and `not` of those."""
    watermark: int | None


class GetPreludeOptions(TypedDict, total=False):
    max_tokens: int
    watermark: int | None


class PruneNotesOptions(TypedDict, total=False):
    dry_run: bool
    older_than_days: int | None
    """In place of the setting `notes.pruneAfterDays`."""
    scope: Literal["session", "project", "global", "long_term"] | None
    """Only notes of this scope."""
    scope_id: str | None
    """Only notes with this scope id."""
    preview: str | None
    """From a dry run. Prunes exactly what that showed, or else answers 409."""


class NarrateTurnOptions(TypedDict, total=False):
    scope: Literal["session", "project", "global", "long_term"]
    scope_id: str | None
    """Needed for `session` and `project`."""


class TakeSnapshotOptions(TypedDict, total=False):
    pass


class GetNotesHealthOptions(TypedDict, total=False):
    pass


class PutDocumentOptions(TypedDict, total=False):
    metadata: dict[str, Any] | None
    """A JSON object. Without it, a replaced document keeps what it had."""


class GetDocumentOptions(TypedDict, total=False):
    limit: int
    """The most passages."""
    cursor: str | None
    passage_id: str | None
    """Without a cursor, start at this passage."""
    page: int | None
    """Without either, start at this page of the file."""


class EraseDocumentOptions(TypedDict, total=False):
    pass


class ListDocumentsOptions(TypedDict, total=False):
    prefix: str | None
    """Only names that begin so."""
    where: dict[str, Any] | None
    """As JSON. Only what has such metadata: `{"agent": "billing"}`, `{"agent": {"in": ["a",
    "b"]}}`, `{"priority": {"gte": 2, "lt": 5}}`, or `and`, `or` and `not` of those."""
    limit: int
    cursor: str | None


class PutRecordOptions(TypedDict, total=False):
    valid_at: str | date | None
    """When it became true. Default: now."""
    profile: bool
    """Whether it is part of the profile."""
    metadata: dict[str, Any] | None


class GetRecordOptions(TypedDict, total=False):
    valid_at: str | date | None
    """As it was at this time."""


class EraseRecordOptions(TypedDict, total=False):
    pass


class PutRecordsOptions(TypedDict, total=False):
    pass


class ListRecordsOptions(TypedDict, total=False):
    limit: int
    cursor: str | None
    valid_at: str | date | None
    """As it was at this time."""
    type: str | None
    where: dict[str, Any] | None
    """As JSON. A key is looked up in `metadata` and then in `data`, unless it begins with one of
    them: `{"data.status": "open"}`."""


class GetRecordHistoryOptions(TypedDict, total=False):
    limit: int
    cursor: str | None


class ListEpisodesOptions(TypedDict, total=False):
    limit: int
    before: str | date | None
    """Only those that ended before this time."""
    status: Literal["all", "pending", "processing", "completed", "failed", "archived"]
    thread_id: str | None
    where: dict[str, Any] | None
    """As JSON. Only what has such metadata: `{"agent": "billing"}`, `{"agent": {"in": ["a",
    "b"]}}`, `{"priority": {"gte": 2, "lt": 5}}`, or `and`, `or` and `not` of those."""
    cursor: str | None
    """Unlike `before`, it skips no tie."""


class SearchEpisodesOptions(TypedDict, total=False):
    limit: int


class GetEpisodeOptions(TypedDict, total=False):
    pass


class DeleteEpisodeOptions(TypedDict, total=False):
    pass


class RetryEpisodeOptions(TypedDict, total=False):
    pass


class FlushDatasetOptions(TypedDict, total=False):
    pass


class ReprocessDatasetOptions(TypedDict, total=False):
    pass


class EraseDatasetOptions(TypedDict, total=False):
    pass


class EraseMessageOptions(TypedDict, total=False):
    pass


class ExportOptions(TypedDict, total=False):
    pass


class ImportDatasetOptions(TypedDict, total=False):
    filename: str
    """Helps to tell CSV from notes."""
    dry_run: bool
    """Only check the file and count what is in it."""
    skip_bad: bool
    """Import the good records even if some are bad."""
    date_order: Literal["dmy", "mdy"] | None
    """For dates like 01/02/2024."""
    timezone: str
    """For times with none."""
    encoding: str | None
    split_by_user: bool
    """Put each memory of a Mem0 export in the dataset of its user, if it has one."""
    record_type: str | None
    """Read each row of a CSV or JSON Lines file as a record of this type."""
    id_column: str
    """The column that has each record's id."""
    date_column: str | None
    """The one with its `validAt`. Default: now."""


class ListJobsOptions(TypedDict, total=False):
    dataset: str | None
    status: Literal["pending", "running", "completed", "failed"] | None
    kind: str | None
    limit: int
    cursor: str | None


class RetryFailedJobsOptions(TypedDict, total=False):
    dataset: str | None
    kind: str | None


class RetryJobOptions(TypedDict, total=False):
    pass


class GetEmbeddingStatusOptions(TypedDict, total=False):
    pass


class RefreshEmbeddingsOptions(TypedDict, total=False):
    pass


class HealthOptions(TypedDict, total=False):
    pass
