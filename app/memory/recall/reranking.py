"""Has a cross-encoder look again at the best messages, within a deadline."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from uuid import UUID

from app.database.models import Message
from app.memory.recall.message_ranking import as_share, from_share
from app.memory.recall.quoting import best_passage
from app.providers.protocols import ProviderError
from app.runtime import Runtime
from app.search.query import Hit
from app.text.terms import terms

SHORT_LIST = 30
# Its logits spread widely, and it is trained on web search, so it only breaks near ties.
_WEIGHT = 0.15


async def rerank(
    runtime: Runtime, query: str, rows: Sequence[Message], hits: Sequence[Hit]
) -> dict[UUID, Hit]:
    """The two scores are added: the fused one knows the context, which the cross-encoder lacks."""
    wanted = set(terms(query, query=True))
    texts = [f"{row.name or row.role}: {best_passage(row.content, wanted)}" for row in rows]
    try:
        async with asyncio.timeout(runtime.settings.rerank_deadline_ms / 1000):
            logits = await runtime.providers.reranker.scores(query, texts)
    except TimeoutError:
        raise ProviderError("timeout", "the cross-encoder missed its deadline") from None
    before, rescored = {hit.id: hit for hit in hits}, {}
    for row, logit in zip(rows, logits, strict=True):
        hit, lift = before[row.id], _WEIGHT * (logit - min(logits))
        score = float(as_share(from_share(hit.score) + lift))
        rescored[row.id] = replace(
            hit, score=score, signals=hit.signals | {"rerank": round(lift, 4)}
        )
    return rescored
