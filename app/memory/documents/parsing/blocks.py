"""The parts of a document, in the one form that every format is read into."""

import re
from dataclasses import dataclass, field

_SPACES = re.compile(r"\s+")
# The label of a box within a section. It looks like a heading, but the section goes on after it.
ADMONITION = re.compile(r"(?:note|tip|hint|caution|warning|important|attention|see also):?", re.I)


@dataclass(slots=True)
class Heading:
    # Only their order matters: a heading ends the sections of its own level and above.
    level: int
    text: str
    page: int | None = None


@dataclass(slots=True)
class Paragraph:
    text: str
    page: int | None = None
    # Whether it is in a list. Its text then starts with its indentation and any marker.
    listed: bool = False
    # The offsets in the text at which later pages begin, with their numbers.
    page_turns: list[tuple[int, int]] = field(default_factory=list)


@dataclass(slots=True)
class Code:
    text: str
    page: int | None = None
    language: str = ""
    page_turns: list[tuple[int, int]] = field(default_factory=list)


@dataclass(slots=True)
class Table:
    # The first is the header.
    rows: list[list[str]]
    # Of each row, in a PDF.
    pages: list[int] = field(default_factory=list)


Block = Heading | Paragraph | Code | Table


@dataclass
class Parsed:
    blocks: list[Block]
    title: str | None = None
    pages: int | None = None
    warnings: list[str] = field(default_factory=list)


def squeeze(text: str) -> str:
    """On one line, with one space between words."""
    return _SPACES.sub(" ", text).strip()


def flatten(blocks: list[Block]) -> str:
    """Their text on one line, as a table's cell needs it."""
    texts = (
        "; ".join(", ".join(filter(None, row)) for row in block.rows)
        if isinstance(block, Table)
        else block.text
        for block in blocks
    )
    return squeeze(" ".join(texts))
