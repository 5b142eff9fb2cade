"""Settings, read from the environment and from `.env` in the working folder."""

import os
from collections.abc import Collection
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import platformdirs
from pydantic import AfterValidator, AliasChoices, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict
from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError

from app.config.providers import EMBEDDERS, LANGUAGE_MODELS
from app.kit.errors import SetupError


def _http_url(value: str) -> str:
    parts = urlsplit(value)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("must be an http:// or https:// URL")
    return value.rstrip("/")


def _origins(value: str) -> str:
    origins = [origin.strip() for origin in value.split(",") if origin.strip()]
    return ",".join(origin if origin == "*" else _http_url(origin) for origin in origins)


def _networks(value: str) -> str:
    try:
        return ",".join(str(ip_network(part.strip())) for part in value.split(",") if part.strip())
    except ValueError:
        raise ValueError("must be addresses or networks, like 10.0.0.0/8,127.0.0.1") from None


def _postgres_url(value: SecretStr) -> SecretStr:
    try:
        if make_url(value.get_secret_value()).get_backend_name() in ("postgres", "postgresql"):
            return value
    except (ArgumentError, ValueError):
        pass
    raise ValueError("must look like postgresql://user:password@host:5432/database")


def _one_of(providers: Collection[str]) -> AfterValidator:
    def check(name: str) -> str:
        if name != "auto" and name not in providers:
            raise ValueError(f"must be auto, or one of {', '.join(providers)}")
        return name

    return AfterValidator(check)


def _default_cache_dir() -> Path:
    # Postgres runs as another user under root, and that user cannot enter root's home.
    if os.geteuid() == 0:
        return platformdirs.site_cache_path("memshelf")
    return platformdirs.user_cache_path("memshelf")


def _env(name: str, default: Any = None, **limits: Any) -> Any:
    """A variable that has no MEMSHELF_ prefix, because the contract names it."""
    return Field(default, validation_alias=name, **limits)


