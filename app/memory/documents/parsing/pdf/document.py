"""From a PDF's pages to its blocks."""

import re
from collections.abc import Iterator
from itertools import groupby, zip_longest

import pypdfium2 as pdfium
from pypdfium2 import raw

from app.memory.documents.parsing.blocks import Block, Heading, PageBreak, Parsed
from app.memory.documents.parsing.limits import MAX_CHARS, MAX_PAGES
from app.memory.documents.parsing.pdf import (
    furniture,
    integrity,
    outline,
    paragraphs,
    right_to_left,
    tables,
)
from app.memory.documents.parsing.pdf.extraction import Page, read_page
from app.memory.documents.parsing.pdf.headings import Headings
from app.memory.documents.parsing.pdf.hyphens import LineJoiner
from app.memory.documents.parsing.pdf.layout import arrange
from app.memory.documents.parsing.pdf.paragraphs import Run
from app.memory.documents.parsing.pdf.spans import Span, lines_of, usual_size
from app.memory.documents.parsing.results import damaged, encrypted, scanned, too_large, too_long
from app.memory.documents.parsing.titles import stated_title

_CHAPTER = re.compile(r"(?:chapter|part|appendix) \w{1,5}", re.IGNORECASE)
# These part words by spacing letters, and kern with spaces, and PDFium sees neither.
_FROM_POSTSCRIPT = re.compile("Ghostscript|Distiller")
_NUMBER_RUN_IN = re.compile(r"^(\d+(?:\.\d+)+)(?=[A-Z][a-z])")
# No more text than this beside a picture is a scanner's stamp or a page number.
_STAMP_CHARS = 50
_MAX_RANGES = 20


def parse(body: bytes) -> Parsed:
    pdf = _open(body)
    pages = _pages(pdf)
    right_to_left.read_again(body, pages)
    pictures = [page.number for page in pages if page.is_picture]
    has_text = any(_chars(page) > (_STAMP_CHARS if page.is_picture else 0) for page in pages)
    warnings = []
    if raw.FPDF_GetSecurityHandlerRevision(pdf) < 0 and integrity.has_corrupt_stream(body):
        if not has_text:
            raise damaged("its pages are corrupt")
        warnings.append("Part of the file is corrupt, so some of its text may be missing.")
    if pictures and not has_text:
        raise scanned()
    if pictures:
        warnings.append(
            f"No text could be read from the pictures on {_page_ranges(pictures)}. "
            "If they are scans, run the file through OCR."
        )
    blocks, printed_title = _structure(pages, outline.bookmarks_by_page(pdf))
    return Parsed(
        blocks, stated_title(_property(pdf, "Title")) or printed_title, len(pages), warnings
    )


def _open(body: bytes) -> pdfium.PdfDocument:
    if integrity.is_cut_short(body):
        raise damaged("it is cut short")
    try:
        pdf = pdfium.PdfDocument(body)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise encrypted() from None
        raise damaged("its pages cannot be found") from None
    if len(pdf) > MAX_PAGES:
        raise too_large(f"has {len(pdf):,} pages, and the limit is {MAX_PAGES:,}")
    return pdf


def _pages(pdf: pdfium.PdfDocument) -> list[Page]:
    pages, chars = [], 0
    measure_spaces = bool(_FROM_POSTSCRIPT.search(_property(pdf, "Producer")))
    for index in range(len(pdf)):
        try:
            pages.append(read_page(pdf, index, measure_spaces=measure_spaces))
        except pdfium.PdfiumError:
            raise damaged(f"page {index + 1} cannot be opened") from None
        if (chars := chars + _chars(pages[-1])) > MAX_CHARS:
            raise too_long()
    return pages


def _chars(page: Page) -> int:
    return sum(len(span.text) for span in page.spans)


def _property(pdf: pdfium.PdfDocument, name: str) -> str:
    try:
        return str(pdf.get_metadata_value(name))
    except UnicodeDecodeError:
        return ""


