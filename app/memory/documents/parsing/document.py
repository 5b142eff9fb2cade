"""From a file's bytes to its passages."""

import re
from importlib import import_module

from app.memory.documents.parsing import formats
from app.memory.documents.parsing.blocks import Heading, Parsed
from app.memory.documents.parsing.limits import MAX_CHARS, MAX_PASSAGES
from app.memory.documents.parsing.passages import as_heading, passages_of
from app.memory.documents.parsing.results import (
    Format,
    ReadDocument,
    ReadPassage,
    Refusal,
    damaged,
    too_large,
    too_long,
    unsupported,
)
from app.text.cleaning import clean_text
from app.text.encodings import MARKED, detect

_LINE_END = re.compile(r"\r\n?")
# As in a browser, Latin-1 stands for Windows-1252, and UTF-16 is not believed of other bytes.
_MEANS_THE_DEFAULT = re.compile(r"|iso[-_]?8859-1|latin-?1|(?:us-)?ascii|utf-?16.*|unicode", re.I)
_DECLARED = re.compile(rb"<(?:meta[^<>]*charset|\?xml[^<>]*encoding)\s*=\s*[\"']?([\w-]+)", re.I)


def parse_document(name: str, body: bytes, content_type: str | None) -> ReadDocument:
    content: bytes | str = body
    if not (format_ := formats.binary_format(body)):
        named = formats.named_format(name, content_type)
        content = _decode(body, named, content_type)
        if not content.strip():
            raise _empty()
        format_ = formats.text_format(content, named)
        if format_ != "html" and len(content) > MAX_CHARS:
            raise too_long()
    # Each format's library is loaded only for a file that needs it.
    parsed: Parsed = import_module(f"{__package__}.{format_}").parse(content)
    return ReadDocument(format_, _title(parsed), parsed.pages, _passages(parsed), parsed.warnings)


def _decode(body: bytes, named: Format | None, content_type: str | None) -> str:
    found = detect(body)
    if not (encoding := found["encoding"]):
        if named in ("pdf", "docx") and found["mime_type"] == "application/octet-stream":
            raise damaged(f"it does not begin as a {named.upper()} file does")
        raise unsupported(f"not a document ({found['mime_type']})")
    if encoding not in (*MARKED, "utf-8"):
        in_page = _DECLARED.search(body, 0, 4096) if named in ("html", None) else None
        charset = formats.parse_content_type(content_type).get_content_charset()
        declared = charset or (in_page[1].decode() if in_page else "")
        encoding = encoding if _MEANS_THE_DEFAULT.fullmatch(declared) else declared
    try:
        return _LINE_END.sub("\n", clean_text(body.decode(encoding)))
    except (LookupError, ValueError):
        raise Refusal(
            "document_damaged", f"cannot be read as {encoding[:40]} text. Save it as UTF-8."
        ) from None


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
