"""Takes a page's spans from PDFium, in the order in which they are drawn."""

import ctypes
import math
import re
from bisect import bisect
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise, starmap

import pypdfium2 as pdfium
from pypdfium2 import raw

from app.memory.documents.parsing import notation
from app.memory.documents.parsing.pdf.spans import BULLETS, MARKER, Span
from app.text.cleaning import clean_text

# PDFium puts one of these two for a hyphen at the end of a line, and no line break.
_WORD = re.compile(r"[^\s\x02\ufffe]+[\x02\ufffe]?")
_REPLACED = str.maketrans(
    {
        "\x02": "-",
        "\ufffe": "-",
        "−": "-",
        "˜": "~",
        "ﬀ": "ff",
        "ﬁ": "fi",
        "ﬂ": "fl",
        "ﬃ": "ffi",
        "ﬄ": "ffl",
        "ﬆ": "st",
    }
)
# What a font gives that does not say which letters its shapes are.
_UNMAPPED = re.compile("[\x00\x01\x03-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_PRIVATE = re.compile("[\uf020-\uf0ff]")
_DIGITS = re.compile(r"[-+−–]?\d+")
_BOLD = re.compile(r"bold|black|heavy|demi|-medi(?!um)|(?:cm|sf|ec|cmss)bx|cmb\d|sfsx", re.I)
_SECTION_NUMBER = re.compile(r"(?:[A-Z]|\d+)(?:\.\d+)+\.?")
# Gaps between words, in ems. One that lies between these two may be a space, or part two cells.
_SPACE, _WIDEST_SPACE = 0.55, 0.9
_WATERMARK_SIZE = 24
_FIXED_PITCH, _FORCE_BOLD = 1, 1 << 18

# Where a word starts and ends in a page's text.
Place = tuple[int, int]


@dataclass
class Page:
    number: int
    # Of its edges, measured as baselines are.
    top: float
    bottom: float
    spans: list[Span]
    # Whether it shows something that could be text, but is not stored as text.
    is_picture: bool


def read_page(pdf: pdfium.PdfDocument, index: int, *, measure_spaces: bool) -> Page:
    page = pdf[index]
    if pdf.get_formtype():  # what was filled in becomes part of the page
        raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
        page.close()
        page = pdf[index]
    text_page = page.get_textpage()
    text = _text(text_page)
    is_garbled = len(_UNMAPPED.findall(text)) > 0.3 * len(text)
    places: Iterable[Place] = (word.span() for word in _WORD.finditer(text))
    if measure_spaces:
        places = _measured(text_page.raw, text)
    words = [] if is_garbled else list(_words(text_page.raw, text, places, index + 1))
    _mark_struck(page, words)
    spans = spans_of(words)
    is_picture = is_garbled or (len(text) < 100 and _is_drawn(page, has_text=bool(spans)))
    _, bottom, _, top = page.get_bbox()
    if page.get_rotation() and spans:
        top, bottom = -min(span.top for span in spans), -max(span.baseline for span in spans)
    page.close()
    return Page(index + 1, -top, -bottom, spans, is_picture)


def _text(text_page: pdfium.PdfTextPage) -> str:
    """With a character for each of PDFium's indexes."""
    count = text_page.count_chars()
    text: str = text_page.get_text_range() if count > 0 else ""
    if len(text) == count:
        return text
    codes = (raw.FPDFText_GetUnicode(text_page.raw, index) for index in range(count))
    return "".join(chr(code) if code <= 0x10FFFF else "\ufffd" for code in codes)


def _measured(text_page: object, text: str) -> list[Place]:
    """Words by the gaps between their letters, which is slower than trusting the spaces."""
    places: list[Place] = []
    box, before = raw.FS_RECTF(), raw.FS_RECTF()
    for word in _WORD.finditer(text):
        gaps = []
        for at in range(*word.span()):
            box, before = before, box
            raw.FPDFText_GetLooseCharBox(text_page, at, box)
            is_level = abs(box.bottom - before.bottom) < 1
            gaps.append(
                (box.left - before.right) / max(1, box.top - box.bottom) if is_level else 0.1
            )
        # In a word that is spaced out, every gap is wide.
        wide = 0.15 + max(0, min(gaps[1:], default=0))
        starts = [at for at, gap in enumerate(gaps[1:], word.start() + 1) if gap > wide]
        starts.insert(0, places.pop()[0] if places and abs(gaps[0]) < 0.06 else word.start())
        places += pairwise([*starts, word.end()])
    return places


def _words(text_page: object, text: str, places: Iterable[Place], page: int) -> Iterator[Span]:
    """Each is measured along its own direction, so that a page on its side reads like any other."""
    x, y, matrix, box = ctypes.c_double(), ctypes.c_double(), raw.FS_MATRIX(), raw.FS_RECTF()
    looks: dict[bytes, tuple[str, bool, bool]] = {}

    def origin(index: int) -> tuple[float, float]:
        raw.FPDFText_GetCharOrigin(text_page, index, x, y)
        return x.value * cos + y.value * sin, x.value * sin - y.value * cos

    for first, end in places:
        last = end - 1
        raw.FPDFText_GetMatrix(text_page, first, matrix)
        scale = math.hypot(matrix.a, matrix.b) or 1
        cos, sin = matrix.a / scale, matrix.b / scale
        height = abs(matrix.a * matrix.d - matrix.b * matrix.c) / scale
        size = round(abs(raw.FPDFText_GetFontSize(text_page, first)) * height, 1)
        left, baseline = origin(first)
        raw.FPDFText_GetLooseCharBox(text_page, last, box)
        right = max(box.left * cos, box.right * cos) + max(box.top * sin, box.bottom * sin)
        if not 1 < size < 1000:  # a bitmap font has no size of its own
            size = max(1.0, round(box.top - box.bottom))
        if size > _WATERMARK_SIZE and abs(cos * sin) > 0.1:
            continue
        font = raw.FPDFTextObj_GetFont(raw.FPDFText_GetTextObject(text_page, first))
        if (key := bytes(font)) not in looks:
            looks[key] = _look(font)
        written = text[first:end].replace(" ", "")
        # Digits that are raised would otherwise become part of a word or a number.
        for digits in reversed(list(_DIGITS.finditer(text, first + 1, end))):
            at = digits.end()
            while at > digits.start() and origin(at - 1)[1] < baseline - 0.2 * size:
                at -= 1
            if at < digits.end():
                written = f"{written[: at - first]}^{written[at - first :]}"
        if not written.isascii() or written[-1] == "\x02":
            for symbol in _PRIVATE.finditer(text, first, end) if written not in BULLETS else ():
                own = raw.FPDFTextObj_GetFont(raw.FPDFText_GetTextObject(text_page, symbol.start()))
                written = written.replace(symbol[0], notation.in_font(symbol[0], _look(own)[0]))
            written = clean_text(written.translate(_REPLACED))
        yield Span(written, page, left, max(left, right), baseline, size, *looks[key][1:])


def _look(font: object) -> tuple[str, bool, bool]:
    """Its name, whether it is bold, and whether it is monospaced."""
    buffer = ctypes.create_string_buffer(256)
    raw.FPDFFont_GetBaseFontName(font, buffer, len(buffer))
    name, flags = buffer.value.decode("latin-1"), max(0, raw.FPDFFont_GetFlags(font))
    is_bold = bool(_BOLD.search(name) or flags & _FORCE_BOLD)
    return name, is_bold, notation.is_monospaced(name) or bool(flags & _FIXED_PITCH)


def _mark_struck(page: pdfium.PdfPage, words: list[Span]) -> None:
    """Those that a thin line crosses at the height of their small letters."""
    by_height = sorted(words, key=lambda word: word.baseline)
    for path in page.get_objects([raw.FPDF_PAGEOBJ_PATH], max_depth=1):
        left, bottom, right, top = path.get_bounds()
        height = -(top + bottom) / 2
        first = bisect(by_height, height, key=lambda word: word.baseline)
        for word in by_height[first : first + 60] if top - bottom < 2.5 else ():
            is_crossed = 0.15 < (word.baseline - height) / word.size < 0.5
            if is_crossed and "~~" not in word.text:
                # The line may cross only a part of it, as in "$120/month".
                start, end = (
                    max(0, round((x - word.left) / word.char_width)) for x in (left, right)
                )
                text = word.text
                word.text = text[:start] + notation.struck(text[start:end]) + text[end:]


def spans_of(words: list[Span]) -> list[Span]:
    gaps = [math.inf, *starmap(_gap, pairwise(words)), math.inf]
    spans: list[Span] = []
    for at, word in enumerate(words):
        if gaps[at] < _SPACE or (spans and _is_wide_space(spans[-1], word, gaps[at - 1 : at + 2])):
            spans[-1].extend(word)
        else:
            spans.append(word)
    return spans


def _gap(word: Span, following: Span) -> float:
    if not word.is_followed_by(following):
        return math.inf
    return (following.left - word.right) / max(word.size, following.size)


def _is_wide_space(span: Span, word: Span, gaps: list[float]) -> bool:
    """Or else the gap, which is given between those on either side, parts two cells."""
    before, gap, after = gaps
    if gap < 4 and (MARKER.fullmatch(span.text) or _SECTION_NUMBER.fullmatch(span.text)):
        return True
    is_justified = min(abs(gap - before), abs(gap - after)) < 0.1
    is_usual = span.monospaced or word.monospaced or span.text[-1] in ".,:;?!"
    return gap < _WIDEST_SPACE and (is_justified or is_usual)


def _is_drawn(page: pdfium.PdfPage, *, has_text: bool) -> bool:
    """Whether pictures cover much of it, or it has so many shapes that they may be letters."""
    width, height = page.get_size()
    covered = shapes = 0
    for drawn in page.get_objects():
        if drawn.type == raw.FPDF_PAGEOBJ_IMAGE:
            left, bottom, right, top = drawn.get_bounds()
            covered += (right - left) * (top - bottom)
        elif drawn.type == raw.FPDF_PAGEOBJ_PATH:
            shapes += raw.FPDFPath_CountSegments(drawn)
    return bool(covered > 0.4 * width * height if has_text else covered or shapes > 500)
