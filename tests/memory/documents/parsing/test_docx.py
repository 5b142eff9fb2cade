import pytest

from app.memory.documents.parsing.office import package
from app.memory.documents.parsing.results import Refusal
from tests.support.files import docx, parsed, sections

STYLES = """
<w:style w:styleId="Titel"><w:name w:val="Title"/></w:style>
<w:style w:styleId="berschrift1"><w:name w:val="heading 1"/></w:style>
<w:style w:styleId="Clause"><w:name w:val="Klausel"/>
  <w:pPr><w:outlineLvl w:val="1"/></w:pPr></w:style>
<w:style w:styleId="Red"><w:name w:val="Rot"/><w:basedOn w:val="Clause"/></w:style>
<w:style w:styleId="Loop"><w:basedOn w:val="Loop"/></w:style>
<w:style w:styleId="Verzeichnis1"><w:name w:val="toc 1"/></w:style>
"""
NUMBERING = """
<w:abstractNum w:abstractNumId="7">
  <w:lvl w:ilvl="0"><w:start w:val="4"/><w:numFmt w:val="decimal"/><w:lvlText w:val="%1."/></w:lvl>
  <w:lvl w:ilvl="1"><w:numFmt w:val="lowerRoman"/><w:lvlText w:val="%1(%2)"/></w:lvl>
  <w:lvl w:ilvl="2"><w:numFmt w:val="bullet"/><w:lvlText w:val="o"/></w:lvl>
</w:abstractNum>
<w:num w:numId="1"><w:abstractNumId w:val="7"/></w:num>
<w:num w:numId="2"><w:abstractNumId w:val="7"/>
  <w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride></w:num>
"""


def run(text, look=""):
    return f"<w:r><w:rPr>{look}</w:rPr><w:t xml:space='preserve'>{text}</w:t></w:r>"


def paragraph(content, style="", properties=""):
    runs = content if content.startswith("<") else run(content)
    return f'<w:p><w:pPr><w:pStyle w:val="{style}"/>{properties}</w:pPr>{runs}</w:p>'


def test_headings_come_from_outline_levels_whatever_their_styles_are_called():
    body = [
        *(paragraph("Handbuch", "Titel"), paragraph("Refunds 2", "Verzeichnis1")),
        *(paragraph("Refunds", "berschrift1"), paragraph("Pro", "Red"), paragraph("A.", "Loop")),
        *(paragraph("Late", "", '<w:outlineLvl w:val="2"/>'), paragraph("B.")),
        paragraph("C.", "Clause", '<w:outlineLvl w:val="9"/>'),
    ]
    file = docx("".join(body), styles=STYLES)
    assert parsed("a.docx", file).title == "Handbuch"
    assert sections("a.docx", file) == [
        ("Handbuch > Refunds > Pro", "A."),
        ("Handbuch > Refunds > Pro > Late", "B.\n\nC."),
    ]


def test_without_heading_styles_large_or_bold_lines_are_headings():
    body = paragraph(run("Refunds", '<w:sz w:val="32"/>')) + paragraph(run("Pro", "<w:b/>"))
    body += paragraph(run("Never late.", "<w:b/>")) + paragraph("Within 14 days of the order")
    assert sections("a.docx", docx(body)) == [
        ("Refunds > Pro", "Never late.\n\nWithin 14 days of the order")
    ]


