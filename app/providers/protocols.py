"""What the pipeline needs from a provider, and the values that pass between them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from app.kit.errors import MemshelfError

Vector = NDArray[np.float32]
JsonSchema = dict[str, object]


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
    # For each text, if the embedder gives token states: packed signs, or a query's states.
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
