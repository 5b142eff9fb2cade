"""Finds the headings that a PDF's outline, its bookmarks, names."""

import re
import unicodedata
from collections import defaultdict
from typing import NamedTuple

import pypdfium2 as pdfium
from pypdfium2 import raw

from app.memory.documents.parsing.pdf.extraction import Page
from app.memory.documents.parsing.pdf.spans import Span

_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_ONLY_A_PAGE = re.compile(r"(?:page|slide)? ?\d*", re.IGNORECASE)
# What a page may print before a bookmark's words, with spaces and stops left out.
_NUMBERING = re.compile(r"(?:section)?(?:[a-z]?\d*|[ivx]+)|(?:chapter|appendix|part)\w{1,12}")
_CHAPTER = re.compile(r"chapter|appendix|part")
_MAX_SPANS = 4


class Bookmark(NamedTuple):
    level: int
    title: str
    # Where on its page it points, measured as baselines are.
    height: float | None


def bookmarks_by_page(pdf: pdfium.PdfDocument) -> dict[int, list[Bookmark]]:
    found = defaultdict(list)
    for bookmark in pdf.get_toc():
        destination = bookmark.get_dest()
        try:
            title = bookmark.get_title().strip()
        except UnicodeDecodeError:
            continue
        index = destination.get_index() if destination else None
        if index is None or _ONLY_A_PAGE.fullmatch(title):
            continue
        mode, place = destination.get_view()
        heights = {raw.PDFDEST_VIEW_XYZ: place[1:2], raw.PDFDEST_VIEW_FITH: place[:1]}.get(mode)
        height = -heights[0] if heights and heights[0] else None
        found[index + 1].append(Bookmark(bookmark.level, title, height))
    return found


def mark_headings(page: Page, bookmarks: list[Bookmark]) -> None:
    """Each becomes one span: its words as printed, or else its title where it points."""
    keys = [_key(span.text) for span in page.spans] if bookmarks else []
    for bookmark in bookmarks:
        if found := _printed(page.spans, keys, bookmark):
            start, end = found
            heading = page.spans[start]
            for span in page.spans[start + 1 : end]:
                heading.extend(span)
        else:
            start = end = _place(page.spans, bookmark)
            near = page.spans[min(start, len(page.spans) - 1)] if page.spans else None
            left, baseline = (near.left, near.baseline) if near else (0, 0)
            baseline += 1 if start == len(page.spans) else -1
            heading = Span(bookmark.title, page.number, left, left + 1, baseline, 1, False, False)
        heading.outline_level = bookmark.level
        page.spans[start:end], keys[start:end] = [heading], [""]


def _key(text: str) -> str:
    return _NOT_ALPHANUMERIC.sub("", unicodedata.normalize("NFKC", text).casefold())


def _printed(spans: list[Span], keys: list[str], bookmark: Bookmark) -> tuple[int, int] | None:
    title = _key(bookmark.title)
    matches = []
    for start in range(len(spans)):
        joined = ""
        for end in range(start, min(start + _MAX_SPANS, len(spans))):
            if not keys[end]:
                break
            is_labelled = _CHAPTER.match(joined) and spans[end].size < 2 * spans[start].size
            if joined and not (is_labelled or _runs_on(spans[end - 1], spans[end])):
                break
            joined += keys[end]
            if _are_alike(joined, title):
                matches.append((start, end + 1))
                break

    def fit(match: tuple[int, int]) -> tuple[bool, float, float, int]:
        last = spans[match[1] - 1]
        below = 0 if bookmark.height is None else last.baseline - bookmark.height
        return below > -2 * last.size, last.size, -abs(below), match[1] - match[0]

    return max(matches, key=fit, default=None)


def _runs_on(span: Span, following: Span) -> bool:
    drop = (following.baseline - span.baseline) / span.size
    return span.is_followed_by(following) or (0 < drop < 1.7 and span.size == following.size)


def _are_alike(printed: str, title: str) -> bool:
    shorter, longer = sorted((printed, title), key=len)
    return (
        len(shorter) > len(longer) / 6
        and longer.endswith(shorter)
        and bool(_NUMBERING.fullmatch(longer[: -len(shorter)]))
    )


def _place(spans: list[Span], bookmark: Bookmark) -> int:
    if bookmark.height is None:
        marked = [at for at, span in enumerate(spans) if span.outline_level is not None]
        return max(marked, default=-1) + 1
    below = (
        at
        for at, span in enumerate(spans)
        if span.baseline >= bookmark.height - 1 and span.outline_level is None
    )
    return next(below, len(spans))
