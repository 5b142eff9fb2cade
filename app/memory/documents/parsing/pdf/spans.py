"""Words that lie together on one line. Distances are in points, and `baseline` grows downward."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from app.memory.documents.parsing.notation import raised

BULLETS = "•◦▪▫■□●○‣⁃∙·►▸➢\uf0b7\uf0a7\uf0d8\uf076"
MARKER = re.compile(rf"[{BULLETS}✓✔✗✘☐☑☒*–—-]|\(?(?:\d{{1,3}}|[a-zA-Z]|[ivx]{{1,5}})[.)]")
_SENTENCE_END = re.compile(r"[.!?:。！？][\"'”’)\]]*(?:\^\d+)?$")


@dataclass(slots=True)
class Span:
    text: str
    page: int
    left: float
    right: float
    baseline: float
    size: float
    # Whether all of it is.
    bold: bool
    monospaced: bool
    # Its level, if the PDF's outline names it.
    outline_level: int | None = None

    @property
    def top(self) -> float:
        return self.baseline - 0.75 * self.size

    @property
    def char_width(self) -> float:
        return max((self.right - self.left) / max(1, len(self.text)), 0.1 * self.size)

    @property
    def ends_sentence(self) -> bool:
        return bool(_SENTENCE_END.search(self.text[-12:]))

    def is_level_with(self, other: "Span") -> bool:
        is_near = abs(self.baseline - other.baseline) < 0.55 * max(self.size, other.size)
        return is_near and self.page == other.page

    def is_followed_by(self, other: "Span") -> bool:
        """On the same line."""
        return self.is_level_with(other) and other.left > self.left

    def extend(self, other: "Span") -> None:
        spaces, text = 1, other.text
        if other.size < 0.9 * self.size and other.baseline < self.baseline - 0.2 * self.size:
            text = raised(text) if text[-1].isdigit() and "^" not in text else text
            spaces = other.left - self.right > 0.15 * self.size or text == other.text
        if self.monospaced and other.monospaced:
            spaces = min(max(1, round((other.left - self.right) / other.char_width)), 80)
        if len(other.text) > len(self.text) or MARKER.fullmatch(self.text):
            self.size, self.baseline = other.size, other.baseline
        self.text = (self.text + " " * spaces + text).replace("~~ ~~", " ")
        self.right = max(self.right, other.right)
        self.bold &= other.bold
        self.monospaced &= other.monospaced


def grouped(spans: Iterable[Span], goes_on: Callable[[Span, Span], bool]) -> list[list[Span]]:
    """In their order. `goes_on` says whether the second of two is on the first one's line."""
    lines: list[list[Span]] = []
    for span in spans:
        if lines and goes_on(lines[-1][-1], span):
            lines[-1].append(span)
        else:
            lines.append([span])
    return lines


def lines_of(spans: Iterable[Span]) -> list[Span]:
    lines: list[Span] = []
    for span in spans:
        is_plain = bool(lines) and span.outline_level is None and lines[-1].outline_level is None
        if is_plain and lines[-1].is_followed_by(span):
            lines[-1].extend(span)
        else:
            lines.append(replace(span))
    return lines


def usual_size(spans: Iterable[Span]) -> float:
    chars: Counter[float] = Counter()
    for span in spans:
        chars[span.size] += len(span.text)
    return max(chars, key=chars.__getitem__, default=10)
