"""Writes as plain text what a page shows by position, a stroke or a font of symbols."""

import re

UNREADABLE = "\ufffd"
TICKED, UNTICKED = "☒", "☐"

_ORDINAL = re.compile(r"st|nd|rd|th|[eoa]|er|re|ème|TM")
_MONOSPACED = re.compile(
    r"mono(?!type)|courier|consol|menlo|monaco|typewriter|code(?:pro|\b)|nimbusmon|"
    r"(?:cm|cms|cmsl|cmi|sf|ec|lm|tx|t1x)tt",
    re.IGNORECASE,
)
_SYMBOL_FONT = re.compile(r"(?:\w+\+)?(symbol|wingdings(?: ?2)?)(?: ?mt|-regular|\d)?|.*dings.*")
# What each font draws for a code.
_GLYPHS = {
    "symbol": dict(enumerate(" !∀#∃%&∋()∗+,−./0123456789:;<=>?", 0x20))
    | dict(enumerate("≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλµνοπθρστυϖωξψζ{|}∼", 0x40))
    | dict(enumerate("€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…", 0xA0))
    | dict(enumerate("⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑", 0xC4)),
    "wingdings": dict(zip(" lnopqrx§¨Øàèûüýþ".encode("latin-1"), " ●■☐☐☐☐☒▪☐➢→→✗✓☒☑", strict=True)),
    "wingdings2": dict(zip(b" OPQRST\xa3", " ✗✓☒☑☒☒☐", strict=True)),
}


def raised(text: str) -> str:
    """So that 10³ does not become 103, nor a footnote's mark part of a number."""
    shown = text.strip()
    if not re.match(r"[\w+−–-]|[.(]\w", shown) or _ORDINAL.fullmatch(shown):
        return text
    return text.replace(shown, f"^({shown})" if re.match(r"[^(].*[-+−/]", shown) else f"^{shown}")


def lowered(text: str) -> str:
    """So that 101₂ does not become 1012."""
    return text.translate(str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"))


def struck(text: str) -> str:
    return text.replace(shown, f"~~{shown}~~") if (shown := text.strip()) else text


def in_font(text: str, font: str) -> str:
    """What the text looks like in that font: an "m" in Symbol is "µ"."""
    if not (found := _SYMBOL_FONT.fullmatch(font.lower())):
        return text
    glyphs = _GLYPHS.get((found[1] or "").replace(" ", ""), {})
    # Programs give such a code as it is, or in the private range from U+F000.
    return re.sub("[!-\xff\uf020-\uf0ff]", lambda c: glyphs.get(ord(c[0]) % 256, UNREADABLE), text)


def is_monospaced(font: str) -> bool:
    return bool(_MONOSPACED.search(font))
