"""Tells a PDF's headings and their levels: by its outline, or else by size and weight."""

import re
from collections import Counter, defaultdict

from app.memory.documents.parsing.blocks import ADMONITION
from app.memory.documents.parsing.pdf.paragraphs import Run

_NUMBERED = re.compile(r"(?:\d{1,2}|[A-Z](?=\.\d))((?:\.\d+)*)\.? ")
_CAPTION = re.compile(r"(?:table|figure|fig\.|listing|example) [\dA-Z]+\b", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]{2}")
_MAX_CHARS = 150
# Beneath any level of an outline.
_BY_LOOK = 100

Look = tuple[int, bool]


class Headings:
    def __init__(self, runs: list[Run], body_size: float) -> None:
        self._body_size = body_size
        self._is_body_bold = 2 * sum(run.lines[-1].bold for run in runs) > len(runs) > 20
        levels: dict[Look, Counter[int]] = defaultdict(Counter)
        for run in runs:
            if (level := run.lines[0].outline_level) is not None and self._is_large(run):
                levels[_look(run)][level] += 1
        # A heading that the outline leaves out ranks with those that look like it.
        self._outlined = {look: counts.most_common(1)[0][0] for look, counts in levels.items()}
        looks = sorted({_look(run) for run in runs if self._stands_out(run)}, reverse=True)
        self._ranks = {look: rank for rank, look in enumerate(looks)}
        largest = [run for run in runs if _look(run) in looks[:1] and self._is_large(run)]
        # The run that stands out above all others, if it is on the first page.
        self.title = largest[0] if len(largest) == 1 and largest[0].lines[0].page == 1 else None

    def level(self, run: Run) -> int | None:
        if (level := run.lines[0].outline_level) is not None:
            return level
        if not self._stands_out(run):
            return None
        look = _look(run)
        if look in self._outlined:
            return self._outlined[look]
        numbered = _NUMBERED.match(run.lines[0].text)
        return _BY_LOOK + 10 * self._ranks[look] + (numbered[1].count(".") if numbered else 0)

    def _is_large(self, run: Run) -> bool:
        return run.lines[0].size > 1.12 * self._body_size

    def _stands_out(self, run: Run) -> bool:
        if len(run.lines) > 3:
            return False
        text = " ".join(run.texts)
        if len(text) > _MAX_CHARS or not _WORD.search(text) or _CAPTION.match(text):
            return False
        if ADMONITION.fullmatch(text):
            return False
        if self._is_large(run):
            return text[-1] not in ",;" and (text[-1] != "." or run.lines[0].bold)
        return (
            all(line.bold and line.size > 0.97 * self._body_size for line in run.lines)
            and len(run.lines) < 3
            and not (self._is_body_bold or run.is_code or text[0].islower())
            and text[0].isalnum()
            and text[-1] not in ".,;:!"
        )


def _look(run: Run) -> Look:
    return round(run.lines[0].size * 2), run.lines[0].bold
