"""Plain rankers over the same turns and the same embedder, with exact search."""

import asyncio
import time
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any
from uuid import uuid4

import numpy as np

from app.config.settings import load_settings
from app.providers.local.embedder import LocalEmbedder
from app.providers.local.model_files import DEFAULT_MODEL
from app.search.corpus import Corpus
from app.text.terms import mentions, term_hashes
from app.text.tokens import count_tokens
from benchmarks.conversations import Sample, spoken, turn_id
from benchmarks.results import Result

BUDGET = 1500
# The contract fuses lists of four times the limit, by 1 / (60 + rank).
_LIST, _K = 80, 60


def within_budget(ranking: list[str], sample: Sample) -> list[str]:
    """The best turns that fit, each with a date in front as in a context block."""
    costs = {
        turn_id(turn): count_tokens(f"- [2023-01-01] {spoken(turn)}\n") for turn in sample.turns
    }
    left, kept = BUDGET, []
    for turn in ranking:
        if costs[turn] <= left:
            left -= costs[turn]
            kept.append(turn)
    return kept


def load_embedder() -> LocalEmbedder:
    settings = load_settings()
    return LocalEmbedder(settings.embed_model or DEFAULT_MODEL, settings.cache_dir)


def embed(embedder: LocalEmbedder, texts: Sequence[str], *, query: bool = False) -> Any:
    return asyncio.run(embedder.embed(texts, query=query)).vectors


def run_baselines(samples: Sequence[Sample]) -> list[Result]:
    embedder = load_embedder()
    results = [Result("BM25 alone"), Result("Vectors alone"), Result("Contract's fusion")]
    embedding_seconds = 0.0
    for sample in samples:
        turns = sample.turns
        started = time.perf_counter()
        vectors = embed(embedder, [spoken(turn) for turn in turns])
        embedding_seconds += time.perf_counter() - started
        corpus = Corpus([], [])
        corpus.add(
            [SimpleNamespace(id=uuid4(), terms=term_hashes(spoken(t)), vectors=None) for t in turns]
        )
        held = [set(term_hashes(spoken(turn))) for turn in turns]
        for question in sample.questions:
            wanted = term_hashes(question.text, query=True)
            bm25, cosine = (
                corpus.bm25(wanted),
                vectors @ embed(embedder, [question.text], query=True)[0],
            )
            by_words, by_meaning = np.argsort(-bm25), np.argsort(-cosine)
            # Its lists are vectors, rows of an entity in the query, and rows with all terms.
            anchored = [
                i for i in by_meaning if mentions(question.text, turns[i].get("name", "\0"))
            ]
            fused = np.zeros(len(turns))
            for rows in (by_meaning, anchored, [i for i in by_words if held[i].issuperset(wanted)]):
                top = np.array(rows[:_LIST], int)
                fused[top] += 1 / (_K + 1 + np.arange(len(top)))
            for result, order in zip(
                results, (by_words, by_meaning, np.argsort(-fused)), strict=True
            ):
                ranking = [turn_id(turns[i]) for i in order[:50]]
                result.rankings.append(ranking)
                result.within_budget.append(within_budget(ranking, sample))
    # The embedder's own rate, which no import can beat.
    results[1].messages_per_second = sum(len(s.turns) for s in samples) / embedding_seconds
    return results
