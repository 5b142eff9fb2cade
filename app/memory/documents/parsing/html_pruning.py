"""Takes out of a page what is not its text: scripts, navigation and hidden matter."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

_NOT_TEXT = (
    "script, style, noscript, template, svg, canvas, iframe, object, video, audio, select, "
    "datalist, del, rp, annotation, dialog:not([open])"
)
_NAVIGATION = (
    "nav, [role=navigation], [role=search], [role=contentinfo], [role=menu], [role=menubar], "
    ".nav, .navbar, .navigation, .navheader, .navfooter, .breadcrumb, .breadcrumbs, .toc, #toc, "
    ".sphinxsidebar, .headerlink, .skip-link, .mw-editsection, .linenos, .cookie-banner"
)
_MARKED_HIDDEN = (
    "[hidden]:not([hidden=until-found]), [aria-hidden=true], .sr-only, .visually-hidden"
)
_AROUND_THE_TEXT = "header, footer, aside, [role=banner], #footer, .footer"
_PAGE_TURNS = "a[rel=next], a[rel=prev], a[rel=previous], a[rel=up]"
_HIDING = re.compile(r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE)
_CSS_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_SIMPLE_SELECTOR = re.compile(r"(?:[a-z][a-z0-9]*)?[.#][A-Za-z_][\w-]*", re.ASCII)
_ELSEWHERE = re.compile(r"[a-z][\w+.-]*:|//", re.IGNORECASE)
_LETTER = re.compile(r"[^\W\d_]")


def content_of(page: LexborHTMLParser) -> LexborNode | None:
    if not (body := page.body):
        return None
    _remove(_hidden(page, body))
    _remove(body.css(_NOT_TEXT))
    _remove([node for node in body.css(_NAVIGATION) if not node.css_first("main, article, h1")])
    _remove([button for button in body.css("button") if not _opens_a_section(button)])
    mains = body.css("main, [role=main]")
    content = mains[0] if len(mains) == 1 and mains[0].text(strip=True) else body
    _remove([node for node in content.css(_AROUND_THE_TEXT) if _frames_the_page(node)])
    _remove([node for node in content.css("ul, ol, dl") if _link_share(node) > 0.9])
    bars = {link.parent for link in content.css(_PAGE_TURNS) if link.parent}
    _remove([bar for bar in bars if _link_share(bar) > 0.4])
    return content


def _remove(nodes: list[LexborNode]) -> None:
    for node in nodes:
        if node.tag not in ("html", "body", "main"):
            node.decompose(recursive=False)


def _hidden(page: LexborHTMLParser, body: LexborNode) -> list[LexborNode]:
    """But not a tab or a folded answer, which a click would show."""
    hidden = body.css(_MARKED_HIDDEN)
    hidden += [node for node in body.css("[style]") if _HIDING.search(node.attrs.sget("style"))]
    selectors = {each for style in page.css("style") for each in _hiding_selectors(style.text())}
    if selectors:
        hidden += body.css(", ".join(selectors))
    controls = body.css("[aria-controls]")
    folded = {name for control in controls for name in control.attrs.sget("aria-controls").split()}
    return [
        node for node in hidden if node.id not in folded and node.attrs.get("role") != "tabpanel"
    ]


def _hiding_selectors(css: str) -> set[str]:
    """Classes and ids that a rule hides, and that no other rule shows in some state."""
    hiding, showing = set[str](), set[str]()
    for selectors, declarations, is_nested in _rules(css):
        if not _HIDING.search(declarations):
            if "display" in declarations or "visibility" in declarations:
                showing.update(re.findall(r"[.#][\w-]+", selectors))
        elif not is_nested:
            hiding.update(filter(_SIMPLE_SELECTOR.fullmatch, map(str.strip, selectors.split(","))))
    return {each for each in hiding if each.lstrip("abcdefghijklmnopqrstuvwxyz") not in showing}


def _rules(css: str) -> Iterator[tuple[str, str, bool]]:
    """Selectors, declarations, and whether they lie in another block, such as `@media print`."""
    depth = 0
    for rule in _CSS_COMMENT.sub("", css).split("}"):
        *openings, declarations = rule.split("{")
        depth = max(0, depth + len(openings) - 1)
        if openings:
            yield openings[-1].rpartition(";")[2], declarations, depth > 0


def _opens_a_section(button: LexborNode) -> bool:
    in_heading = button.parent and re.fullmatch("h[1-6]|dt", button.parent.tag or "")
    return bool(in_heading) or "aria-controls" in button.attrs


def _frames_the_page(node: LexborNode) -> bool:
    """Whether it is the site's header, footer or sidebar, and not one within the text."""
    if node.css_first("h1, main, article"):
        return False
    if node.tag == "aside":
        return _link_share(node) > 0.5
    outer = node.parent
    while outer and outer.tag not in ("article", "section", "main", "blockquote", "figure"):
        outer = outer.parent
    return outer is None and not (node.tag == "header" and node.css_first("h2, h3"))


def _link_share(node: LexborNode) -> float:
    """The share of its letters that are in links within the site, if it has two or more."""
    links = [link for link in node.css("a[href]") if not _ELSEWHERE.match(link.attrs.sget("href"))]
    if len(links) < 2:
        return 0
    return sum(map(_letters, links)) / max(1, _letters(node))


def _letters(node: LexborNode) -> int:
    return len(_LETTER.findall(node.text()))
