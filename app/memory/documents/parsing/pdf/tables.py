"""Gathers rows whose cells line up into tables, across pages too."""

from collections.abc import Iterator
from dataclasses import dataclass

from app.memory.documents.parsing.blocks import Block, Paragraph, Table
from app.memory.documents.parsing.pdf.hyphens import LineJoiner
from app.memory.documents.parsing.pdf.layout import Item, Row, extent
from app.memory.documents.parsing.pdf.spans import Span, lines_of

Extent = tuple[float, float]


@dataclass
class Grid:
    rows: list[Row]
    columns: list[Extent]

    def take(self, row: Row) -> bool:
        """Unless it lies apart, or its cells would run columns together."""
        last = self.rows[-1]
        if row.page == last.page and not -1 < row.top - last.baseline < 3 * row.cells[0][0].size:
            return False
        own = [extent(cell) for cell in row.cells]
        columns = _merged([*self.columns, *own])
        places = {_column_of(columns, left) for left, _ in own}
        is_aligned = len(self.columns) <= len(columns) < len(self.columns) + len(own) - 1
        if not is_aligned or len(places) < len(own):
            return False
        self.rows.append(row)
        self.columns = columns
        return True

    def take_line(self, line: Span) -> bool:
        """If it is the rest of a cell, drawn after its row or carried over to the next page."""
        last = self.rows[-1]
        drop = (line.baseline - last.baseline) / line.size
        is_next = 0 < drop < 1.35 if line.page == last.page else line.page == last.page + 1
        columns = _merged([*self.columns, (line.left, line.right)])
        if not (is_next and line.text[0].islower() and len(columns) == len(self.columns) > 2):
            return False
        for cell in last.cells if line.outline_level is None else ():
            if _column_of(columns, cell[0].left) == _column_of(columns, line.left):
                cell.append(line)
                self.columns = columns
                return True
        return False


def _merged(extents: list[Extent]) -> list[Extent]:
    columns: list[Extent] = []
    for left, right in sorted(extents):
        if columns and left <= columns[-1][1]:
            columns[-1] = columns[-1][0], max(right, columns[-1][1])
        else:
            columns.append((left, right))
    return columns


def _column_of(columns: list[Extent], left: float) -> int:
    return sum(start <= left for start, _ in columns) - 1


def with_grids(items: list[Item]) -> Iterator[Span | Grid]:
    """A row that is alone, or is all code, is only a line with a gap in it."""
    gathered: list[Span | Grid] = []
    for item in items:
        grid = gathered[-1] if gathered and isinstance(gathered[-1], Grid) else None
        if isinstance(item, Span):
            if not (grid and len(grid.rows) > 1 and grid.take_line(item)):
                gathered.append(item)
        elif not (grid and grid.take(item)):
            gathered.append(Grid([item], [extent(cell) for cell in item.cells]))
    for each in gathered:
        if isinstance(each, Span):
            yield each
            continue
        spans = [span for row in each.rows for span in row.spans]
        if len(each.rows) == 1 or all(
            row.cells[0][0].monospaced and row.cells[-1][0].monospaced for row in each.rows
        ):
            yield from spans
        else:
            yield each


def _is_label(text: str) -> bool:
    words = text.split()
    return text[:1].isupper() and len(words) <= 3 and all(map(str.isalpha, words))


def blocks_of(grid: Grid, joiner: LineJoiner) -> list[Block]:
    rows: list[list[str]] = []
    pages = []
    for row in grid.rows:
        texts = [""] * len(grid.columns)
        for cell in row.cells:
            lines = [line.text for line in lines_of(cell)]
            texts[_column_of(grid.columns, cell[0].left)] = joiner.join(lines)
        if not rows or texts != rows[0]:  # the header, again on a new page
            rows.append(texts)
            pages.append(row.page)
    is_bold = [all(span.bold for span in row.spans) for row in grid.rows[:2]]
    if len(grid.columns) > 2 or is_bold == [True, False] or all(map(_is_label, rows[0])):
        return [Table(rows, pages)]
    # Terms and what they mean, of which the first is no header.
    return [
        Paragraph(" | ".join(row), page, listed=True) for row, page in zip(rows, pages, strict=True)
    ]
