"""Drops what only helps to leaf through a PDF: running heads, page numbers, contents, indexes."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable
from itertools import pairwise, takewhile
from typing import NamedTuple

from app.memory.documents.parsing.pdf.extraction import Page
from app.memory.documents.parsing.pdf.spans import Span, grouped

_NUMBER = re.compile(r"\d{1,6}")
_WORD = re.compile(r"\b(?![ivxl]+\b)[^\W\d_]{2,}")
_CODE = re.compile(r"\d+(?:[./-]\d+)*")
_PAGE_NUMBER = re.compile(r"[-– ]*(?:page )?(\d{1,4}|[ivx]{1,6})(?: ?(?:of|/) ?\d+)?[-– ]*", re.I)
_LEADER = re.compile(r" ?(?>(?:[.·] ?){4,})")
_PAGE_LIST = re.compile(r"(?:\d{1,4}|[ivxl]{1,6})(?:, ?\d{1,4})*,?")
_OF_PAGES = re.compile(
    r"(?:\b(?:p[aá]g\w*\.?|p\.|seite)|\d ?(?:of|/|von|de|sur)) ?$", re.IGNORECASE
)
# How far the printed number of a page may run ahead of its place in the file.
_FRONT_PAGES = 50
_LEAST_ENTRIES = 4
_MAX_RUNNING_LINES = 3


class _EdgeLine(NamedTuple):
    page: Page
    spans: list[Span]
    text: str
    # Whether white space or the page's margin sets it apart from the text.
    is_apart: bool


def drop_running_lines(pages: list[Page], body_size: float) -> None:
    """But for the first that shows a number or a name which the text lacks, as an invoice's may."""
    seen = Counter(key for page in pages for span in page.spans for key in _codes(span.text))
    for at_top in (True, False):
        for _ in range(_MAX_RUNNING_LINES):
            lines = [line for page in pages if (line := _edge_line(page, body_size, at_top=at_top))]
            if not (running := _running(lines, body_size)):
                break
            naming = _naming(running, pages, body_size)
            for line in reversed(running):
                if line.page.number in naming:
                    continue
                codes = [key for span in line.spans for key in _codes(span.text)]
                seen.subtract(codes)
                if any(not seen[key] and not _counts_pages(key[0], line) for key in codes):
                    seen.update(codes)
                    continue
                dropped = set(map(id, line.spans))
                line.page.spans = [span for span in line.page.spans if id(span) not in dropped]


def _naming(running: list[_EdgeLine], pages: list[Page], body_size: float) -> set[int]:
    """The pages whose running line first says whose they are, such as "Payslip of Ana Ruiz".

    A line that repeats a chapter's title or the text of its own page says nothing new.
    """
    if not (lines := [line for line in running if not _PAGE_NUMBER.fullmatch(line.text)]):
        return set()
    everywhere = frozenset.intersection(*(_words(line.text) for line in lines))
    first = {_words(line.text) - everywhere: line for line in reversed(lines)}
    titles = [
        _words(" ".join(span.text for span in page.spans if _is_title(span, body_size)))
        for page in pages
    ]
    in_any_title = frozenset().union(*titles)
    naming = set()
    for words, line in first.items():
        number = line.page.number
        body = _words(" ".join(span.text for span in line.page.spans if span not in line.spans))
        # A chapter's head adds words to its title, which is printed up to two pages before.
        is_of_chapter = any(words & title for title in titles[max(0, number - 3) : number])
        if words - body - in_any_title and not is_of_chapter:
            naming.add(number)
    return naming


def _words(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text.casefold()))


def _codes(text: str) -> list[tuple[str, str]]:
    """Its numbers, each with its label if the text is no more than that: "Invoice 3"."""
    return [(each, text if text.count(" ") < 5 else "") for each in _CODE.findall(text)]


def _counts_pages(number: str, line: _EdgeLine) -> bool:
    """Whether it is the page's number or their total, and has no label of another kind."""
    before, _, after = line.text.rpartition(number)
    if _OF_PAGES.search(before) or _PAGE_NUMBER.fullmatch(line.text):
        return True
    is_alone = number in (line.spans[0].text, line.spans[-1].text) or before.endswith("| ")
    is_unlabelled = is_alone or bool(re.fullmatch(r" ?(?:of|/) ?\d+", after))
    return (
        is_unlabelled and number.isdecimal() and int(number[:9]) <= line.page.number + _FRONT_PAGES
    )


