"""Ranks what was found in several datasets, or of several kinds, as one list."""

from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter
from typing import TypeVar
from uuid import UUID

from app.memory.notes.search import FoundNotes
from app.memory.recall.retrieval.candidates import Candidates
from app.memory.recall.retrieval.later_words import LaterWords
from app.search.query import WORDS_WEIGHT, Hit

_T = TypeVar("_T")


def closeness(ranked: Sequence[Hit]) -> list[float]:
    """Scores for one list that can be compared with another's, and that keep its order.

    A message's own score is relative to its dataset, where something is always the best. So the
    first of a list gets the best raw match of any in it, the second the next best, and so on.
    """
    return sorted(map(_raw_match, ranked), reverse=True)


def _raw_match(hit: Hit) -> float:
    signals = hit.signals
    if "cosine" in signals:
        match = signals["cosine"] + WORDS_WEIGHT * min(signals["bm25"], 1)
    else:
        match = signals.get("meaning", 0) + signals.get("words", 0)
    return round(max(match, 0) / (1 + WORDS_WEIGHT), 6)


def interleaved(
    lists: Sequence[Sequence[_T]], hit_of: Callable[[_T], Hit]
) -> list[tuple[_T, float]]:
    scored = [
        pair
        for items in lists
        for pair in zip(items, closeness([hit_of(item) for item in items]), strict=True)
    ]
    return sorted(scored, key=lambda pair: -pair[1])


def merge(own: Candidates, shared: Mapping[str, Candidates]) -> Candidates:
    """A row that was copied from one dataset to another counts once, for the earlier."""
    if not shared:
        return own
    parts = [own, *shared.values()]
    hits: dict[UUID, Hit] = {}
    holder: dict[UUID, Candidates] = {}
    origins: dict[UUID, str] = {}
    for name, part in zip([None, *shared], parts, strict=True):
        for row_id in {
            *part.hits,
            *part.later.rows,
            *(each.id for each in part.neighbours),
        } - holder.keys():
            holder[row_id] = part
            if row_id in part.hits:
                hits[row_id] = part.hits[row_id]
            if name is not None:
                origins[row_id] = name

    def ranked(of: Callable[[Candidates], Sequence[_T]], key: str = "id") -> list[_T]:
        id_of = attrgetter(key)
        lists = [[item for item in of(part) if holder[id_of(item)] is part] for part in parts]
        if sum(map(bool, lists)) < 2:
            return [item for items in lists for item in items]
        scored = interleaved(lists, lambda item: hits[id_of(item)])
        hits.update((id_of(item), hits[id_of(item)]._replace(score=s)) for item, s in scored)
        return [item for item, _ in scored]

    notes = ranked(lambda part: part.notes.notes)
    return Candidates(
        messages=ranked(lambda part: part.messages),
        neighbours=[each for part in parts for each in part.neighbours if holder[each.id] is part],
        around={key: ids for part in reversed(parts) for key, ids in part.around.items()},
        notes=FoundNotes(
            notes,
            [hits[note.id] for note in notes],
            own.notes.below,
            loose={note_id for part in parts for note_id in part.notes.loose},
            contradictions=[pair for part in parts for pair in part.notes.contradictions],
        ),
        passages=ranked(lambda part: part.passages),
        facts=[
            fact.model_copy(
                update={
                    "dataset": origins.get(fact.fact_id),
                    "relevance_score": hits[fact.fact_id].score,
                }
            )
            for fact in ranked(lambda part: part.facts, "fact_id")
        ],
        claims=[claim for part in parts for claim in part.claims],
        entity_types=own.entity_types,
        hits=hits,
        metadata={key: each for part in reversed(parts) for key, each in part.metadata.items()},
        profile=own.profile,
        needed={row_id for part in parts for row_id in part.needed if holder[row_id] is part},
        later=LaterWords(
            {key: ids for part in reversed(parts) for key, ids in part.later.of.items()},
            {key: row for part in reversed(parts) for key, row in part.later.rows.items()},
        ),
        successors={key: each for part in parts for key, each in part.successors.items()},
        deletions={key: each for part in parts for key, each in part.deletions.items()},
        origins=origins,
    )
