"""Turns labelled turns into arrays, and varies them so that the head learns frames, not names."""

import random
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from app.providers.local.tagger import features
from app.providers.local.tagger.labels import Act, Mark, Topic
from app.providers.local.transformer import Transformer
from training.turns import LabelledTurn, Piece

# The label of a word that no loss is taken on.
IGNORED = -100
# One value of these topics reads well in the place of another.
_SWAPPABLE = {
    Topic(name)
    for name in [
        "name",
        "home",
        "origin",
        "employer",
        "job",
        "tool",
        "vehicle",
        "allergy",
        "like",
        "dislike",
    ]
}


@dataclass(frozen=True)
class Example:
    states: NDArray[np.float16]
    hashes: NDArray[np.int64]
    shapes: NDArray[np.float32]
    # For each word: its act, whether it opens a clause, its topic and its mark.
    labels: NDArray[np.int64]

    def __add__(self, other: "Example") -> "Example":
        return Example(
            *(np.concatenate([getattr(self, f.name), getattr(other, f.name)]) for f in fields(self))
        )


def example_of(encoder: Transformer, pieces: Sequence[Piece]) -> Example:
    words = features.words_of("".join(piece.text for piece in pieces))
    ends = list(accumulate(len(piece.text) for piece in pieces))
    labels, previous = [], -1
    for word in words:
        piece = pieces[at := bisect_right(ends, word.start)]
        opens = IGNORED if piece.act is Act.NOTHING else piece.opens_clause and at != previous
        topic = list(Topic).index(piece.topic) if piece.topic else IGNORED
        labels.append((list(Act).index(piece.act), opens, topic, list(Mark).index(piece.mark)))
        previous = at
    return _example(encoder, words, np.array(labels, np.int64).reshape(-1, 4), asked=False)


def question_of(encoder: Transformer, prompt: str) -> Example:
    words = features.question_in(prompt)
    return _example(encoder, words, np.full((len(words), 4), IGNORED), asked=True)


def _example(
    encoder: Transformer, words: list[features.Word], labels: NDArray[np.int64], *, asked: bool
) -> Example:
    states = features.word_states(encoder, words).astype(np.float16)
    return Example(
        states, features.word_hashes(words), features.word_shapes(words, asked=asked), labels
    )


def sentences_of(pieces: Sequence[Piece]) -> Iterator[list[Piece]]:
    """Each clause that could stand alone, as a plain sentence."""
    starts = [
        at for at, piece in enumerate(pieces) if piece.opens_clause or piece.act is Act.NOTHING
    ]
    for start, end in pairwise([*starts, len(pieces)]):
        first, *rest = pieces[start:end]
        if first.act not in (Act.NOTHING, Act.OTHER) and re.match(
            r"(?:i|my|we)\b", first.text, re.I
        ):
            yield [replace(first, text=first.text[0].upper() + first.text[1:]), *rest, Piece(".")]


class Varier:
    """Swaps values within a topic, and drops capitals and punctuation as dictation does."""

    def __init__(self, turns: Sequence[LabelledTurn], chance: random.Random) -> None:
        self._chance = chance
        self._values = defaultdict(list)
        for piece in (piece for turn in turns for piece in turn.pieces):
            if piece.topic in _SWAPPABLE and piece.mark in (Mark.VALUE, Mark.OLD):
                self._values[piece.topic].append(piece.text)

    def vary(self, pieces: Sequence[Piece]) -> list[Piece]:
        lowered, dictated = self._chance.random() < 0.5, self._chance.random() < 0.35
        varied = []
        for piece in pieces:
            text = piece.text
            if piece.topic in _SWAPPABLE and piece.mark in (Mark.VALUE, Mark.OLD):
                text = self._chance.choice(self._values[piece.topic])
            if dictated and piece.act is not Act.OTHER:
                text = text.translate(dict.fromkeys(map(ord, ",.?!'’")))
            varied.append(replace(piece, text=text.lower() if lowered else text))
        return varied
