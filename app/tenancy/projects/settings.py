"""Memory settings. Only patches are stored; they are merged over the defaults when read."""

from typing import Annotated, Literal

from pydantic import AfterValidator, ConfigDict, Field

from app.database.models.base import Json
from app.kit.schemas import CLEAN, BriefName, Input, Output, Question, Share
from app.runtime import Runtime
from app.runtime.caps import DEFAULT_BRIEF_TOKENS
from app.text.patterns import compiled

_YEAR_MS = 366 * 24 * 3600 * 1000

MAX_NOTE_CHARS = 20_000
# Of a dataset's own, and as many again of its project's.
MAX_BRIEFS = 20


Guidance = Annotated[str, Field(max_length=2000), CLEAN]


class Section(Input):
    """A patch is validated by the same class: the fields that it did not set are left out."""

    model_config = ConfigDict(json_schema_serialization_defaults_required=True)


class EpisodicSettings(Section):
    enabled: bool = True
    auto_episode_interval_ms: Annotated[int, Field(ge=1000, le=100 * _YEAR_MS)] | None = Field(
        10_000,
        description="The pause that closes an episode; null for no timer. "
        "The default is 60000 with a language model.",
    )
    max_messages: int = Field(100, ge=10, le=1000, description="Longer windows are split.")
    max_retries: int = Field(3, ge=0, le=10)
    context_episodes: int = Field(3, ge=1, le=20)
    similarity_weight: Share = 0.7
    recency_weight: Share = 0.3


class ThreadEpisodicSettings(EpisodicSettings):
    max_messages: int = Field(100, ge=1, le=1000, description="Longer windows are split.")


class SemanticSettings(Section):
    enabled: bool = True
    retrieval_min_confidence: Share = 0.5
    facts_in_context: int = Field(8, ge=1, le=100)
    entity_resolution_threshold: Share = 0.88
    fact_dedup_threshold: Share = 0.95
    contradiction_band_min: Share = 0.8
    anchor_vector_min: Share = 0.75
    anchor_vector_top_k: int = Field(3, ge=1, le=10)
    excerpts_in_context: bool = True
    remember: Guidance | None = Field(None, description="Tells a language model what to remember.")
    never_remember: Guidance | None = Field(
        None, description="Tells a language model what to keep out of facts and summaries."
    )
    mask_secrets: bool = Field(
        True,
        description="Mask credentials and card numbers in the block, in summaries and facts, and "
        "in what goes to a provider.",
    )


class RetentionSettings(Section):
    max_age_days: Annotated[int, Field(ge=1, le=36_500)] | None = Field(
        None, description="Erase messages said longer ago than this; null keeps them."
    )
    keep_queries: bool = Field(
        False, description="Keep the text of every query in the list of recent recalls."
    )


def _compiles(pattern: str) -> str:
    compiled(pattern)
    return pattern


Pattern = Annotated[str, Field(min_length=1, max_length=200), CLEAN, AfterValidator(_compiles)]


class NoteSettings(Section):
    retrieval: Literal["always", "optIn", "off"] = Field(
        "always", description='With "optIn", recall uses notes only if `include` has "notes".'
    )
    similarity_threshold: Share | None = Field(
        None, description="The least cosine. Null lets a match of words through as well."
    )
    max_chars: int = Field(MAX_NOTE_CHARS, ge=1, le=100_000)
    refuse_secrets: bool = True
    refuse_patterns: list[Pattern] = Field([], max_length=50)
    prune_after_days: Annotated[int, Field(ge=1, le=36_500)] | None = Field(
        None, description="Prune notes that go unused for this long; null never prunes."
    )


class BriefSettings(Section):
    questions: dict[BriefName, Question] = Field(
        {}, max_length=MAX_BRIEFS, description="The briefs that every dataset has, by name."
    )
    refresh_interval_ms: int = Field(
        3_600_000, ge=1000, le=_YEAR_MS, description="The least time between two refreshes."
    )


TokenCap = Annotated[int, Field(ge=1, le=10**12)]


class CapSettings(Section):
    daily_tokens: TokenCap | None = Field(
        None, description="The most language model tokens in a day (UTC); null for no cap."
    )
    daily_brief_tokens: TokenCap | None = Field(
        DEFAULT_BRIEF_TOKENS, description="The most of those that briefs may use; null for no cap."
    )


class SettingsPatch(Input):
    episodic: EpisodicSettings | None = None
    semantic: SemanticSettings | None = None
    retention: RetentionSettings | None = None
    notes: NoteSettings | None = None
    briefs: BriefSettings | None = None
    caps: CapSettings | None = None


class ProjectSettings(Output):
    episodic: EpisodicSettings
    semantic: SemanticSettings
    retention: RetentionSettings
    notes: NoteSettings
    briefs: BriefSettings
    caps: CapSettings


def as_patch(settings: Input | None) -> Json:
    return settings.model_dump(exclude_unset=True) if settings else {}


def brief_settings(project_patch: Json) -> BriefSettings:
    return BriefSettings(**project_patch.get("briefs", {}))


def effective_settings(
    runtime: Runtime, project_patch: Json, thread_patch: Json | None = None
) -> ProjectSettings:
    # Each episode costs a language model's calls, so it is worth waiting longer for more of it.
    paid = {"auto_episode_interval_ms": 60_000} if runtime.providers.language_model else {}
    episodic = paid | project_patch.get("episodic", {}) | (thread_patch or {})
    return ProjectSettings(
        episodic=ThreadEpisodicSettings(**episodic),
        semantic=SemanticSettings(**project_patch.get("semantic", {})),
        retention=RetentionSettings(**project_patch.get("retention", {})),
        notes=NoteSettings(**project_patch.get("notes", {})),
        briefs=brief_settings(project_patch),
        caps=CapSettings(**project_patch.get("caps", {})),
    )
