"""Reads Markdown. Text keeps its inline marks, which a model reads as well as plain words."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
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
_TAG_OUTSIDE_CODE = re.compile(r"(`[^`]*`)|</?(?:a|b|i|em|br|img|span|small|sup|code)\b[^<>]*>")
_SOFT_BREAK = re.compile(r"(?<!  )(?<!\\)\n")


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
                yield from html.parse(token.content).blocks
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
