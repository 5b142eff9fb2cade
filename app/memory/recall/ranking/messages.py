"""Scores every message of a dataset against a query. docs/recall.md has the measurements."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import reduce
from typing import TypeVar
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from app.memory.recall.ranking.questions import Asks
from app.memory.sources.meaning import CLOSE_MARGIN, closeness, estimate_missing
from app.search.corpus import Corpus, Mask, Rows, Scores, best_rows
from app.search.query import Hit, Query, Signals, as_hits, signals_at
from app.text.dates import Period, time_phrases
from app.text.terms import fold, stands_in, term_hashes
from app.text.themes import Theme

_DAY = 86400
# People tell of a day in the week that follows it.
_TOLD_WITHIN = 7 * _DAY
# A message with more terms than this stands on its own, and needs its neighbours less.
_SHORT_TERMS = 30
_FIRST_FEW = 10
_MOST_NAMES = 20
# In standard deviations. Only a very close match from another time outranks it.
_FOCUS = 6
# What a turn gains in closeness by being on the theme that is asked about.
_ON_THEME = 0.15
_ANSWER_TERMS = 8
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+")

_Score = TypeVar("_Score", float, NDArray[np.floating])


@dataclass(frozen=True)
class Weights:
    """In standard deviations of a message's own score. Zero switches a signal off."""

    # The share of words; meaning has the rest.
    words: float = 0.35
    # A short turn takes its subject from the turns around it, most of all from a question.
    neighbours: float = 0.3
    # A conversation that has one good match tends to have the others.
    thread: float = 0.2
    # A speaker or a date that the query names is close to a filter, yet may be misremembered.
    named: float = 2.0
    # Questions are mostly about what users told of themselves, and less about small talk.
    self_disclosure: float = 0.3
    # So are they about the user's own turns, and a long reply matches something of any question.
    # Neither holds for a question on what the assistant said.
    user: float = 0.8
    length: float = 0.6
    # A question to a user repeats the subject, and it is the answer that tells of it.
    asking: float = 0.35
    # "When" is answered by a turn that names a date.
    dated: float = 1.0
    # For a question about the user: the turn tells of them, and of the theme that is asked about.
    # They pick such turns out from among tasks, so they fade where most turns say "I".
    personal: float = 1.0
    theme: float = 1.5
    # The turn has a name that the query has.
    name: float = 0
    # For a mean cosine of tokens, whose spread is about a tenth. See `token_matching.py`.
    tokens: float = 10
    # Whether a list is drawn from different conversations.
    coverage: bool = True


WEIGHTS = Weights()
# An overview is of its subject, whether or not the user told of themselves in raising it.
OVERVIEW_WEIGHTS = Weights(personal=0, theme=0, self_disclosure=0, neighbours=0, thread=0, name=2.5)


@dataclass(frozen=True)
class Ranking:
    """The best messages, best first. Each array has a value for each of them."""

    ids: list[UUID]
    scores: NDArray[np.floating]
    signals: Signals
    # Which passage of a long text is nearest to the query.
    passages: list[int | None]
    # What a second look at them needs: a code for each one's thread, and each term's rarity.
    threads: Rows
    rarities: dict[int, float]
    asks: Asks

    @property
    def hits(self) -> list[Hit]:
        return as_hits(self.ids, self.scores, self.signals, self.passages)


def named_speakers(corpus: Corpus, text: str) -> list[str]:
    folded = fold(text)
    speakers = filter(None, corpus.living_labels("speaker"))
    return [name for name in speakers if stands_in(folded, fold(name))]


def without_names(text: str, names: list[str]) -> str:
    """A speaker's name would match every greeting addressed to them, so it is scored apart."""
    rest = text
    for name in names[:_MOST_NAMES]:
        rest = re.sub(rf"\b{re.escape(name)}(?:['’]s)?\b ?", "", rest, flags=re.IGNORECASE)
    return rest.strip() if term_hashes(rest) else text


