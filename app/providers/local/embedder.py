"""Sentence embeddings from a local model."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from app.config.settings import Settings
from app.kit.errors import SetupError
from app.providers.local.model_files import (
    DEFAULT_MODEL,
    MULTILINGUAL_MODEL,
    model_folder,
    pooling_modes,
    weights_of,
)
from app.providers.local.token_states import Vocabulary
from app.providers.local.transformer import WINDOW_TOKENS, Reducer, Transformer, thread_pool
from app.providers.protocols import Embeddings, Vector

# From the states of a text's tokens, as sentence-transformers defines each.
_POOLS: dict[str, Callable[[Vector], Vector]] = {
    "cls": lambda states: states[0],
    "lasttoken": lambda states: states[-1],
    "max": lambda states: states.max(axis=0),
    "mean": lambda states: states.mean(axis=0),
    "mean_sqrt_len_tokens": lambda states: states.sum(axis=0) / len(states) ** 0.5,
    "weightedmean": lambda states: np.average(
        states, axis=0, weights=np.arange(1, len(states) + 1, dtype=np.float32)
    ),
}

_T = TypeVar("_T")


def hub_name(model: str) -> str:
    return MULTILINGUAL_MODEL if model == "multilingual" else model


class LocalEmbedder:
    service = "local"
    batch_size = 1024
    passage_chars = 600
    min_similarity = 0.22

    def __init__(self, model: str, cache: Path, bundle: Path | None = None) -> None:
        self.model = model = hub_name(model)
        try:
            folder = model_folder(model, bundle)
            self.transformer = Transformer(folder, cache, quantise_onnx=model == DEFAULT_MODEL)
        except Exception as error:
            raise SetupError(
                f"Could not download or load the embedding model {model}: {error}\n"
                "Check the network and start again. Or set MEMSHELF_EMBED_MODEL to a folder with "
                "tokenizer.json and onnx/model.onnx, or MEMSHELF_EMBEDDER=none to search by words."
            ) from error
        self.embedding_model = f"local:{model}"
        if Path(model).expanduser().is_dir():  # its name says nothing about what is in it
            with weights_of(folder).open("rb") as file:
                self.embedding_model = (
                    f"local:{hashlib.file_digest(file, 'sha256').hexdigest()[:16]}"
                )
        if (window := self.transformer.window_tokens) < WINDOW_TOKENS:
            # Shorter passages, so that it still reads the whole of each.
            self.passage_chars = self.passage_chars * window // WINDOW_TOKENS
            self.embedding_model += f":{window}"
        self._pooling = pooling_modes(folder)
        if unknown := set(self._pooling) - _POOLS.keys():
            raise SetupError(
                f"The embedding model {model} pools by {min(unknown)}, which Memshelf cannot do"
            )
        if self._pooling != ["mean"]:
            self.embedding_model += f":{'+'.join(self._pooling)}"
        # The E5 family was trained with these in front, and its cosines all lie above 0.7.
        self._prefixes = ("passage: ", "query: ") if "e5-" in model else ("", "")
        if "e5-" in model:
            self.min_similarity = 0.78
        # The weights of token matching hold for this model's states alone.
        self._vocabulary = Vocabulary(folder) if model == DEFAULT_MODEL else None
        self.dimensions: int | None = len(self.transformer.run_one(".", self._pool)[0][0])
        # Queries have their own threads, so they never wait behind an import.
        self._threads = (thread_pool("embed-bulk", background=True), thread_pool("embed-query"))

    async def embed(self, texts: Sequence[str], *, query: bool) -> Embeddings:
        texts = [self._prefixes[query] + text for text in texts]
        if self._vocabulary is None:
            vectors, count = await self.transformer.run(texts, self._pool, self._threads[query])
            return Embeddings(np.array(vectors), count)
        if query:
            pooled, count, asked = await self._with_tokens(texts, self._vocabulary.of_query, query)
            return Embeddings(pooled, count, query_tokens=asked)
        return Embeddings(*await self._with_tokens(texts, self._vocabulary.stored, query))

    def nearness(self, a: str, b: str) -> float:
        """The cosine of two short texts, worked out on the caller's thread."""
        [x], [y] = (self.transformer.run_one(text, self._pool)[0] for text in (a, b))
        return float(x @ y)

    async def _with_tokens(
        self, texts: Sequence[str], keep: Reducer[_T], query: bool
    ) -> tuple[Vector, int, list[_T]]:
        pairs, count = await self.transformer.run(
            texts, lambda *output: (self._pool(*output), keep(*output)), self._threads[query]
        )
        return np.array([vector for vector, _ in pairs]), count, [kept for _, kept in pairs]

    async def close(self) -> None:
        for threads in self._threads:
            threads.shutdown(wait=False, cancel_futures=True)

    def _pool(self, hidden: Vector, _ids: NDArray[np.int64]) -> Vector:
        pooled = np.concatenate([_POOLS[mode](hidden) for mode in self._pooling])
        unit: Vector = pooled / np.linalg.norm(pooled)
        return unit


def configured_embedder(settings: Settings) -> LocalEmbedder:
    return LocalEmbedder(
        settings.embed_model or DEFAULT_MODEL, settings.cache_dir, settings.bundle_dir
    )