def _page_ranges(numbers: list[int]) -> str:
    runs = [list(run) for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    ranges = [f"{run[0][1]}–{run[-1][1]}" if run[1:] else f"{run[0][1]}" for run in runs]
    more = sum(map(len, runs[_MAX_RANGES:]))
    listed = ", ".join(ranges[:_MAX_RANGES]) + (f" and {more} more" if more else "")
    return f"pages {listed}" if numbers[1:] else f"page {listed}"


def _structure(
    pages: list[Page], bookmarks: dict[int, list[outline.Bookmark]]
) -> tuple[list[Block], str | None]:
    """The blocks, and any title on the first page."""
    spans = [span for page in pages for span in page.spans]
    if _is_typewritten(spans):
        for span in spans:
            span.monospaced = False
    body_size = usual_size(span for span in spans if not span.monospaced)
    spacing = paragraphs.line_spacing(spans, body_size)
    joiner = LineJoiner(span.text for span in spans)
    for page in pages:
        outline.mark_headings(page, bookmarks.get(page.number, []))
    furniture.drop_running_lines(pages, body_size)
    for page in pages:
        furniture.drop_contents(page, len(pages))

    parts = [part for flow in _flows(pages) for part in (*_parts(flow, spacing), PageBreak())]
    headings = Headings([part for part in parts if isinstance(part, Run)], body_size)
    title = joiner.join(headings.title.texts) if headings.title else None
    return list(_blocks(parts, headings, joiner, spacing)), title


def _flows(pages: list[Page]) -> Iterator[list[Page]]:
    """Pages whose text runs on from each to the next, up to one that ends early."""
    flow: list[Page] = []
    for page in pages:
        if flow and _ends_early(flow[-1]) and not (page.spans and _is_mid_sentence(flow[-1], page)):
            yield flow
            flow = []
        flow.append(page)
    yield flow


def _ends_early(page: Page) -> bool:
    lowest = max((span.baseline for span in page.spans), default=page.top)
    return lowest - page.top < 0.7 * (page.bottom - page.top)


def _is_mid_sentence(page: Page, following: Page) -> bool:
    is_open = bool(page.spans) and not page.spans[-1].ends_sentence
    return is_open and following.spans[0].text[:1].islower()


def _parts(pages: list[Page], spacing: float) -> Iterator[Run | tables.Grid]:
    items = tables.with_grids([item for page in pages for item in arrange(page.spans)])
    for _, group in groupby(items, key=type):
        alike = list(group)
        yield from (item for item in alike if isinstance(item, tables.Grid))
        yield from paragraphs.runs_of(lines_of(x for x in alike if isinstance(x, Span)), spacing)


def _blocks(
    parts: list[Run | tables.Grid | PageBreak],
    headings: Headings,
    joiner: LineJoiner,
    spacing: float,
) -> Iterator[Block]:
    label = ""
    for part, following in zip_longest(parts, parts[1:]):
        if isinstance(part, PageBreak):
            yield part
        elif isinstance(part, tables.Grid):
            yield from tables.blocks_of(part, joiner)
        elif (level := headings.level(part)) is not None:
            text = _NUMBER_RUN_IN.sub(r"\1 ", joiner.join(part.texts))
            is_above_title = isinstance(following, Run) and headings.level(following) is not None
            if is_above_title and not label and _CHAPTER.fullmatch(text):
                label = text + " "
            else:
                yield Heading(level, label + text, part.lines[0].page)
                label = ""
        elif part.is_code:
            yield paragraphs.as_code(part, spacing)
        else:
            yield paragraphs.as_paragraph(part, joiner)


def _is_typewritten(spans: list[Span]) -> bool:
    """Then a monospaced font is no sign of code."""
    chars = sum(len(span.text) for span in spans)
    return sum(len(span.text) for span in spans if span.monospaced) > 0.95 * chars
