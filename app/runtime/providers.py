"""Builds the providers that the settings ask for. Each library is imported only if it is used."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pkgutil import resolve_name

from app.config.providers import EMBEDDERS, LANGUAGE_MODELS
from app.config.settings import Settings
from app.extractor.local.analyst import LocalAnalyst
from app.extractor.reader import Reader
from app.providers.local.embedder import LocalEmbedder
from app.providers.local.reranker import LocalReranker
from app.providers.protocols import Embedder, LanguageModel, Reranker


@dataclass(frozen=True)
class Providers:
    embedder: Embedder | None
    reranker: Reranker
    reader: Reader
    language_model: LanguageModel | None
    # Stands in when there is no language model, and reads again what it once read.
    local_analyst: LocalAnalyst

    @property
    def embedding_model(self) -> str | None:
        return self.embedder.embedding_model if self.embedder else None


@asynccontextmanager
async def open_providers(settings: Settings) -> AsyncIterator[Providers]:
    async with AsyncExitStack() as stack:
        embedder = await asyncio.to_thread(_embedder, settings)
        reader = Reader()
        stack.callback(reader.close)
        nearness = embedder.nearness if isinstance(embedder, LocalEmbedder) else None
        local_analyst = LocalAnalyst(reader, nearness)
        stack.callback(local_analyst.close)
        if language_model := _language_model(settings):
            stack.push_async_callback(language_model.close)
        if embedder:
            stack.push_async_callback(embedder.close)
            if settings.min_similarity is not None:
                embedder.min_similarity = settings.min_similarity
        reranker = LocalReranker(settings.rerank_model, settings.cache_dir, settings.bundle_dir)
        stack.callback(reranker.close)
        yield Providers(embedder, reranker, reader, language_model, local_analyst)


def _language_model(settings: Settings) -> LanguageModel | None:
    factory = LANGUAGE_MODELS[settings.provider(settings.llm)].factory
    return resolve_name(factory)(settings) if factory else None


def _embedder(settings: Settings) -> Embedder | None:
    factory = EMBEDDERS[settings.provider(settings.embedder)].factory
    return resolve_name(factory)(settings) if factory else None