HttpUrl = Annotated[str, AfterValidator(_http_url)]
Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]
Price = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="MEMSHELF_",
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
    )

    host: str = _env("HOST", "localhost")
    port: int = _env("PORT", 3004, ge=0, le=65535)
    cors_origin: Annotated[str, AfterValidator(_origins)] = _env(
        "CORS_ORIGIN", "http://localhost:3000"
    )
    admin_username: str = _env("ADMIN_USERNAME", "admin", max_length=100)
    admin_password: SecretStr | None = _env("ADMIN_PASSWORD", min_length=6, max_length=200)
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    log_format: Literal["auto", "json", "text"] = "auto"
    metrics_token: SecretStr | None = None
    rate_limit: int | None = Field(None, ge=1, le=10**9)
    webhook_networks: Annotated[str, AfterValidator(_networks)] = ""
    drain_delay_seconds: float = Field(0, ge=0, le=3600)
    drain_seconds: int = Field(10, ge=0, le=3600)
    usage_days: int = Field(90, ge=7, le=36_500)
    audit_days: int = Field(400, ge=1, le=36_500)

    database_url: Annotated[SecretStr, AfterValidator(_postgres_url)] | None = _env("DATABASE_URL")
    migrate_on_start: bool = _env("MIGRATE_ON_START", True)
    pool_size: int = Field(10, ge=1, le=200)
    data_dir: Folder = Field(default_factory=lambda: platformdirs.user_data_path("memshelf"))
    cache_dir: Folder = Field(default_factory=_default_cache_dir)
    postgres_bin: Folder | None = None

    import_max_mb: int = Field(2048, ge=1)
    search_cache_mb: int = Field(128, ge=1)

    workers: int = Field(4, ge=0, le=64)
    max_backlog: int = Field(100_000, ge=1)
    job_lease_seconds: float = Field(15, ge=1, le=3600)
    job_retry_seconds: float = Field(5, gt=0, le=3600)

    llm: Annotated[str, _one_of(LANGUAGE_MODELS)] = "auto"
    llm_model: str | None = None
    llm_base_url: HttpUrl = "https://api.openai.com/v1"
    llm_api_key: SecretStr | None = None
    llm_timeout_ms: int = Field(120_000, ge=1)
    llm_input_price: Price | None = None
    llm_output_price: Price | None = None
    llm_temperature: float | None = Field(None, ge=0, le=2)
    window_chars: int = Field(24_000, ge=500)
    parser_dir: Folder | None = None
    tagger_dir: Folder | None = None

    embedder: Annotated[str, _one_of(EMBEDDERS)] = "auto"
    embed_model: str | None = None
    embed_base_url: HttpUrl = "https://api.openai.com/v1"
    embed_api_key: SecretStr | None = None
    embed_dim: int | None = Field(None, ge=1, le=16_000)
    embed_price: Price | None = None
    min_similarity: float | None = Field(None, ge=-1, le=1)

    rerank_model: str = "cross-encoder/ms-marco-MiniLM-L6-v2"
    rerank_deadline_ms: int = Field(2000, ge=1)

    gemini_api_key: SecretStr | None = Field(
        None,
        validation_alias=AliasChoices(
            "GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY"
        ),
    )
    gemini_model: str = _env("GEMINI_MODEL", "gemini-3.5-flash-lite")
    gemini_timeout_ms: int = _env("GEMINI_TIMEOUT_MS", 30_000, ge=1)
    gemini_structured_timeout_ms: int = _env("GEMINI_STRUCTURED_TIMEOUT_MS", 90_000, ge=1)
    gemini_embed_model: str = _env("GEMINI_EMBED_MODEL", "models/gemini-embedding-001")
    gemini_embed_dim: int = _env("GEMINI_EMBED_DIM", 768, ge=1, le=3072)
    gemini_api_base_url: HttpUrl = _env(
        "GEMINI_API_BASE_URL", "https://generativelanguage.googleapis.com/v1beta"
    )

    def provider(self, choice: str) -> str:
        """What `llm` or `embedder` comes to once "auto" is settled."""
        if choice != "auto":
            return choice
        return "gemini" if self.gemini_api_key else "local"


def load_settings(**overrides: Any) -> Settings:
    """Read the settings, or raise one error that lists every problem."""
    problems: list[str] = []
    try:
        settings = Settings(**overrides)
    except ValidationError as error:
        # Put the defaults in place of bad values, to check how the good ones fit together.
        defaults = {}
        for problem in error.errors():
            name = str(problem["loc"][0])
            variable = f"MEMSHELF_{name}" if name in Settings.model_fields else name
            problems.append(f"{variable.upper()}: {problem['msg'].removeprefix('Value error, ')}")
            defaults[name] = Settings.model_fields[name.lower()].get_default(
                call_default_factory=True, validated_data={}
            )
        settings = Settings(**overrides | defaults)
    if problems := problems + _mismatches(settings):
        raise SetupError("\n  ".join(["Invalid settings:", *problems]))
    return settings


def _mismatches(settings: Settings) -> list[str]:
    problems = []
    for variable, choice, options in (
        ("MEMSHELF_LLM", settings.llm, LANGUAGE_MODELS),
        ("MEMSHELF_EMBEDDER", settings.embedder, EMBEDDERS),
    ):
        if choice in options and (missing := options[choice].missing(settings)):
            problems.append(f"{variable}: {choice} needs {missing}")
    if settings.llm_model and settings.llm in ("auto", "local", "gemini"):
        problems.append("MEMSHELF_LLM_MODEL: needs MEMSHELF_LLM=openai (Gemini uses GEMINI_MODEL)")
    if settings.postgres_bin and not (settings.postgres_bin / "initdb").exists():
        problems.append(f"MEMSHELF_POSTGRES_BIN: there is no initdb in {settings.postgres_bin}")
    return problems