def rank_messages(
    corpus: Corpus,
    query: Query,
    allowed: Mask,
    count: int,
    weights: Weights = WEIGHTS,
    focus: Mask | None = None,
    themes: Theme | None = None,
) -> Ranking:
    """`focus` marks what a query about time asks for. It comes first, however it is worded.
    `themes` are those that it asks about, or None if it is not about the user."""
    layout, asks = corpus.memoised(_Layout), Asks.of(query.text)

    def ranking(
        rows: Rows, scores: Scores, signals: Signals, rarities: dict[int, float]
    ) -> Ranking:
        ids, passages = corpus.ids_at(rows), corpus.nearest_passages(rows, query.vector)
        own = signals_at(rows, signals)
        return Ranking(ids, scores[rows], own, passages, layout.thread_of[rows], rarities, asks)

    if not query.text or not allowed.any():
        ones = np.ones(len(corpus), np.float32)
        newest = best_rows(layout.order, allowed, count, ties=ones)
        return ranking(newest, ones, {"newest": ones}, {})
    speakers = named_speakers(corpus, query.text)
    topic = without_names(query.text, speakers)
    names = _NAME.findall(topic)
    bm25, rarities = corpus.bm25_with_rarities(term_hashes(topic, query=True), relative=True)
    cosine = query.similarities(corpus)
    # If no message has even half of the query's words, it is a paraphrase and words count less.
    share = weights.words * min(1.0, 2 * float(bm25.max())) if query.vector is not None else 1.0
    if query.is_foreign and bm25.any():
        share = 1.0
    words = share * _standard(bm25, layout.alive)
    meaning = (1 - share) * _standard(estimate_missing(cosine, bm25, query), layout.alive)
    own = np.append(words + meaning, np.float32(0))  # the last stands for "no such neighbour"
    around = (
        layout.from_previous * own[layout.before] + (own[layout.after] + own[layout.two_before]) / 2
    )
    best = np.maximum.reduceat(own[layout.by_thread], layout.thread_starts)
    by_speaker = corpus.labelled("speaker", speakers if len(speakers) == 1 else [])
    in_period = _in_named_period(layout.local_time, query.text)
    signals: Signals = {
        "words": words,
        "meaning": meaning,
        "neighbours": weights.neighbours * layout.brevity * around,
        "thread": weights.thread * best[layout.thread_of],
        "speaker": np.float32(weights.named) * by_speaker,
        "date": np.float32(weights.named) * in_period,
        "telling": weights.self_disclosure * layout.self_disclosure,
        "asking": np.float32(-weights.asking) * layout.hands_over,
    }
    if not asks.of_the_assistant:
        signals["user"] = np.float32(weights.user) * layout.is_user
        signals["length"] = np.float32(weights.length) * layout.log_brevity
    on_theme = layout.themes & int(themes or 0) > 0
    if themes is not None and not asks.of_the_assistant:
        signals["personal"] = (
            np.float32(weights.personal * layout.impersonality) * layout.is_personal
        )
        signals["theme"] = np.float32(weights.theme * layout.impersonality) * on_theme
    if names and weights.name:
        holders = [corpus.bm25(term_hashes(name, query=True)) > 0 for name in names[:_MOST_NAMES]]
        signals["name"] = np.float32(weights.name) * np.any(holders, axis=0)
    if asks.when:
        signals["dated"] = np.float32(weights.dated) * (layout.self_disclosure >= 2)
    if focus is not None:
        signals["time"] = np.float32(_FOCUS) * focus
    total = reduce(np.add, signals.values())
    # Standard scores always have a best row, so relatedness is judged on the raw measures.
    matches = (bm25 > 0) | (cosine >= query.min_similarity)
    if matches.any() and not (cosine >= query.min_similarity + CLOSE_MARGIN).any():
        # Something is related but nothing closely, so the answer may be a loose match too.
        matches |= cosine >= query.min_similarity - CLOSE_MARGIN / 3
    replies = np.append(matches & layout.asks, False)[layout.before]
    related = matches | replies | in_period | on_theme | (by_speaker & (topic == query.text))
    if focus is not None:
        related |= focus
    if np.count_nonzero(matches & allowed) >= 2 * _FIRST_FEW:
        # The subject is well covered, so context alone may earn one of the first places.
        related[best_rows(total, allowed, _FIRST_FEW, ties=layout.order)] = True
    rows = best_rows(total, allowed & related, count, ties=layout.order)
    near = closeness(cosine, bm25, query)
    # An answer is as close as its question.
    asked = np.append(near, 0)[[layout.before, layout.two_before]].max(axis=0)
    near = np.maximum(near, asked * layout.is_short_answer)
    near = np.where(on_theme, np.maximum(near, _ON_THEME / 2) + _ON_THEME, near)
    measures = {"bm25": bm25, "cosine": cosine, "closeness": near}
    measures["answer"] = layout.is_short_answer.astype(np.float32)
    return ranking(rows, as_share(total), signals | measures, rarities)


def neighbours(corpus: Corpus, ids: Sequence[UUID], allowed: Mask) -> dict[UUID, list[UUID | None]]:
    """The turn just before each of those, and the turn just after."""
    layout, rows = corpus.memoised(_Layout), corpus.places(ids)
    around = np.stack([layout.before[rows], layout.after[rows]], axis=1)
    return {
        own: [corpus.ids[row] if row >= 0 else None for row in pair]
        for own, pair in zip(ids, np.where(allowed[around], around, -1).tolist(), strict=True)
    }


