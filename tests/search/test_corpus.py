from math import log

import numpy as np
import pytest

from app.search.corpus import Corpus, best_rows
from tests.support.corpora import row

CAT, DOG, FISH, UNSEEN = range(1, 5)


def corpus_of(*rows, numbers=(), labels=()):
    corpus = Corpus(numbers, labels)
    corpus.add(rows)
    return corpus


def packed(ids):
    return b"".join(each.bytes for each in ids)


def unit_vectors(count, seed):
    vectors = np.random.default_rng(seed).normal(size=(count, 384)).astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def test_bm25_equals_the_formula():
    corpus = corpus_of(row([CAT, CAT, DOG]), row([DOG]), row([]), row([FISH] * 4))
    # Four rows of mean length 2, with k1 = 1.2 and b = 0.5.
    cat, dog = log(1 + 3.5 / 1.5), log(1 + 2.5 / 2.5)
    long, short = 1.2 * (0.5 + 0.5 * 3 / 2), 1.2 * (0.5 + 0.5 * 1 / 2)
    expected = [cat * 2 * 2.2 / (2 + long) + dog * 2.2 / (1 + long), dog * 2.2 / (1 + short), 0, 0]
    assert corpus.bm25([CAT, DOG]) == pytest.approx(expected)
    assert corpus.bm25([DOG, CAT, DOG, UNSEEN]) == pytest.approx(expected)


@pytest.mark.parametrize("vocabulary", [3, 300])
def test_bm25_equals_the_formula_for_common_and_for_rare_words(vocabulary):
    dice = np.random.default_rng(1)
    texts = [dice.integers(vocabulary, size=dice.integers(12)).tolist() for _ in range(200)]
    mean_length, expected = sum(map(len, texts)) / len(texts), np.zeros(len(texts))
    for term in (CAT, DOG):
        holders = sum(term in text for text in texts)
        rarity = log(1 + (len(texts) - holders + 0.5) / (holders + 0.5))
        for place, text in enumerate(texts):
            times, damping = text.count(term), 1.2 * (0.5 + 0.5 * len(text) / mean_length)
            expected[place] += rarity * times * 2.2 / (times + damping)
    assert expected.any()
    assert corpus_of(*map(row, texts)).bm25([CAT, DOG]) == pytest.approx(expected)


def test_relative_bm25_is_the_share_of_the_query_that_a_row_has():
    corpus = corpus_of(row([CAT, DOG]), row([FISH, FISH]))
    assert corpus.bm25([CAT, DOG], relative=True) == pytest.approx([1, 0])
    assert corpus.bm25([CAT, UNSEEN], relative=True) == pytest.approx([0.5, 0])


def test_quantised_cosines_are_close_to_exact_ones():
    vectors = unit_vectors(700, seed=1)
    corpus = Corpus([], [])
    for batch in np.array_split(vectors, 7):
        corpus.add([row(vectors=[vector]) for vector in batch])
    for query in (*unit_vectors(3, seed=2), vectors[-1]):
        assert corpus.similarities(query) == pytest.approx(vectors @ query, abs=0.002)
    assert corpus.size_in_bytes < vectors.nbytes / 2


def test_a_row_scores_as_its_best_passage_and_nan_without_one():
    corpus = corpus_of(row(), row(vectors=[(0, 1), (1, 0), (-1, 0)]), row(), row(vectors=[(-1, 0)]))
    found = corpus.similarities(np.array([1, 0], np.float32))
    assert found == pytest.approx([np.nan, 1, np.nan, -1], nan_ok=True)


def test_a_vector_of_another_size_matches_nothing():
    corpus = corpus_of(row(vectors=[(1, 0)]))
    assert np.isnan(corpus.similarities(np.array([1, 0, 0], np.float32))).all()


