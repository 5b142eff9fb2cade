"""Reads HTML as a browser would show it, without what `pruning.py` takes out."""

import re
from itertools import zip_longest

from selectolax.lexbor import LexborHTMLParser, LexborNode

from app.memory.documents.parsing.blocks import (
    Block,
    Code,
    Heading,
    Paragraph,
    Parsed,
    Table,
    flatten,
    squeeze,
)
from app.memory.documents.parsing.html.marks import write_out_marks
from app.memory.documents.parsing.html.pruning import content_of

_BLOCK_TAGS = frozenset(
    "address article aside blockquote caption center dd details div dl dt fieldset "  # noqa: SIM905
    "figcaption figure footer form header hgroup hr legend li main p section summary "
    "table td th tr".split()
)
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_SPACES = re.compile(r"\s+")
_LANGUAGE = re.compile(r"\b(?:language|lang)-([\w+#-]+)")
_MAX_SPAN = 100


def parse(text: str) -> Parsed:
    page = LexborHTMLParser(text)
    title = page.css_first("head > title")
    stated = title.text() if title else None
    write_out_marks(page)
    content, warnings = content_of(page)
    return Parsed(_blocks_in(content) if content else [], stated, warnings=warnings)


def _blocks_in(node: LexborNode) -> list[Block]:
    flow = _Flow()
    flow.add_children(node)
    flow.end_paragraph()
    return flow.blocks


class _Flow:
    """Gathers inline text until an element that starts a block."""

    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self._inline: list[str] = []
        self._depth = 0
        self._marker = ""

    def add_children(self, node: LexborNode) -> None:
        for child in node.iter(include_text=True):
            if child.is_text_node:
                self._inline.append(_SPACES.sub(" ", child.text_content or ""))
            elif child.is_element_node:
                self._add(child, child.tag or "")

    def end_paragraph(self) -> None:
        lines = filter(None, map(squeeze, "".join(self._inline).split("\n")))
        self._inline = []
        if text := "\n".join(lines):
            indent = "  " * (self._depth - 1) + (self._marker or "  ") if self._depth else ""
            self.blocks.append(Paragraph(indent + text, listed=bool(self._depth)))
            self._marker = ""

    def _add(self, node: LexborNode, tag: str) -> None:
        if level := _heading_level(node, tag):
            self._add_block(Heading(level, flatten(_blocks_in(node))))
        elif tag == "pre":
            self._add_block(_code(node))
        elif tag == "table" and _holds_data(node):
            for caption in _children(node, "caption"):
                self._add(caption, "caption")
            self._add_block(_table(node))
        elif tag in ("ul", "ol", "menu"):
            self._add_list(node, numbered=tag == "ol")
        elif tag in _BLOCK_TAGS:
            self.end_paragraph()
            self.add_children(node)
            self.end_paragraph()
        elif tag == "br":
            self._inline.append("\n")
        else:
            self.add_children(node)

    def _add_block(self, block: Block) -> None:
        self.end_paragraph()
        self.blocks.append(block)

    def _add_list(self, node: LexborNode, *, numbered: bool) -> None:
        self.end_paragraph()
        self._depth += 1
        number = _number(node, "start", 1)
        for child in node.iter(include_text=True):
            if child.tag == "li":
                self.end_paragraph()
                number = _number(child, "value", number)
                self._marker = f"{number}. " if numbered else "- "
                number += 1
            if child.is_element_node:
                self._add(child, child.tag or "")
            else:
                self._inline.append(_SPACES.sub(" ", child.text_content or ""))
        self.end_paragraph()
        self._depth -= 1
        self._marker = ""


def _heading_level(node: LexborNode, tag: str) -> int | None:
    if tag in _HEADINGS:
        return int(tag[1])
    return _number(node, "aria-level", 2) if node.attrs.get("role") == "heading" else None


def _number(node: LexborNode, attribute: str, default: int) -> int:
    value = node.attrs.sget(attribute).strip()
    return int(value) if value.isdecimal() and len(value) < 10 else default


def _children(node: LexborNode, *tags: str) -> list[LexborNode]:
    return [child for child in node.iter() if child.tag in tags]


def _code(pre: LexborNode) -> Code:
    for line_break in pre.css("br"):
        line_break.replace_with("\n")
    # Highlighters make each line an element.
    for line in pre.css("div"):
        if not line.css_first("div div") and not line.text().endswith("\n"):
            line.insert_after("\n")
    classes = " ".join(node.attrs.sget("class") for node in [pre, *_children(pre, "code")])
    language = _LANGUAGE.search(classes)
    return Code(pre.text(), language=language[1] if language else "")


def _rows(table: LexborNode) -> list[list[LexborNode]]:
    groups = [*_children(table, "thead"), *_children(table, "tbody"), *_children(table, "tfoot")]
    return [_children(row, "td", "th") for group in groups for row in _children(group, "tr")]


def _holds_data(table: LexborNode) -> bool:
    """Or else it only lays out the page, and its cells are read one after another."""
    if table.attrs.get("role") in ("presentation", "none"):
        return False
    rows = _rows(table)
    if sum(len(row) > 1 for row in rows) < 2:
        return False
    has_header = all(cell.tag == "th" for cell in rows[0])
    return has_header or not table.css_first("h1, h2, h3, h4, pre, td table")


def _table(table: LexborNode) -> Table:
    rows = _rows(table)
    is_header = [all(cell.tag == "th" for cell in row) for row in rows]
    header_rows = is_header.index(False) if False in is_header else 0
    grid: list[dict[int, str]] = [{} for _ in rows]
    for at, row in enumerate(rows):
        column = 0
        for cell in row:
            while column in grid[at]:
                column += 1
            text = flatten(_blocks_in(cell))
            width = max(1, min(_number(cell, "colspan", 1), _MAX_SPAN))
            # A value that spans rows or columns holds for each. One across a whole row is a label.
            spanned = [text] + [text if column or len(row) > 1 else ""] * (width - 1)
            for covered in grid[at : at + max(1, _number(cell, "rowspan", 1))]:
                covered.update(enumerate(spanned, column))
    cells = [[row.get(at, "") for at in range(max(row, default=-1) + 1)] for row in grid]
    if header_rows > 1:
        stacks = zip_longest(*cells[:header_rows], fillvalue="")
        cells[:header_rows] = [[" ".join(dict.fromkeys(stack)) for stack in stacks]]
    return Table(cells)
