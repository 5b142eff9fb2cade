"""From anydoc's model of a document to blocks."""

import re
from collections.abc import Iterator, Sequence

import anydoc

from app.memory.documents.parsing import notation
from app.memory.documents.parsing.blocks import (
    Block,
    Code,
    Heading,
    Paragraph,
    Parsed,
    Table,
    flatten,
)
from app.memory.documents.parsing.office import formatting
from app.memory.documents.parsing.office.package import Package
from app.memory.documents.parsing.office.word import CODE, TITLE, WordText
from app.memory.documents.parsing.results import OfficeFormat, damaged, scanned, too_large

_RAISED = re.compile(f"{formatting.RAISED}([^{formatting.LEVEL}]*){formatting.LEVEL}?")


def parse(body: bytes, format_: OfficeFormat) -> Parsed:
    if format_ == "rtf":
        body, warnings = formatting.mark_rtf(body)
        return Parsed(_blocks_of(body, format_), warnings=warnings)
    package = Package(body)
    if format_ == "docx":
        WordText(package).mark()
    else:
        formatting.MARKERS[format_](package)
    blocks = _blocks_of(package.packed(), format_)
    if not flatten(blocks) and package.has("media/|Pictures/"):
        raise scanned()
    titles = (block.text for block in blocks if isinstance(block, Heading) and not block.level)
    return Parsed(blocks, next(titles, None) or package.title, warnings=package.warnings)


def _blocks_of(body: bytes, format_: OfficeFormat) -> list[Block]:
    try:
        document = anydoc.to_document(body, format_)
    except anydoc.ResourceLimitError:
        raise too_large("has too many parts to read") from None
    except anydoc.ConvertError as error:
        raise damaged(str(error)[:200]) from None
    return _Converter(document).blocks(document.blocks)


class _Converter:
    def __init__(self, document: anydoc.Document) -> None:
        self._notes = {note.id: note for note in document.notes}

    def blocks(self, sources: Sequence[anydoc.Block], depth: int = 0) -> list[Block]:
        blocks: list[Block] = []
        for block in (each for source in sources for each in self._convert(source, depth)):
            if isinstance(block, Code) and blocks and isinstance(blocks[-1], Code):
                blocks[-1].text += "\n" + block.text
            else:
                blocks.append(block)
        return blocks

    def _convert(self, block: anydoc.Block, depth: int) -> Iterator[Block]:
        text = self._text(block.content or []).rstrip()
        if block.kind == "heading":
            heading, *notes = re.split(r" (?=\[Note: )", text.replace(TITLE, ""))
            yield Heading(0 if TITLE in text else block.level or 1, heading)
            yield from map(Paragraph, notes)
        elif block.kind == "code_block" or CODE in text:
            yield Code(_with_powers(block.text or text).replace(CODE, ""))
        elif block.kind == "math":
            yield Paragraph(f"${block.text}$")
        elif block.list:
            yield from self._list(block.list, depth)
        elif block.table:
            yield from self._table(block.table)
        elif text:
            yield Paragraph("  " * depth + text.lstrip(), listed=depth > 0)
        yield from self.blocks(block.blocks or [], depth)

    def _text(self, inlines: Sequence[anydoc.Inline]) -> str:
        return _with_powers("".join(map(self._inline, inlines))).replace("~~~~", "")

    def _inline(self, inline: anydoc.Inline) -> str:
        match inline.kind:
            case "text" if inline.style and inline.style.strike:
                return notation.struck(inline.text or "")
            case "math":
                return f"${inline.text}$"
            case "line_break":
                return "\n"
            case "image":
                return f" {inline.alt} " if inline.alt else ""
            case "checkbox":
                return f"{notation.TICKED if inline.checked else notation.UNTICKED} "
            case "note_ref" if note := self._notes.pop(inline.note_id or "", None):
                # Where it is cited, so that it is found with its sentence and needs no number.
                return f" [Note: {flatten(self.blocks(note.blocks))}]"
        return inline.text or self._text(inline.content or [])

    def _list(self, source: anydoc.List, depth: int) -> Iterator[Block]:
        for number, item in enumerate(source.items, source.start):
            blocks = self.blocks(item.blocks, depth + 1)
            if blocks and isinstance(first := blocks[0], Paragraph):
                marker = item.marker_label or _marker(source.marker, number)
                first.text = f"{'  ' * depth}{marker} {first.text.lstrip()}"
            yield from blocks

    def _table(self, table: anydoc.Table) -> list[Block]:
        rows: list[list[list[Block]]] = []
        for slots in table.grid:
            rows.append(cells := [])
            # A value that spans rows or columns holds for each. One across a whole row is a label.
            is_label = sum(slot.cell is not None for slot in slots) == 1 and slots[0].cell
            for slot in slots:
                if slot.cell:
                    cells.append(self.blocks(slot.cell.blocks))
                elif is_label and slot.origin_row == len(rows) - 1:
                    cells.append([])
                else:
                    cells.append(rows[slot.origin_row or 0][slot.origin_col or 0])
        has_sections = any(isinstance(x, Heading) for row in rows[1:] for cell in row for x in cell)
        if has_sections or table.kind == "layout" or all(len(row) < 2 for row in rows):
            return list({id(x): x for row in rows for cell in row for x in cell}.values())
        return [Table([[flatten(cell) for cell in row] for row in rows])]


def _with_powers(text: str) -> str:
    joined = text.replace(formatting.LEVEL + formatting.RAISED, "")
    return _RAISED.sub(lambda found: notation.raised(found[1]), joined)


def _marker(kind: str, number: int) -> str:
    label = str(number)
    if kind.endswith("alpha"):
        label = chr(ord("a") + (number - 1) % 26) * min((number + 25) // 26, 9)
    elif kind.endswith("roman") and number < 40:
        units = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
        label = "x" * (number // 10) + units[number % 10]
    return "-" if kind == "bullet" else f"{label.upper() if kind.startswith('upper') else label}."