def replies_to_private(corpus: Corpus) -> Mask:
    return corpus.memoised(_Layout).answers_private


def as_share(total: _Score) -> _Score:
    """A fused score, which has no bounds, as a relevance between 0 and 1."""
    return 0.5 + 0.5 * total / (abs(total) + 4)


def from_share(share: float) -> float:
    signed = 2 * share - 1
    return 4 * signed / (1 - abs(signed))


def _standard(scores: Scores, alive: Mask) -> Scores:
    """Standard deviations from the dataset's mean; 0 for a row that has no score."""
    scored = alive & ~np.isnan(scores)
    known = scores[scored]
    if len(known) < 2 or (spread := known.std()) < 1e-6:
        return np.zeros_like(scores)
    return np.where(scored, (scores - known.mean()) / spread, np.float32(0))


class _Layout:
    """What does not depend on the query: who is next to whom, and what each turn is like."""

    def __init__(self, corpus: Corpus) -> None:
        self.alive = corpus.alive
        threads, sequence = corpus.column("thread"), corpus.column("sequence")
        rows = np.flatnonzero(self.alive)
        self.by_thread: Rows = rows[
            np.argsort(threads[rows] * 2.0**31 + sequence[rows], kind="stable")
        ]
        starts = np.diff(threads[self.by_thread], prepend=-1) != 0
        self.thread_starts = np.flatnonzero(starts)
        self.thread_of = np.zeros(len(corpus), np.intp)
        self.thread_of[self.by_thread] = np.cumsum(starts) - 1
        earlier, later = self.by_thread[:-1][~starts[1:]], self.by_thread[1:][~starts[1:]]
        self.before, self.after = np.full((2, len(corpus)), -1, np.intp)
        self.before[later], self.after[earlier] = earlier, later
        self.two_before = np.append(self.before, -1)[self.before]
        self.asks = corpus.column("asks") > 0
        self.from_previous = np.where(
            np.append(self.asks, False)[self.before], np.float32(5 / 3), np.float32(1)
        )
        self.brevity = (_SHORT_TERMS / np.maximum(corpus.lengths, _SHORT_TERMS)).astype(np.float32)
        self.log_brevity = np.log(self.brevity)
        self.is_user = corpus.column("is_user") > 0
        self.hands_over = self.asks & np.append(self.is_user, False)[self.after]
        follows_a_question = np.append(self.hands_over, False)[self.before]
        self.is_short_answer = follows_a_question & ~self.asks & (corpus.lengths <= _ANSWER_TERMS)
        self.themes = corpus.column("themes").astype(np.int64)
        self.is_personal = (self.themes > 0) | self.is_short_answer
        says_i = self.alive & (self.is_personal | (corpus.column("self_disclosure") % 2 > 0))
        share = says_i.sum() / max(self.is_user.sum(where=self.alive), 1)
        self.impersonality = float(np.clip(2 - 3 * share, 0, 1))
        # All that comes before the user's next turn answers their last one.
        in_order = np.arange(len(self.by_thread))
        last_asked = np.maximum.accumulate(in_order * (self.is_user[self.by_thread] | starts))
        self.answers_private: Mask = np.zeros(len(corpus), np.bool_)
        self.answers_private[self.by_thread] = (
            corpus.column("is_private")[self.by_thread][last_asked] > 0
        )
        self.answers_private &= ~self.is_user
        self.self_disclosure = corpus.column("self_disclosure").astype(np.float32)
        self.local_time = corpus.column("said") + corpus.column("offset") * 60
        self.order = corpus.column("said") + sequence * 1e-6


def _in_named_period(local_time: NDArray[np.float64], text: str) -> Mask:
    found = np.zeros(len(local_time), np.bool_)
    today = datetime.now(UTC).date()
    for phrase in time_phrases(text, today):
        periods = [phrase.period]
        if _is_yearless(words := text[phrase.start : phrase.end].lower()):
            # "In May" could be the May of any year that the dataset covers.
            years = range(_year(local_time.min()), _year(local_time.max()) + 1)
            periods = [p.period for year in years for p in time_phrases(words, date(year, 12, 31))]
        for period in periods:
            first, last = _bounds(period)
            found |= (local_time >= first) & (local_time < last + _TOLD_WITHIN)
    return found


def _is_yearless(words: str) -> bool:
    relative = re.search(r"\d{4}|last|next|this|ago|day\b|night|week|year|month|for ", words)
    return relative is None


def _year(seconds: float) -> int:
    return datetime.fromtimestamp(seconds, UTC).year


def _bounds(period: Period) -> tuple[int, int]:
    first, last = ((day - date(1970, 1, 1)).days * _DAY for day in (period.first, period.last))
    return first, last + _DAY
