"""Packs blocks into passages. None crosses a heading, so an edit stays within its section."""

import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from app.memory.documents.parsing.blocks import (
    Block,
    Code,
    Heading,
    PageBreak,
    Paragraph,
    Table,
    squeeze,
)
from app.memory.documents.parsing.results import ReadPassage
from app.text.cleaning import clean_text, clip
from app.text.splitting import sentences, slices

# The default embedder takes this much at once, and a 1,500-token block holds about eight.
PASSAGE_CHARS = 600
MAX_HEADING_CHARS = 200
# A longer row would fill a block alone, so its cells are written out as paragraphs.
_MAX_ROW_CHARS = 2400
# Text this short, such as a term or "For example:", stays with what follows it.
_LEAD_IN_CHARS = 120
_LONG_SECTION_CHARS = 12 * PASSAGE_CHARS
# Terminal colours, control characters, soft hyphens, zero-width spaces and byte order marks.
_INVISIBLE = re.compile(
    r"\x1b\[[0-9;]*m|[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u200b\u2060\ufeff\ufffe\uffff]"
)
# What is left of one whose entries were dropped.
_CONTENTS = re.compile(r"(?:table of )?contents|index", re.IGNORECASE)
_BACKTICKS = re.compile("`{3,}")


class _Piece(NamedTuple):
    """A block, or as much of one as a passage takes."""

    text: str
    page: int | None
    listed: bool = False
    leads_in: bool = False
    ends_page: bool = False


def tidy(text: str) -> str:
    visible = _INVISIBLE.sub("", clean_text(text)).replace("\xa0", " ")
    return unicodedata.normalize("NFC", visible)


def as_heading(text: str) -> str:
    return clip(squeeze(tidy(text)), MAX_HEADING_CHARS)


def passages_of(blocks: Iterable[Block]) -> Iterator[ReadPassage]:
    path: list[Heading] = []
    pieces: list[_Piece] = []
    for block in blocks:
        if isinstance(block, PageBreak):
            pieces[-1:] = [last._replace(ends_page=True) for last in pieces[-1:]]
        elif not isinstance(block, Heading):
            pieces += _pieces(block)
        elif title := as_heading(block.text):
            has_subsection = bool(path) and block.level > path[-1].level
            yield from _section(path, pieces, has_subsection=has_subsection)
            path = [outer for outer in path if outer.level < block.level]
            path.append(Heading(block.level, title, block.page))
            was_clipped = len(squeeze(block.text)) > MAX_HEADING_CHARS
            pieces = _pieces(Paragraph(block.text, block.page)) if was_clipped else []
    yield from _section(path, pieces, has_subsection=False)


def _section(
    path: list[Heading], pieces: list[_Piece], *, has_subsection: bool
) -> Iterator[ReadPassage]:
    headings = tuple(heading.text for heading in path)
    if path and not (pieces or has_subsection or _CONTENTS.fullmatch(path[-1].text)):
        # No other passage would carry its words.
        yield ReadPassage(headings, path[-1].page, path[-1].text)
    for group in _packed(pieces):
        text = group[0].text
        for before, piece in pairwise(group):
            text += ("\n" if before.listed and piece.listed else "\n\n") + piece.text
        yield ReadPassage(headings, group[0].page, text)


def _packed(pieces: list[_Piece]) -> Iterator[list[_Piece]]:
    is_long = _length(pieces) > _LONG_SECTION_CHARS
    group: list[_Piece] = []
    size = 0
    for piece in pieces:
        is_full = size + len(piece.text) > PASSAGE_CHARS
        if group and (is_full or group[-1].ends_page or (is_long and _is_anchor(piece))):
            carried = [group.pop()] if group[-1].leads_in and not group[-1].ends_page else []
            if group:
                yield group
            group, size = carried, _length(carried)
        group.append(piece)
        size += len(piece.text) + (1 if piece.listed else 2)
    if group:
        yield group


def _length(pieces: list[_Piece]) -> int:
    return sum(len(piece.text) + 2 for piece in pieces)


