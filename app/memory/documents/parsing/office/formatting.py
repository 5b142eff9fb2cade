"""Writes raised, struck and symbol text out, in the formats other than DOCX."""

import re
from collections.abc import Callable

from app.memory.documents.parsing import notation
from app.memory.documents.parsing.office.package import Element, Package, attribute, is_on

# These go around raised text, which may be in several runs. Unicode keeps them for such uses.
RAISED, LEVEL = "\ufdd0", "\ufdd1"

# Where raised text starts: after `\super` and any other formatting.
_RTF_RAISED = re.compile(
    rb"\\(?:super|up[1-9]\d*)(?![a-z\d]) ?"
    rb"(?>(?:[\s{]|\\(?!nosupersub|plain|u\d)[a-z]+(?:-?\d+)? ?)*)"
    rb"(?=[\d+-]|\\u8722)"
)
# A part of a spreadsheet's number format, which may be quoted, escaped or in brackets.
_FORMAT_PART = re.compile(r'"[^"]*"|[\\_*].|\[[^\[\]]*\]|.')
# Padding and colours. `[$€-407]` is a currency's sign.
_UNSEEN = re.compile(r"[_*]|\[(?!\$)")
_RTF_SYMBOL_FONT = re.compile(rb"\\f(\d+)\\[^;]{0,120}(?:Symbol|dings ?\d?);")


def marked(text: str | None, font: str = "", *, raised: bool = False, struck: bool = False) -> str:
    text = notation.in_font(text or "", font)
    text = RAISED + text + LEVEL if raised else text
    return notation.struck(text) if struck else text


def _mark_slides(package: Package) -> None:
    for root in package.trees(r"ppt/(?:slides|notesSlides)/[^/]+\.xml"):
        for text in root.iterfind(".//{*}r/{*}t"):
            # The font for symbols applies only to the private range.
            is_private = re.search("[\uf020-\uf0ff]", text.text or "")
            font = attribute(
                text.find(f"../{{*}}rPr/{{*}}{'sym' if is_private else 'latin'}"), "typeface"
            )
            shift = attribute(text.find("../{*}rPr"), "baseline")
            text.text = marked(text.text, font, raised=bool(re.match("[1-9]", shift)))


def _mark_sheets(package: Package) -> None:
    for root in package.trees(r"xl/(?:sharedStrings|worksheets/[^/]+)\.xml"):
        for text in root.iterfind(".//{*}r/{*}t"):
            text.text = marked(
                text.text,
                attribute(text.find("../{*}rPr/{*}rFont")),
                raised=attribute(text.find("../{*}rPr/{*}vertAlign")) == "superscript",
                struck=is_on(text.find("../{*}rPr/{*}strike")),
            )
        if root.xpath(
            "//*[*[local-name() = 'f'] and not(*[local-name() = 'v'] != '') and not(@t)]"
        ):
            package.warn("Formulas that were saved without their values were not read.")
    for root in package.trees(r"xl/styles\.xml"):
        for each in root.iter("{*}numFmt"):
            each.set("formatCode", _with_minus_sign(attribute(each, "formatCode")))
        if any(map(is_on, root.iterfind("{*}fonts/*/{*}strike"))):
            package.warn("Cells that are struck through were read like any others.")
        if any(
            notation.in_font("a", attribute(x)) != "a" for x in root.iterfind("{*}fonts/*/{*}name")
        ):
            package.warn("Cells in a font of symbols, such as ticks, were read as letters.")


def _with_minus_sign(number_format: str) -> str:
    """A format such as `0.00;[Red]0.00` shows a negative number by its colour alone."""
    sections: list[list[str]] = [[]]
    for part in _FORMAT_PART.findall(number_format):
        if part == ";":
            sections.append([])
        else:
            sections[-1].append(part)
    # With a condition such as `[>100]`, the second section is not the one for negative numbers.
    if len(sections) < 2 or re.search(r"\[[<>=]", number_format):
        return number_format
    positive, negative = ([x for x in each if not _UNSEEN.match(x)] for each in sections[:2])
    is_signed = any("-" in part for part in negative if part[0] != "[")
    is_marked = not set("".join(negative)) <= set("".join(positive) + '0#?., "\\')
    if negative and not (is_signed or is_marked):
        sections[1].insert(sections[1].index(negative[0]), "-")
    return ";".join(map("".join, sections))


def _mark_odt(package: Package) -> None:
    styles = {
        attribute(style, "name"): style
        for root in package.trees(r"(?:styles|content)\.xml")
        for style in root.iter("{*}style")
    }

    def look(span: Element, name: str) -> str:
        own = styles.get(attribute(span, "style-name"))
        lineage = (own, styles.get(attribute(own, "parent-style-name")))
        values = (attribute(x.find("{*}text-properties"), name) for x in lineage if x is not None)
        return next(filter(None, values), "")

    for root in package.trees(r"content\.xml"):
        for span in root.iter("{*}span"):
            outer = [span, *span.iterancestors("{*}span")]
            is_raised = any(re.match("super|[1-9]", look(each, "text-position")) for each in outer)
            span.text = marked(span.text, look(span, "font-name"), raised=is_raised)
        if root.find(".//{*}checkbox") is not None:
            package.warn("Its tick boxes were not read.")


MARKERS: dict[str, Callable[[Package], None]] = {
    "pptx": _mark_slides,
    "xlsx": _mark_sheets,
    "odt": _mark_odt,
}


def mark_rtf(body: bytes) -> tuple[bytes, list[str]]:
    """Also returns warnings. Text that is deleted or hidden is shown as struck."""
    fonts = _RTF_SYMBOL_FONT.findall(body)[:8]
    # Word's bullets are in the Symbol font too, but they are no letters.
    in_symbols = (
        rb"|\\f%b\b ?(?>(?:\\(?!u-)[a-z]+\d* ?)*)" % each
        + rb"(?:[a-zA-Z+-][^;{}\\]*[}\\]|\\'(?!b7)|\\u-)"
        for each in fonts
    )
    unread = {
        rb"SYMBOL \d" + b"".join(in_symbols): "Text in a font of symbols, such as µ, was misread.",
        rb"FORMCHECKBOX": "Its tick boxes were not read.",
    }
    warnings = [warning for pattern, warning in unread.items() if re.search(pattern, body)]
    body = re.sub(rb"(?<!\\)\\(?:deleted|v)(?![a-z])", rb"\\strike", body)
    return _RTF_RAISED.sub(rb"\g<0>^", body), warnings
