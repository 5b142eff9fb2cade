"""The numbers of list items and headings, which Word works out and does not store."""

import re
from collections import defaultdict

from app.memory.documents.parsing.docx.package import Element, W, child, number, value

_PLACEHOLDER = re.compile(r"%([1-9])")
_ROMAN = (
    *((1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc"), (50, "l")),
    *((40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i")),
)


class Numbering:
    def __init__(self, root: Element | None) -> None:
        self._definitions = _by_attribute(root, "abstractNum", "abstractNumId")
        self._lists = _by_attribute(root, "num", "numId")
        # Lists of one definition go on from each other, unless one says where it starts.
        self._counts: dict[str, dict[int, int]] = defaultdict(dict)
        self._started: set[tuple[str, int]] = set()

    def next_marker(self, list_id: str, level: int) -> str | None:
        """None if there is no such list, which is how numbering is turned off."""
        if (instance := self._lists.get(list_id)) is None:
            return None
        definition_id = value(instance, "abstractNumId") or ""
        overrides = _by_attribute(instance, "lvlOverride", "ilvl")
        levels = _by_attribute(self._definitions.get(definition_id), "lvl", "ilvl")
        for key, override in overrides.items():
            if (replacement := child(override, "lvl")) is not None:
                levels[key] = replacement

        def first(at: int) -> int:
            start = number(levels.get(str(at)), "start")
            return 1 if start is None else start

        counts = self._counts[definition_id]
        counts[level] = counts[level] + 1 if level in counts else first(level)
        restart = number(overrides.get(str(level)), "startOverride")
        if restart is not None and (list_id, level) not in self._started:
            counts[level] = restart
        self._started.add((list_id, level))
        for deeper in [each for each in counts if each > level]:
            del counts[deeper]

        def written(placeholder: re.Match[str]) -> str:
            at = int(placeholder[1]) - 1
            return _written(counts.get(at, first(at)), value(levels.get(str(at)), "numFmt") or "")

        own = levels.get(str(level))
        pattern = value(own, "lvlText") or ""
        if own is None or (value(own, "numFmt") == "bullet" and pattern.strip()):
            return "-"
        return _PLACEHOLDER.sub(written, pattern[:100]).strip()


def _by_attribute(parent: Element | None, tag: str, attribute: str) -> dict[str, Element]:
    children = () if parent is None else parent.iterchildren(W + tag)
    return {each.get(W + attribute, ""): each for each in children}


def _written(count: int, style: str) -> str:
    text = str(count)
    if style == "none":
        return ""
    if style.endswith("Letter") and 0 < count < 800:
        text = chr(ord("a") + (count - 1) % 26) * ((count + 25) // 26)
    elif style.endswith("Roman") and 0 < count < 4000:
        text = ""
        for worth, letters in _ROMAN:
            times, count = divmod(count, worth)
            text += letters * times
    return text.upper() if style.startswith("upper") else text
