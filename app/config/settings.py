"""The settings of a process. `variables.py` decides which variables they are read from.

Every command reads them, so slow imports are left to the functions that need them.
"""

import os
import tomllib
from collections.abc import Collection, Mapping
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import platformdirs
from dotenv import dotenv_values
from pydantic import (
    AfterValidator,
    AliasChoices,
    BeforeValidator,
    Field,
    SecretStr,
    ValidationError,
)
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from app.config.providers import EMBEDDERS, LANGUAGE_MODELS
from app.kit.errors import SetupError

PREFIX = "MEMSHELF_"
ENV_FILE = ".env"

_VERTEX_AI = "aiplatform.googleapis.com"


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


def _is_postgres_url(url: str) -> bool:
    from sqlalchemy import make_url
    from sqlalchemy.exc import ArgumentError

    try:
        return make_url(url).get_backend_name() in ("postgres", "postgresql")
    except (ArgumentError, ValueError):
        return False


def _postgres_url(value: SecretStr) -> SecretStr:
    if _is_postgres_url(value.get_secret_value()):
        return value
    raise ValueError("must look like postgresql://user:password@host:5432/database")


def _one_of(providers: Collection[str]) -> AfterValidator:
    def check(name: str) -> str:
        if name != "auto" and name not in providers:
            raise ValueError(f"must be auto, or one of {', '.join(providers)}")
        return name

    return AfterValidator(check)


def _cores_if_auto(value: object) -> object:
    if str(value).strip().lower() == "auto":
        return os.cpu_count() or 1
    if not str(value).strip().isdecimal():
        raise ValueError("must be a number, or auto for one on each core")
    return value


def _default_cache_dir() -> Path:
    # Postgres runs as another user under root, and that user cannot enter root's home.
    if os.geteuid() == 0:
        return platformdirs.site_cache_path("memshelf")
    return platformdirs.user_cache_path("memshelf")


def _env(name: str, default: Any = None, **limits: Any) -> Any:
    """A setting whose variable has no MEMSHELF_ prefix."""
    return Field(default, validation_alias=name, **limits)


HttpUrl = Annotated[str, AfterValidator(_http_url)]
Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]
Price = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        env_file=ENV_FILE,
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
    )

    host: str = _env("HOST", "localhost")
    port: int = _env("PORT", 3004, ge=0, le=65535)
    processes: Annotated[int, BeforeValidator(_cores_if_auto), Field(ge=1, le=1024)] = 1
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

    database_url: Annotated[SecretStr, AfterValidator(_postgres_url)] | None = Field(
        None, validation_alias=AliasChoices("MEMSHELF_DATABASE_URL", "DATABASE_URL")
    )
    migrate_on_start: bool = _env("MIGRATE_ON_START", True)
    pool_size: int = Field(10, ge=1, le=200)
    data_dir: Folder = Field(default_factory=lambda: platformdirs.user_data_path("memshelf"))
    cache_dir: Folder = Field(default_factory=_default_cache_dir)
    postgres_bin: Folder | None = None
    bundle_dir: Folder | None = None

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
    llm_max_output_tokens: int = Field(8192, ge=1)
    llm_input_price: Price | None = None
    llm_output_price: Price | None = None
    llm_temperature: float | None = Field(None, ge=0, le=2)
    window_chars: int = Field(24_000, ge=500)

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
            "MEMSHELF_GEMINI_API_KEY",
            "GOOGLE_GENERATIVE_AI_API_KEY",
            "GEMINI_API_KEY",
            "GOOGLE_API_KEY",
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

    def download_folder(self, name: str) -> Path:
        """Where a download is, or is to go."""
        from app.kit.downloads import is_installed

        if self.bundle_dir and is_installed(self.bundle_dir / name):
            return self.bundle_dir / name
        return self.cache_dir / name


class _GivenSettings(Settings):
    """Reads nothing for itself."""

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return (init_settings,)


def _variables_of(field: str) -> list[str]:
    alias = Settings.model_fields[field].validation_alias or f"{PREFIX}{field}".upper()
    return [str(name) for name in (alias.choices if isinstance(alias, AliasChoices) else [alias])]


# Each setting's variables, of which the first that is set counts.
VARIABLES = {field: _variables_of(field) for field in Settings.model_fields}


def set_variables(variables: Mapping[str, str | None]) -> dict[str, str]:
    """A name's case does not matter, and an empty value is no value."""
    return {name.upper(): value for name, value in variables.items() if value}


def build_settings(*sources: Mapping[str, str], **overrides: object) -> Settings:
    """From variables, of which earlier sources win. One error lists every problem."""
    values: dict[str, Any] = {}
    given_as: dict[str, str] = {}
    for field, names in VARIABLES.items():
        found = [(name, source[name]) for source in sources for name in names if name in source]
        # A name that only we use wins over one that others use too, wherever each is set.
        found.sort(key=lambda pair: not pair[0].startswith(PREFIX))
        key = names[0] if Settings.model_fields[field].validation_alias else field
        if field in overrides:
            given_as[key.upper()], values[key] = names[0], overrides[field]
        elif found:
            given_as[key.upper()], values[key] = found[0]
    problems: list[str] = []
    try:
        settings = _GivenSettings(_env_file=None, **values)
    except ValidationError as error:
        bad = {str(problem["loc"][0]).upper(): problem["msg"] for problem in error.errors()}
        problems = [
            f"{given_as[key]}: {message.removeprefix('Value error, ')}"
            for key, message in bad.items()
        ]
        # With the defaults in place of bad values, to check how the good ones fit together.
        good = {key: value for key, value in values.items() if key.upper() not in bad}
        settings = _GivenSettings(_env_file=None, **good)
    if problems := problems + _mismatches(settings):
        raise SetupError("\n  ".join(["Invalid settings:", *problems]))
    return settings


def load_settings(**overrides: object) -> Settings:
    """For the tools of a checkout. The `memshelf` command first asks whose each variable is."""
    file = set_variables(dotenv_values(ENV_FILE, encoding="utf-8-sig")) if is_checkout() else {}
    return build_settings(set_variables(os.environ), file, **overrides)


def is_checkout(folder: Path = Path()) -> bool:
    try:
        project = tomllib.loads((folder / "pyproject.toml").read_text("utf-8")).get("project")
    except (OSError, ValueError):
        return False
    return isinstance(project, dict) and project.get("name") == "memshelf"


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
    if (urlsplit(settings.gemini_api_base_url).hostname or "").endswith(_VERTEX_AI):
        problems.append(
            "GEMINI_API_BASE_URL: Vertex AI is not supported. Use a key for the Gemini API, or "
            "MEMSHELF_LLM=openai with a gateway that signs in to Vertex AI"
        )
    if settings.postgres_bin and not (settings.postgres_bin / "initdb").exists():
        problems.append(f"MEMSHELF_POSTGRES_BIN: there is no initdb in {settings.postgres_bin}")
    return problems
