"""Writes into a page's text what it shows without words: powers, strokes, ticks and formulas."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from app.memory.documents.parsing import notation
from app.memory.documents.parsing.blocks import squeeze
from app.memory.documents.parsing.html.styles import styled

_STRUCK = re.compile(r"text-decoration(?:-line)?\s*:[^;]*line-through", re.IGNORECASE)
_RAISED = re.compile(r"vertical-align\s*:\s*super", re.IGNORECASE)
_ICONS = {
    "✓": re.compile(r"(?<![a-z])(?:check(?:mark)?|tick|yes)\b"),
    "✗": re.compile(r"(?<![a-z])(?:times|xmark|cross|close|no)\b|-x\b"),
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
    for icon in page.css(":is(td, li) :is(svg, i, span)"):
        if not (icon.tag != "svg" and (icon.text(strip=True) or icon.child)):
            icon.insert_before(f" {_meaning(icon)} ")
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


def _meaning(icon: LexborNode) -> str:
    """Of one in a table or a list, where it often stands for yes or no."""
    if icon.parent is None or icon.parent.tag in ("a", "button"):
        return ""
    title = icon.css_first("title")
    if label := icon.attrs.sget("aria-label") or (
        title.text() if title else icon.attrs.sget("title")
    ):
        return label
    is_alone = not icon.parent.text(strip=True)
    if not is_alone and icon.parent.css_first(".sr-only, .visually-hidden"):
        return ""
    names = " ".join(
        each.attrs.sget("class") + " " + each.attrs.sget("href") for each in icon.css("*")
    )
    signs = (sign for sign, pattern in _ICONS.items() if pattern.search(names))
    is_unknown = (
        is_alone and icon.parent.tag == "td" and (icon.tag == "svg" or "class" in icon.attrs)
    )
    return next(signs, notation.UNREADABLE * is_unknown)
