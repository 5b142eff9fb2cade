from typing import Literal

from pydantic import Field

from app.config.providers import EMBEDDERS
from app.kit.schemas import Output


class Eligibility(Output):
    provider: str
    eligible: bool
    reason: str | None


class EmbedderHealth(Output):
    provider: str = Field(json_schema_extra={"enum": [*EMBEDDERS]})
    model: str | None
    dimensions: int | None = Field(description="Null until it has embedded something.")
    state: Literal["ok", "slow", "error", "off"]
    last_error: str | None
    choices: list[Eligibility] = Field(description="What MEMSHELF_EMBEDDER could be set to.")


class EmbeddingStatus(EmbedderHealth):
    total: int = Field(description="Rows that can have a vector.")
    embedded: int = Field(description="Those that have one from this model.")
    refused: int = Field(
        description="Those whose text this model refused. They are found by their words alone."
    )
