"""Reads notes from Markdown or plain text: one for each section, or each paragraph if none."""

import re
from collections.abc import Iterator
from typing import IO

from app.memory.notes.schemas import NoteCreate
from app.tenancy.projects.settings import MAX_NOTE_CHARS
from app.transfer.importing.records import NoteRecord, Problem, Record, Skipped
from app.transfer.importing.times import TimeReader

_HEADING = re.compile(r"#{1,6}\s+(.*?)[\s#]*")
_FRONT_MATTER = re.compile(r"(title|date|created)\s*:\s*['\"]?(.*?)['\"]?", re.IGNORECASE)
_YAML = re.compile(r"[\w-]+:(?:\s|$)|\s|- |$")
_DATED = re.compile(r"\d{4}-\d\d-\d\d")


def read_notes(file: IO[str], name: str, times: TimeReader) -> Iterator[Record]:
    front: dict[str, str] = {}
    for number, heading, lines in _sections(file, front):
        position = f"line {number}"
        text = "".join(lines).strip()
        if not text:
            if heading:
                yield Skipped(position, "headings with nothing under them")
            continue
        in_heading = _DATED.match(heading or "")
        written = in_heading[0] if in_heading else front.get("date") or front.get("created")
        try:
            for start in range(0, len(text), MAX_NOTE_CHARS):
                note = {
                    "content": text[start : start + MAX_NOTE_CHARS],
                    "title": (heading or front.get("title") or "")[:200] or None,
                    "source": name[-200:] or None,
                    "createdAt": times.read(written),
                }
                yield NoteRecord(position, NoteCreate.model_validate(note))
        except ValueError as error:
            yield Problem.of(position, error)


def _sections(file: IO[str], front: dict[str, str]) -> Iterator[tuple[int, str | None, list[str]]]:
    start, heading, size = 1, None, 0
    lines: list[str] = []
    in_front = in_code = False
    for number, raw in enumerate(iter(lambda: file.readline(MAX_NOTE_CHARS), ""), 1):
        line = raw.rstrip()
        if line == "---" and (number == 1 or in_front):
            in_front = not in_front
            continue
        # Text under an opening "---" that is not YAML shows that it was only a rule.
        if in_front := in_front and bool(_YAML.match(line)):
            if field := _FRONT_MATTER.fullmatch(line):
                front[field[1].lower()] = field[2]
            continue
        in_code ^= line.lstrip().startswith("```")
        title = None if in_code else _HEADING.fullmatch(line)
        is_full = size > (MAX_NOTE_CHARS if line else MAX_NOTE_CHARS // 2)
        if title or is_full or (not line and not in_code and heading is None):
            yield start, heading, lines
            start, heading, lines, size = number, title[1] if title else heading, [], 0
        if not title:
            lines.append(line + "\n")
            size += len(line)
    yield start, heading, lines
