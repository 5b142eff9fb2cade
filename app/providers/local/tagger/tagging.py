"""Runs the head over a turn, and gathers its word-by-word scores into clauses."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from app.providers.local.tagger import features
from app.providers.local.tagger.features import Word
from app.providers.local.tagger.labels import Act, Mark, Topic
from app.providers.local.transformer import Transformer
from app.text.terms import terms, word_set

_ACTS, _TOPICS, _MARKS = list(Act), list(Topic), list(Mark)
_NOTHING, _OTHER = _ACTS.index(Act.NOTHING), _ACTS.index(Act.OTHER)
# A word is in a clause from this probability up.
_IN_CLAUSE = 0.4
_MARKED = 0.35
# A clause that stops this few words short of a break is taken to run up to it.
_REACH = 3
_JOINING = word_set("and but so because cos coz cause though although since which when while if or")
# Dictation has no punctuation, and a clause then opens with one of these.
_OPENING = word_set("i im ive id ill my we our he she hes shes they please pls can could what how")
_LEADING = _JOINING | word_set(
    "also btw ok okay oh well anyway now that yeah yes no um uh like plus"
)
_CONTRAST = re.compile(
    r"\b(?:instead of|rather than|(?<!but )not) (?:in |at |an? |the )?$", re.IGNORECASE
)

_Scores = NDArray[np.float32]


@dataclass(frozen=True)
class TaggedClause:
    start: int
    end: int
    act: Act
    topic: Topic
    # That it is worth remembering at all, and that it has this topic.
    confidence: float
    topic_confidence: float
    values: tuple[str, ...]
    old_values: tuple[str, ...]
    who: tuple[str, ...]
    # It runs from one break to another, and so can be read by itself.
    is_whole: bool = True


@dataclass(frozen=True)
class Tagging:
    words: Sequence[Word]
    # For each word, the probability that it is in a clause worth remembering.
    worth: _Scores
    # And that it is not the writer's own.
    otherness: _Scores
    clauses: Sequence[TaggedClause]

    def _between(self, start: int, end: int) -> range:
        return range(
            *(bisect_left(self.words, at, key=lambda word: word.start) for at in (start, end))
        )

    def has_worth(self, start: int, end: int, least: float) -> bool:
        return any(self.worth[at] >= least for at in self._between(start, end))

    def worth_of(self, start: int, end: int, value: set[str]) -> float:
        """Of the words in the stretch that have one of these terms, or else of all of them."""
        inside = list(self._between(start, end))
        chosen = [at for at in inside if value.intersection(terms(self.words[at].text))] or inside
        return float(self.worth[chosen].mean()) if chosen else 0.0


class Tagger:
    def __init__(self, encoder: Transformer | None) -> None:
        self._encoder = encoder
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        head = Path(__file__).with_name("head.onnx")
        self._head = onnxruntime.InferenceSession(head, options, ["CPUExecutionProvider"])

    def tag(self, text: str, words: Sequence[Word], prompt: str) -> Tagging:
        """`words` are those of the text to read, and `prompt` is the turn that it answers."""
        if not words:
            return Tagging([], np.zeros(0, np.float32), np.zeros(0, np.float32), [])
        question = features.question_in(prompt)
        inputs: dict[str, list[NDArray[np.generic]]] = {
            "states": [features.word_states(self._encoder, part) for part in (question, words)],
            "hashes": [features.word_hashes(part) for part in (question, words)],
            "shapes": [
                features.word_shapes(part, asked=part is question) for part in (question, words)
            ],
        }
        outputs = self._head.run(
            None, {name: np.concatenate(parts)[None] for name, parts in inputs.items()}
        )
        acts, opens, topics, marks = (np.exp(output[0, len(question) :]) for output in outputs)
        worth = 1 - acts[:, _NOTHING] - acts[:, _OTHER]
        runs, clauses = list(_runs(words, worth, opens[:, 1])), []
        for number, run in enumerate(runs):
            clause = _clause(text, words[run], acts[run], topics[run], marks[run])
            least = runs[number - 1].stop if number else 0
            most = runs[number + 1].start if number + 1 < len(runs) else len(words)
            clauses.append(_rounded(clause, words, run, range(least, most)))
        return Tagging(words, worth, acts[:, _OTHER], clauses)

    def similarity(self, a: str, b: str) -> float:
        """The cosine of two short texts, or 0 without the encoder."""
        x, y = (
            features.word_states(self._encoder, features.words_of(text)).sum(0)[
                : features.STATE_SIZE // 2
            ]
            for text in (a, b)
        )
        return float(x @ y / max(np.linalg.norm(x) * np.linalg.norm(y), 1e-9))


def _runs(words: Sequence[Word], worth: _Scores, opens: _Scores) -> Iterator[slice]:
    start = None
    for at in range(len(words) + 1):
        inside = at < len(words) and worth[at] >= _IN_CLAUSE
        if start is not None and (
            not inside or words[at].opens_line or (opens[at] > 0.5 and at > start + 1)
        ):
            yield slice(start, at)
            start = None
        if inside and start is None and words[at].text[0].isalnum():
            start = at


def _breaks_at(words: Sequence[Word], at: int) -> bool:
    """Whether a clause could end before this word."""
    if at in (0, len(words)) or words[at].opens_line:
        return True
    before, after = words[at - 1], words[at]
    if before.end == after.start and (after.text[0].isalnum() or after.text in "'’-/"):
        return False  # inside "I've" or "37,000"
    return (
        not (before.text[0].isalnum() and after.text[0].isalnum())
        or before.text.lower() in _LEADING
        or after.text.lower() in _JOINING | _OPENING
    )


def _rounded(clause: TaggedClause, words: Sequence[Word], run: slice, room: range) -> TaggedClause:
    """The head is unsure of a clause's edges, so they are moved out to the nearest breaks."""
    starts = range(run.start, max(room.start, run.start - _REACH) - 1, -1)
    # A request that is cut short may ask for something else.
    reach = 4 * _REACH if clause.act is Act.REQUEST else _REACH
    stops = range(run.stop, min(room.stop, run.stop + reach) + 1)
    start = next((at for at in starts if _breaks_at(words, at)), None)
    stop = next((at for at in stops if _breaks_at(words, at)), None)
    return replace(
        clause,
        start=clause.start if start is None else words[start].start,
        end=clause.end if stop is None else words[stop - 1].end,
        is_whole=start is not None and stop is not None,
    )


