"""Takes out of a page what is not its text: scripts, navigation and hidden matter."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from app.memory.documents.parsing.html.styles import styled

_NOT_TEXT = (
    "script, style, noscript, template, svg, canvas, iframe, object, video, audio, select, "
    "datalist, del, rp, rt, annotation, dialog:not([open])"
)
_NAVIGATION = (
    "nav, [role=navigation], [role=search], [role=contentinfo], [role=menu], [role=menubar], "
    ".nav, .navbar, .navigation, .navheader, .navfooter, .breadcrumb, .breadcrumbs, .toc, #toc, "
    ".sphinxsidebar, .headerlink, .skip-link, .mw-editsection, .linenos, .cookie-banner"
)
_MARKED_HIDDEN = "[hidden]:not([hidden=until-found])"
# These repeat, for a screen reader or for the eye, what the page also has in another form.
_REPEATED = "[aria-hidden=true], a .sr-only, a .visually-hidden"
_AROUND_THE_TEXT = "header, footer, aside, [role=banner], #footer, .footer"
_PAGE_TURNS = "a[rel=next], a[rel=prev], a[rel=previous], a[rel=up]"
_HIDING = re.compile(r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE)
_TOGGLE = "button, summary, label, dt, [onclick], [role=button], [aria-expanded], a[href^='#']"
_ELSEWHERE = re.compile(r"[a-z][\w+.-]*:|//", re.IGNORECASE)
_REPEATED_CHARS = 60
_LETTERS_WORTH_A_WARNING = 10
_LETTER = re.compile(r"[^\W_]")


def content_of(page: LexborHTMLParser) -> tuple[LexborNode | None, list[str]]:
    """Also returns warnings."""
    if not (body := page.body):
        return None, []
    hidden = _hidden(page, body)
    _remove(body.css(_NOT_TEXT))
    _remove([node for node in body.css(_NAVIGATION) if not node.css_first("main, article, h1")])
    _remove([node for node in body.css(_REPEATED) if _is_repeated(node)])
    _remove([button for button in body.css("button") if not _opens_a_section(button)])
    mains = body.css("main, [role=main]")
    content = mains[0] if len(mains) == 1 and mains[0].text(strip=True) else body
    _remove([node for node in content.css(_AROUND_THE_TEXT) if _frames_the_page(node)])
    _remove([node for node in content.css("ul, ol, dl") if _is_menu(node)])
    bars = {link.parent for link in content.css(_PAGE_TURNS) if link.parent}
    _remove([bar for bar in bars if _link_share(bar) > 0.4])
    letters = _letters(content)
    _remove(hidden)
    is_much = letters - _letters(content) > _LETTERS_WORTH_A_WARNING
    return content, ["Text that the page hides was not read."] * is_much


def _remove(nodes: list[LexborNode]) -> None:
    for node in nodes:
        if node.tag not in ("html", "body", "main"):
            node.decompose(recursive=False)


def _hidden(page: LexborHTMLParser, body: LexborNode) -> list[LexborNode]:
    """But not a tab or a folded answer, which a click would show."""
    hidden = body.css(_MARKED_HIDDEN) + styled(page, _HIDING, undone_by=("display", "visibility"))
    controls = body.css("[aria-controls]")
    folded = {name for control in controls for name in control.attrs.sget("aria-controls").split()}
    return [node for node in hidden if node.id not in folded and not _is_panel(node)]


def _is_panel(node: LexborNode) -> bool:
    """Or a formula, which pages hide beside a picture of it."""
    names = f"{node.attrs.sget('class')} {node.attrs.sget('role')}"
    if re.search(r"panel|pane\b|answer|accordion|collaps|\btab|math", names):
        return True
    before = _element_before(node)
    return before is not None and (
        before.css_matches(_TOGGLE) or before.text(strip=True).endswith(("?", "\uff1f"))
    )


def _element_before(node: LexborNode) -> LexborNode | None:
    before = node.prev
    while before and not before.is_element_node:
        before = before.prev
    return before


def _is_repeated(node: LexborNode) -> bool:
    """A lone sign such as a tick is not, nor is a cell's only text, a panel or a long stretch."""
    text = node.text(strip=True)
    is_sign = not _letters(node) and text not in ("#", "¶", "§")
    fills_a_cell = node.parent and node.parent.tag == "td" and node.parent.text(strip=True) == text
    is_long = len(text) > _REPEATED_CHARS and "katex" not in node.attrs.sget("class")
    return not (is_sign or fills_a_cell or is_long or _is_panel(node))


def _opens_a_section(button: LexborNode) -> bool:
    """Or else it only does something, as "Copy" does."""
    in_text = button.parent and re.fullmatch("h[1-6]|dt|p", button.parent.tag or "")
    words = button.text().split()
    is_question = len(words) > 3 or "".join(words).endswith(("?", "\uff1f"))
    opens = {"aria-controls", "aria-expanded"}.intersection(button.attributes)
    names = f"{button.attrs.sget('class')} {button.parent and button.parent.attrs.sget('class')}"
    return bool(in_text or is_question or opens or re.search("faq|accordion|question|tab", names))


def _is_menu(links: LexborNode) -> bool:
    """A list of links within the site, unless the text leads into it: "These are excluded:"."""
    if _link_share(links) <= 0.9:
        return False
    earlier = links.prev
    while earlier and not earlier.text(strip=True):
        earlier = earlier.prev
    lead_in = earlier.text(strip=True)[-100:] if earlier else ""
    if lead_in.endswith(":") and not re.search(r"contents|on this page", lead_in, re.IGNORECASE):
        return False
    is_contents = 2 * len(links.css("a[href*='#']")) > len(links.css("a"))
    before = _element_before(links) or (links.parent and _element_before(links.parent))
    is_in_cell = links.parent and links.parent.tag == "td"
    return is_contents or not (
        is_in_cell or (before and re.fullmatch("p|h[1-6]|strong|b", before.tag or ""))
    )


def _frames_the_page(node: LexborNode) -> bool:
    """Whether it is the site's header, footer or sidebar, and not one within the text."""
    if node.css_first("h1, main, article"):
        return False
    # A card's own header has its name, and its footer its price.
    is_in_card = node.parent and re.search(
        "card|plan|pric|product", node.parent.attrs.sget("class")
    )
    if is_in_card or node.tag in ("tr", "td", "tfoot"):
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
