"""Reads the real prompts, and the labelled turns in `turns/`, which `README.md` describes."""

import json
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from app.extractor.tagger.features import Preceding
from app.extractor.tagger.labels import Act, Mark, Topic

FOLDER = Path(__file__).with_name("turns")

# Model-labelled: the places, among the real prompts, of those that do tell of their writer.
_PERSONAL_PROMPTS = {9, 70, 73, 515, 608, 686, 689}
_CLAUSE = re.compile(rf"<<({'|'.join(Act)})(?: (\w+))?: (.*?)>>(?!>)", re.DOTALL)
_MARKED = re.compile(r"\{\{([-@]?)(.*?)\}\}")
_MARKS = {"": Mark.VALUE, "-": Mark.OLD, "@": Mark.WHO}


@dataclass(frozen=True)
class Piece:
    """A run of text with one set of labels."""

    text: str
    act: Act = Act.NOTHING
    topic: Topic | None = None
    mark: Mark = Mark.NONE
    opens_clause: bool = False


@dataclass(frozen=True)
class LabelledTurn:
    # The same for the turns of one conversation, and unchanged when files are added.
    conversation: int
    preceding: Preceding
    pieces: tuple[Piece, ...]

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces)


def labelled_turns() -> Iterator[LabelledTurn]:
    text = "\n\n".join(path.read_text() for path in sorted(FOLDER.glob("*.txt")))
    for conversation in map(str.strip, text.split("\n\n")):
        preceding = Preceding()
        for line in conversation.split("\n"):
            said = line[3:].replace("⏎", "\n")
            if line.startswith("U: "):
                pieces = tuple(piece for piece in _pieces(said) if piece.text)
                turn = LabelledTurn(zlib.crc32(conversation.encode()), preceding, pieces)
                preceding = Preceding(turn.text)
                yield turn
            else:
                preceding = preceding._replace(reply=said)


def real_prompts(path: Path) -> Iterator[LabelledTurn]:
    """Those that say nothing lasting of their writer."""
    for place, prompt in enumerate(json.loads(path.read_text())):
        if place not in _PERSONAL_PROMPTS:
            yield LabelledTurn(place, Preceding(), (Piece(prompt),))


def _pieces(text: str) -> Iterator[Piece]:
    at = 0
    for clause in _CLAUSE.finditer(text):
        yield Piece(text[at : clause.start()])
        act, topic = Act(clause[1]), Topic(clause[2]) if clause[2] else None
        # Splitting gives plain text, then a mark's sign and its text, and so on.
        parts = [clause[3]] if act is Act.OTHER else _MARKED.split(clause[3])
        runs = [(parts[0], Mark.NONE)]
        for sign, marked, plain in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
            runs += [(marked, _MARKS[sign]), (plain, Mark.NONE)]
        for place, (words, mark) in enumerate(run for run in runs if run[0]):
            yield Piece(words, act, topic, mark, opens_clause=place == 0)
        at = clause.end()
    yield Piece(text[at:])


def is_left_out(turn: LabelledTurn, *, real: bool) -> bool:
    """Of training, to choose thresholds on."""
    return turn.conversation % (5 if real else 16) == 0
