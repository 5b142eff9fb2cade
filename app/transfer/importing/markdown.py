"""Reads notes from Markdown or plain text: one for each section, or each paragraph if none."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import IO

from markdown_it import MarkdownIt

from app.memory.notes.schemas import NoteCreate
from app.tenancy.projects.settings import MAX_NOTE_CHARS
from app.transfer.importing.fields import note_record
from app.transfer.importing.records import HEADINGS, Problem, Record, Skipped
from app.transfer.importing.times import TimeReader

# Only blocks matter. Underlined titles and HTML are left as text, as plain-text files have both.
_MARKDOWN = MarkdownIt("commonmark").disable(["inline", "lheading", "html_block", "reference"])
_LINES_PER_PARSE = 5000
_FRONT_MATTER = re.compile(r"(title|date|created)\s*:\s*['\"]?(.*?)['\"]?", re.IGNORECASE)
_YAML = re.compile(r"[\w-]+:(?:\s|$)|\s|- |$")
_DATED = re.compile(r"\d{4}-\d\d-\d\d")


def read_notes(file: IO[str], name: str, times: TimeReader) -> Iterator[Record]:
    front: dict[str, str] = {}
    # Daily notes are often a file each, named by the date.
    in_name = _DATED.findall(name)
    for number, headings, lines in _sections(file, front):
        *above, heading = [title[:200] for title in headings] or [""]
        position = f"line {number}"
        text = "".join(lines).strip()
        if not text:
            if heading:
                yield Skipped(position, "headings with nothing under them")
            continue
        in_heading = _DATED.match(heading)
        written = in_heading[0] if in_heading else front.get("date") or front.get("created")
        try:
            for start in range(0, len(text), MAX_NOTE_CHARS):
                note = {
                    "content": text[start : start + MAX_NOTE_CHARS],
                    "title": (heading or front.get("title") or "")[:200] or None,
                    "source": name[-200:] or None,
                    "createdAt": times.read(written),
                    "metadata": {HEADINGS: above} if above else None,
                }
                body = NoteCreate.model_validate(note)
                yield note_record(position, body, above, body.title, written, in_name)
        except ValueError as error:
            yield Problem.of(position, error)


def _sections(file: IO[str], front: dict[str, str]) -> Iterator[tuple[int, list[str], list[str]]]:
    """The first line of each, the headings that it is under from the outermost, and its text."""
    start, size = 1, 0
    by_level: dict[int, str] = {}
    lines: list[str] = []
    for number, line, title, in_code in _parsed(_after_front_matter(file, front)):
        is_full = size > (MAX_NOTE_CHARS if line else MAX_NOTE_CHARS // 2)
        if title or is_full or (not line and not in_code and not by_level):
            yield start, list(by_level.values()), lines
            start, lines, size = number, [], 0
        if title:
            level = len(line) - len(line.lstrip("#"))
            by_level = {n: outer for n, outer in by_level.items() if n < level} | {level: title}
        else:
            lines.append(line + "\n")
            size += len(line)
    yield start, list(by_level.values()), lines


def _after_front_matter(file: IO[str], front: dict[str, str]) -> Iterator[tuple[int, str]]:
    in_front = False
    for number, raw in enumerate(iter(lambda: file.readline(MAX_NOTE_CHARS), ""), 1):
        line = raw.rstrip()
        if line == "---" and (number == 1 or in_front):
            in_front = not in_front
        # Text under an opening "---" that is not YAML shows that it was only a rule.
        elif not (in_front := in_front and bool(_YAML.match(line))):
            yield number, line
        elif field := _FRONT_MATTER.fullmatch(line):
            front[field[1].lower()] = field[2]


def _parsed(lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str, str | None, bool]]:
    """Each line with its number, its title if it is a heading, and whether it is fenced code.

    The parser needs its text whole, so it gets a batch at a time, and any fence that is still open.
    """
    open_fence = ""
    while batch := list(islice(lines, _LINES_PER_PARSE)):
        # A fence that takes in the added last line was not closed.
        tokens = _MARKDOWN.parse("\n".join([open_fence, *(line for _, line in batch), "."]))
        titles: dict[int, str] = {}
        fenced: set[int] = set()
        open_fence = ""
        for place, token in enumerate(tokens):
            first, end = token.map or (0, 0)
            if token.type == "heading_open" and batch[first - 1][1].startswith("#"):
                titles[first] = tokens[place + 1].content
            elif token.type == "fence":
                fenced.update(range(first, end))
                is_open = len(batch) + 1 in fenced or (token.level and end > len(batch))
                # In a list, the fence is indented, and the parser needs the item's marker too.
                open_fence = ("- " if token.level else "") + token.markup if is_open else ""
        for at, (number, line) in enumerate(batch, 1):
            yield number, line, titles.get(at), at in fenced
