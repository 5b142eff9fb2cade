"""The XML parts of an office file's archive. Its pictures and embedded files are never unpacked."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator

from lxml import etree

from app.memory.documents.parsing.limits import MAX_UNPACKED_BYTES
from app.memory.documents.parsing.results import damaged, encrypted, too_large
from app.memory.documents.parsing.titles import stated_title

Element = etree._Element

_XML = re.compile(r".*\.(?:xml|rels|vml)|mimetype", re.IGNORECASE)
_PARSER = etree.XMLParser(resolve_entities=False, no_network=True, huge_tree=True)
# By the names of the parts. anydoc reads the charts and SmartArt of a DOCX or a PPTX.
_UNREAD = {
    r"embeddings/(?!.*\.xlsx$)|^Object \d+$": "The files embedded in it were not read.",
    r"^xl/charts/": "Its charts were not read.",
    r"(?i)afchunk|^word/.*\.(?:mht|html?)$": "Content that it embeds as a web page was not read.",
}


class Package:
    def __init__(self, body: bytes) -> None:
        try:
            archive = zipfile.ZipFile(io.BytesIO(body))
            self._names = archive.namelist()
            entries = [each for each in archive.infolist() if _XML.fullmatch(each.filename)]
            if any(each.flag_bits & 1 for each in entries):
                raise encrypted()
            # zipfile never unpacks more than an entry declares.
            if sum(each.file_size for each in entries) > MAX_UNPACKED_BYTES:
                raise too_large(f"unpacks to more than {MAX_UNPACKED_BYTES // 2**20} MB")
            self._parts = {each.filename: archive.read(each) for each in entries}
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError, ValueError):
            raise damaged("its archive is cut short or corrupt") from None
        if b"encryption-data" in self._parts.get("META-INF/manifest.xml", b""):
            raise encrypted()
        self.warnings = [warning for pattern, warning in _UNREAD.items() if self.has(pattern)]

    @property
    def title(self) -> str | None:
        roots = self.trees(r"docProps/core\.xml|meta\.xml")
        return next((stated_title(root.findtext(".//{*}title")) for root in roots), None)

    def has(self, pattern: str) -> bool:
        return any(re.search(pattern, name) for name in self._names)

    def warn(self, warning: str) -> None:
        self.warnings = [*dict.fromkeys([*self.warnings, warning])]

    def trees(self, pattern: str) -> Iterator[Element]:
        """The parts of those names. What the caller changes in each is kept."""
        for name in filter(re.compile(pattern, re.IGNORECASE).fullmatch, self._parts):
            try:
                root = etree.fromstring(self._parts[name], _PARSER)
            except etree.XMLSyntaxError:
                raise damaged("its XML is not well-formed") from None
            if root.getroottree().docinfo.internalDTD is not None:
                raise damaged("it declares XML entities, which no office program does")
            yield root
            self._parts[name] = etree.tostring(root, encoding="utf-8")

    def packed(self) -> bytes:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name in dict.fromkeys(self._names):
                archive.writestr(name, self._parts.get(name, b""))
        return buffer.getvalue()


def attribute(element: Element | None, name: str = "val") -> str:
    """In whichever namespace, since Office has two sets of them. It is "" if there is none."""
    pairs = () if element is None else element.items()
    return next((str(value) for key, value in pairs if str(key).rpartition("}")[2] == name), "")


def is_on(switch: Element | None) -> bool:
    """Such a property is on by being there, unless it says otherwise."""
    return switch is not None and attribute(switch) not in ("0", "false", "off")
