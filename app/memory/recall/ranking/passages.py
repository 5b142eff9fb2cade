"""Scores every passage of a dataset's documents against a query."""

import numpy as np

from app.memory.sources.meaning import closeness, estimate_missing
from app.search.corpus import Corpus, Mask, best_rows
from app.search.query import WORDS_WEIGHT, Hit, Query, Signals, hits
from app.text.terms import term_hashes

# A manual has most words somewhere, so a passage that is far in meaning needs this share of them.
_WORDS_ALONE = 0.5
# One that scores less than this share of the best would only take the place of the user's history.
_SHARE_OF_BEST = 0.6


def rank_passages(corpus: Corpus, query: Query, allowed: Mask, count: int) -> list[Hit]:
    """Scores do not depend on a dataset's size, so those of several can be compared."""
    bm25 = corpus.bm25(term_hashes(query.text, query=True), relative=True)
    cosine = query.similarities(corpus)
    signals: Signals = {
        "meaning": np.nan_to_num(estimate_missing(cosine, bm25, query)),
        "words": WORDS_WEIGHT * np.minimum(bm25, 1),
    }
    total = (signals["meaning"] + signals["words"]) / (1 + WORDS_WEIGHT)
    by_words = np.where(np.isnan(cosine), bm25 > 0, bm25 >= _WORDS_ALONE)
    related = allowed & (by_words | (cosine >= query.min_similarity))
    related &= total >= _SHARE_OF_BEST * total.max(where=related, initial=0)
    rows = best_rows(total, related, count, ties=bm25)
    measures = {"bm25": bm25, "cosine": cosine, "closeness": closeness(cosine, bm25, query)}
    return hits(corpus, rows, total, signals | measures)
