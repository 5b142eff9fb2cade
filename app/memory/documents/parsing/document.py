"""From a file's bytes to its passages."""

import io
import re
from importlib import import_module

from app.memory.documents.parsing import formats
from app.memory.documents.parsing.blocks import Heading, Parsed
from app.memory.documents.parsing.chunking import as_heading, passages_of
from app.memory.documents.parsing.limits import MAX_CHARS, MAX_PASSAGES
from app.memory.documents.parsing.results import (
    ReadDocument,
    ReadPassage,
    Refusal,
    too_large,
    too_long,
)
from app.text.cleaning import clean_text
from app.text.decoding import binary_type, open_text

_LINE_END = re.compile(r"\r\n?")
_IN_PAGE = re.compile(rb"<meta[^<>]*charset\s*=\s*[\"']?([\w-]+)", re.IGNORECASE)
# Programs give these by default, whatever the bytes are.
_SAYS_NOTHING = re.compile(r"|(?:us-)?ascii|utf.*|unicode")
# As in a browser, these stand for Windows-1252.
_LATIN_1 = re.compile(r"^(?:iso[-_]?8859-1|latin-?1)$")
# What a reader puts for a character that it cannot tell, and codes that only one font can draw.
_UNREADABLE = re.compile("[\ufffd\ue000-\uf8ff]")


def parse_document(name: str, body: bytes, content_type: str | None) -> ReadDocument:
    """Each format's library is loaded only for a file that needs it."""
    parsed: Parsed
    if (format_ := formats.binary_format(name, body)) == "pdf":
        parsed = import_module(f"{__package__}.pdf").parse(body)
    elif format_:
        parsed = import_module(f"{__package__}.office.document").parse(body, format_)
    else:
        text = _text(name, body, content_type)
        format_ = formats.text_format(name, text, content_type)
        if format_ != "html" and len(text) > MAX_CHARS:
            raise too_long()
        parsed = import_module(f"{__package__}.{format_}").parse(text)
    passages = _passages(parsed)
    warnings = parsed.warnings + _of_unreadable(passages)
    return ReadDocument(format_, _title(parsed), parsed.pages, passages, warnings)


def _text(name: str, body: bytes, content_type: str | None) -> str:
    if mime_type := binary_type(body):
        raise formats.not_text(name, mime_type)
    in_page = _IN_PAGE.search(body, 0, 4096)
    charset = formats.parse_content_type(content_type).get_content_charset()
    charset = charset or (in_page[1].decode().lower() if in_page else "")
    declared = None if _SAYS_NOTHING.fullmatch(charset) else _LATIN_1.sub("cp1252", charset)
    try:
        text = open_text(io.BytesIO(body), declared, errors="replace").read()
    except (LookupError, ValueError):
        reason = f"cannot be read as {charset[:40]} text. Save it as UTF-8."
        raise Refusal("document_damaged", reason) from None
    if not text.strip():
        raise _empty()
    return _LINE_END.sub("\n", clean_text(text))


def _of_unreadable(passages: list[ReadPassage]) -> list[str]:
    places = [
        (each.text, at.start()) for each in passages for at in _UNREADABLE.finditer(each.text)
    ]
    if not places:
        return []
    text, at = places[0]
    around = " ".join(text[max(0, at - 30) : at + 30].split())
    return [
        f'{len(places):,} character(s) or icon(s) could not be read. The first is in "{around}".'
    ]


def _passages(parsed: Parsed) -> list[ReadPassage]:
    passages, chars = [], 0
    for passage in passages_of(parsed.blocks):
        passages.append(passage)
        if (chars := chars + len(passage.text)) > MAX_CHARS:
            raise too_long()
        if len(passages) > MAX_PASSAGES:
            raise too_large(f"has more than {MAX_PASSAGES:,} passages")
    if not passages:
        raise _empty()
    return passages


def _title(parsed: Parsed) -> str | None:
    """The one that it states, or else its first heading if all the others lie under that."""
    if title := as_heading(parsed.title or ""):
        return title
    headings = [block for block in parsed.blocks if isinstance(block, Heading)]
    if headings and all(other.level > headings[0].level for other in headings[1:]):
        return as_heading(headings[0].text) or None
    return None


def _empty() -> Refusal:
    return Refusal("document_empty", "has no text.")
