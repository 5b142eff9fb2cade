"""Tells a file's format: by its content, or else its name, or else its content type."""

import re
from email.message import Message
from pathlib import PurePosixPath

from app.memory.documents.parsing.results import Format, Refusal, damaged, encrypted, unsupported

FORMATS_BY_SUFFIX: dict[str, Format] = {
    ".pdf": "pdf",
    ".docx": "docx",
    ".pptx": "pptx",
    ".xlsx": "xlsx",
    ".odt": "odt",
    ".rtf": "rtf",
    ".html": "html",
    ".htm": "html",
    ".xhtml": "html",
    ".md": "markdown",
    ".markdown": "markdown",
    ".mdx": "markdown",
    ".txt": "text",
    ".text": "text",
    ".rst": "text",
}
_BY_CONTENT_TYPE: dict[str, Format] = {
    "application/pdf": "pdf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": "docx",
    "text/html": "html",
    "application/xhtml+xml": "html",
    "text/markdown": "markdown",
    "text/x-markdown": "markdown",
}
_OFFICE_CONTAINER = bytes.fromhex("d0cf11e0a1b11ae1")
_OTHER_ARCHIVES = ("epub", "ods", "odp")
_PDF = re.compile(rb"%PDF-\d")
_PROLOGUE = r"\s*+(?:<\?xml[^>]*>\s*+)?(?>(?:(?><!--.*?-->)\s*+)*)"
_HTML = re.compile(_PROLOGUE + r"<(?:!doctype\s+html|html|head|body)[\s>]", re.I | re.DOTALL)
_TAG_FIRST = re.compile(
    _PROLOGUE + r"<(?:h[1-6]|p|div|table|ul|article|section|main|meta)[\s>]", re.I
)
_TAG = re.compile(r"</[a-z]\w*>|<(?:br|p|li|img)\b", re.IGNORECASE)
_MARKDOWN = re.compile(r"\A\s*#{1,6} \S|^#{1,6} \S.*\n\n|\A---\n\w+:", re.MULTILINE)
# In these, a line that starts with "#" is no heading.
_ONLY_IN_HTML = re.compile(r"<(?:pre|script|style|title|meta)[\s>]", re.IGNORECASE)
# Text, but not for people to read.
_OTHER_MARKUP = {
    "a PostScript file": re.compile(r"%!PS"),
    "an SVG picture": re.compile(_PROLOGUE + r"<(?:!DOCTYPE )?svg\b", re.DOTALL),
    "a web archive or an email": re.compile(
        r"(?:[\w-]+:.*\n(?>(?:[ \t].*\n)*))*?Content-Type: multipart/", re.I
    ),
}
_HEAD_CHARS = 8192
_TEXT_FORMATS = ("html", "markdown", "text")


def parse_content_type(content_type: str | None) -> Message:
    header = Message()
    header["content-type"] = " ".join((content_type or "").split())
    return header


def binary_format(name: str, body: bytes) -> Format | None:
    # Viewers allow a little before the signature, but so does text that merely mentions it.
    if _PDF.match(body) or (_PDF.search(body, 0, 1024) and body.rstrip().endswith(b"%%EOF")):
        return "pdf"
    if body.startswith(_OFFICE_CONTAINER):
        if "EncryptedPackage".encode("utf-16-le") in body:
            raise encrypted()
        raise unsupported("in an old Office format, such as .doc")
    if not body.startswith((b"PK\x03\x04", b"{\\rtf")):
        return None
    # Here, since the server imports this module only for the suffixes.
    import anydoc

    # An archive that cannot be told goes by its name, and its reader says what is wrong with it.
    found = anydoc.format_from_bytes(body) or _suffix(name)[1:]
    if (format_ := FORMATS_BY_SUFFIX.get(f".{found}")) in (None, "pdf", *_TEXT_FORMATS):
        raise unsupported(
            f"an {found.upper()} file" if found in _OTHER_ARCHIVES else "a ZIP archive"
        )
    return format_


def text_format(name: str, text: str, content_type: str | None) -> Format:
    head = text[:_HEAD_CHARS]
    if _HTML.match(head):
        return "html"
    for what, signature in _OTHER_MARKUP.items():
        if signature.match(head):
            raise unsupported(what)
    named = FORMATS_BY_SUFFIX.get(_suffix(name))
    declared = _BY_CONTENT_TYPE.get(parse_content_type(content_type).get_content_type())
    if named in ("markdown", "text"):
        return named
    # A document keeps its name when a file of another format replaces it.
    if declared in ("markdown", "html"):
        return declared
    if _MARKDOWN.search(head) and not _ONLY_IN_HTML.search(head):
        return "markdown"
    if _TAG_FIRST.match(head):
        return "html"
    if named == "html":
        return "html" if _TAG.search(text) else "markdown"
    if (expected := named or declared) and not (content_type or "").startswith("text/plain"):
        raise _not_as_named(expected)
    return "text"


def not_text(name: str, mime_type: str) -> Refusal:
    named = FORMATS_BY_SUFFIX.get(_suffix(name))
    if named and named not in _TEXT_FORMATS and mime_type == "application/octet-stream":
        return _not_as_named(named)
    return unsupported(f"not a document ({mime_type})")


def _not_as_named(expected: Format) -> Refusal:
    return damaged(f"it does not begin as a {expected.upper()} file does")


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()
