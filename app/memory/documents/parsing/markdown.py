"""Reads Markdown. Text keeps its inline marks, which a model reads as well as plain words."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, html_block
from markdown_it.token import Token

from app.memory.documents.parsing import html
from app.memory.documents.parsing.blocks import Block, Code, Heading, Paragraph, Parsed, Table
from app.memory.documents.parsing.results import too_large

_MAX_NESTING = 100
_INLINE = MarkdownIt("commonmark", {"html": False})
# Link definitions stay as text, since they hold the addresses.
_BLOCKS = (
    MarkdownIt("commonmark", {"maxNesting": _MAX_NESTING})
    .enable("table")
    .disable(["inline", "reference"])
)
_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\n(.*?)\n(?:\1|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_FIELD = re.compile(r"([\w.-]+)[ \t]*[:=](?:\s+|$|(?=[\"']))(.*)")
_UNDER_FIELD = re.compile(r"[\s#\[\]]|- |$")
# Fields that a reader of the page would see.
_SHOWN = ("subtitle", "description", "summary", "abstract")
_ANCHOR = re.compile(r"\{#[\w-]+\}$")
_EMBEDDED_FILE = re.compile(r"data:[\w/+.-]{1,80};base64,[\w+/=]+")
_COMMENT_OUTSIDE_CODE = re.compile(r"(`[^`]*`)|<!--[^<>]*-->")
_TAG_OUTSIDE_CODE = re.compile(r"(`[^`]*`)|</?(?:a|b|i|em|br|img|span|small|code)\b[^<>]*>")
_SOFT_BREAK = re.compile(r"(?<!  )(?<!\\)\n")
_OPENING_TAG = re.compile(r"<(?:(?P<tag>[a-z][\w-]*)[^<>]*>?|!--|[?!])(?P<rest>.*)", re.IGNORECASE)
_OPEN_ENDED = ("p", "div", "li", "td", "th", "details", "summary", "blockquote", "center")
# Such a block runs to its closing mark, however far away that is.
_RAW_ENDS = {tag: f"</{tag}>" for tag in ("script", "style", "pre", "textarea")} | {"": "-->"}


def _html_block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A line that only speaks of a tag is text: "<script> tags are not allowed"."""
    at = state.bMarks[start] + state.tShift[start]
    if opening := _OPENING_TAG.match(state.src, at, state.eMarks[start]):
        tag, rest = (opening["tag"] or "").lower(), opening["rest"].lower()
        if (
            tag
            and re.match(r"\s*[^\s<]", rest)
            and f"</{tag}" not in rest
            and tag not in _OPEN_ENDED
        ):
            return False
        if (closing := _RAW_ENDS.get(tag)) and not _is_closed(state, at, closing):
            return False
    return html_block(state, start, end, silent)


def _is_closed(state: StateBlock, at: int, closing: str) -> bool:
    """By the next such mark, unless that is only mentioned, in backticks."""
    if state.env.get(closing, 0) <= at:
        found = state.src.find(closing, at)
        state.env[closing] = len(state.src) if found < 0 else found
    end: int = state.env[closing]
    return end < len(state.src) and state.src[end - 1] != "`"


_BLOCKS.block.ruler.at("html_block", _html_block, {"alt": ["paragraph", "reference", "blockquote"]})


def parse(text: str) -> Parsed:
    fields, body = _front_matter(text)
    shown = [Paragraph(fields[name]) for name in _SHOWN if name in fields]
    return Parsed([*shown, *_blocks(_BLOCKS.parse(body))], fields.get("title"))


def _front_matter(text: str) -> tuple[dict[str, str], str]:
    """Its top-level fields, in YAML or TOML, and the text after it."""
    if not (found := _FRONT_MATTER.match(text)):
        return {}, text
    fields: dict[str, str] = {}
    name = ""
    for line in found[2].split("\n"):
        if field := _FIELD.fullmatch(line):
            name = field[1].lower()
            fields.setdefault(name, field[2].lstrip(">|-"))
        elif not _UNDER_FIELD.match(line):
            return {}, text
        elif name and line.startswith(" "):
            fields[name] += " " + line.strip()
    if not fields:  # two rules, with a heading or a list between them
        return {}, text
    return {name: value.strip().strip("\"'") for name, value in fields.items()}, text[found.end() :]


def _blocks(tokens: list[Token]) -> Iterator[Block]:
    depth = quotes = 0
    marker = ""
    rows: list[list[str]] = []
    for at, token in enumerate(tokens):
        if token.level >= _MAX_NESTING - 1:  # the parser drops what lies deeper
            raise too_large("has lists or quotations nested too deeply")
        match token.type:
            case "bullet_list_open" | "bullet_list_close":
                depth += token.nesting
            case "ordered_list_open" | "ordered_list_close":
                depth += token.nesting
            case "blockquote_open" | "blockquote_close":
                quotes += token.nesting
            case "list_item_open":
                marker = f"{token.info}. " if token.info else "- "
            case "heading_open":
                yield Heading(int(token.tag[1]), _plain(tokens[at + 1].content))
            case "paragraph_open":
                text = _SOFT_BREAK.sub(" ", _visible(tokens[at + 1].content))
                indent = "  " * (depth - 1) + (marker or "  ") if depth else ""
                yield Paragraph("> " * quotes + indent + text, listed=bool(depth))
                marker = ""
            case "fence" | "code_block":
                yield Code(token.content, language="".join(token.info.split()[:1]))
            case "html_block":
                # A blank line cuts a table in two, and rows mean nothing outside one.
                opening = "<table>" if re.match(r"\s*<t[rdh]\b", token.content) else ""
                yield from html.parse(opening + token.content).blocks
            case "tr_open":
                rows.append([])
            case "th_open" | "td_open":
                rows[-1].append(_visible(tokens[at + 1].content))
            case "table_close":
                yield Table(rows)
                rows = []


def _visible(inline: str) -> str:
    return _EMBEDDED_FILE.sub("", _COMMENT_OUTSIDE_CODE.sub(r"\1", inline))


def _plain(inline: str) -> str:
    parts = (
        _INLINE.parseInline(_ANCHOR.sub("", _TAG_OUTSIDE_CODE.sub(r"\1", _visible(inline))))[
            0
        ].children
        or []
    )
    return "".join(" " if part.type.endswith("break") else part.content for part in parts)
