"""Gathers lines into paragraphs and code, across columns and pages."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise

from app.memory.documents.parsing.blocks import Code, Paragraph
from app.memory.documents.parsing.pdf.hyphens import LineJoiner
from app.memory.documents.parsing.pdf.spans import BULLETS, MARKER, Span

# How many lines either way show where a line's column ends.
_NEARBY = 6


@dataclass
class Run:
    """The lines of one paragraph, heading or piece of code."""

    lines: list[Span]
    # Of the lines that their author started, as in an address. The others were wrapped.
    hard_breaks: set[int] = field(default_factory=set)

    @property
    def texts(self) -> list[str]:
        return [line.text for line in self.lines]

    @property
    def is_code(self) -> bool:
        return self.lines[0].outline_level is None and all(x.monospaced for x in self.lines)


def line_spacing(lines: list[Span], body_size: float) -> float:
    """The usual distance between wrapped lines, in ems."""
    drops = Counter(
        round((later.baseline - earlier.baseline) / later.size, 1)
        for earlier, later in pairwise(lines)
        if later.size == body_size == earlier.size and _is_wrapped(earlier, later)
    )
    return next((drop for drop, _ in drops.most_common() if 0.9 <= drop <= 2.6), 1.25)


def _is_wrapped(earlier: Span, later: Span) -> bool:
    """In a script with no capitals, only the end of the line before can tell."""
    first = later.text[:1]
    return first.islower() or (first.isalpha() and not (first.isupper() or earlier.ends_sentence))


def runs_of(lines: list[Span], spacing: float) -> list[Run]:
    runs: list[Run] = []
    is_full: dict[int, bool] = {}
    for at, line in enumerate(lines):
        is_full[id(line)] = _is_full(lines, at)
        run = _interrupted(runs, line) or (runs[-1] if runs else None)
        was_full = bool(run and is_full[id(run.lines[-1])])
        if run and _continues(run, line, spacing, was_full=was_full):
            if not was_full and not line.text[:1].islower():
                run.hard_breaks.add(len(run.lines))
            run.lines.append(line)
        else:
            runs.append(Run([line]))
    return runs


def _is_full(lines: list[Span], at: int) -> bool:
    """Whether the next line's first word would not have fitted on it."""
    line = lines[at]
    edge = max(
        other.right
        for other in lines[max(0, at - _NEARBY) : at + _NEARBY + 1]
        if other is line or (other.page == line.page and other.left < line.right)
    )
    following = lines[min(at + 1, len(lines) - 1)]
    if " … " in line.text:  # dots led to a price or the like
        return False
    needed = (len(following.text.partition(" ")[0][:50]) + 3) * following.char_width
    return line.right + needed > edge and line.right - line.left > 12 * line.size


def _interrupted(runs: list[Run], line: Span) -> Run | None:
    """The paragraph that this line goes on with, if footnotes have come between."""
    if not runs or line.baseline > runs[-1].lines[-1].baseline or not line.text[:1].islower():
        return None
    for run in reversed(runs[-12:]):
        last = run.lines[-1]
        if last.size > 0.95 * line.size:
            return None if last.ends_sentence or run.is_code or line.monospaced else run
    return None


def _continues(run: Run, line: Span, spacing: float, *, was_full: bool) -> bool:
    last = run.lines[-1]
    if last.outline_level is not None or line.outline_level is not None:
        return False
    drop = (line.baseline - last.baseline) / line.size
    has_turned = line.page != last.page or drop < 0
    if run.is_code and line.monospaced:
        return has_turned or drop < 3.2 * spacing
    is_mid_sentence = was_full and not last.ends_sentence
    if run.is_code or (line.monospaced and not is_mid_sentence):
        is_wrapped = len(run.lines) == 1 and is_mid_sentence and line.text[:1].islower()
        return run.is_code and is_wrapped and 0 < drop < 1.15 * spacing
    if abs(line.size - last.size) > 0.12 * line.size and not (line.monospaced or last.monospaced):
        return False
    if line.bold != last.bold and not is_mid_sentence:
        return False
    if _starts_item(line) and (
        line.text[0] in BULLETS or not is_mid_sentence or _starts_item(run.lines[0])
    ):
        return False
    if has_turned:
        return is_mid_sentence or (line.text[:1].islower() and not last.ends_sentence)
    is_indented = line.left > last.left + 0.8 * line.size and len(run.lines) > 1
    return drop < 1.2 * spacing and not (is_indented and last.ends_sentence)


def _starts_item(line: Span) -> bool:
    return bool(MARKER.fullmatch(line.text.partition(" ")[0])) and " " in line.text


def as_paragraph(run: Run, joiner: LineJoiner) -> Paragraph:
    first = run.lines[0]
    paragraph = Paragraph(first.text, first.page, listed=_starts_item(first))
    if first.text[0] in BULLETS:
        paragraph.text, paragraph.listed = "- " + first.text[1:].lstrip(), True
    parts = [paragraph.text]
    length = 0
    for at, (last, line) in enumerate(pairwise(run.lines), 1):
        is_hard = at in run.hard_breaks and not last.text.endswith("-")
        parts[-1] = parts[-1] + "\n" if is_hard else joiner.ready_for(parts[-1], line.text)
        length += len(parts[-1])
        if line.page != last.page:
            paragraph.page_turns.append((length, line.page))
        parts.append(line.text)
    paragraph.text = "".join(parts)
    return paragraph


def as_code(run: Run, spacing: float) -> Code:
    code = Code("", run.lines[0].page)
    margin = min(line.left for line in run.lines)
    parts: list[str] = []
    length = 0
    for last, line in pairwise([run.lines[0], *run.lines]):
        if line.page != last.page:
            code.page_turns.append((length, line.page))
        is_spaced = (
            line.page == last.page and line.baseline - last.baseline > 1.6 * spacing * line.size
        )
        indent = min(round((line.left - margin) / line.char_width), 60)
        parts.append("\n" * is_spaced + " " * indent + line.text + "\n")
        length += len(parts[-1])
    code.text = "".join(parts)
    return code
