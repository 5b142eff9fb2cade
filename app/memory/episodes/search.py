"""Ranks a dataset's completed episodes by similarity and recency."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, case, select

from app.database.models import Episode
from app.database.sessions import ReadSession
from app.database.statements import is_in
from app.kit import clock
from app.memory.episodes.schemas import ScoredEpisode
from app.memory.episodes.service import as_read, of_status
from app.search.query import Query
from app.tenancy.datasets.service import DatasetRef
from app.tenancy.projects.settings import EpisodicSettings
from app.text.terms import terms

# Where the query or an episode has no vector, this many of the newest are compared by their words.
_WORD_CANDIDATES = 500


async def rank_episodes(
    session: ReadSession,
    dataset: DatasetRef,
    query: Query,
    *,
    embedding_model: str | None,
    weights: EpisodicSettings,
    candidates: int,
    limit: int,
    where: Sequence[ColumnElement[bool]] = (),
) -> list[ScoredEpisode]:
    """With no query, the newest, each scored 1."""
    completed = select(Episode).where(of_status(dataset, "completed"), *where)
    newest = completed.order_by(Episode.ended_at.desc())
    if not query.text:
        latest = await session.scalars(newest.limit(limit))
        return await _scored(session, [(episode, 1) for episode in latest], dataset)
    found: list[tuple[Episode, float]] = []
    if query.vector is not None:
        cosine = case(
            (
                Episode.embedding_model == embedding_model,
                -Episode.embedding.max_inner_product(query.vector),
            )
        )
        nearest = completed.add_columns(cosine).order_by(cosine.desc().nulls_last())
        found = [
            (episode, _word_share(query, episode) if similarity is None else similarity)
            for episode, similarity in await session.execute(nearest.limit(candidates))
        ]
        newest = newest.where(
            Episode.embedding_model.is_distinct_from(embedding_model),
            ~is_in(Episode.id, [episode.id for episode, _ in found]),
        )
    episodes = await session.scalars(newest.limit(_WORD_CANDIDATES))
    found += [(episode, share) for episode in episodes if (share := _word_share(query, episode))]
    now = clock.now()
    scored = []
    for episode, similarity in found:
        days = max(0.0, (now - episode.ended_at).total_seconds() / 86400)
        score = similarity * weights.similarity_weight + weights.recency_weight / (1 + days)
        scored.append((episode, score))
    return await _scored(session, sorted(scored, key=lambda pair: -pair[1])[:limit], dataset)


def _word_share(query: Query, episode: Episode) -> float:
    wanted = set(terms(query.text, query=True))
    held = terms(" ".join([episode.summary or "", *(episode.key_learnings or [])]))
    return len(wanted.intersection(held)) / max(1, len(wanted))


async def _scored(
    session: ReadSession, pairs: Sequence[tuple[Episode, float]], dataset: DatasetRef
) -> list[ScoredEpisode]:
    read = await as_read(session, [episode for episode, _ in pairs], dataset)
    return [
        ScoredEpisode(**dict(each), relevance_score=score)
        for each, (_, score) in zip(read, pairs, strict=True)
    ]
