"""A query as the rankers see it, and what they give back."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import NamedTuple, Protocol
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from app.search.corpus import Corpus, Rows, Scores

# What a match of every word adds to a cosine, which runs from about 0.2 to 0.8.
WORDS_WEIGHT = 0.4


# The parts of each row's score, by name.
Signals = dict[str, NDArray[np.floating]]


class Tokens(Protocol):
    @property
    def states(self) -> NDArray[np.float32]: ...
    @property
    def words(self) -> list[str]: ...


@dataclass(frozen=True)
class Query:
    text: str
    # None when there is no embedder, or it failed.
    vector: NDArray[np.float32] | None
    min_similarity: float
    # None unless the embedder gives them.
    tokens: Tokens | None = None
    # Whether the embedder failed.
    degraded: bool = False
    # Whether the embedder does not know its language, and sees only how its words are spelt.
    is_misread: bool = False

    @property
    def is_foreign(self) -> bool:
        """Whether the embedder cannot read its script. Only the English one gives tokens."""
        return bool(self.tokens) and not re.search("[A-Za-z]", self.text)

    def similarities(self, corpus: Corpus) -> Scores:
        if self.vector is None:
            return np.full(len(corpus), np.nan, np.float32)
        return corpus.similarities(self.vector)


class Hit(NamedTuple):
    id: UUID
    score: float
    signals: dict[str, float]
    # Which passage of a long text is nearest to the query.
    passage: int | None = None


def signals_at(rows: Rows, signals: Signals) -> Signals:
    columns = np.array([values[rows] for values in signals.values()], float)
    columns[np.isnan(columns)] = 0
    return dict(zip(signals, columns, strict=True))


def as_hits(
    ids: Sequence[UUID],
    scores: NDArray[np.floating],
    signals: Signals,
    passages: Sequence[int | None] = (),
) -> list[Hit]:
    parts = np.array(list(signals.values())).T.round(4).tolist()
    named = (dict(zip(signals, own, strict=True)) for own in parts)
    totals = scores.astype(float).round(6).tolist()
    return list(map(Hit, ids, totals, named, passages or repeat(None)))


def hits(corpus: Corpus, rows: Rows, scores: NDArray[np.floating], signals: Signals) -> list[Hit]:
    return as_hits(corpus.ids_at(rows), scores[rows], signals_at(rows, signals))


def with_passages(found: list[Hit], corpus: Corpus, query: Query) -> list[Hit]:
    nearest = corpus.nearest_passages(corpus.places(hit.id for hit in found), query.vector)
    return [hit._replace(passage=passage) for hit, passage in zip(found, nearest, strict=True)]
