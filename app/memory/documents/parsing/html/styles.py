"""Finds the elements that a page's own CSS gives a look. Linked style sheets are never fetched."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_SIMPLE_SELECTOR = re.compile(r"(?:(?:[a-z][a-z0-9]*)?[.#][A-Za-z_][\w-]* ?){1,3}", re.ASCII)
_NAME = re.compile(r"[.#][\w-]+")


def styled(
    page: LexborHTMLParser, look: re.Pattern[str], *, undone_by: tuple[str, ...] = ()
) -> list[LexborNode]:
    """But not by a class or id that another rule gives one of the properties `undone_by`."""
    giving, undoing = set[str](), set[str]()
    for selectors, declarations, is_nested in _rules(" ".join(s.text() for s in page.css("style"))):
        if not look.search(declarations):
            if any(name in declarations for name in undone_by):
                undoing.update(_NAME.findall(selectors))
        elif not is_nested:
            giving.update(filter(_SIMPLE_SELECTOR.fullmatch, map(str.strip, selectors.split(","))))
    lasting = [each for each in giving if _NAME.findall(each)[-1] not in undoing]
    inline = [node for node in page.css("[style]") if look.search(node.attrs.sget("style"))]
    return inline + (page.css(", ".join(lasting)) if lasting else [])


def _rules(css: str) -> Iterator[tuple[str, str, bool]]:
    """Selectors, declarations, and whether they lie in another block, such as `@media print`."""
    depth = 0
    for rule in _COMMENT.sub("", css).split("}"):
        *openings, declarations = rule.split("{")
        depth = max(0, depth + len(openings) - 1)
        if openings:
            yield openings[-1].rpartition(";")[2], declarations, depth > 0
