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
        ("a.doc", r"{\rtf1\ansi Hello}", None, "rtf"),
        # A file of another format has replaced the document.
        ("a.html", "# Title\n\nHi<br>there", None, "markdown"),
        ("a.html", "Hi<br>there", "text/markdown", "markdown"),
        ("a.html", "Hi\n\n- there", "text/html", "html"),
        ("a.pdf", "# Title\nHi", "application/pdf", "markdown"),
        ("a.docx", "Hi", "text/plain", "text"),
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


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "Возврат денег в течение 14 дней."),
        ("koi8-r", "Возврат денег в течение 14 дней."),
        ("cp1250", "Zwrot pieniędzy w ciągu 14 dni. Żółć, łódź."),
        ("gbk", "十四天内可以退货,运费由顾客承担。"),
        ("shift_jis", "返金は十四日以内です"),
        ("cp1252", "The dose is 50 µg. Store at 20 °C, ½ tablet £5"),
    ],
)
def test_any_common_encoding_is_told_from_the_bytes(encoding, text):
    found = parsed("a.txt", text.encode(encoding), "text/plain; charset=utf-8")
    assert (found.passages[0].text, found.warnings) == (text, [])


def test_a_stray_byte_in_utf_8_spoils_only_itself():
    found = parsed("a.txt", "Café orders cost 5 €, and it".encode() + b"\x92s final.")
    assert found.passages[0].text == "Café orders cost 5 €, and it\ufffds final."
    assert found.warnings[0].startswith("1 character(s)")


def test_a_declared_encoding_is_used_unless_the_bytes_say_otherwise():
    page = '<meta charset="windows-1251"><p>Возврат денег'
    assert sections("a.html", page.encode("cp1251")) == sections("a.html", page)
    latin = '<meta charset="ISO-8859-1"><p>“5 €” at the café'
    assert sections("a.html", latin.encode("cp1252")) == [("", "“5 €” at the café")]
    polish = '<meta charset="iso-8859-2"><p>Zażółć gęślą jaźń'
    assert sections("a.html", polish.encode("iso8859-2")) == [("", "Zażółć gęślą jaźń")]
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
        ("a.zip", archive({"a.md": "Hi"}), "unsupported_format", "ZIP archive"),
        ("a.epub", archive({"mimetype": "application/epub+zip"}), "unsupported_format", "EPUB"),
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
