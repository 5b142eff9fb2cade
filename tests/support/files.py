"""Writes small PDF and DOCX files, and reads files without a process."""

import io
import zipfile

from fpdf import FPDF
from PIL import Image

from app.memory.documents.parsing.document import parse_document

NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006" '
    'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"'
)
_LINK = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/"
_LINKS = "http://schemas.openxmlformats.org/package/2006/relationships"


def parsed(name, content, content_type=None):
    body = content.encode() if isinstance(content, str) else content
    return parse_document(name, body, content_type)


def sections(name, content):
    """Each passage's heading path and text."""
    return [(" > ".join(each.headings), each.text) for each in parsed(name, content).passages]


class Pdf(FPDF):
    """An A4 page, in points from its top left corner."""

    def __init__(self):
        super().__init__(unit="pt")
        self.set_margins(72, 72)
        self.set_auto_page_break(True, 72)
        self.add_page()

    def heading(self, text, size=16, *, bookmark=None):
        self.set_font("Helvetica", "B", size)
        if bookmark is not None:
            self.start_section(text, bookmark)
        self.multi_cell(0, size * 1.3, text, align="L", new_x="LMARGIN", new_y="NEXT")
        self.ln(8)

    def paragraph(self, text):
        self.set_font("Helvetica", "", 10)
        self.multi_cell(0, 12, text, new_x="LMARGIN", new_y="NEXT")
        self.ln(8)

    def lines(self, x, y, lines, font="Helvetica", size=10):
        self.set_font(font, "", size)
        for at, line in enumerate(lines):
            self.text(x, y + at * size * 1.2, line)

    def scan(self):
        self.image(Image.new("L", (40, 56), 200), 0, 0, self.w, self.h)

    def file(self):
        return bytes(self.output())


def archive(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as written:
        for name, content in files.items():
            written.writestr(name, content)
    return buffer.getvalue()


def docx(body, prologue="", files=(), **parts):
    """`parts` holds the inner XML of "styles", "numbering" and so on. `files` are empty."""

    def links(targets):
        each = (
            f'<Relationship Id="{kind}" Type="{_LINK}{kind}" Target="{to}"/>'
            for kind, to in targets
        )
        return f'<Relationships xmlns="{_LINKS}">{"".join(each)}</Relationships>'

    document = f"{prologue}<w:document {NAMESPACES}><w:body>{body}</w:body></w:document>"
    return archive(
        {
            "[Content_Types].xml": "<Types/>",
            "_rels/.rels": links([("officeDocument", "word/document.xml")]),
            "word/document.xml": document,
            "word/_rels/document.xml.rels": links((kind, f"{kind}.xml") for kind in parts),
        }
        | {f"word/{k}.xml": f"<w:{k} {NAMESPACES}>{xml}</w:{k}>" for k, xml in parts.items()}
        | dict.fromkeys(files, "")
    )
