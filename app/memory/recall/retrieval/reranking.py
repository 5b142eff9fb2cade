"""Has a cross-encoder look again at the best messages, within a deadline."""

import asyncio
from collections.abc import Mapping, Sequence
from uuid import UUID

from app.kit.threads import by_size
from app.memory.recall.ranking.messages import as_share, from_share
from app.memory.recall.retrieval.loading import FoundMessage
from app.providers.protocols import ProviderError
from app.runtime import Runtime
from app.search.query import Hit
from app.text.snippets import best_passage
from app.text.terms import terms

SHORT_LIST = 30
_CONTEXT_CHARS = 150
# Its logits spread widely, and it is trained on web search, so it only breaks near ties.
_WEIGHT = 0.25


def in_context(message: FoundMessage, before: FoundMessage | None, wanted: set[str]) -> str:
    """A short turn, such as an answer, is read after the end of the one before it."""
    own = f"{message.speaker}: {best_passage(message.content, wanted)}"
    if before is None or len(message.content) > 2 * _CONTEXT_CHARS:
        return own
    return f"{before.speaker}: {before.content[-_CONTEXT_CHARS:]} {own}"


async def rerank(
    runtime: Runtime, query: str, hits: Sequence[Hit], loaded: Mapping[UUID, FoundMessage]
) -> list[Hit]:
    """The two scores are added, since the fused one knows the speaker, the date and the thread."""
    at = {each.place: each for each in loaded.values()}
    rows, wanted = [loaded[hit.id] for hit in hits], set(terms(query, query=True))
    texts = await by_size(
        sum(len(row.content) for row in rows),
        lambda: [in_context(r, at.get((r.thread_id, r.sequence_number - 1)), wanted) for r in rows],
    )
    try:
        async with asyncio.timeout(runtime.settings.rerank_deadline_ms / 1000):
            logits = await runtime.providers.reranker.scores(query, texts)
    except TimeoutError:
        raise ProviderError("timeout", "the cross-encoder missed its deadline") from None
    return _rescored(hits, logits)


def _rescored(hits: Sequence[Hit], logits: Sequence[float]) -> list[Hit]:
    lifted = []
    for hit, logit in zip(hits, logits, strict=True):
        lift = _WEIGHT * (logit - min(logits))
        score = float(as_share(from_share(hit.score) + lift))
        lifted.append(hit._replace(score=score, signals=hit.signals | {"rerank": round(lift, 4)}))
    return sorted(lifted, key=lambda hit: -hit.score)
