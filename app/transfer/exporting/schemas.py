"""Version 1 of the export format: the contract's fields, and all else needed to restore a dataset.

The same models check an export when it is imported. Files in this format must open in every
later release, so a field may be added with a default but never removed or given another meaning.
"""

from typing import Annotated, Any, Literal, Self, get_args
from uuid import UUID

from pydantic import AliasChoices, ConfigDict, Field, PlainSerializer, model_validator

from app.database.models.base import Json
from app.kit import clock
from app.kit.schemas import BriefName, Count, Instant, Output, Question, Share, omitted_when_null
from app.memory.documents.parsing.results import Format
from app.memory.documents.schemas import DocumentName
from app.memory.messages.content import Original
from app.memory.messages.schemas import MessageDetails
from app.memory.notes.schemas import Kind
from app.memory.records.schemas import RecordData, RecordId, RecordType
from app.memory.sources import TABLES
from app.memory.sources.messages import THREADS
from app.text.dates import Precision

VERSION = 1

Time = Annotated[Instant, PlainSerializer(clock.iso, when_used="json")]
Offset = Annotated[int, Field(gt=-1440, lt=1440)]
Key = Annotated[str, Field(max_length=256)]
Digest = Annotated[str, Field(max_length=64)]


def _metadata() -> Any:
    """A row's `metadata` attribute is SQLAlchemy's own, so its `meta` is looked for first."""
    return Field(
        None, validation_alias=AliasChoices("meta", "metadata"), serialization_alias="metadata"
    )


class Exported(Output):
    model_config = ConfigDict(allow_inf_nan=False)


class ExportedMessage(Exported, MessageDetails):
    id: UUID = Field(alias="messageId")
    sequence_number: Count
    role: Literal["user", "assistant", "system", "tool"]
    name: str | None
    content: str
    parts: list[Json] | None
    tool_calls: list[Json] | None
    tool_call_id: str | None
    tokens: dict[str, Count] | None
    meta: Json | None = _metadata()
    created_at: Time
    utc_offset: Offset
    received_at: Time
    is_summary: bool
    compacted_at: Time | None
    key: Key | None = omitted_when_null("The caller's own id.")
    fingerprint: Digest | None = omitted_when_null("Tells it when an app sends it again.")
    original: Original | None = omitted_when_null("As its library wrote it.")
    replaced_at: Time | None = omitted_when_null("When the app went on without it.")
    is_discarded: bool = Field(False, description="It was edited or regenerated.")
    themes: Count = Field(0, description="What it tells of, as flags that ranking uses.")


class ThreadHead(Exported):
    id: UUID = Field(alias="threadId")
    key: Key | None = omitted_when_null("The caller's own name for it.")
    tags: list[str]
    meta: Json | None = _metadata()
    auto_compact_threshold: Count | None
    episodic_settings: Json
    created_at: Time
    updated_at: Time
    last_activity_at: Time
    last_sequence: Count
    covered_sequence: Count
    last_compacted_at: Time | None
    last_compacted_sequence: Count


class ExportedThread(ThreadHead):
    messages: list[ExportedMessage]


class ExportedEpisode(Exported):
    id: UUID = Field(alias="episodeId")
    thread_id: UUID
    summary: str | None
    key_learnings: list[str] | None
    started_at: Time
    ended_at: Time
    start_sequence: Count
    end_sequence: Count
    message_count: Count
    token_count: Annotated[int, Field(ge=0, lt=2**63)] | None
    progress: Literal["pending", "processing", "completed", "failed"]
    archived_by: Literal["successor", "user"] | None
    meta: Json | None = _metadata()
    extracted_at: Time | None
    extractor: Digest | None = omitted_when_null("What read it for facts.")
    created_at: Time


class ExportedTriple(Exported):
    subject: str = Field(max_length=500)
    predicate: str
    object: str
    confidence: Share
    statement: str | None = None
    source_quote: str | None
    planned_for: str | None = Field(None, pattern=r"^\d{4}(-\d\d){0,2}$")
    valid_at: Time
    valid_at_precision: Precision = "day"
    valid_until: Time | None
    utc_offset: Offset
    created_at: Time


class Origin(Exported):
    object_is_entity: bool
    episode_id: UUID | None
    slot: str = Field(max_length=64)


class ExportedVersion(Exported):
    id: UUID
    valid_at: Time
    valid_until: Time | None
    created_at: Time
    replaced_at: Time | None


class FactDetails(Origin):
    profile_rank: int = Field(ge=0, le=4, alias="standing")
    retracted_at: Time | None
    doubted_in: UUID | None = None


