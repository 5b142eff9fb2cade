"""Writes into a page's text what it shows without words: powers, strokes, ticks and formulas."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from app.memory.documents.parsing import notation
from app.memory.documents.parsing.blocks import squeeze
from app.memory.documents.parsing.html.styles import styled

_STRUCK = re.compile(r"text-decoration(?:-line)?\s*:[^;]*line-through", re.IGNORECASE)
_RAISED = re.compile(r"vertical-align\s*:\s*super", re.IGNORECASE)
_FONT = re.compile(
    r"font-family\s*:\s*[\"']?(symbol|wingdings(?: 2)?)[\"']?\s*(?:[;,]|$)", re.IGNORECASE
)
# A class, or a picture's file name.
_ICON_NAME = r"(?:^|[\s#/]|\b(?:fa|bi|icon|mdi|lucide)-)(?:{})(?:-(?:circle|lg|fill))*(?=[\s.]|$)"
_ICONS = {
    "✓": re.compile(_ICON_NAME.format("check|checkmark|tick|yes")),
    "✗": re.compile(_ICON_NAME.format("times|xmark|x|cross|close|no")),
}
# How each MathML element writes its parts.
_FORMULAS = {
    "mfrac": " {}/{} ",
    "msup": "{}^{}",
    "msub": "{}_{}",
    "msubsup": "{}_{}^{}",
    "munderover": "{}_{}^{}",
    "mroot": "{}^(1/{})",
}


def write_out_marks(page: LexborHTMLParser) -> None:
    for formula in page.css("math"):
        formula.replace_with(_formula(formula))
    for field in page.css("input, select, img"):
        if shown := _value(field):
            field.replace_with(f" {shown} ")
    for holder in page.css("td, li, p"):
        icons = [x for x in holder.css("svg, i:empty, span:empty, img") if _holder(x) == holder]
        if not icons or holder.css_first(".sr-only, .visually-hidden"):
            continue
        is_alone = holder.tag == "td" and not holder.text(strip=True)
        for icon in icons:
            meaning = _meaning(icon)
            is_unknown = is_alone and not meaning and icon == icons[0] and icon.tag in ("svg", "i")
            icon.insert_before(f" {notation.UNREADABLE if is_unknown else meaning} ")
    for node in page.css("font[face], [style*=font-family]"):
        font = _FONT.search(node.attrs.sget("style") or f"font-family:{node.attrs.sget('face')}")
        if font:
            node.replace_with(notation.in_font(node.text(), font[1]))
    for node in page.css("sub"):
        node.replace_with(notation.lowered(node.text()))
    for node in {*page.css("sup"), *styled(page, _RAISED)}:
        node.replace_with(notation.raised(node.text()))
    for node in {*page.css("s, strike, .line-through"), *styled(page, _STRUCK)}:
        for text in [each for each in node.traverse(include_text=True) if each.is_text_node]:
            text.replace_with(notation.struck((text.text_content or "").replace("~~", "")))


def _formula(node: LexborNode) -> str:
    if not (parts := [_formula(each) for each in node.iter() if "annotation" not in str(each.tag)]):
        return node.text(strip=True)
    layout = _FORMULAS.get(node.tag or "", "")
    if layout.count("{}") == len(parts):
        return layout.format(*(x if re.fullmatch(r"[−-]?[\w.]+", x) else f"({x})" for x in parts))
    if node.tag == "mfenced":
        return f"({', '.join(parts)})"
    joined = (" " if node.tag in ("mtable", "mtr") else "").join(parts)
    return f"√({joined})" if node.tag == "msqrt" else joined


def _value(field: LexborNode) -> str:
    kind = field.attrs.sget("type").lower()
    if field.tag == "select":
        return ", ".join(option.text() for option in field.css("option[selected]"))
    if kind in ("checkbox", "radio") and "hidden" not in field.attrs:
        return notation.TICKED if "checked" in field.attrs else notation.UNTICKED
    if field.tag == "img":
        return squeeze(field.attrs.sget("alt")) * (field.attrs.get("aria-hidden") != "true")
    return field.attrs.sget("value") if kind in ("", "text", "number", "date") else ""


def _holder(icon: LexborNode) -> LexborNode | None:
    """Its cell, list item or paragraph. An icon in a link or a button only adorns that."""
    outer = icon.parent
    while outer and outer.tag not in ("td", "li", "p", "a", "button"):
        outer = outer.parent
    return outer


def _meaning(icon: LexborNode) -> str:
    """Its label, or the tick or cross that its name stands for."""
    title = icon.css_first("title")
    if label := icon.attrs.sget("aria-label") or (
        title.text() if title else icon.attrs.sget("title")
    ):
        return label
    names = " ".join(x.attrs.sget(name) for x in icon.css("*") for name in ("class", "href", "src"))
    return next((sign for sign, pattern in _ICONS.items() if pattern.search(names)), "")