def _clause(
    text: str, words: Sequence[Word], acts: _Scores, topics: _Scores, marks: _Scores
) -> TaggedClause:
    act = acts.mean(0)
    act[[_NOTHING, _OTHER]] = 0
    # The words that carry a mark know the topic best.
    topic = np.average(topics, 0, 1.3 - marks[:, 0])
    chosen = np.where(marks[:, 1:].sum(1) >= _MARKED, marks[:, 1:].argmax(1) + 1, 0)
    marked: dict[Mark, list[str]] = {mark: [] for mark in Mark}
    for number, group in groupby(zip(chosen, words, strict=True), lambda pair: pair[0]):
        run = [word for _, word in group]
        if phrase := text[run[0].start : run[-1].end].strip(" ,.;:!?()\"'"):
            mark = _MARKS[number]
            lead = text[words[0].start : run[0].start]
            is_set_aside = mark is Mark.VALUE and marked[mark] and _CONTRAST.search(lead)
            marked[Mark.OLD if is_set_aside else mark].append(phrase)
    return TaggedClause(
        words[0].start,
        words[-1].end,
        _ACTS[act.argmax()],
        _TOPICS[topic.argmax()],
        float(act.sum()),
        float(topic.max()),
        tuple(marked[Mark.VALUE]),
        tuple(marked[Mark.OLD]),
        tuple(marked[Mark.WHO]),
    )