def test_a_replaced_row_is_found_only_as_it_now_is():
    old, other = row([CAT] * 5, said=1, speaker="Ana"), row([DOG], said=2, speaker="Bo")
    new = row([DOG, FISH], id=old.id, said=3, speaker="Cy")
    corpus = corpus_of(old, other, numbers=["said"], labels=["speaker"])
    assert corpus.label("speaker", 0) == "Ana"
    corpus.add([new])
    assert corpus.alive.tolist() == [False, True, True]
    [place] = corpus.places([old.id])
    assert (corpus.column("said")[place], corpus.label("speaker", place)) == (3, "Cy")
    fresh = corpus_of(other, new).bm25([CAT, DOG, FISH])
    assert corpus.bm25([CAT, DOG, FISH]) == pytest.approx([0, *fresh])


def test_keep_only_takes_the_rest_out_of_results_and_statistics():
    first, gone, last = row([CAT]), row([CAT, CAT, DOG, DOG]), row([DOG, FISH])
    corpus = corpus_of(first, gone, last)
    corpus.memo["layout"] = "of three rows"
    corpus.keep_only(packed([first.id, last.id, row().id]))
    assert corpus.alive.tolist() == [True, False, True]
    assert corpus.among([gone.id, last.id]).tolist() == [False, False, True]
    assert corpus.memo == {}
    a, b = corpus_of(first, last).bm25([CAT, DOG])
    assert corpus.bm25([CAT, DOG]) == pytest.approx([a, 0, b])


def test_a_corpus_is_mostly_dead_only_once_many_rows_are():
    corpus = corpus_of(*(row() for _ in range(1000)))
    corpus.keep_only(packed(corpus.ids[:900]))
    assert not corpus.mostly_dead
    corpus.keep_only(packed(corpus.ids[:400]))
    assert corpus.mostly_dead


@pytest.mark.parametrize(
    ("count", "expected"), [(1, [4]), (2, [4, 2]), (3, [4, 2, 3]), (9, [4, 2, 3, 0, 5])]
)
def test_best_rows_settles_ties_even_at_the_cut(count, expected):
    scores, ties = np.array([2, 9, 2, 2, 3, 1]), np.array([1, 0, 7, 4, 0, 9])
    allowed = np.array([True, False, True, True, True, True])
    assert best_rows(scores, allowed, count, ties=ties).tolist() == expected


def test_a_column_that_was_handed_out_stays_readable_while_the_corpus_grows():
    corpus = corpus_of(*(row(age=n) for n in range(1000)), numbers=["age"])
    held = corpus.column("age")
    for _ in range(20):
        corpus.add([row(age=-1) for _ in range(2000)])
    assert held.tolist() == corpus.column("age")[:1000].tolist() == list(range(1000))


def test_a_part_scores_its_rows_as_the_whole_does():
    a, b, c, d = unit_vectors(4, seed=3)
    rows = [row([CAT], [a, b], age=1), row([DOG, CAT], age=2), row([FISH, DOG], [c, d], age=3)]
    whole = corpus_of(*rows, numbers=["age"])
    part = whole.part(np.array([1, 2]))
    assert part.ids == whole.ids[1:]
    assert part.column("age").tolist() == [2, 3]
    assert [part.terms_of(at).tolist() for at in (0, 1)] == [[DOG, CAT], [FISH, DOG]]
    assert part.similarities(d) == pytest.approx(whole.similarities(d)[1:], nan_ok=True)
    wanted = np.array([False, True, True])
    assert whole.similarities_to_any([a, None, d], wanted) == pytest.approx([-1, -1, 1], abs=0.01)
    assert len(whole.part(np.array([], np.intp)).similarities(a)) == 0


def test_shared_terms_count_by_their_rarity():
    corpus = corpus_of(row([CAT, CAT, DOG]), row([CAT, DOG]), row([DOG]), row([DOG, FISH]))
    dog = (log(1 + 4 / 4) / log(1 + 4 / 2)) ** 2
    shared = corpus.rare_terms_shared([np.array([CAT, CAT, DOG]), np.array([UNSEEN])])
    assert shared[0] == pytest.approx([1 + dog, 1 + dog, dog, dog])
    assert not shared[1].any()
    assert corpus.holding_rare(np.array([DOG, FISH]), 3).tolist() == [False, False, False, True]