def test_lists_have_the_numbers_that_word_shows():
    body = "".join(
        paragraph("x", "", f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{id_}"/></w:numPr>')
        for id_, level in [(1, 0), (1, 1), (1, 1), (1, 2), (1, 0), (1, 1), (2, 0), (2, 0), (0, 0)]
    )
    assert sections("a.docx", docx(body, numbering=NUMBERING)) == [
        ("", "4. x\n  4(i) x\n  4(ii) x\n    - x\n5. x\n  5(i) x\n1. x\n2. x\n\nx")
    ]


def test_tracked_changes_are_accepted_and_hidden_text_and_field_codes_are_dropped():
    first = run("Within ") + "<w:del><w:r><w:delText>30</w:delText></w:r></w:del>"
    first += f"<w:ins>{run('14')}</w:ins><w:moveFrom>{run('moved')}</w:moveFrom>"
    second = run("secret", "<w:vanish/>") + "<w:r><w:instrText>PAGEREF a</w:instrText></w:r>"
    second += f"<w:hyperlink>{run(' days.')}</w:hyperlink>"
    assert sections("a.docx", docx(paragraph(first + second))) == [("", "Within 14 days.")]


def test_text_boxes_are_read_once_and_footnotes_where_they_are_cited():
    box = f"<w:pict><w:txbxContent>{paragraph('Boxed.')}</w:txbxContent></w:pict>"
    content = run("14 days.") + '<w:r><w:footnoteReference w:id="2"/></w:r>'
    content += f"<w:r><mc:AlternateContent><mc:Choice Requires='w'>{box}</mc:Choice>"
    content += f"<mc:Fallback>{box}</mc:Fallback></mc:AlternateContent></w:r>"
    file = docx(
        f"<w:sdt><w:sdtContent>{paragraph(content)}</w:sdtContent></w:sdt>",
        footnotes=f'<w:footnote w:id="2">{paragraph("Working days.")}</w:footnote>',
        files=["word/embeddings/a.bin"],
    )
    assert sections("a.docx", file) == [("", "14 days. [Note: Working days.]\n\nBoxed.")]
    assert parsed("a.docx", file).warnings == ["The files embedded in it were not read."]


def test_tables_fill_merged_cells_and_code_keeps_its_lines():
    def row(*cells, properties=""):
        each = (f"<w:tc><w:tcPr>{merge}</w:tcPr>{paragraph(text)}</w:tc>" for text, merge in cells)
        return f"<w:tr><w:trPr>{properties}</w:trPr>{''.join(each)}</w:tr>"

    table = row(("Plan", ""), ("Days", "")) + row(("Pro", '<w:vMerge w:val="restart"/>'), ("7", ""))
    table += row(("", "<w:vMerge/>"), ("14", "")) + row(("Old", ""), properties="<w:del/>")
    code = (paragraph(run(x, '<w:rFonts w:ascii="Consolas"/>')) for x in ("if a:", "    b()"))
    assert sections("a.docx", docx(f"<w:tbl>{table}</w:tbl>{''.join(code)}")) == [
        ("", "| Plan | Days |\n|-|-|\n| Pro | 7 |\n| Pro | 14 |\n\n```\nif a:\n    b()\n```")
    ]


def tick_box(state):
    box = f"<w:ffData><w:checkBox>{state}</w:checkBox></w:ffData>"
    return (
        f'<w:r><w:fldChar w:fldCharType="begin">{box}</w:fldChar></w:r>'
        "<w:r><w:instrText> FORMCHECKBOX </w:instrText></w:r>"
        '<w:r><w:fldChar w:fldCharType="end"/></w:r>'
    )


RAISED = '<w:vertAlign w:val="superscript"/>'
HALF = "<m:f><m:num><m:r><m:t>1</m:t></m:r></m:num><m:den><m:r><m:t>2</m:t></m:r></m:den></m:f>"


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (run("50 ") + '<w:r><w:sym w:font="Symbol" w:char="F06D"/></w:r>' + run("g"), "50 µg"),
        (run("50 ") + run("m", '<w:rFonts w:ascii="Symbol"/>') + run("g"), "50 µg"),
        ('<w:r><w:sym w:font="Symbol" w:char="F0B3"/></w:r>' + run("18"), "≥18"),
        ("<w:r><w:noBreakHyphen/></w:r>" + run("20 C"), "-20 C"),
        (run("10") + run("-", RAISED) + run("12", RAISED) + run(" m"), "10^-12 m"),
        (run("10") + run("3", '<w:rStyle w:val="Power"/>'), "10^3"),
        (run("10") + run("3", '<w:position w:val="6"/>'), "10^3"),
        (run("the 1") + run("st", RAISED), "the 1st"),
        (run("Give ") + f"<m:oMath>{HALF}</m:oMath>", "Give $\\frac{1}{2}$"),
        (run("90", "<w:dstrike/>") + run(" 70"), "~~90~~ 70"),
        (tick_box('<w:default w:val="0"/><w:checked/>') + run(" Yes"), "☒ Yes"),
        (tick_box('<w:default w:val="1"/><w:checked w:val="0"/>') + run(" No"), "☐ No"),
        ('<w:r><w:sym w:font="Wingdings" w:char="F0FE"/></w:r>' + run(" Pets"), "☑ Pets"),
        (
            f"<w:r><w:ruby><w:rt>{run('とう')}</w:rt><w:rubyBase>{run('東')}</w:rubyBase></w:ruby></w:r>",
            "東",
        ),
    ],
)
def test_numbers_units_signs_and_ticks_read_as_they_are_shown(content, text):
    styles = f'<w:style w:styleId="Power"><w:rPr>{RAISED}</w:rPr></w:style>'
    found = parsed("a.docx", docx(paragraph(content), styles=styles))
    assert ([each.text for each in found.passages], found.warnings) == ([text], [])


def test_a_symbol_that_cannot_be_told_is_named_in_a_warning():
    content = run("Pets: ") + '<w:r><w:sym w:font="Webdings" w:char="F0F5"/></w:r>'
    [warning] = parsed("a.docx", docx(paragraph(content))).warnings
    assert 'could not be read. The first is in "Pets: \ufffd"' in warning


def test_an_external_entity_is_never_read(tmp_path):
    (tmp_path / "own.txt").write_text("private")
    entity = f'<!DOCTYPE d [<!ENTITY x SYSTEM "{(tmp_path / "own.txt").as_uri()}">]>'
    with pytest.raises(Refusal, match="declares XML entities"):
        parsed("a.docx", docx(paragraph("&x;"), entity))


@pytest.mark.parametrize(
    ("file", "code"),
    [
        (docx(paragraph("Hello"))[:-40], "document_damaged"),
        (docx("<w:p>"), "document_damaged"),
        (docx("<w:p/>"), "document_empty"),
        (
            docx("<w:p><w:r><w:drawing/></w:r></w:p>", files=["word/media/a.png"]),
            "document_scanned",
        ),
        (docx(" " * 2**21), "document_too_large"),
    ],
    ids=["cut short", "bad XML", "empty", "only pictures", "zip bomb"],
)
def test_refusals(file, code, monkeypatch):
    monkeypatch.setattr(package, "MAX_UNPACKED_BYTES", 2**20)
    with pytest.raises(Refusal) as refused:
        parsed("a.docx", file)
    assert refused.value.code == code
