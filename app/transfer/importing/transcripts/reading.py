"""Reads a transcript as records."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import groupby, islice
from pathlib import Path, PurePath
from typing import IO

from app.text.decoding import open_text
from app.transfer.importing.fields import MessageReader
from app.transfer.importing.json_stream import MAX_VALUE_CHARS
from app.transfer.importing.records import Problem, Record, Skipped
from app.transfer.importing.transcripts.layouts import LAYOUTS, Layout, Session

_LINES_TRIED = 50


def recognise(lines: Iterable[str]) -> Layout | None:
    for line in islice(lines, _LINES_TRIED):
        with suppress(ValueError, RecursionError):
            if isinstance(item := json.loads(line), dict):
                for layout in LAYOUTS:
                    if layout.recognises(item):
                        return layout
    return None


def layout_of(path: Path) -> Layout | None:
    with open_transcript(path) as file:
        return recognise(iter(partial(file.readline, MAX_VALUE_CHARS), ""))


def open_transcript(path: Path) -> IO[str]:
    """Its last character may be only half written."""
    return open_text(path.open("rb"), "utf-8", errors="replace")


def read_transcript(file: IO[str], layout: Layout, reader: MessageReader) -> Iterator[Record]:
    lines = iter(partial(file.readline, MAX_VALUE_CHARS), "")
    return read_lines(lines, layout, reader, Session(PurePath(reader.file)))


def read_lines(
    lines: Iterable[str], layout: Layout, reader: MessageReader, session: Session
) -> Iterator[Record]:
    for session_id, run in groupby(_items(lines, layout, session), lambda _: session.id):
        head = {"id": session_id, "tags": [layout.tag]}
        yield from reader.conversation(head, run, unique_id=True)


def _items(lines: Iterable[str], layout: Layout, session: Session) -> Iterator[tuple[str, object]]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            yield (position := f"line {number}"), _item(position, line, layout, session)
        if line.endswith("\n") and not session.tools.is_pending:
            session.settled_line = number


def _item(position: str, line: str, layout: Layout, session: Session) -> object:
    try:
        parsed = json.loads(line, strict=False)
    except (ValueError, RecursionError) as error:
        if not line.endswith("\n") and len(line) < MAX_VALUE_CHARS:
            return Skipped(position, "a last line that is still being written")
        return Problem(position, f"invalid JSON: {getattr(error, 'msg', error)}")
    try:
        found = layout.read(parsed, session)
    except (AttributeError, TypeError, LookupError):
        return Problem(position, f"it is not a line of a {layout.tag} transcript")
    return Skipped(position, found) if isinstance(found, str) else found
