"""Takes search results out of a user's turn, where many apps put them before they add the turn.

Left in, each memory would hold the ones before it. Apps lay results out as they like, so they are
known by their text, and by standing apart from any sentence: "Why do you think I live in Leeds?"
stays whole.
"""

import json
import re
from collections.abc import Collection, Iterator

from app.text.recalled import without_recalled

# Stands in for a run of results. Stored text never holds it.
_MARK = "\0"
_TAGGED = re.compile(r"<((?:relevant|recalled)[-_]memories)>[^<]*(?:<(?!/?\1>)[^<]*)*</\1>")
_LABEL = r"[^\W\d_][\w /'’-]{0,60}:"
# What apps put around a result: a label, a number, a date, a score, categories or tags.
_DECORATION = re.compile(
    rf"\b{_LABEL}|\[[^\]\n]{{0,80}}\]|\([^)\n]{{0,40}}\d[^)\n]{{0,40}}\)|</?[\w-]{{1,30}}>"
)
_LETTER = re.compile(r"[^\W\d_]")
_DIGIT = re.compile(r"\d")
_QUESTION_LABEL = (
    r"\b(?:(?:current|latest|new) )?"
    r"(?:(?:user(?:'s)? )?(?:question|query|input|message|request)|user|human) ?:"
)
_ASKS = re.compile(rf"{_QUESTION_LABEL}\W*$", re.IGNORECASE)
_ASKED = re.compile(rf"(?:^|(?<={_MARK}))[-#* \t]{{0,8}}{_QUESTION_LABEL}\**", re.I | re.MULTILINE)
_OF_RESULTS = r"memor(?:y|ies)|context|relevant|previous|facts|know|recall|entities"
# A heading of results, above some or above nothing, since a search may find none.
_HEADING = re.compile(
    rf"(?:^|(?<=[.?!] ))(?=[^\n:.?!{_MARK}]{{0,60}}?(?:{_OF_RESULTS}))[^\n:.?!{_MARK}]{{1,80}}"
    rf"(?::\**[ \t]*(?:\[\]|None)?(?=\s{{0,8}}(?:{_MARK}|$))|(?=\n{{1,2}}{_MARK}))",
    re.IGNORECASE | re.MULTILINE,
)
_LIST_START = re.compile(r"(?:[-*•] |\d{1,4}[.)] |\[[^\]\n]{0,80}\] |[\[\"']|<[\w-]{1,30}>\s*)+$")
_LIST_END = re.compile(
    r"(?:[\]\"'.,;]| ?\[[^\]\n]{0,80}\]| ?\([^)\n]{0,40}\d[^)\n]{0,40}\)|\s{0,8}</[\w-]{1,30}>)*"
)
# A whole reply of the search, as JSON or as Python prints it.
_IN_REPLY = re.compile(r"""["']memory["']: ?["']$""")
_NEXT_LABEL = re.compile(rf"\W*{_LABEL}")
# How far around a result its decoration may reach.
_REACH = 120
_FEW_WORDS = 3
_MAX_RESULTS = 5000

_Span = tuple[int, int]


def without_search_results(text: str, memories: Collection[str]) -> str:
    """Text that only says again what one memory says is left as it is."""
    text = _TAGGED.sub("", without_recalled(text)).strip()
    spans = [span for span in _occurrences(text, memories) if not _ASKS.search(_before(text, span))]
    runs = [_widened(text, run) for run in _runs(text, spans) if _stands_apart(text, run)]
    kept, end = [], 0
    for start, following in runs:
        kept.append(text[end:start])
        end = max(end, following)
    marked = _MARK.join([*kept, text[end:]])
    rest, headings = _HEADING.subn("", marked)
    rest, labels = _ASKED.subn("", rest)
    if not (runs or (headings and labels)):
        return text
    if not _is_decoration(rest) or _DIGIT.search(_DECORATION.sub("", rest)):
        return "\n".join(filter(None, (part.strip() for part in rest.split(_MARK))))
    # All of it was said before. A memory in a paragraph of its own is the user's, said again.
    paragraphs = [part.strip() for part in text.split("\n\n")]
    if again := [part for part in (paragraphs[-1], paragraphs[0]) if part in memories]:
        return again[0]
    is_remarked_on = not headings and (len(spans) == 1 or _LETTER.search(rest))
    return text if is_remarked_on else ""


def _occurrences(text: str, memories: Collection[str]) -> list[_Span]:
    """In order. Of two that overlap, the longer counts."""
    forms = {memory.strip() for memory in memories}
    if "\\" in text:  # they may be in string literals
        forms.update(write(memory)[1:-1] for memory in memories for write in (repr, json.dumps))
    present = [form for form in forms if form in text and _LETTER.search(form)]
    spans: list[_Span] = []
    taken = bytearray(len(text))
    for form in sorted(present, key=len, reverse=True):
        start = text.find(form)
        while start >= 0 and len(spans) < _MAX_RESULTS:
            end = start + len(form)
            in_word = text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()
            if not (in_word or taken[start] or taken[end - 1]):
                taken[start:end] = b"\1" * len(form)
                spans.append((start, end))
            start = text.find(form, end)
    return sorted(spans)


def _runs(text: str, spans: list[_Span]) -> Iterator[list[_Span]]:
    """Results with nothing but decoration between them."""
    run: list[_Span] = []
    for span in spans:
        if run and not _is_decoration(text[run[-1][1] : span[0]]):
            yield run
            run = []
        run.append(span)
    if run:
        yield run


def _stands_apart(text: str, run: list[_Span]) -> bool:
    (start, _), (_, end) = run[0], run[-1]
    before, after = _before(text, run[0]), text[end : end + _REACH].partition("\n")[0]
    if _IN_REPLY.search(before):
        return True
    sentences = sum(len(text[slice(*span)].split()) >= _FEW_WORDS for span in run)
    opens = before.rstrip(" ['\"").endswith(":") or _is_decoration(before)
    closes = _is_decoration(after) or bool(_NEXT_LABEL.match(after))
    # With no bullet or heading, one sentence is more likely the user's own, said again.
    above = text[max(0, start - _REACH) : start].rstrip(" ['\"") + _MARK
    is_marked = _LIST_START.search(before) or _HEADING.search(above)
    return sentences > 1 or bool(opens and closes and is_marked)


def _widened(text: str, run: list[_Span]) -> _Span:
    """With the bullet, the brackets or the whole reply around it."""
    (start, _), (_, end), before = run[0], run[-1], _before(text, run[0])
    if _IN_REPLY.search(before) and (first := text.find("{", 0, start)) >= 0:
        start, end = first, max(end, text.rfind("}") + 1)
        before = _before(text, (start, end))
    opening, closing = _LIST_START.search(before), _LIST_END.match(text, end, end + _REACH)
    return start - len(opening[0] if opening else ""), closing.end() if closing else end


def _before(text: str, span: _Span) -> str:
    """On its line."""
    return text[max(0, span[0] - _REACH) : span[0]].rpartition("\n")[2]


def _is_decoration(text: str) -> bool:
    return len(text) < 10 * _REACH and not _LETTER.search(_DECORATION.sub("", text))
