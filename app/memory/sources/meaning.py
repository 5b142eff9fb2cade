"""How near in meaning a row is taken to be while it still waits for its vector."""

import numpy as np

from app.search.corpus import Scores
from app.search.query import Query

# How far above the least related cosine a close match lies.
CLOSE_MARGIN = 0.3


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
