"""Opens the XML parts of a DOCX's archive. Links to anything outside it are never followed."""

import io
import posixpath
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote

from lxml import etree

from app.memory.documents.parsing.limits import MAX_UNPACKED_BYTES
from app.memory.documents.parsing.results import damaged, encrypted, too_large, unsupported

Element = etree._Element

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_STRICT = b"http://purl.oclc.org/ooxml/wordprocessingml/main"
_PARSER = etree.XMLParser(
    resolve_entities=False, no_network=True, huge_tree=True, remove_comments=True, remove_pis=True
)
_OTHER_DOCUMENTS = {
    "xl/workbook.xml": "a spreadsheet",
    "ppt/presentation.xml": "a presentation",
    "meta-inf/container.xml": "an EPUB book",
    "content.xml": "an OpenDocument file",
}


class Package:
    def __init__(self, body: bytes) -> None:
        with _unpacking():
            self._archive = zipfile.ZipFile(io.BytesIO(body))
        self._entries = {info.filename.lower(): info for info in self._archive.infolist()}
        self._unpacked = 0
        if any(info.flag_bits & 1 for info in self._entries.values()):
            raise encrypted()
        for name, what in _OTHER_DOCUMENTS.items():
            if name in self._entries:
                raise unsupported(what)
        self._parts = self._links_from("")
        main = self._parts.setdefault("officeDocument", "word/document.xml")
        if main not in self._entries and "[content_types].xml" not in self._entries:
            raise unsupported("a ZIP archive")
        self._parts |= self._links_from(main)

    def part(self, kind: str) -> Element | None:
        """By the last word of its relationship's type, such as "styles"."""
        return self._xml(self._parts.get(kind, ""))

    def has(self, kind: str) -> bool:
        return kind in self._parts

    def _links_from(self, name: str) -> dict[str, str]:
        folder, file = posixpath.split(name)
        links = self._xml(posixpath.join(folder, "_rels", f"{file}.rels"))
        return {
            link.get("Type", "").rpartition("/")[2]: posixpath.normpath(
                posixpath.join(folder, unquote(link.get("Target", "")).lower())
            ).lstrip("/")
            for link in (links if links is not None else ())
            if link.get("TargetMode") != "External"
        }

    def _xml(self, name: str) -> Element | None:
        if not (entry := self._entries.get(name)):
            return None
        self._unpacked += entry.file_size
        if self._unpacked > MAX_UNPACKED_BYTES:
            raise too_large(f"unpacks to more than {MAX_UNPACKED_BYTES // 2**20} MB")
        with _unpacking(), self._archive.open(entry) as file:
            # With a size, no more is unpacked than the entry declares.
            xml = file.read(entry.file_size + 1)
            root = etree.fromstring(xml.replace(_STRICT, W[1:-1].encode()), _PARSER)
        if root.getroottree().docinfo.internalDTD is not None:
            raise damaged("it declares XML entities, which Word never does")
        return root


@contextmanager
def _unpacking() -> Iterator[None]:
    try:
        yield
    except etree.XMLSyntaxError:
        raise damaged("its XML is not well-formed") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError, ValueError):
        raise damaged("its archive is cut short or corrupt") from None


def child(element: Element | None, *path: str) -> Element | None:
    for tag in path:
        element = None if element is None else next(element.iterchildren(W + tag), None)
    return element


def value(element: Element | None, *path: str) -> str | None:
    found = child(element, *path)
    return None if found is None else found.get(W + "val")


def number(element: Element | None, *path: str) -> int | None:
    text = value(element, *path) or ""
    return int(text) if text.isdecimal() and len(text) < 10 else None


def switch(element: Element | None, *path: str) -> bool | None:
    """A property that is on by being there, unless it says otherwise."""
    found = child(element, *path)
    return None if found is None else found.get(W + "val") not in ("0", "false", "off")
