"""A cross-encoder, which reads a query and a text together. It is fetched on first use."""

import asyncio
import logging
from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path

from app.kit import tracing
from app.providers.local.model_files import model_folder
from app.providers.local.transformer import Transformer, thread_pool
from app.providers.protocols import ProviderError

log = logging.getLogger(__name__)


class LocalReranker:
    def __init__(self, model: str, cache: Path, bundle: Path | None = None) -> None:
        self._model, self._cache, self._bundle = model, cache, bundle
        self._threads = thread_pool("rerank")
        self._loading: Future[Transformer] | None = None

    async def load(self) -> Transformer:
        """Goes on in the background if the caller gives up, and is tried again after a failure."""
        if self._loading is None or (self._loading.done() and self._loading.exception()):
            self._loading = self._threads.submit(self._open)
        return await asyncio.shield(asyncio.wrap_future(self._loading))

    async def scores(self, query: str, texts: Sequence[str]) -> list[float]:
        transformer = await self.load()
        pairs = [(query, text) for text in texts]
        with tracing.span(f"rerank {self._model}") as span:
            logits, tokens = await transformer.run(
                pairs, lambda output, _: float(output[0]), self._threads
            )
            span.set({"gen_ai.request.model": self._model, "gen_ai.usage.input_tokens": tokens})
        return logits

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _open(self) -> Transformer:
        try:
            folder = model_folder(self._model, self._bundle, quantised=True)
            return Transformer(folder, self._cache, precision="int8")
        except Exception as error:
            message = f"could not load {self._model} (MEMSHELF_RERANK_MODEL): {error}"
            log.warning("Re-ranking is off: %s", message)
            raise ProviderError("reranker_unavailable", message) from error
