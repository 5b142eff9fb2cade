from typing import Annotated, Literal
from uuid import UUID

from pydantic import AfterValidator, Field, StringConstraints, ValidationInfo, field_validator

from app.database.models import Note
from app.database.models.base import Json
from app.database.where import Where, WhereParam
from app.kit import clock
from app.kit.schemas import (
    CLEAN,
    STORABLE,
    Input,
    Metadata,
    Output,
    Params,
    SaidAt,
    SharedFrom,
    Text,
    Timestamp,
)
from app.memory.indexing.schemas import EmbedderHealth
from app.memory.sources.notes import shown_metadata

ScopeName = Literal["session", "project", "global", "long_term"]
Kind = Literal[
    "raw", "narrative_extractive", "narrative_synthesised", "narrative_extractive_fallback"
]


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be empty")
    return text


Content = Annotated[str, StringConstraints(max_length=100_000), CLEAN, AfterValidator(_not_blank)]
Label = Annotated[str, StringConstraints(max_length=500), CLEAN]
ScopeId = Annotated[str, StringConstraints(min_length=1, max_length=256), STORABLE]
Files = Annotated[list[Text], Field(max_length=1000)]
Watermark = Annotated[int, Field(ge=0, lt=2**53, description="See the notes as of this snapshot.")]


class ScopeRef(Input):
    scope: ScopeName = "global"
    scope_id: ScopeId | None = Field(
        None, validate_default=True, description="Needed for `session` and `project`."
    )

    @field_validator("scope_id")
    @classmethod
    def _fits_the_scope(cls, scope_id: str | None, info: ValidationInfo) -> str | None:
        scope = info.data.get("scope")
        if scope and bool(scope_id) != (scope in ("session", "project")):
            raise ValueError(f"the {scope} scope {'has no' if scope_id else 'needs an'} id")
        return scope_id


class NoteCreate(ScopeRef):
    content: Content
    title: Label | None = None
    category: Label | None = None
    kind: Kind = "raw"
    source: Label | None = None
    tool_name: Label | None = None
    files_read: Files = []
    files_modified: Files = []
    turn_id: Label | None = None
    metadata: Metadata | None = None
    pinned: bool = False
    created_at: SaidAt | None = None
    dated: bool = Field(
        False, description="Its date is searched too, and on another date it is another note."
    )
    extract_facts: bool = Field(False, description="Read it for facts, as the user's own words.")


class NoteUpdate(Input):
    content: Content | None = None
    title: Label | None = None
    category: Label | None = None
    metadata: Metadata | None = None
    pinned: bool | None = None


class NoteFilter(Params):
    scope: ScopeName | None = None
    scope_id: ScopeId | None = None
    kind: Kind | None = None
    pinned: bool | None = None
    where: WhereParam = None
    watermark: Watermark | None = None
    limit: int = Field(50, ge=1, le=200)
    cursor: str | None = None


class NoteSearch(Input):
    query: Annotated[str, StringConstraints(min_length=1, max_length=2000), CLEAN]
    scopes: list[ScopeRef] | None = Field(None, max_length=100, description="Without it, all.")
    limit: int = Field(5, ge=1, le=100)
    where: Where = None
    watermark: Watermark | None = None


class PreludeQuery(Params):
    max_tokens: int = Field(2000, ge=1, le=1_000_000)
    watermark: Watermark | None = None


class Prune(Input):
    dry_run: bool = False
    older_than_days: int | None = Field(
        None, ge=1, le=36_500, description="In place of the setting `notes.pruneAfterDays`."
    )
    scope: ScopeName | None = Field(None, description="Only notes of this scope.")
    scope_id: ScopeId | None = Field(None, description="Only notes with this scope id.")
    preview: str | None = Field(
        None,
        pattern=r"^[0-9]{1,12}-[0-9a-f]{32}$",
        description="From a dry run. Prunes exactly what that showed, or else answers 409.",
    )


class Narrate(ScopeRef):
    turn_id: Label


class NoteRead(Output):
    note_id: UUID
    doc_id: int = Field(description="Its number in the MCP tools.")
    scope: ScopeName
    scope_id: str | None
    kind: Kind
    category: str | None
    title: str | None
    content: str
    source: str | None
    tool_name: str | None
    files_read: list[str]
    files_modified: list[str]
    turn_id: str | None
    metadata: Json | None
    pinned: bool
    recall_count: int
    created_at: Timestamp
    updated_at: Timestamp
    last_seen_at: Timestamp
    last_accessed_at: Timestamp | None
    last_verified_at: Timestamp | None

    @classmethod
    def of(cls, note: Note) -> "NoteRead":
        return NoteRead(
            note_id=note.copy_of or note.id,
            doc_id=note.number,
            scope_id=note.scope_id or None,
            metadata=shown_metadata(note),
            scope=note.scope,
            kind=note.kind,
            category=note.category,
            title=note.title,
            content=note.content,
            source=note.source,
            tool_name=note.tool_name,
            files_read=note.files_read,
            files_modified=note.files_modified,
            turn_id=note.turn_id,
            pinned=note.pinned,
            recall_count=note.recall_count,
            created_at=clock.at_offset(note.created_at, note.utc_offset),
            updated_at=note.updated_at,
            last_seen_at=note.last_seen_at,
            last_accessed_at=note.last_accessed_at,
            last_verified_at=note.last_verified_at,
        )


class ScoredNote(NoteRead):
    relevance_score: float
    dataset: SharedFrom = None


class NoteReply(Output):
    note: NoteRead


MergeWarnings = Annotated[
    list[str], Field(description="If two notes became one, what was not kept of the newer.")
]


class NotePromoted(NoteReply):
    merged: bool = Field(False, description="True if the scope already had this content.")
    warnings: MergeWarnings = []


class NoteSaved(NoteReply):
    created: bool = Field(description="False if the scope already had this content.")
    contradicts: list[NoteRead] = Field(
        [], description="Older notes with its title that say otherwise, judging by their wording."
    )
    warnings: MergeWarnings = []


class NotePage(Output):
    notes: list[NoteRead]
    next_cursor: str | None


class NoteMatches(Output):
    notes: list[ScoredNote]
    degraded: list[str] = []


class NoteDeleted(Output):
    note_id: UUID
    deleted: Literal[True] = True


class Prelude(Output):
    context: str
    token_count: int
    notes: list[NoteRead]
    omitted: int = Field(description="Long-term notes that did not fit.")


class Pruned(Output):
    dry_run: bool
    count: int
    notes: list[NoteRead] = Field(description="The first 200.")
    fact_count: int = Field(0, description="How many facts go with them.")
    facts: list[str] = Field([], description="The first 200.")
    preview: str | None = Field(None, description="Send it back to prune exactly this.")

    def audit_details(self) -> dict[str, int]:
        return {"notes": self.count, "facts": self.fact_count}


class Snapshot(Output):
    watermark: int


class Queued(Output):
    status: Literal["queued"] = "queued"


class LastWeek(Output):
    captured: int = 0
    pruned: int = 0
    promoted: int = 0


class NotesHealth(Output):
    total: int
    by_kind: dict[str, int]
    by_scope: dict[str, int]
    embedded: int
    unembedded: int
    last_week: LastWeek
    capture_rate: float = Field(description="Notes a day, over the last week.")
    embedder: EmbedderHealth