def _is_anchor(piece: _Piece) -> bool:
    """Starts a passage whatever came before, so that an edit moves no cut far beyond itself."""
    return zlib.crc32(piece.text.encode()) % _LONG_SECTION_CHARS < len(piece.text)


def _pieces(block: Paragraph | Code | Table) -> list[_Piece]:
    if isinstance(block, Table):
        return list(_table_pieces(block))
    if isinstance(block, Code):
        return list(_code_pieces(block))
    pieces = []
    for start, part in _cut(block.text):
        if text := tidy(part).rstrip().lstrip("\n"):
            is_open = text[-1] == ":" or (text[-1] not in ".!?。" and not block.listed)
            leads_in = is_open and not start and len(text) <= _LEAD_IN_CHARS
            pieces.append(_Piece(text, _page_at(block, start), block.listed, leads_in))
    return pieces


def _page_at(block: Paragraph | Code, offset: int) -> int | None:
    return next((page for at, page in reversed(block.page_turns) if at <= offset), block.page)


def _cut(text: str) -> Iterator[tuple[int, str]]:
    """Each part with its offset. It ends at a sentence if it can, or else a line, or a word."""
    start = 0
    while (left := len(text) - start) > PASSAGE_CHARS:
        # The last two parts share what is left, so that neither is a scrap.
        length = min(PASSAGE_CHARS, left * 3 // 4)
        window = text[start : start + length + 1]
        unwrapped = window.replace("\n", " ")
        last_sentence = unwrapped.rfind("".join(sentences(unwrapped)[-1:]))
        ends = (last_sentence, window.rfind("\n") + 1, len(next(slices(window, length))))
        end = next((at for at in ends if at > length // 3), length)
        yield start, window[:end]
        start += end
    yield start, text[start:]


def _code_pieces(code: Code) -> Iterator[_Piece]:
    fence = "`" * max((len(run) + 1 for run in _BACKTICKS.findall(code.text)), default=3)
    opening = fence + clip(tidy(code.language), 20)
    room = PASSAGE_CHARS - min(len(opening) + len(fence) + 2, PASSAGE_CHARS // 2)
    text, start = code.text.rstrip(), 0
    while start < len(text):
        window = text[start : start + room + 1]
        if len(window) > room:
            blank = window.rfind("\n\n", room // 2) + 1
            window = window[: blank or window.rfind("\n") + 1 or len(next(slices(window, room)))]
        lines = "\n".join(line.rstrip() for line in tidy(window).split("\n")).strip("\n")
        if lines:
            yield _Piece(f"{opening}\n{lines}\n{fence}", _page_at(code, start))
        start += len(window)


def _table_pieces(table: Table) -> Iterator[_Piece]:
    pages: list[int | None] = [*table.pages] or [None] * len(table.rows)
    cleaned = ([squeeze(tidy(cell)) for cell in row] for row in table.rows)
    rows = [(row, page) for row, page in zip(cleaned, pages, strict=True) if any(row)]
    if not rows:
        return
    used = sorted({column for row, _ in rows for column, cell in enumerate(row) if cell})
    rows = [([row[column] for column in used if column < len(row)], page) for row, page in rows]
    names = rows[0][0] + [""] * (len(used) - len(rows[0][0]))
    header = _row(names) + "\n" + "|-" * len(names) + "|"
    if len(rows) == 1 or len(used) == 1 or len(header) > _MAX_ROW_CHARS:
        for row, page in rows:
            yield from _pieces(Paragraph(" | ".join(row), page, listed=True))
        return
    # Under a wide header, rows still get as much room as it takes.
    room = max(PASSAGE_CHARS, 2 * len(header))
    text, first_page = header, rows[0][1]
    for row, page in rows[1:]:
        line = _row(row)
        if text != header and len(text) + 1 + len(line) > room:
            yield _Piece(text, first_page)
            text, first_page = header, page
        if len(line) <= _MAX_ROW_CHARS:
            text += "\n" + line
        else:
            for name, cell in zip(names, row, strict=False):
                yield from _pieces(Paragraph(f"{name}: {cell}" if name and cell else cell, page))
    if text != header:
        yield _Piece(text, first_page)


def _row(cells: list[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"
