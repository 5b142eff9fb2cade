"""Cuts a text down to the stretch that a query is about, laid out for the block."""

import re
from typing import NamedTuple

from app.text.cleaning import one_line
from app.text.recalled import INDENT
from app.text.splitting import passage_spans
from app.text.terms import terms

EXCERPT_CHARS = 600
_LAID_OUT = re.compile(r"```|^\s*\|.*\|\s*$|^(?:    |\t)\S", re.MULTILINE)


class Matched(NamedTuple):
    """The passage that is nearest in meaning, when the text is cut to the embedder's length."""

    position: int
    length: int


def matched_span(text: str, matched: Matched | None) -> tuple[int, int] | None:
    spans = passage_spans(text, matched.length)[matched.position :] if matched else []
    return spans[0] if spans else None


def best_passage(
    text: str, wanted: set[str], length: int = EXCERPT_CHARS, near: tuple[int, int] | None = None
) -> str:
    """A long text is cut down to the stretch with most of the query's words, unless that has few
    of them and another, `near`, was nearest in meaning."""
    spans = passage_spans(text, length)
    if not spans:
        return ""
    counts = (
        [len(wanted.intersection(terms(text[start:end]))) for start, end in spans]
        if len(spans) > 1
        else [0]
    )
    among = list(range(len(spans)))
    if near and max(counts) < max(1, len(wanted) / 2):
        among = [at for at in among if spans[at][0] < near[1] and near[0] < spans[at][1]] or among
    at = max(among, key=counts.__getitem__)
    start, end = spans[at]
    return (
        ("… " if at else "") + _laid_out(text, start, end) + (" …" if at < len(spans) - 1 else "")
    )


def _laid_out(text: str, start: int, end: int) -> str:
    """Code and tables keep their lines, indented so that none can pass for a line of the block."""
    stretch = text[start:end]
    if stretch.isprintable() or not (text.count("```", 0, start) % 2 or _LAID_OUT.search(stretch)):
        return one_line(stretch)
    return f"\n{INDENT}".join(line.rstrip() for line in stretch.splitlines() if line.strip())
