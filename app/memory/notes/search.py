"""Ranks notes, with the corpus and the cache that messages and facts use."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from uuid import UUID

import numpy as np
from sqlalchemy import select, update

from app.database.models import Note
from app.database.models.base import Json
from app.database.statements import is_in
from app.database.where import matching
from app.kit import clock
from app.memory.notes.contradictions import contradictions, on_same_topics
from app.memory.notes.schemas import NoteRead, NoteSearch, ScopeRef, ScoredNote
from app.memory.sources.meaning import estimate_missing
from app.memory.sources.notes import NOTES, SHOWN_METADATA, is_past
from app.runtime import Runtime
from app.runtime.log_writers import Recalled
from app.search.cache import Searcher
from app.search.corpus import Corpus, Mask, best_rows
from app.search.filters import Filter, everything, only_selected
from app.search.query import WORDS_WEIGHT, Hit, Query, Signals, hits, with_passages
from app.tenancy.datasets.service import DatasetRef
from app.tenancy.projects.settings import NoteSettings, effective_settings
from app.text.terms import term_hashes

BELOW_THRESHOLD = "it fell below the threshold"

_NARRATIVE_WEIGHT = 1.5
_BELOW_SHOWN = 5
# The least difference that shows in a score.
_STEP = 1e-6


@dataclass
class FoundNotes:
    notes: list[Note] = field(default_factory=list)
    hits: list[Hit] = field(default_factory=list)
    # The best of those that fell below the threshold.
    below: list[Hit] = field(default_factory=list)
    # Those that have a word or two of the query, and nothing else in common with it.
    loose: set[UUID] = field(default_factory=set)
    # Those of the time that is asked about, for which a later note is no correction.
    timely: set[UUID] = field(default_factory=set)
    # The id of an older note, and that of a later one which says otherwise.
    contradictions: list[tuple[UUID, UUID]] = field(default_factory=list)

    def with_scores(self) -> list[tuple[Note, float]]:
        scores = {hit.id: hit.score for hit in self.hits}
        return [(note, scores[note.id]) for note in self.notes]

    def scored(self) -> list[ScoredNote]:
        return [_scored(*pair) for pair in self.with_scores()]


def _scored(note: Note, score: float) -> ScoredNote:
    return ScoredNote(**dict(NoteRead.of(note)), relevance_score=score)


def in_scopes(
    corpus: Corpus,
    scopes: Sequence[ScopeRef] | None,
    *,
    sessions: Collection[str] | None,
    watermark: int | None = None,
) -> Mask:
    """With no scopes given, all of them, but of the sessions only those named, if any are.

    A note that has expired is in no scope.
    """
    if scopes is not None:
        names = [f"{ref.scope}:{ref.scope_id or ''}" for ref in scopes]
    else:
        names = [
            name
            for name in corpus.labels("scope")
            if sessions is None
            or not name.startswith("session:")
            or name.partition(":")[2] in sessions
        ]
    moment = 2.0**53 if watermark is None else watermark
    existed = (corpus.column("born") <= moment) & (corpus.column("retired") > moment)
    expired = corpus.labelled("last_day", filter(is_past, corpus.labels("last_day")))
    return corpus.alive & corpus.labelled("scope", names) & existed & ~expired


async def matching_notes(runtime: Runtime, dataset_id: UUID, where: Json | None) -> Filter:
    if not where:
        return everything
    chosen = select(Note.id).where(Note.dataset_id == dataset_id, matching(where, SHOWN_METADATA))
    return await only_selected(runtime.db, chosen)


async def find_notes(
    runtime: Runtime,
    searcher: Searcher,
    query: Query,
    settings: NoteSettings,
    *,
    count: int,
    allowed: Filter,
    focus: Filter | None = None,
    weights: Mapping[UUID, float] | None = None,
    min_score: float | None = None,
) -> FoundNotes:
    """`focus` marks those of the time that is asked about. They come first.

    `weights` multiply the scores of some notes. `min_score` replaces the project's threshold.
    """

    def rank(corpus: Corpus, only: Collection[UUID] = ()) -> FoundNotes:
        words = corpus.bm25(term_hashes(query.text, query=True), relative=True)
        cosine = query.similarities(corpus)
        signals: Signals = {
            "meaning": np.nan_to_num(estimate_missing(cosine, words, query)),
            "words": WORDS_WEIGHT * np.minimum(words, 1),
            "weight": np.where(corpus.labelled("kind", ["raw"]), 1, np.float32(_NARRATIVE_WEIGHT)),
        }
        for note_id, weight in (weights or {}).items():
            if weight != 1:
                signals["weight"][corpus.places([note_id])] *= weight
        total = (signals["meaning"] + signals["words"]) / (1 + WORDS_WEIGHT) * signals["weight"]
        if min_score is not None:
            passes = np.maximum(total, 0) >= min_score
        elif settings.similarity_threshold is None:
            passes = (words > 0) | (cosine >= query.min_similarity)
        else:
            passes = np.where(np.isnan(cosine), words > 0, cosine >= settings.similarity_threshold)
        mask, newest = allowed(corpus), corpus.column("said")
        timely = focus(corpus) if focus else np.zeros(len(corpus), np.bool_)
        passes |= timely
        wanted = mask & (corpus.among(only) if only else passes)
        rows = best_rows(total + 2 * timely, wanted, len(only) or count, ties=newest)
        firm = timely | (words >= 0.5) | (cosine >= query.min_similarity)
        return FoundNotes(
            hits=with_passages(hits(corpus, rows, total, signals), corpus, query),
            loose={corpus.ids[row] for row in rows if not firm[row]},
            timely={corpus.ids[row] for row in rows if timely[row]},
            below=hits(
                corpus, best_rows(total, mask & ~passes, _BELOW_SHOWN, ties=newest), total, signals
            ),
        )

    if NOTES.corpus.name not in searcher.revisions:
        return FoundNotes()
    found = await searcher.scan(NOTES.corpus, rank)
    chosen = select(Note).where(
        Note.dataset_id == searcher.dataset_id, is_in(Note.id, [hit.id for hit in found.hits])
    )
    async with runtime.db.read() as session:
        rows = {note.id: note for note in await session.scalars(chosen)}
        matches = list(rows.values())
        others = await on_same_topics(session, searcher.dataset_id, matches, with_copies=True)
    older = [note for note in matches if note.id not in found.timely]
    pairs = await contradictions(older, [*matches, *others])
    ranked, found.contradictions = found.hits, [(old.id, new.id) for old, new in pairs]
    # A correction may have none of the query's words, but the caller's filters hold for it too.
    if unranked := {new.id: new for _, new in pairs if new.id not in rows}:
        more = await searcher.scan(NOTES.corpus, lambda corpus: rank(corpus, unranked))
        ranked, rows = [*ranked, *more.hits], rows | unranked
    found.hits = _newer_first(ranked, pairs)[:count]
    found.loose -= {new.id for old, new in pairs if old.id not in found.loose}
    found.notes = [rows[hit.id] for hit in found.hits if hit.id in rows]
    return found


def _newer_first(ranked: Sequence[Hit], pairs: Sequence[tuple[Note, Note]]) -> list[Hit]:
    """A note goes just before the one that it contradicts. The pairs come oldest first."""
    by_id = {hit.id: hit for hit in ranked}
    order = list(by_id)
    for old, new in pairs:
        if new.id in by_id and order.index(new.id) > (place := order.index(old.id)):
            order.remove(new.id)
            order.insert(place, new.id)
            by_id[new.id] = by_id[new.id]._replace(score=round(by_id[old.id].score + _STEP, 6))
    return [by_id[each] for each in order]


async def mark_recalled(runtime: Runtime, notes: Sequence[Note]) -> None:
    """A note that is locked just now goes uncounted, so that a search never waits on a write."""
    if not notes:
        return
    chosen = (Note.dataset_id == notes[0].dataset_id) & is_in(
        Note.id, [n.copy_of or n.id for n in notes]
    )
    free = select(Note.id).where(chosen).with_for_update(key_share=True, skip_locked=True)
    async with runtime.db.autocommit() as connection:
        await connection.execute(
            update(Note)
            .where(chosen, Note.id.in_(free))
            .values(recall_count=Note.recall_count + 1, last_accessed_at=clock.now())
        )


async def search_notes(
    runtime: Runtime,
    datasets: Sequence[DatasetRef],
    query: Query,
    body: NoteSearch,
    sessions: Collection[str] | None = None,
) -> list[ScoredNote]:
    """The best over several datasets. Each notes the search for the inspector."""

    def allowed(matches: Filter, corpus: Corpus) -> Mask:
        scoped = in_scopes(corpus, body.scopes, sessions=sessions, watermark=body.watermark)
        return scoped & matches(corpus)

    results = []
    for dataset in datasets:
        searcher = await runtime.corpora.searcher(dataset.id)
        found = await find_notes(
            runtime,
            searcher,
            query,
            effective_settings(runtime, dataset.project_settings).notes,
            count=body.limit,
            allowed=partial(allowed, await matching_notes(runtime, dataset.id, body.where)),
        )
        results.append((searcher, found))
    scope_ids = [ref.scope_id or ref.scope for ref in body.scopes or []]
    return [_scored(*pair) for pair in await _best(runtime, results, query, body.limit, scope_ids)]


async def search_among(
    runtime: Runtime,
    datasets: Sequence[DatasetRef],
    query: Query,
    weights: Mapping[UUID, Mapping[UUID, float]],
    *,
    limit: int,
    min_score: float,
) -> list[tuple[Note, float]]:
    """The best of some chosen notes, with their scores. `weights` has them by dataset and id."""
    results = []
    for dataset in datasets:
        searcher, chosen = await runtime.corpora.searcher(dataset.id), weights.get(dataset.id, {})
        found = await find_notes(
            runtime,
            searcher,
            query,
            effective_settings(runtime, dataset.project_settings).notes,
            count=limit,
            allowed=partial(_among, chosen),
            weights=chosen,
            min_score=min_score,
        )
        results.append((searcher, found))
    return await _best(runtime, results, query, limit, [])


def _among(ids: Collection[UUID], corpus: Corpus) -> Mask:
    return corpus.alive & corpus.among(ids)


async def _best(
    runtime: Runtime,
    results: Sequence[tuple[Searcher, FoundNotes]],
    query: Query,
    limit: int,
    scope_ids: list[str],
) -> list[tuple[Note, float]]:
    notes = {note.id: note for _, found in results for note in found.notes}
    ranked = [hit for _, found in results for hit in found.hits if hit.id in notes]
    if len(results) > 1:
        ranked.sort(key=lambda hit: -hit.score)
        matches = list(notes.values())
        ranked = _newer_first(ranked, await contradictions(matches, matches))
    best = [(notes[hit.id], hit.score) for hit in ranked[:limit]]
    returned = {note for note, _ in best}
    for searcher, found in results:
        used = [note for note in found.notes if note in returned]
        await mark_recalled(runtime, used)
        runtime.recalls.add(
            searcher,
            query.text,
            scope_ids=scope_ids,
            entries=[
                *(Recalled(NOTES.kind, hit) for hit in found.hits[: len(used)]),
                *(Recalled(NOTES.kind, hit, BELOW_THRESHOLD) for hit in found.below),
            ],
        )
    return best
