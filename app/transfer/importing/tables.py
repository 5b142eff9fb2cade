"""Reads messages from CSV, with any of the usual separators and lines above the header."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO

from app.transfer.importing.fields import MAX_MESSAGE_CHARS, MessageReader, named
from app.transfer.importing.records import Problem, Record, Skipped, UnreadableFile

HEADER_WITHIN_LINES = 20

csv.field_size_limit(2 * MAX_MESSAGE_CHARS)


@dataclass(frozen=True)
class Header:
    line: int
    separator: str
    names: list[str]


def find_header(lines: Sequence[str]) -> Header | None:
    """The first line that names a column of text and one of roles or speakers."""
    for number, line in enumerate(lines[:HEADER_WITHIN_LINES], 1):
        for separator in ",;\t|":
            if len(line) < 2000 and separator in line:
                names = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                columns = named(dict.fromkeys(names))
                if "content" in columns and ("role" in columns or "name" in columns):
                    return Header(number, separator, names)
    return None


def read_table(file: IO[str], header: Header, reader: MessageReader) -> Iterator[Record]:
    for number in range(1, header.line + 1):
        if file.readline().strip(" \r\n,;\t") and number < header.line:
            yield Skipped(f"line {number}", "title lines")
    yield from reader.conversation({}, _rows(file, header))


def _rows(file: IO[str], header: Header) -> Iterator[tuple[str, object]]:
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
            yield position, dict(zip(header.names, map(str.strip, cells), strict=False))
