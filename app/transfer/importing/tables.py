"""Reads CSV, with any of the usual separators and lines above the header."""

import csv
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO

from app.transfer.importing.fields import MAX_MESSAGE_CHARS, MessageReader, named
from app.transfer.importing.records import Problem, Record, Skipped, UnreadableFile

HEADER_WITHIN_LINES = 20
_HEADER_CHARS = 20_000

csv.field_size_limit(2 * MAX_MESSAGE_CHARS)


@dataclass(frozen=True)
class Header:
    line: int
    separator: str
    names: list[str]
    # What the cells of a row are called, if not by those names.
    keys: list[str] | None = None


def _heads_messages(names: list[str]) -> bool:
    columns = named(dict.fromkeys(names))
    return "content" in columns and ("role" in columns or "name" in columns)


def find_header(
    lines: Sequence[str], is_header: Callable[[list[str]], bool] = _heads_messages
) -> Header | None:
    """By default, the first line that names a column of text and one of roles or speakers."""
    for number, line in enumerate(lines[:HEADER_WITHIN_LINES], 1):
        for separator in ",;\t|":
            if len(line) < _HEADER_CHARS and separator in line:
                names = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                if is_header(names):
                    return Header(number, separator, names)
    return None


def read_table(file: IO[str], header: Header, reader: MessageReader) -> Iterator[Record]:
    yield from skip_titles(file, header)
    yield from reader.conversation({}, table_rows(file, header))


def skip_titles(file: IO[str], header: Header) -> Iterator[Record]:
    """Reads up to the first row."""
    for number in range(1, header.line + 1):
        if file.readline().strip(" \r\n,;\t") and number < header.line:
            yield Skipped(f"line {number}", "title lines")


def table_rows(file: IO[str], header: Header) -> Iterator[tuple[str, object]]:
    rows = csv.reader(file, delimiter=header.separator, skipinitialspace=True, strict=True)
    width = len(header.names)
    while True:
        position = f"line {header.line + rows.line_num + 1}"
        try:
            cells = next(rows)
        except StopIteration:
            return
        except csv.Error as error:
            raise UnreadableFile(
                f"Invalid CSV from {position}: {error}. Check its quotes."
            ) from None
        if not any(cell.strip() for cell in cells) or cells == header.names:
            continue
        if any(cell.strip() for cell in cells[width:]):
            advice = f"put text that contains {header.separator!r} in double quotes"
            yield (
                position,
                Problem(position, f"{len(cells)} fields under {width} columns: {advice}"),
            )
        else:
            yield (
                position,
                dict(zip(header.keys or header.names, map(str.strip, cells), strict=False)),
            )
