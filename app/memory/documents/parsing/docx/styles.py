"""Formatting, as it is inherited from styles."""

import re
from dataclasses import dataclass, replace
from functools import cache

from app.memory.documents.parsing.docx.package import Element, W, child, number, switch, value
from app.memory.documents.parsing.fonts import is_monospaced

# A built-in style is stored under its English name, whatever Word's language.
_HEADING = re.compile(r"heading ?([1-9])")
_CONTENTS = re.compile(r"toc ?(?:\d|heading)|contents (?:\d|heading)|table of figures")
_CODE = re.compile(r"(?:source )?code(?: block)?|(?:html )?preformatted(?: text)?")
_BODY_TEXT = 9


@dataclass(frozen=True, slots=True)
class Formatting:
    name: str = ""
    outline_level: int = _BODY_TEXT
    list_id: str | None = None
    list_level: int | None = None
    half_points: int = 20
    bold: bool = False
    hidden: bool = False
    struck: bool = False
    raised: bool = False
    monospaced: bool = False

    @property
    def heading_level(self) -> int | None:
        return self.outline_level + 1 if self.outline_level < _BODY_TEXT else None

    @property
    def is_contents(self) -> bool:
        return bool(_CONTENTS.fullmatch(self.name))

    def with_paragraph(self, properties: Element | None) -> "Formatting":
        return self._with(
            outline_level=number(properties, "outlineLvl"),
            list_id=value(properties, "numPr", "numId"),
            list_level=number(properties, "numPr", "ilvl"),
        )

    def with_run(self, properties: Element | None) -> "Formatting":
        if properties is None:
            return self
        fonts = child(properties, "rFonts")
        font = None if fonts is None else fonts.get(W + "ascii")
        position = value(properties, "vertAlign")
        return self._with(
            half_points=number(properties, "sz"),
            bold=switch(properties, "b"),
            hidden=switch(properties, "vanish"),
            struck=switch(properties, "strike"),
            raised=position and position == "superscript",
            monospaced=font and is_monospaced(font),
        )

    def _with(self, **changes: object) -> "Formatting":
        stated = {name: change for name, change in changes.items() if change is not None}
        return replace(self, **stated) if stated else self  # type: ignore[arg-type]


class Styles:
    def __init__(self, root: Element | None) -> None:
        styles = [] if root is None else list(root.iterchildren(W + "style"))
        self._by_id = {style.get(W + "styleId"): style for style in styles}
        defaults = (
            style.get(W + "styleId")
            for style in styles
            if style.get(W + "type") == "paragraph" and style.get(W + "default") in ("1", "true")
        )
        self._default_id = next(defaults, None)
        self._base = Formatting().with_run(child(root, "docDefaults", "rPrDefault", "rPr"))
        self._styled = cache(self._apply)

    def of_paragraph(self, paragraph: Element) -> Formatting:
        properties = child(paragraph, "pPr")
        style_id = value(properties, "pStyle") or self._default_id
        return self._styled(self._base, style_id).with_paragraph(properties)

    def of_run(self, run: Element, paragraph: Formatting) -> Formatting:
        properties = child(run, "rPr")
        style_id = value(properties, "rStyle")
        return (self._styled(paragraph, style_id) if style_id else paragraph).with_run(properties)

    def _apply(self, formatting: Formatting, style_id: str | None) -> Formatting:
        lineage: list[str] = []
        while style_id and style_id not in lineage:
            lineage.append(style_id)
            style_id = value(self._by_id.get(style_id), "basedOn")
        for each in reversed(lineage):
            style = self._by_id.get(each)
            name = (value(style, "name") or each).lower()
            formatting = replace(formatting, name=name)
            if heading := _HEADING.fullmatch(name):
                formatting = replace(formatting, outline_level=int(heading[1]) - 1)
            formatting = formatting.with_paragraph(child(style, "pPr")).with_run(
                child(style, "rPr")
            )
            if _CODE.fullmatch(name):
                formatting = replace(formatting, monospaced=True)
        return formatting
