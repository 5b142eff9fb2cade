import gzip

import pytest

from app.memory.documents.parsing import document
from app.memory.documents.parsing.results import Refusal
from tests.support.files import Pdf, archive, docx, parsed, sections

HANDBOOK = "# Rückgabe\n\nCafé orders cost 5 € – “no refunds”.\nAsk José.\n"
OFFICE = bytes.fromhex("d0cf11e0a1b11ae1") + bytes(600)


def _pdf():
    pdf = Pdf()
    pdf.paragraph("Hello.")
    return pdf.file()


@pytest.mark.parametrize(
    ("name", "content", "content_type", "expected"),
    [
        ("a.txt", _pdf(), "text/plain", "pdf"),
        ("a", b"\r\n" + _pdf(), None, "pdf"),
        ("a.pdf", docx("<w:p><w:r><w:t>Hi</w:t></w:r></w:p>"), "application/pdf", "docx"),
        ("a.md", "<!-- saved -->\n<!DOCTYPE html><p>Hi", None, "html"),
        ("a.MD", "<div>Hi</div>\n\nFiles start with %PDF-1.7", "text/html", "markdown"),
        ("a.txt", "# Not a heading\n\nHi", "text/markdown", "text"),
        ("a", "Hi", "Text/HTML; charset=utf-8", "html"),
        ("v1.2", "# Title\n\nHi", "application/x-www-form-urlencoded", "markdown"),
        ("a", "<h1>Hi</h1>", None, "html"),
        ("LICENSE", "Hi", None, "text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_format_comes_from_content_then_name_then_type(name, content, content_type, expected):
    assert parsed(name, content, content_type).format == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_text_reads_the_same_however_it_was_saved(encoding, line_end):
    saved = HANDBOOK.replace("\n", line_end).encode(encoding)
    assert sections("a.md", saved) == [
        ("Rückgabe", "Café orders cost 5 € – “no refunds”. Ask José.")
    ]


def test_a_declared_encoding_is_used_unless_the_bytes_say_otherwise():
    page = '<meta charset="windows-1251"><p>Возврат денег'
    assert sections("a.html", page.encode("cp1251")) == sections("a.html", page)
    latin = '<meta charset="ISO-8859-1"><p>“5 €” at the café'
    assert sections("a.html", latin.encode("cp1252")) == [("", "“5 €” at the café")]
    found = parsed(
        "a.txt", "返金は十四日以内です".encode("shift_jis"), "text/plain; charset=shift_jis"
    )
    assert found.passages[0].text == "返金は十四日以内です"


@pytest.mark.parametrize(
    ("name", "content", "code", "words"),
    [
        ("a.pdf", b"", "document_empty", "no text"),
        ("a.txt", " \n\t\n", "document_empty", "no text"),
        ("a.html", "<html><script>app()</script>", "document_empty", "no text"),
        ("a.pdf", "404 Not Found", "document_damaged", "does not begin as a PDF"),
        ("a.docx", bytes(range(256)) * 9, "document_damaged", "does not begin as a DOCX"),
        ("a.doc", OFFICE, "unsupported_format", "old Office format"),
        (
            "a.docx",
            OFFICE + "EncryptedPackage".encode("utf-16-le"),
            "document_encrypted",
            "password",
        ),
        ("a.pdf", b"\x89PNG\r\n\x1a\n" + bytes(99), "unsupported_format", "image/png"),
        ("a.txt", gzip.compress(HANDBOOK.encode(), mtime=0), "unsupported_format", "gzip"),
        ("a.txt", bytes(range(256)) * 9, "unsupported_format", "not a document"),
        ("a.doc", r"{\rtf1\ansi Hello}", "unsupported_format", "RTF"),
        ("a.zip", archive({"a.md": "Hi"}), "unsupported_format", "ZIP archive"),
        ("a.docx", archive({"xl/workbook.xml": "<a/>"}), "unsupported_format", "spreadsheet"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_refused_for_its_own_reason(name, content, code, words):
    with pytest.raises(Refusal, match=words) as refused:
        parsed(name, content)
    assert refused.value.code == code


def test_too_much_text_or_too_many_passages_are_refused(monkeypatch):
    with pytest.raises(Refusal, match="10,000,000 characters"):
        parsed("a.txt", "word " * 2_000_001)
    monkeypatch.setattr(document, "MAX_PASSAGES", 3)
    with pytest.raises(Refusal, match="more than 3 passages"):
        parsed("a.md", "# A\nb\n" * 4)
