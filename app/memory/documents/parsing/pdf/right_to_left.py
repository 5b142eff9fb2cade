"""Takes Arabic and Hebrew pages from pdf-inspector, since PDFium gives their words out of order."""

import re

from app.memory.documents.parsing import notation
from app.memory.documents.parsing.pdf.extraction import Page, spans_of
from app.memory.documents.parsing.pdf.spans import Span, grouped
from app.memory.documents.parsing.results import damaged

_LETTER = re.compile(r"[^\W\d_]")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
# With a smaller share of such letters, a page only cites a word or a name.
_LEAST_SHARE = 0.05


def read_again(body: bytes, pages: list[Page]) -> None:
    """A page that is mostly right to left is mirrored, so that it is laid out like any other."""
    shares = {page.number: share for page in pages if (share := _share(page)) >= _LEAST_SHARE}
    if not shares:
        return
    import pdf_inspector

    try:
        items = pdf_inspector.extract_text_with_positions_bytes(body, list(shares))
    except ValueError:
        raise damaged("its Arabic or Hebrew text cannot be put in order") from None
    spans: dict[int, list[Span]] = {number: [] for number in shares}
    for item in items:
        if item.item_type == "text" and (text := item.text.strip()):
            left = -item.x - item.width if shares[item.page] > 0.5 else item.x
            size = round(item.font_size, 1) or 1
            text = notation.raised(text) if item.baseline_shift > 0 else text
            text = notation.struck(text) if item.is_strikeout else text
            spans[item.page].append(
                Span(text, item.page, left, left + item.width, -item.y, size, item.is_bold, False)
            )
    for number, found in spans.items():
        pages[number - 1].spans = spans_of(_in_lines(found))


def _in_lines(spans: list[Span]) -> list[Span]:
    """Lines stay in the order of drawing, and each is put in the order of reading."""
    lines = grouped(spans, Span.is_level_with)
    return [span for line in lines for span in sorted(line, key=lambda each: each.left)]


def _share(page: Page) -> float:
    text = "".join(span.text for span in page.spans)
    count = len(_RIGHT_TO_LEFT.findall(text))
    return count and count / max(1, len(_LETTER.findall(text)))
