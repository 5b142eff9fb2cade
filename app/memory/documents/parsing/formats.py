"""Tells a file's format: by its content, or else its name, or else its content type."""

import re
from email.message import Message
from pathlib import PurePosixPath

from app.memory.documents.parsing.results import Format, damaged, encrypted, unsupported

FORMATS_BY_SUFFIX: dict[str, Format] = {
    ".pdf": "pdf",
    ".docx": "docx",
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
_PDF = re.compile(rb"%PDF-\d")
_PROLOGUE = r"\s*+(?:<\?xml[^>]*>\s*+)?(?:(?><!--.*?-->)\s*+)*+"
_HTML = re.compile(_PROLOGUE + r"<(?:!doctype\s+html|html|head|body)[\s>]", re.I | re.DOTALL)
_TAG_FIRST = re.compile(_PROLOGUE + r"<(?:h[1-6]|p|div|table|ul|article|section|main)[\s>]", re.I)
_MARKDOWN_HEADING = re.compile(r"^#{1,6} \S.*\n\n", re.MULTILINE)
# Text, but not for people to read.
_OTHER_MARKUP = {
    "an RTF file": re.compile(r"\{\\rtf"),
    "a PostScript file": re.compile(r"%!PS"),
    "an SVG picture": re.compile(_PROLOGUE + r"<(?:!DOCTYPE )?svg\b", re.DOTALL),
    "a web archive or an email": re.compile(
        r"(?:[\w-]+:.*\n(?:[ \t].*\n)*+)*?Content-Type: multipart/", re.I
    ),
}
_HEAD_CHARS = 8192


def parse_content_type(content_type: str | None) -> Message:
    header = Message()
    header["content-type"] = " ".join((content_type or "").split())
    return header


def named_format(name: str, content_type: str | None) -> Format | None:
    by_name = FORMATS_BY_SUFFIX.get(PurePosixPath(name).suffix.lower())
    return by_name or _BY_CONTENT_TYPE.get(parse_content_type(content_type).get_content_type())


def binary_format(body: bytes) -> Format | None:
    if body.startswith(b"PK\x03\x04"):
        return "docx"
    # Viewers allow a little before the signature, but so does text that merely mentions it.
    if _PDF.match(body) or (_PDF.search(body, 0, 1024) and body.rstrip().endswith(b"%%EOF")):
        return "pdf"
    if body.startswith(_OFFICE_CONTAINER):
        if "EncryptedPackage".encode("utf-16-le") in body:
            raise encrypted()
        raise unsupported("in an old Office format, such as .doc")
    return None


def text_format(text: str, named: Format | None) -> Format:
    head = text[:_HEAD_CHARS]
    if _HTML.match(head):
        return "html"
    for what, signature in _OTHER_MARKUP.items():
        if signature.match(head):
            raise unsupported(what)
    if named in ("pdf", "docx"):
        raise damaged(f"it does not begin as a {named.upper()} file does")
    if named:
        return named
    if _TAG_FIRST.match(head):
        return "html"
    return "markdown" if _MARKDOWN_HEADING.search(head) else "text"
