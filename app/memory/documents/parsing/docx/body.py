"""Reads a DOCX's paragraphs and tables, as they stand with every tracked change accepted."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from app.memory.documents.parsing.blocks import (
    ADMONITION,
    Block,
    Code,
    Heading,
    Paragraph,
    Parsed,
    Table,
    flatten,
)
from app.memory.documents.parsing.docx.numbering import Numbering
from app.memory.documents.parsing.docx.package import Element, Package, W, child, number, value
from app.memory.documents.parsing.docx.styles import Formatting, Styles
from app.memory.documents.parsing.results import damaged, scanned
from app.memory.documents.parsing.titles import stated_title

_ALTERNATIVES = "{http://schemas.openxmlformats.org/markup-compatibility/2006}AlternateContent"
_MATH_TEXT = "{http://schemas.openxmlformats.org/officeDocument/2006/math}t"
_TITLE = "{http://purl.org/dc/elements/1.1/}title"
_UNREAD = {W + tag for tag in ("del", "moveFrom", "pPr", "rPr", "sdtPr", "rt")}
_CHARACTERS = {W + "tab": "\t", W + "ptab": "\t", W + "br": "\n", W + "cr": "\n"}
_CHARACTERS[W + "noBreakHyphen"] = "-"
_NOTES = {W + "footnoteReference": "footnote", W + "endnoteReference": "endnote"}
_SKIPPED_PARTS = {
    "chart": "Its charts were not read.",
    "diagramData": "Its SmartArt was not read.",
    "aFChunk": "Content that it embeds in another format was not read. Save it again in Word.",
    "oleObject": "The files embedded in it were not read.",
    "package": "The files embedded in it were not read.",
}
_MAX_HEADING_CHARS = 100
_MAX_COLUMNS = 64


def parse(body: bytes) -> Parsed:
    package = Package(body)
    if (content := child(package.part("officeDocument"), "body")) is None:
        raise damaged("it has no main text")
    reader = _Reader(package)
    blocks = reader.blocks_in(content)
    if not blocks and package.has("image"):
        raise scanned()
    if not any(isinstance(block, Heading) and block.level for block in blocks):
        blocks = reader.with_headings_by_look(blocks)
    properties = package.part("core-properties")
    stated = None if properties is None else properties.findtext(_TITLE)
    titles = (block.text for block in blocks if isinstance(block, Heading) and not block.level)
    warnings = {warning: None for kind, warning in _SKIPPED_PARTS.items() if package.has(kind)}
    return Parsed(blocks, next(titles, None) or stated_title(stated), warnings=list(warnings))


@dataclass
class _Inline:
    """What one paragraph holds."""

    texts: list[str] = field(default_factory=list)
    # Of each run that has more than spaces.
    looks: list[Formatting] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    text_boxes: list[Block] = field(default_factory=list)


class _Reader:
    def __init__(self, package: Package) -> None:
        self._styles = Styles(package.part("styles"))
        self._numbering = Numbering(package.part("numbering"))
        self._notes = {
            (kind, note.get(W + "id")): note
            for kind in _NOTES.values()
            if (part := package.part(kind + "s")) is not None
            for note in part
        }
        self._chars_by_size: Counter[int] = Counter()
        # The size and weight of short paragraphs, by their ids.
        self._looks: dict[int, tuple[Paragraph, int, bool]] = {}

    def blocks_in(self, parent: Element) -> list[Block]:
        blocks: list[Block] = []
        inline = _Inline()
        for element in _within(parent, "p", "tbl"):
            if element.tag == W + "tbl":
                blocks += self._table(element)
                continue
            formatting = self._styles.of_paragraph(element)
            if formatting.is_contents:
                continue
            self._gather(element, formatting, inline)
            # With its paragraph mark deleted, it runs on into the next.
            marks = (child(element, "pPr", "rPr", change) for change in ("del", "moveFrom"))
            if all(mark is None for mark in marks) or _next_tag(element) != W + "p":
                self._add_paragraph(blocks, inline, formatting)
                inline = _Inline()
        return blocks

    def with_headings_by_look(self, blocks: list[Block]) -> list[Block]:
        """For a document whose headings were made large or bold by hand."""
        usual = max(self._chars_by_size, key=self._chars_by_size.__getitem__, default=0)

        def promoted(block: Block) -> Block:
            if id(block) in self._looks:
                paragraph, size, bold = self._looks[id(block)]
                stands_out = size > usual * 1.15 or (bold and size >= usual)
                if stands_out and not ADMONITION.fullmatch(paragraph.text):
                    return Heading(max(1, 1000 - 2 * size - bold), paragraph.text)
            return block

        return [promoted(block) for block in blocks]

    def _add_paragraph(self, blocks: list[Block], inline: _Inline, formatting: Formatting) -> None:
        text = "".join(inline.texts).replace("~~~~", "").rstrip()
        level = formatting.list_level or 0
        marker = self._numbering.next_marker(formatting.list_id or "", level)
        heading_level = 0 if formatting.name == "title" else formatting.heading_level
        is_code = all(look.monospaced for look in inline.looks or [formatting]) and marker is None
        if is_code and heading_level is None and blocks and isinstance(blocks[-1], Code):
            blocks[-1].text += "\n" + text
        elif text and heading_level is not None:
            blocks.append(Heading(heading_level, f"{marker or ''} {text}"))
        elif text and is_code:
            blocks.append(Code(text))
        elif text and marker is not None:
            indent = "  " * min(level, 8)
            blocks.append(Paragraph(f"{indent}{marker or ' '} {text.lstrip()}", listed=True))
        elif text:
            blocks.append(paragraph := Paragraph(text.lstrip()))
            if inline.looks and len(text) <= _MAX_HEADING_CHARS and text[-1] not in ".,;!":
                size = min(look.half_points for look in inline.looks)
                self._looks[id(paragraph)] = paragraph, size, all(x.bold for x in inline.looks)
        blocks += [Paragraph(note) for note in inline.notes] + inline.text_boxes

    def _gather(self, parent: Element, formatting: Formatting, inline: _Inline) -> None:
        for element in _shown(parent):
            if element.tag == W + "r":
                if not (look := self._styles.of_run(element, formatting)).hidden:
                    self._gather(element, look, inline)
            elif element.tag in (W + "t", _MATH_TEXT):
                self._add_text(element.text or "", formatting, inline)
            elif element.tag in _CHARACTERS:
                inline.texts.append(_CHARACTERS[element.tag])
            elif element.tag in _NOTES:
                self._add_note(element, formatting, inline)
            elif element.tag == W + "txbxContent":
                inline.text_boxes += self.blocks_in(element)
            else:
                self._gather(element, formatting, inline)

    def _add_text(self, text: str, look: Formatting, inline: _Inline) -> None:
        if text.strip():
            inline.looks.append(look)
            self._chars_by_size[look.half_points] += len(text)
        if look.raised and text[:1].isdigit():
            text = "^" + text
        inline.texts.append(f"~~{text}~~" if look.struck else text)

    def _add_note(self, reference: Element, formatting: Formatting, inline: _Inline) -> None:
        """Where it is cited, so that it is found with its sentence and needs no number."""
        note = self._notes.pop((_NOTES[reference.tag], reference.get(W + "id")), None)
        if note is not None and (text := flatten(self.blocks_in(note))):
            if formatting.heading_level:
                inline.notes.append(f"[Note: {text}]")
            else:
                inline.texts.append(f" [Note: {text}]")

    def _table(self, table: Element) -> list[Block]:
        rows: list[list[list[Block]]] = []
        for row in _within(table, "tr"):
            if child(row, "trPr", "del") is not None:
                continue
            skipped = min(number(row, "trPr", "gridBefore") or 0, _MAX_COLUMNS)
            cells: list[list[Block]] = [[] for _ in range(skipped)]
            own = list(_within(row, "tc"))
            for cell in own:
                content = self.blocks_in(cell)
                merge = child(cell, "tcPr", "vMerge")
                is_continued = merge is not None and value(merge) != "restart"
                if is_continued and rows and len(cells) < len(rows[-1]):
                    content = rows[-1][len(cells)]
                width = min(number(cell, "tcPr", "gridSpan") or 1, _MAX_COLUMNS)
                # A value that spans columns holds for each. One across a whole row is a label.
                cells += [content] + [content if len(own) > 1 else []] * (width - 1)
            rows.append(cells)
        has_sections = any(isinstance(x, Heading) for row in rows[1:] for cell in row for x in cell)
        if has_sections or len(rows) < 2 or all(len(row) < 2 for row in rows):
            # It only lays out the page.
            return list({id(x): x for row in rows for cell in row for x in cell}.values())
        return [Table([[flatten(cell) for cell in row] for row in rows])]


def _shown(parent: Element) -> Iterator[Element]:
    for element in parent:
        if element.tag == _ALTERNATIVES:  # the same thing, for newer and older programs
            yield from list(element)[:1]
        elif element.tag not in _UNREAD and not _is_contents(element):
            yield element


def _is_contents(element: Element) -> bool:
    return (
        element.tag == W + "sdt"
        and value(element, "sdtPr", "docPartObj", "docPartGallery") == "Table of Contents"
    )


def _within(parent: Element, *tags: str) -> Iterator[Element]:
    """The outermost of these, through wrappers such as content controls and insertions."""
    for element in _shown(parent):
        if element.tag.removeprefix(W) in tags:
            yield element
        else:
            yield from _within(element, *tags)


def _next_tag(element: Element) -> str | None:
    following = element.getnext()
    return None if following is None else following.tag
