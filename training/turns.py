"""Reads the labelled turns in `turns/`, whose format `README.md` describes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from app.providers.local.tagger.labels import Act, Mark, Topic

FOLDER = Path(__file__).with_name("turns")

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
    conversation: int
    # The assistant's turn before it, if that is given.
    prompt: str
    pieces: tuple[Piece, ...]


def labelled_turns() -> Iterator[LabelledTurn]:
    text = "\n\n".join(path.read_text() for path in sorted(FOLDER.glob("*.txt")))
    for number, conversation in enumerate(text.split("\n\n")):
        prompt = ""
        for line in conversation.strip().split("\n"):
            said = line[3:].replace("⏎", "\n")
            if line.startswith("U: "):
                yield LabelledTurn(number, prompt, tuple(p for p in _pieces(said) if p.text))
            prompt = said if line.startswith("A: ") else ""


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
