"""Puts a page's spans in reading order, and finds the rows of its tables.

Programs draw a column to its end and a table cell by cell, so the order of drawing is trusted
unless it plainly is not the order of reading.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise

from app.memory.documents.parsing.pdf.spans import Span, lines_of

Cell = list[Span]

_MAX_CELL_LINES = 14


@dataclass(slots=True)
class Row:
    cells: list[Cell]

    @property
    def spans(self) -> list[Span]:
        return [span for cell in self.cells for span in cell]

    @property
    def page(self) -> int:
        return self.cells[0][0].page

    @property
    def left(self) -> float:
        return extent(self.cells[0])[0]

    @property
    def right(self) -> float:
        return extent(self.cells[-1])[1]

    @property
    def top(self) -> float:
        return min(cell[0].top for cell in self.cells)

    @property
    def baseline(self) -> float:
        return max(cell[-1].baseline for cell in self.cells)


Item = Span | Row


def extent(cell: Cell) -> tuple[float, float]:
    return min(span.left for span in cell), max(span.right for span in cell)


def arrange(spans: list[Span]) -> list[Item]:
    items = _without_prose_rows(_with_rows(spans))
    is_scrambled = any(
        later.baseline < earlier.top and later.left < earlier.right
        for earlier, later in pairwise(items)
    )
    return _by_position(items) if is_scrambled else items


def _with_rows(spans: list[Span]) -> list[Item]:
    items: list[Item] = []
    at = 0
    while at < len(spans):
        cells: list[Cell] = []
        end = at + 1
        if first := _first_cell(items, spans[at]):
            cells, end = _further_cells(first, spans, at)
        if cells and all(len(cell) <= _MAX_CELL_LINES for cell in cells):
            items[-len(first) :] = [Row(cells)]
        else:
            items += spans[at:end]
        at = end
    return items


def _first_cell(items: list[Item], span: Span) -> Cell:
    """The lines just drawn that lie to the left of this span, and no higher than its row."""
    cell: Cell = []
    if span.outline_level is not None:
        return cell
    for item in reversed(items):
        if isinstance(item, Row) or item.outline_level is not None or item.right > span.left:
            break
        is_beside = item.baseline > span.top
        if item.baseline - span.baseline > _MAX_CELL_LINES * 1.3 * span.size:  # the next column
            return []
        # A cell of one line may be centred beside a taller one.
        if cell and not is_beside and cell[-1].baseline > span.baseline + 0.3 * span.size:
            is_beside = cell[-1].baseline - span.baseline > span.baseline - item.baseline - 1
            is_beside &= cell[0].baseline - item.baseline < 1.4 * item.size
        if not is_beside or (cell and item.baseline > cell[0].top):
            break
        cell.insert(0, item)
        if len(cell) > _MAX_CELL_LINES:
            break
    return cell


def _further_cells(first: Cell, spans: list[Span], at: int) -> tuple[list[Cell], int]:
    cells = [first, [spans[at]]]
    bottom = max(first[-1].baseline, spans[at].baseline)
    for end in range(at + 1, len(spans)):
        span, last = spans[end], cells[-1][-1]
        drop = (span.baseline - last.baseline) / span.size
        # The top of the page's next column is far above the row.
        if span.outline_level is not None or first[0].top - span.baseline > 8 * span.size:
            return cells, end
        if span.left > extent(cells[-1])[1] and span.top < bottom:
            cells.append([span])
        elif span.left > extent(cells[-2])[1] and (
            last.is_followed_by(span) or (0 < drop < 2.2 and span.left < extent(cells[-1])[1])
        ):
            cells[-1].append(span)
        else:
            return cells, end
        bottom = max(bottom, span.baseline)
    return cells, len(spans)


def _without_prose_rows(items: list[Item]) -> list[Item]:
    """Columns of prose look like rows if they are short, or are drawn a line of each at a time."""
    arranged: list[Item] = []
    for is_row, run in groupby(items, key=lambda item: isinstance(item, Row)):
        group = list(run)
        rows = [item for item in group if isinstance(item, Row)]
        if is_row and _is_prose(rows):
            width = max(len(row.cells) for row in rows)
            for column in range(width):
                arranged += [x for row in rows for cell in row.cells[column:][:1] for x in cell]
        else:
            arranged += group
    return arranged


def _is_prose(rows: list[Row]) -> bool:
    """Whether every column has long lines, whose sentences run on from row to row."""
    if len({len(row.cells) for row in rows}) > 1:
        return False
    for cells in zip(*(row.cells for row in rows), strict=True):
        lines = lines_of(span for cell in cells for span in cell)
        if len(lines) < 2 or sum(len(line.text.split()) for line in lines) < 4 * len(lines):
            return False
        if any(line.monospaced for line in lines):
            return False
        run_on = sum(cell[0].text[:1].islower() for cell in cells[1:])
        if run_on < (len(cells) - 1) / 3:
            return False
    return True


def _by_position(items: list[Item]) -> list[Item]:
    """Columns from the left, and within each, bands from the top."""
    if len(columns := _columns(items)) > 1:
        return [item for column in columns for item in _by_position(column)]
    bands: list[list[Item]] = []
    for band in _split(items, lambda item: (item.top, item.baseline)):
        if bands and len(_columns(bands[-1])) > 1 and len(_columns(bands[-1] + band)) > 1:
            bands[-1] += band
        else:
            bands.append(band)
    if len(bands) == 1:
        return bands[0]
    return [item for band in bands for item in _by_position(band)]


def _columns(items: list[Item]) -> list[list[Item]]:
    return list(_split(items, lambda item: (item.left, item.right)))


def _split(items: list[Item], reach: Callable[[Item], tuple[float, float]]) -> Iterator[list[Item]]:
    """At each gap that none of them reaches across."""
    group: list[Item] = []
    furthest = 0.0
    for item in sorted(items, key=reach):
        start, end = reach(item)
        if group and start > furthest:
            yield group
            group = []
        furthest = max(furthest, end) if group else end
        group.append(item)
    yield group
