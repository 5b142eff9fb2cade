"""Makes a DOCX's text say what Word shows, where anydoc would read it otherwise."""

import re
from collections import Counter
from collections.abc import Iterator

from lxml import etree

from app.memory.documents.parsing import notation
from app.memory.documents.parsing.blocks import ADMONITION
from app.memory.documents.parsing.office.formatting import marked
from app.memory.documents.parsing.office.package import Element, Package, attribute, is_on

# These open the text of a line of code, and of the document's title.
CODE, TITLE = "\ufdd2", "\ufdd3"

_TEXT_PARTS = r"word/(?:document\d*|footnotes|endnotes)\.xml"
_TICK_BULLETS = frozenset("☑☒✗✘\uf0fb\uf0fd\uf0fe")
_MAX_HEADING_CHARS = 100


class WordText:
    def __init__(self, package: Package) -> None:
        self._package = package
        self._styles: dict[str, Element] = {}
        self._defaults: list[Element] = []
        for root in package.trees(r"word/styles\d*\.xml"):
            self._styles = {attribute(each, "styleId"): each for each in root.iter("{*}style")}
            self._defaults = root.findall("{*}docDefaults/{*}rPrDefault")
            for style in self._styles.values():  # Word opens one that is based on itself
                if style in self._lineage(style.find("{*}basedOn")):
                    etree.strip_elements(style, "{*}basedOn")

    def mark(self) -> None:
        for root in self._package.trees(_TEXT_PARTS):
            for element in list(self._unshown(root)):
                element.tag = "unshown"
            etree.strip_elements(root, "unshown", "{*}rt", "{*}rubyPr")
            for ruby in list(root.iterfind(".//{*}r/{*}ruby/..")):
                ruby.tag = "wrapper"
            etree.strip_tags(root, "wrapper", "{*}ruby", "{*}rubyBase")
            for run in list(root.iter(f"{_namespace(root)}r")):
                self._mark_run(run)
            self._mark_paragraphs(root)
            codes = [
                each.text or attribute(each, "instr")
                for each in root.iter("{*}instrText", "{*}fldSimple")
            ]
            if any(re.match(r"\s*(?:SYMBOL|EQ)\b", code) for code in codes):
                self._package.warn("Symbols or equations that are field codes were not read.")
        for root in self._package.trees(r"word/numbering\.xml"):
            if any(attribute(each) in _TICK_BULLETS for each in root.iter("{*}lvlText")):
                self._package.warn(
                    "Bullets that are ticked or crossed boxes were read as plain ones."
                )

    def _unshown(self, root: Element) -> Iterator[Element]:
        """Hidden text, deleted rows and the table of contents."""
        yield from (run for run in root.iter("{*}r") if is_on(self._property(run, "vanish")))
        yield from root.iterfind(".//{*}tr/{*}trPr/{*}del/../..")
        yield from (p for p in root.iter("{*}p") if re.match(r"toc |tochead", self._style_name(p)))

    def _mark_run(self, run: Element) -> None:
        font = attribute(self._property(run, "rFonts"), "ascii")
        place = attribute(self._property(run, "vertAlign"))
        # Text can also be raised by hand, in half points.
        shift = attribute(self._property(run, "position"))
        is_raised = place == "superscript" or (shift.isdecimal() and int(shift[:4]) >= 5)
        for child in list(run):
            if (text := _text_of(child, font)) is not None:
                text = notation.lowered(text) if place == "subscript" else text
                _new_text(run, child).text = marked(text, raised=is_raised)
                if not child.tag.endswith("}fldChar"):
                    run.remove(child)

    def _mark_paragraphs(self, root: Element) -> None:
        """Code, the title and, if no style makes any, headings that are only large or bold."""
        chars_by_size: Counter[int] = Counter()
        short: list[tuple[Element, int, bool]] = []
        has_headings = False
        for paragraph in root.iter("{*}p"):
            if not (texts := paragraph.findall(f".//{_namespace(root)}t")):
                continue
            runs = [run for each in texts if (run := each.getparent()) is not None]
            fonts = (attribute(self._property(run, "rFonts"), "ascii") for run in runs)
            size = attribute(self._property(runs[0], "sz"))
            words = "".join(each.text or "" for each in texts).strip()
            chars_by_size[points := int(size) if size.isdecimal() else 20] += len(words)
            if (name := self._style_name(paragraph)) == "title":
                texts[0].text = TITLE + (texts[0].text or "")
            elif name.startswith("heading ") or re.match(
                "[0-8]", attribute(self._property(paragraph, "outlineLvl"))
            ):
                has_headings = True
            elif self._property(paragraph, "numPr") is not None:
                continue
            elif all(map(notation.is_monospaced, fonts)):
                texts[0].text = CODE + (texts[0].text or "")
            elif _may_be_heading(paragraph, words):
                short.append((paragraph, points, all(is_on(self._property(x, "b")) for x in runs)))
        usual = max(chars_by_size, key=chars_by_size.__getitem__, default=0)
        found = [
            (p, (size, bold))
            for p, size, bold in short
            if size > usual * 1.15 or (bold and size >= usual)
        ]
        looks = sorted({look for _, look in found}, reverse=True)
        for paragraph, look in found * (not has_headings):
            _set_outline_level(paragraph, min(looks.index(look), 5))

    def _property(self, element: Element, name: str) -> Element | None:
        """A run's or a paragraph's own, or else the one that it inherits from a style."""
        paragraph = (
            next(element.iterancestors("{*}p"), element) if element.tag.endswith("}r") else element
        )
        holders = [
            element,
            *self._lineage(element.find("{*}rPr/{*}rStyle")),
            *self._lineage(paragraph.find("{*}pPr/{*}pStyle")),
            *self._defaults,
        ]
        found = (holder.find(f"*/{{*}}{name}") for holder in holders)
        return next((each for each in found if each is not None), None)

    def _lineage(self, reference: Element | None) -> list[Element]:
        styles: list[Element] = []
        while (style := self._styles.get(attribute(reference))) is not None and style not in styles:
            styles.append(style)
            reference = style.find("{*}basedOn")
        return styles

    def _style_name(self, paragraph: Element) -> str:
        style = self._styles.get(style_id := attribute(paragraph.find("{*}pPr/{*}pStyle")))
        return (style_id if style is None else attribute(style.find("{*}name"))).lower()


