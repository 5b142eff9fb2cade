"""Turns labelled turns into examples, varied so that the model learns frames and not names."""

import random
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain, pairwise

import numpy as np
from numpy.typing import NDArray

from app.extractor.tagger.features import Preceding, Window, Windowing, words_of
from app.extractor.tagger.labels import Act, Mark, Topic
from training.turns import LabelledTurn, Piece

# The label of a token that no loss is taken on.
IGNORED = -100
# One value of these topics reads well in the place of another.
_SWAPPABLE = {
    *(Topic.NAME, Topic.HOME, Topic.ORIGIN, Topic.EMPLOYER, Topic.JOB, Topic.TOOL),
    *(Topic.VEHICLE, Topic.ALLERGY, Topic.LIKE, Topic.DISLIKE),
}
_MANY = {Topic.ALLERGY, Topic.LIKE, Topic.DISLIKE, Topic.EMPLOYER}
# A turn with fewer words may lean on what came before it, and so keeps that.
_SELF_CONTAINED_WORDS = 10
_SHORT_PROMPT_CHARS = 300
_AS_QUESTIONS = (
    ("I(?:'m| am) ", "Are you "),
    (r"My (\w+) is ", r"Is your \1 "),
    ("I (?=(?:have|take|live|work|use|drive|need|wear) )", "Do you "),
)
_YES = ("Yes", "yes", "Yes.", "yeah", "yep", "Yup", "Correct", "afraid so", "ya", "Yes, sadly")
_NO = ("No", "no", "nope", "No, why?", "nah", "not sure")


@dataclass(frozen=True)
class Example:
    window: Window
    # For each token: its act, whether it opens a clause, its topic and its mark.
    labels: NDArray[np.int64]


def examples_of(windowing: Windowing, turn: LabelledTurn, *, real: bool) -> Iterator[Example]:
    """In a `real` prompt nobody has marked what is pasted, so its words may be either that or
    nothing. The act after the last stands for this."""
    words = words_of(turn.text)
    ends = list(accumulate(len(piece.text) for piece in turn.pieces))
    rows, previous = [], -1
    for word in words:
        piece = turn.pieces[at := bisect_right(ends, word.start)]
        act = len(Act) if real else list(Act).index(piece.act)
        opens = IGNORED if piece.act is Act.NOTHING else piece.opens_clause and at != previous
        topic = list(Topic).index(piece.topic) if piece.topic else IGNORED
        rows.append((act, opens, topic, list(Mark).index(piece.mark)))
        previous = at
    for window in windowing.windows(words, turn.preceding):
        labels = np.full((len(window.ids), 4), IGNORED)
        labels[window.firsts], rows = rows[: len(window.firsts)], rows[len(window.firsts) :]
        yield Example(window, labels)


