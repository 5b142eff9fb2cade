"""PPTX, XLSX, ODT and RTF. The first two are written by the libraries that people use."""

import io

import pytest
from openpyxl import Workbook
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font
from pptx import Presentation

from tests.support.files import archive, parsed, sections

_ODF = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for name in ("office", "text", "style")
)


def saved(document):
    document.save(buffer := io.BytesIO())
    return buffer.getvalue()


def test_each_slide_is_a_section():
    slides = Presentation()
    for title, text, power in [("Tank", "It holds 10", "3"), ("Pump", "It is new", "")]:
        slide = slides.slides.add_slide(slides.slide_layouts[1])
        slide.shapes.title.text = title
        paragraph = slide.placeholders[1].text_frame.paragraphs[0]
        paragraph.add_run().text = text
        raised = paragraph.add_run()
        raised.text = power
        raised.font._element.set("baseline", "30000")
    assert parsed("a", saved(slides)).format == "pptx"
    assert sections("a", saved(slides)) == [("Tank", "- It holds 10^3"), ("Pump", "- It is new")]


def test_each_sheet_is_a_table_of_values_as_they_are_shown():
    book = Workbook()
    book.active.title = "Plans"
    book.active.append(["Plan", "Discount", "Calls"])
    calls = CellRichText("10", TextBlock(InlineFont(vertAlign="superscript"), "6"))
    book.active.append(["Pro", 0.15, calls])
    book.active["B2"].number_format = "0%"
    book.create_sheet("Notes")["A1"] = "Prices are net."
    assert sections("a.xlsx", saved(book)) == [
        ("Plans", "| Plan | Discount | Calls |\n|-|-|-|\n| Pro | 15% | 10^6 |"),
        ("Notes", "Prices are net."),
    ]
    assert parsed("a.xlsx", saved(book)).warnings == []
    book.active["A2"].font = Font(strike=True)
    assert "struck" in parsed("a.xlsx", saved(book)).warnings[0]


def test_an_open_document_keeps_its_headings_and_powers():
    content = f"""<office:document-content {_ODF}><office:automatic-styles>
    <style:style style:name="T1" style:family="text">
    <style:text-properties style:text-position="super 58%"/></style:style>
    </office:automatic-styles><office:body><office:text>
    <text:h text:outline-level="1">Tank</text:h>
    <text:p>It holds 10<text:span text:style-name="T1">3</text:span> litres.</text:p>
    </office:text></office:body></office:document-content>"""
    file = archive({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": content})
    assert sections("a.odt", file) == [("Tank", "It holds 10^3 litres.")]


def rtf(text):
    fonts = r"{\fonttbl{\f0\fswiss Arial;}{\f1\froman\fcharset2 Symbol;}}"
    return parsed("a.rtf", rf"{{\rtf1\ansi{fonts}\f0 {text}\par}}")


def test_rich_text_keeps_its_powers_and_shows_what_was_deleted():
    found = rtf(r"Caf\'e9: 10{\super\expnd-2 -3} for {\deleted 30} 14 days")
    assert (found.passages[0].text, found.warnings) == ("Café: 10^-3 for ~~30~~ 14 days", [])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (r"50 {\f1 m}g", "font of symbols"),
        (r"50 {\field{\*\fldinst SYMBOL 109 \\f Symbol}{\fldrslt}}g", "font of symbols"),
        (r"{\f1 \'b3}5", "font of symbols"),
        (r"Pets {\field{\*\fldinst FORMCHECKBOX}{\fldrslt}}", "tick boxes"),
    ],
)
def test_what_cannot_be_read_of_rich_text_is_named(text, words):
    [warning] = rtf(text).warnings
    assert words in warning


@pytest.mark.parametrize(
    ("number_format", "negative", "positive"),
    [
        ("0.00;[Red]0.00", "-1234.25", "1234.25"),
        ('"$"#,##0.00_);[Red]"$"#,##0.00', "-$1,234.25", "$1,234.25"),
        ('_-* #,##0_-;[Color3]_-* #,##0_-;_-* "-"_-;_-@_-', "-1,234", "1,234"),
        ('+0" a;b";0" a;b"', "-1234 a;b", "+1234 a;b"),
        ("General;[Red]General", "-1234.25", "1234.25"),
        (r"0;[Red]\-0", "-1234", "1234"),
        ("[$€-407] 0;[Red][$€-407] 0", "-€ 1234", "€ 1234"),
        ("-0;-0", "-1234", "-1234"),
        ("#,##0;(#,##0)", "(1,234)", "1,234"),
        ('0 "DR";0 "CR"', "1234 CR", "1234 DR"),
        ("[Blue][>=0]0;[Red][<0]0", "-1234", "1234"),
    ],
)
def test_a_negative_number_never_reads_as_a_positive_one(number_format, negative, positive):
    book = Workbook()
    book.active.append(["Loss", "Gain"])
    book.active.append([-1234.25, 1234.25])
    for cell in book.active[2]:
        cell.number_format = number_format
    [(_, table)] = sections("a.xlsx", saved(book))
    assert table.endswith(f"| {negative} | {positive} |")