class FactHead(ExportedTriple):
    id: UUID = Field(alias="factId")
    invalid_at: Time | None
    source_message_ids: list[UUID]
    superseded_by: UUID | None


class ExportedClaim(ExportedTriple, Origin):
    id: UUID
    message_id: UUID | None
    note_id: UUID | None
    fact_id: UUID | None
    subject_type: str
    object_type: str
    kind: Literal["state", "event", "end"]
    is_constraint: bool = False
    dated: bool
    said_at: Time
    holds_at: Time
    sequence_number: Count
    position: Count
    restates: str | None
    rivals: list[str]
    withdrawn: Literal["deleted", "corrected"] | None
    withdrawn_at: Time | None
    meta: Json | None = _metadata()


class ExportedFact(FactHead):
    details: FactDetails
    versions: list[ExportedVersion]


class ExportedEntity(Exported):
    name: str = Field(max_length=500)
    type: str
    alias_of: str | None
    last_mentioned_at: Time


class ExportedNote(Exported):
    id: UUID = Field(alias="noteId")
    scope: Literal["session", "project", "global", "long_term"]
    scope_id: str = Field(max_length=256)
    kind: Kind
    category: str | None
    title: str | None
    content: str
    source: str | None
    tool_name: str | None
    files_read: list[str]
    files_modified: list[str]
    turn_id: str | None
    meta: Json | None = _metadata()
    drawn_from: list[UUID]
    dated: bool
    extract_facts: bool = False
    extractor: Digest | None = omitted_when_null("What read it for facts.")
    pinned: bool
    recall_count: Count
    created_at: Time
    utc_offset: Offset
    received_at: Time
    updated_at: Time
    last_seen_at: Time
    last_accessed_at: Time | None
    last_verified_at: Time | None
    promoted_at: Time | None


class ExportedPassage(Exported):
    id: UUID = Field(alias="passageId")
    headings: list[str]
    page: Count | None
    content: str
    created_at: Time
    received_at: Time


class DocumentHead(Exported):
    id: UUID = Field(alias="documentId")
    name: DocumentName
    format: Format
    title: str | None
    pages: Count | None
    passage_count: Count
    warnings: list[str]
    size: Count
    sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
    content_type: str | None
    folder: Digest | None
    meta: Json | None = _metadata()
    created_at: Time
    updated_at: Time


class ExportedDocument(DocumentHead):
    passages: list[ExportedPassage]

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (
            not len({passage.id for passage in self.passages})
            == len(self.passages)
            == self.passage_count
        ):
            raise ValueError(f"it should have {self.passage_count} passages, each with its own id")
        return self


class ExportedRecord(Exported):
    """One version of a record."""

    id: UUID = Field(alias="versionId")
    type: RecordType
    key: RecordId = Field(validation_alias=AliasChoices("key", "id"), serialization_alias="id")
    data: RecordData
    profile: bool
    meta: Json | None = _metadata()
    valid_at: Time
    utc_offset: Offset
    tie_break: Annotated[int, Field(ge=0, lt=2**30)]
    repeated_at: list[Time] = Field(description="The `validAt` of later puts of the same state.")
    merged_at: Time | None = Field(description="When an earlier-dated version took its place.")
    created_at: Time
    received_at: Time


class ExportedBrief(Exported):
    """Its answer is written again after an import."""

    name: BriefName
    question: Question


class ExportedImport(Exported):
    id: UUID
    key: str | None = Field(max_length=64)
    thread_id: UUID
    message_count: Count
    created_at: Time


class ExportedErasure(Exported):
    id: UUID
    created_at: Time


class ExportedErasedMessage(Exported):
    id: UUID
    thread_id: UUID
    thread_key_digest: Digest | None
    thread_created_at: Time
    sequence_number: Count
    key_digest: Digest | None
    fingerprint: Digest
    created_at: Time


class ExportHead(Exported):
    format: Literal["memshelf"] = "memshelf"
    version: int = VERSION
    dataset: str
    exported_at: Time


class Export(ExportHead):
    threads: list[ExportedThread]
    episodes: list[ExportedEpisode]
    notes: list[ExportedNote]
    documents: list[ExportedDocument]
    records: list[ExportedRecord]
    briefs: list[ExportedBrief]
    imports: list[ExportedImport]
    erasures: list[ExportedErasure]
    erased_messages: list[ExportedErasedMessage] = Field(alias="erased_messages")  # as its table
    facts: list[ExportedFact]
    claims: list[ExportedClaim]
    entities: list[ExportedEntity]


# The model of a row in each section that follows the threads.
SECTIONS: dict[str, type[Exported]] = {
    name: get_args(field.annotation)[0]
    for name, field in Export.model_fields.items()
    if name in TABLES and name != THREADS.name
}