def _text_of(child: Element, font: str) -> str | None:
    """What a part of a run shows, if that is text."""
    match str(child.tag).rpartition("}")[2]:
        case "t":
            return notation.in_font(child.text or "", font)
        case "noBreakHyphen":
            return "-"
        case "sym" if re.fullmatch(r"[\da-fA-F]{2,4}", code := attribute(child, "char")):
            return notation.in_font(chr(int(code, 16)), attribute(child, "font"))
        case "fldChar" if (box := child.find("{*}ffData/{*}checkBox")) is not None:
            state = [*box.iter("{*}checked"), *box.iter("{*}default"), None][0]
            return notation.TICKED if is_on(state) else notation.UNTICKED
        case "fldChar" if entries := child.findall("{*}ffData/{*}ddList/{*}listEntry"):
            chosen = attribute(child.find("{*}ffData/{*}ddList/{*}result")) or "0"
            return "".join(attribute(each) for at, each in enumerate(entries) if str(at) == chosen)
    return None


def _new_text(run: Element, before: Element) -> Element:
    text = run.makeelement(f"{_namespace(run)}t")
    text.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
    before.addprevious(text)
    return text


def _may_be_heading(paragraph: Element, words: str) -> bool:
    is_in_table = next(paragraph.iterancestors("{*}tc"), None) is not None
    is_label = 0 < len(words) <= _MAX_HEADING_CHARS and words[-1] not in ".,;!"
    return is_label and not is_in_table and not ADMONITION.fullmatch(words)


def _set_outline_level(paragraph: Element, level: int) -> None:
    namespace = _namespace(paragraph)
    if (properties := paragraph.find("{*}pPr")) is None:
        paragraph.insert(0, properties := paragraph.makeelement(f"{namespace}pPr"))
    etree.SubElement(properties, f"{namespace}outlineLvl", {f"{namespace}val": str(level)})


def _namespace(element: Element) -> str:
    return element.tag[: element.tag.find("}") + 1]
