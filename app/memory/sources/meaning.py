"""How near a row is to a query, whatever the embedder, and while it waits for its vector."""

import numpy as np

from app.search.corpus import Scores
from app.search.query import Query

# How far above the least related cosine a close match lies.
CLOSE_MARGIN = 0.3
# The least related cosine of the default embedder, for which recall's bars are set.
_COMMON_FLOOR = 0.22
_WORDS = 0.25


def on_common_scale(cosine: Scores, query: Query) -> Scores:
    """Some embedders give even unrelated texts 0.7."""
    stretch = (1 - _COMMON_FLOOR) / max(1 - query.min_similarity, 0.01)
    return (cosine - np.float32(query.min_similarity)) * stretch + np.float32(_COMMON_FLOOR)


def closeness(cosine: Scores, words: Scores, query: Query) -> Scores:
    """Meaning and words in one measure that does not depend on what else the dataset holds."""
    share = np.minimum(words, 1)
    by_words = np.where(share > 0, _COMMON_FLOOR + CLOSE_MARGIN * share, 0)
    meaning = np.where(np.isnan(cosine), by_words, on_common_scale(cosine, query))
    return (np.maximum(meaning, _COMMON_FLOOR * share) + _WORDS * share).astype(np.float32)


def estimate_missing(cosine: Scores, words: Scores, query: Query) -> Scores:
    """With all of the query's words it is as near as the nearest row, and with few, like any.

    `words` is the relative BM25. A row with neither a vector nor a word stays NaN.
    """
    missing = np.isnan(cosine)
    waiting = missing & (words > 0)
    if query.vector is None or not waiting.any():
        return cosine
    known = cosine[~missing] if not missing.all() else np.array([query.min_similarity])
    typical, nearest = known.mean(), max(known.max(), query.min_similarity + CLOSE_MARGIN)
    estimates = typical + (nearest - typical) * np.minimum(words, 1)
    return np.where(waiting, estimates, cosine).astype(np.float32)
