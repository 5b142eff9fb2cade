"""The only way to a provider. Every call leaves a row in the usage log."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Protocol
from uuid import UUID

import numpy as np

from app.config.settings import Settings
from app.database.engine import Database
from app.database.models.base import Json
from app.extractor.prompted.analyst import PromptedAnalyst
from app.extractor.protocols import Analyst
from app.kit import metrics, tracing
from app.kit.admission import end_turn
from app.kit.errors import MemshelfError
from app.kit.threads import by_size
from app.providers.prices import price
from app.providers.protocols import Completion, Embeddings, Prompt, ProviderError, Vector
from app.runtime.callers import Caller
from app.runtime.caps import check_caps
from app.runtime.log_writers import UsageRecord, UsageWriter
from app.runtime.providers import Providers
from app.search.query import Query
from app.text.secrets import masked

_MIN_QUERY_CHARS = 3
# What OpenTelemetry's conventions call each kind of call.
_OPERATIONS = {"llm": "chat", "embed": "embeddings"}


class MeteredDataset(Protocol):
    @property
    def id(self) -> UUID: ...
    @property
    def masks_secrets(self) -> bool: ...
    @property
    def project_settings(self) -> Json: ...


@dataclass(frozen=True)
class Meter:
    settings: Settings
    db: Database
    providers: Providers
    usage: UsageWriter
    caller: Caller
    dataset: MeteredDataset | None
    operation: str

    def masked(self, text: str) -> str:
        """The text as a provider may see it."""
        return masked(text) if self.dataset and self.dataset.masks_secrets else text

    async def _outgoing(self, texts: Sequence[str]) -> list[str]:
        """Callers mask a text before they cut it. This covers the rest, such as names."""
        return await by_size(sum(map(len, texts)), lambda: list(map(self.masked, texts)))

    @property
    def analyst(self) -> Analyst:
        if self.providers.language_model:
            return PromptedAnalyst(self.complete)
        return self.providers.local_analyst

    async def check_caps(self) -> None:
        if self.dataset:
            settings = self.dataset.project_settings
            await check_caps(self.db, self.caller.project_id, settings, self.operation)

    async def complete(self, prompt: Prompt, stage: str) -> Completion:
        model = self.providers.language_model
        assert model
        await self.check_caps()
        end_turn()
        texts = await self._outgoing([text for _, text in prompt.turns])
        roles = [role for role, _ in prompt.turns]
        prompt = replace(prompt, turns=list(zip(roles, texts, strict=True)))
        try:
            with self._call("llm", stage, model.service, model.model) as row:
                row["input_chars"] = len(prompt.system) + sum(len(t) for _, t in prompt.turns)
                reply = await model.complete(prompt)
                row["input_tokens"], row["output_tokens"] = reply.input_tokens, reply.output_tokens
                if reply.failure:
                    raise reply.failure
                return reply
        finally:
            await self.usage.flush()  # it cost money, so a crash must not lose it

    async def embed(self, texts: Sequence[str], stage: str, *, query: bool = False) -> Vector:
        """One row for each text, of which there must be at least one."""
        return (await self.embeddings(texts, stage, query=query)).vectors

    async def embeddings(
        self, texts: Sequence[str], stage: str, *, query: bool = False
    ) -> Embeddings:
        embedder = self.providers.embedder
        assert embedder
        if embedder.service != "local":
            end_turn()
            texts = await self._outgoing(texts)
        batches = []
        for start in range(0, len(texts), embedder.batch_size):
            batch = texts[start : start + embedder.batch_size]
            with self._call("embed", stage, embedder.service, embedder.model) as row:
                row["input_chars"] = sum(map(len, batch))
                result = await embedder.embed(batch, query=query)
                row["input_tokens"] = result.input_tokens
            batches.append(result)
        return Embeddings(
            np.concatenate([each.vectors for each in batches]),
            sum(each.input_tokens for each in batches),
            [tokens for each in batches for tokens in each.stored_tokens],
            [tokens for each in batches for tokens in each.query_tokens],
        )

    async def query(self, text: str | None) -> Query:
        """If the embedder fails, the search goes on by words alone."""
        text = (text or "").strip()
        embedder = self.providers.embedder
        if embedder is None or len(text) < _MIN_QUERY_CHARS:
            return Query(text, None, 1)
        try:
            found = await self.embeddings([self.masked(text)], "query", query=True)
        except ProviderError:
            return Query(text, None, 1, degraded=True)
        tokens = next(iter(found.query_tokens), None)
        return Query(text, found.vectors[0], embedder.min_similarity, tokens)

    @contextmanager
    def span(self) -> Iterator[dict[str, int]]:
        """Time the whole operation. Counts put into the yielded dict are logged with it."""
        with self._record("span", "total", "memshelf", None) as row:
            counts: dict[str, int] = {}
            row["counts"] = counts
            yield counts

    @contextmanager
    def _call(self, kind: str, stage: str, service: str, model: str) -> Iterator[UsageRecord]:
        """One call to a model, with its row in the usage log, its metrics and its span."""
        operation = _OPERATIONS[kind]
        with (
            tracing.span(f"{operation} {model}", "CLIENT") as span,
            self._record(kind, stage, service, model) as row,
        ):
            try:
                yield row
            finally:
                span.set(
                    {
                        "gen_ai.operation.name": operation,
                        "gen_ai.provider.name": service,
                        "gen_ai.request.model": model,
                        "gen_ai.usage.input_tokens": row["input_tokens"],
                        "gen_ai.usage.output_tokens": row["output_tokens"],
                        "memshelf.stage": stage,
                    }
                )

    @contextmanager
    def _record(
        self, kind: str, stage: str, service: str, model: str | None
    ) -> Iterator[UsageRecord]:
        row: UsageRecord = {
            "project_id": self.caller.project_id,
            "dataset_id": self.dataset.id if self.dataset else None,
            "api_key_id": self.caller.api_key_id,
            "source": self.caller.channel,
            "operation": self.operation,
            "kind": kind,
            "stage": stage,
            "service": service,
            "model": model,
            "input_tokens": 0,
            "output_tokens": 0,
            "input_chars": 0,
            "error": None,
            "counts": None,
            "cost_usd": None,
            "latency_ms": 0,
            "created_at": datetime.now(UTC),
        }
        started = time.perf_counter()
        try:
            yield row
        except BaseException as error:
            row["error"] = error.code if isinstance(error, MemshelfError) else type(error).__name__
            raise
        finally:
            rates = price(self.settings, kind, service, model) if model else (0.0, 0.0)
            row["cost_usd"] = _cost(row, rates)
            row["latency_ms"] = (time.perf_counter() - started) * 1000
            row["created_at"] = datetime.now(UTC)
            self.usage.add(row)
            if model:
                _count_call(row)


def _cost(row: UsageRecord, rates: tuple[float, float] | None) -> float | None:
    """None if the price is not known, or if a paid model answered without counting its tokens."""
    uncounted = not (row["error"] or row["input_tokens"] or row["output_tokens"])
    if rates is None or (any(rates) and uncounted):
        return None
    return (row["input_tokens"] * rates[0] + row["output_tokens"] * rates[1]) / 1e6


def _count_call(row: UsageRecord) -> None:
    labels = row["kind"], row["service"]
    metrics.MODEL_SECONDS.labels(*labels).observe(row["latency_ms"] / 1000)
    metrics.MODEL_TOKENS.labels(*labels, "input").inc(row["input_tokens"])
    metrics.MODEL_TOKENS.labels(*labels, "output").inc(row["output_tokens"])
    if row["error"]:
        metrics.MODEL_FAILURES.labels(*labels, row["error"]).inc()