def _edge_line(page: Page, body_size: float, *, at_top: bool) -> _EdgeLine | None:
    def depth(span: Span) -> float:
        """From that edge, as a share of the page."""
        margin = span.baseline - page.top if at_top else page.bottom - span.baseline
        return margin / max(1, page.bottom - page.top)

    lines: list[list[Span]] = []
    for span in sorted(page.spans, key=depth):
        if lines and lines[-1][0].is_level_with(span):
            lines[-1].append(span)
        elif len(lines) > _MAX_RUNNING_LINES:
            break
        else:
            lines.append([span])
    if not lines or depth(edge := lines[0][0]) > 0.25:
        return None
    spans = sorted(lines[0], key=lambda span: span.left)
    text = " ".join(span.text for span in spans)
    gaps = [abs(a[0].baseline - b[0].baseline) / edge.size for a, b in pairwise(lines)] + [0, 0]
    # Text that is evenly spaced starts with a line like any other, however wide the spacing.
    differs = (
        gaps[0] > 1.15 * gaps[1] or edge.size < 0.95 * body_size or _PAGE_NUMBER.fullmatch(text)
    )
    is_apart = bool(differs) and gaps[0] > (1.6 if depth(edge) < 0.08 else 2.2)
    is_apart |= any(
        depth(line[0]) < 0.09 and gap > max(2.2, 1.5 * gaps[0])
        for line, gap in zip(lines[1:], gaps[1:], strict=False)
    )
    return _EdgeLine(page, spans, text, is_apart)


def _running(lines: list[_EdgeLine], body_size: float) -> list[_EdgeLine]:
    """A height at which most lines recur is kept for them, so all at that height go."""
    by_height: dict[int, list[_EdgeLine]] = defaultdict(list)
    for line in lines:
        height = round(line.spans[0].baseline)
        by_height[next((h for h in (height - 1, height + 1) if h in by_height), height)].append(
            line
        )
    running = []
    for level in by_height.values():
        seen = Counter(key for line in level for key in _keys(line, body_size))
        recurring = [
            line
            for line in level
            if line.is_apart and any(seen[key] > 1 for key in _keys(line, body_size))
        ]
        if len(recurring) > len(level) / 2 and len(recurring) >= len(lines) / 5:
            running += [
                line for line in level if not _is_heading(line, body_size) or line in recurring
            ]
        else:
            running += [line for line in level if _is_page_number(line)]
    return running


def _keys(line: _EdgeLine, body_size: float) -> set[Hashable]:
    """What it would share with its like on other pages: its words, or a number that keeps step."""
    keys: set[Hashable] = {line.text}
    if not _is_heading(line, body_size):
        for number in _NUMBER.finditer(line.text[:200]):
            offset = int(number[0]) - line.page.number
            keys.add((line.text[: number.start()], offset, line.text[number.end() :]))
        ends = (line.spans[0].text, line.spans[-1].text)
        keys.update(int(end) - line.page.number for end in ends if _NUMBER.fullmatch(end))
    return keys


def _is_heading(line: _EdgeLine, body_size: float) -> bool:
    if _PAGE_NUMBER.fullmatch(line.text):
        return False
    return any(_is_title(span, body_size) for span in line.spans)


def _is_title(span: Span, body_size: float) -> bool:
    return span.size > 1.15 * body_size or span.outline_level is not None


def _is_page_number(line: _EdgeLine) -> bool:
    found = _PAGE_NUMBER.fullmatch(line.text)
    if not found or not (line.is_apart or len(line.page.spans) == 1):
        return False
    return not found[1].isdecimal() or int(found[1]) <= line.page.number


def drop_contents(page: Page, page_count: int) -> None:
    """Entries that lead by dots to page numbers. A price list has such dots too, and stays."""
    lines = grouped(page.spans, Span.is_followed_by)
    parts = [_LEADER.split(" ".join(span.text for span in line)) for line in lines]
    led = [at for at, each in enumerate(parts) if len(each) > 1]
    entries = [at for at in led if _names_pages(parts[at][-1], page_count)]
    if len(entries) >= max(_LEAST_ENTRIES, 0.8 * len(led)):
        # Chapters among them have no dots, and long entries take two lines.
        numbered = [len(line) > 1 and _names_pages(line[-1].text, page_count) for line in lines]
        start = entries[0] - len(list(takewhile(bool, reversed(numbered[: entries[0]]))))
        end = entries[-1] + 1 + len(list(takewhile(bool, numbered[entries[-1] + 1 :])))
        if len(entries) > (entries[-1] - entries[0]) / 3:
            del lines[start:end]
    page.spans = [span for line in lines for span in line]
    for span in page.spans if led else ():
        if not span.monospaced:
            span.text = _LEADER.sub(" … ", span.text).strip()


def _names_pages(text: str, page_count: int) -> bool:
    numbers = map(int, _NUMBER.findall(text))
    return bool(_PAGE_LIST.fullmatch(text.strip())) and all(n <= page_count for n in numbers)
