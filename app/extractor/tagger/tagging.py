"""Runs the model over a turn, and gathers its word-by-word scores into clauses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby

import numpy as np
from numpy.typing import NDArray

from app.extractor.tagger import features, screening
from app.extractor.tagger.features import Preceding, Word
from app.extractor.tagger.labels import OUTPUTS, Act, Mark, Topic
from app.providers.local.transformer import open_model

_ACTS, _TOPICS, _MARKS = list(Act), list(Topic), list(Mark)
_NOTHING, _OTHER = _ACTS.index(Act.NOTHING), _ACTS.index(Act.OTHER)
# A word is in a clause, or has a mark, from this probability up.
_LIKELY = 0.5
# A score that leaves the other acts no chance.
_SURE = 20

_Scores = NDArray[np.float32]


@dataclass(frozen=True)
class Clause:
    start: int
    end: int
    act: Act
    topic: Topic
    # The probabilities that it is worth remembering at all, and that it has this act.
    worth: float
    certainty: float
    values: tuple[str, ...]
    old_values: tuple[str, ...]
    who: tuple[str, ...]


@dataclass(frozen=True)
class Tagging:
    words: Sequence[Word]
    # For each word, the probability that it is not the writer's own.
    otherness: _Scores
    clauses: Sequence[Clause]


class Tagger:
    def __init__(self) -> None:
        folder = features.MODEL_FOLDER
        self._windowing = features.Windowing(folder / "tokenizer.json")
        self._model = open_model(folder / "model.onnx")

    def tag(self, text: str, preceding: Preceding) -> Tagging:
        words = features.words_of(text)
        if screening.only_asks(text, preceding.reply):
            return Tagging(words, np.zeros(len(words), np.float32), [])
        scores = np.zeros((len(words), sum(OUTPUTS)), np.float32)
        end = 0
        for window in self._windowing.windows(words, preceding):
            start, end = end, end + len(window.firsts)
            if start and screening.is_bulk(text[words[start].start : words[end - 1].end]):
                # What was pasted goes on being so.
                is_pasted = scores[start - 1, : len(_ACTS)].argmax() == _OTHER
                scores[start:end, _OTHER if is_pasted else _NOTHING] = _SURE
            else:
                scores[start:end] = self._scores(window)
        acts, opens, topics, marks = map(_softmax, np.split(scores, [*accumulate(OUTPUTS[:-1])], 1))
        worth = 1 - acts[:, _NOTHING] - acts[:, _OTHER]
        clauses = [
            _clause(text, words[run], acts[run], topics[run], marks[run])
            for run in _runs(words, worth, opens[:, 1])
        ]
        return Tagging(words, acts[:, _OTHER], clauses)

    def _scores(self, window: features.Window) -> _Scores:
        ids, types = np.array([[window.ids], [window.types]], np.int64)
        feed = {"input_ids": ids, "token_type_ids": types, "attention_mask": np.ones_like(ids)}
        scores: _Scores = self._model.run(None, feed)[0][0, window.firsts]
        return scores


def _softmax(scores: _Scores) -> _Scores:
    raised = np.exp(scores - scores.max(1, keepdims=True))
    return np.asarray(raised / raised.sum(1, keepdims=True), np.float32)


def _runs(words: Sequence[Word], worth: _Scores, opens: _Scores) -> Iterator[slice]:
    start = None
    for at in range(len(words) + 1):
        inside = at < len(words) and worth[at] >= _LIKELY
        if start is not None and (
            not inside or words[at].opens_line or (opens[at] > _LIKELY and at > start + 1)
        ):
            yield slice(start, at)
            start = None
        if inside and start is None and words[at].text[0].isalnum():
            start = at


def _clause(
    text: str, words: Sequence[Word], acts: _Scores, topics: _Scores, marks: _Scores
) -> Clause:
    # The words that carry a mark know best what the clause is.
    weights = 1.3 - marks[:, 0]
    act = np.average(acts, 0, weights)
    act[[_NOTHING, _OTHER]] = 0
    chosen = np.where(marks[:, 0] <= _LIKELY, marks[:, 1:].argmax(1) + 1, 0)
    marked: dict[Mark, list[str]] = {mark: [] for mark in Mark}
    for number, group in groupby(zip(chosen, words, strict=True), lambda pair: pair[0]):
        run = [word for _, word in group]
        if phrase := text[run[0].start : run[-1].end].strip(" ,.;:!?()\"'"):
            marked[_MARKS[number]].append(phrase)
    return Clause(
        words[0].start,
        words[-1].end,
        _ACTS[act.argmax()],
        _TOPICS[np.average(topics, 0, weights).argmax()],
        float(act.sum()),
        float(act.max()),
        tuple(marked[Mark.VALUE]),
        tuple(marked[Mark.OLD]),
        tuple(marked[Mark.WHO]),
    )