class Varier:
    """Makes each epoch's version of the turns."""

    def __init__(
        self, turns: Sequence[LabelledTurn], prompts: Sequence[LabelledTurn], chance: random.Random
    ) -> None:
        self._turns, self._chance = turns, chance
        self._values = defaultdict(list)
        for piece in (piece for turn in turns for piece in turn.pieces):
            if _is_swappable(piece):
                self._values[piece.topic].append(piece.text)
        clauses = [each for turn in turns for each in _clauses_of(turn.pieces)]
        self._clauses = [c for c in clauses if sum(len(piece.text.split()) for piece in c) >= 4]
        self._sentences = [
            (replace(first, text=first.text[0].upper() + first.text[1:]), *rest, Piece(". "))
            for first, *rest in clauses
            if re.match(r"(?:i|my|we)\b", first.text, re.IGNORECASE)
        ]
        self._tasks = [each for each in prompts if len(each.text) < _SHORT_PROMPT_CHARS]
        self._exchanges = [
            turn.preceding for turn in turns if turn.preceding.reply and not _has_other(turn)
        ]

    def epoch(self) -> Iterator[LabelledTurn]:
        chance = self._chance
        for turn in self._turns:
            if (not _has_other(turn) and len(turn.text.split()) >= _SELF_CONTAINED_WORDS) or (
                not turn.preceding.own_turn and not turn.preceding.reply
            ):
                turn = self.in_another_thread(turn)
            yield (
                replace(turn, pieces=self._reworded(turn.pieces)) if chance.random() < 0.5 else turn
            )
        # People also just list things about themselves, or say one on the way to a task.
        for _ in range(len(self._turns) // 12):
            parts = chance.choices(self._sentences, k=chance.choice((1, 1, 1, 2, 3)))
            if chance.random() < 0.25:
                parts.append((*chance.choice(self._tasks).pieces, Piece(" ")))
                chance.shuffle(parts)
            elif chance.random() < 0.5:
                parts[-1] = parts[-1][:-1]  # no full stop
            pieces = self._reworded([piece for part in parts for piece in part], plainly=True)
            yield self.in_another_thread(LabelledTurn(0, Preceding(), pieces))
        for _ in range(len(self._turns) // 12):
            yield self.in_another_thread(LabelledTurn(0, Preceding(), self._run_together()))
        for _ in range(len(self._turns) // 40):
            yield from self._confirmed(chance.choice(self._sentences))

    def _run_together(self) -> tuple[Piece, ...]:
        """A plain statement and any other clause, in one sentence. Neither hides the other."""
        first, second = (
            self._chance.choice(self._sentences)[:-1],
            self._chance.choice(self._clauses),
        )
        joint = Piece(self._chance.choice((" and ", " and ", ", ", ", and ", " but ", " btw ")))
        return self._reworded([*first, joint, *second], plainly=True)

    def _confirmed(self, sentence: Sequence[Piece]) -> Iterator[LabelledTurn]:
        """The sentence as the assistant's question, with a bare yes or no."""
        text, first = "".join(piece.text for piece in sentence).rstrip(". "), sentence[0]
        for opening, asked in _AS_QUESTIONS:
            question, count = re.subn(f"^{opening}", asked, text)
            if count and first.act in (Act.FACT, Act.CONSTRAINT):
                answer = Piece(self._chance.choice(_YES), first.act, first.topic, opens_clause=True)
                answer = answer if self._chance.random() < 0.8 else Piece(self._chance.choice(_NO))
                yield LabelledTurn(
                    0, Preceding("", question.replace(" my ", " your ") + "?"), (answer,)
                )
                return

    def in_another_thread(self, turn: LabelledTurn) -> LabelledTurn:
        """At times, so that what came before does not decide what a turn is."""
        other, roll = self._chance.choice(self._exchanges), self._chance.random()
        if roll < 0.25 and "?" not in turn.preceding.reply:
            return replace(turn, preceding=other)
        if roll > 0.7:
            return replace(turn, preceding=turn.preceding._replace(own_turn=""))
        return turn

    def _reworded(self, pieces: Sequence[Piece], *, plainly: bool = False) -> tuple[Piece, ...]:
        """Swaps values within a topic, and drops capitals and punctuation as dictation does."""
        lowered = self._chance.random() < (0.2 if plainly else 0.45)
        dictated = not plainly and self._chance.random() < 0.25
        varied = []
        for piece in chain.from_iterable(map(self._swapped, pieces)):
            text = piece.text
            if dictated and piece.act is not Act.OTHER:
                text = text.translate(dict.fromkeys(map(ord, ",.?!'’")))
            varied.append(replace(piece, text=text.lower() if lowered else text))
        return tuple(varied)

    def _swapped(self, piece: Piece) -> list[Piece]:
        """Another value of its topic, or at times a list of them."""
        if not _is_swappable(piece):
            return [piece]
        may_be_many = piece.topic in _MANY and piece.mark is Mark.VALUE
        pieces = [replace(piece, text=self._chance.choice(self._values[piece.topic]))]
        if may_be_many and self._chance.random() < 0.15:
            for joint in self._chance.choice(([" and "], [" and "], [", ", " and "])):
                value = self._chance.choice(self._values[piece.topic])
                pieces += [
                    Piece(joint, piece.act, piece.topic),
                    Piece(value, piece.act, piece.topic, piece.mark),
                ]
        return pieces


def _is_swappable(piece: Piece) -> bool:
    return piece.topic in _SWAPPABLE and piece.mark in (Mark.VALUE, Mark.OLD)


def _has_other(turn: LabelledTurn) -> bool:
    return any(piece.act is Act.OTHER for piece in turn.pieces)


def _clauses_of(pieces: Sequence[Piece]) -> Iterator[Sequence[Piece]]:
    starts = [
        at for at, piece in enumerate(pieces) if piece.opens_clause or piece.act is Act.NOTHING
    ]
    for start, end in pairwise([*starts, len(pieces)]):
        if pieces[start].act not in (Act.NOTHING, Act.OTHER):
            yield pieces[start:end]
