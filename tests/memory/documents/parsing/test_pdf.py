import re
import textwrap

import pytest

from app.memory.documents.parsing.pdf import document
from app.memory.documents.parsing.results import Refusal
from tests.support.files import Pdf, parsed, sections

LEFT = (
    "The first column tells how an order is placed and paid for, and then goes on to say what "
    "happens when the parcel has left our warehouse and is handed to the"
)
RIGHT = (
    "carrier, who brings it to the door within three working days unless the weather is bad or "
    "the address that was given turns out to be wrong in some small way."
)


def prose(topic, sentences=3):
    return " ".join(f"Rule {n} on {topic} holds for every customer." for n in range(sentences))


def handbook(*, bookmarks, refunds=2):
    pdf = Pdf()
    for title, level, size, sentences in [
        *(("Refunds", 0, 18, refunds), ("Pro plan", 1, 13, 3)),
        *(("Late claims", 2, 10, 3), ("Shipping", 0, 18, 150)),
    ]:
        pdf.heading(title, size, bookmark=level if bookmarks else None)
        pdf.paragraph(prose(title, sentences))
    return pdf


@pytest.mark.parametrize("bookmarks", [True, False])
def test_headings_come_from_the_outline_or_else_from_size_and_weight(bookmarks):
    found = parsed("a.pdf", handbook(bookmarks=bookmarks).file())
    assert [(each.headings, each.page, each.text) for each in found.passages[:3]] == [
        (("Refunds",), 1, prose("Refunds", 2)),
        (("Refunds", "Pro plan"), 1, prose("Pro plan")),
        (("Refunds", "Pro plan", "Late claims"), 1, prose("Late claims")),
    ]
    assert " ".join(each.text for each in found.passages[3:]) == prose("Shipping", 150)
    assert (found.pages, found.passages[-1].page, found.warnings) == (2, 2, [])


def test_an_edit_that_moves_later_sections_to_other_pages_leaves_their_text_alone():
    before, after = (sections("a.pdf", handbook(bookmarks=True, refunds=n).file()) for n in (2, 41))
    assert {path for path, _ in set(before) ^ set(after)} == {"Refunds"}


def test_a_bookmark_finds_its_numbered_heading_or_stands_in_for_one():
    pdf = Pdf()
    pdf.start_section("Refunds")
    pdf.heading("2.1 Refunds", 10)
    pdf.paragraph("Within 14 days.")
    pdf.start_section("Unprinted")
    pdf.paragraph("By post.")
    assert sections("a.pdf", pdf.file()) == [
        ("2.1 Refunds", "Within 14 days."),
        ("Unprinted", "By post."),
    ]


def test_running_heads_and_page_numbers_go_but_numbered_headings_stay():
    pdf = Pdf()
    for page in range(1, 5):
        pdf.lines(72, 30, ["Acme handbook", f"Part {'AAAB'[page - 1]}"], size=8)
        pdf.heading(f"Section {page}")
        pdf.paragraph(f"The code on page {page} is secret.")
        pdf.lines(280, 810, [f"Confidential - page {page + 10} of 14"], size=8)
        pdf.add_page()
    assert sections("a.pdf", pdf.file()) == [
        (f"Section {page}", f"The code on page {page} is secret.") for page in range(1, 5)
    ]


def test_short_pages_that_differ_only_in_a_number_are_kept_and_cited_apart():
    pdf = Pdf()
    for page in range(1, 5):
        pdf.lines(72, 40, [f"The code on page {page} is secret."])
        pdf.add_page()
    assert [(each.page, each.text) for each in parsed("a.pdf", pdf.file()).passages] == [
        (page, f"The code on page {page} is secret.") for page in range(1, 5)
    ]


@pytest.mark.parametrize("first", [1, 4410])
@pytest.mark.parametrize("pages_each", [1, 2])
def test_the_numbers_of_invoices_are_no_running_heads(first, pages_each):
    pdf = Pdf()
    for page in range(8):
        pdf.lines(72, 40, [f"Invoice {first + page // pages_each}"])
        pdf.lines(
            72,
            120,
            [f"Customer {'ABCDEFGH'[page]} owes us for the work that we did in", "the spring."],
        )
        pdf.lines(280, 810, [f"Page {page + 1} of 8"])
        pdf.add_page()
    lines = [line for _, text in sections("a.pdf", pdf.file()) for line in text.split("\n\n")]
    assert [line for line in lines if not line.startswith("Customer")] == [
        f"Invoice {first + number}" for number in range(8 // pages_each)
    ]


@pytest.mark.parametrize("pages_each", [1, 2])
def test_a_running_head_that_says_whose_page_it_is_stays_once(pages_each):
    pdf, names = Pdf(), ["Ana Ruiz", "Bo Li", "Ana Li", "Cem Aydin"]
    for page in range(len(names) * pages_each):
        pdf.lines(72, 40, [f"Payslip of {names[page // pages_each]}"], size=8)
        pdf.lines(500, 40, [str(page + 1)], size=8)
        pdf.lines(
            72,
            120,
            [
                "The pay for this month was approved by",
                f"{names[3 - page // pages_each]} of the board.",
            ],
        )
        pdf.add_page()
    text = " ".join(text for _, text in sections("a.pdf", pdf.file()))
    assert re.findall(r"Payslip of (\w+ \w+)", text) == names


def test_raised_and_struck_text_is_marked():
    pdf = Pdf()
    pdf.set_font("Helvetica", "", 11)
    for text, place, style in [
        *(("At most 10", "LINE", ""), ("-3", "SUP", ""), (", for ", "LINE", "")),
        *(("120 euros", "LINE", "S"), (" ", "LINE", ""), ("95 euros.", "LINE", "U")),
    ]:
        pdf.set_font(style=style)
        pdf.char_vpos = place
        pdf.write(14, text)
    assert sections("a.pdf", pdf.file()) == [("", "At most 10^-3, for ~~120 euros~~ 95 euros.")]


def test_a_hyphen_at_a_line_end_stays_only_where_it_belongs():
    pdf = Pdf()
    lines = ["A third-party seller must give its own reim-", "bursement, as must any other third-"]
    pdf.lines(72, 100, [*lines, "party seller who trades with the Anglo-", "Saxon countries."])
    [(_, text)] = sections("a.pdf", pdf.file())
    assert text == (
        "A third-party seller must give its own reimbursement, as must any other third-party "
        "seller who trades with the Anglo-Saxon countries."
    )


@pytest.mark.parametrize("order", ["by column", "right first", "line by line"])
def test_two_columns_are_read_in_order_however_they_were_drawn(order):
    pdf = Pdf()
    lines = [
        (x, 130 + 12 * at, line)
        for x, text in ((72, LEFT), (310, RIGHT))
        for at, line in enumerate(textwrap.wrap(text, 45))
    ]
    keys = {"by column": lambda x: x[0], "right first": lambda x: -x[0]}
    pdf.heading("Delivery of orders to all of our customers")
    for x, y, line in sorted(lines, key=keys.get(order, lambda x: x[1])):
        pdf.lines(x, y, [line])
    assert sections("a.pdf", pdf.file()) == [
        ("Delivery of orders to all of our customers", f"{LEFT} {RIGHT}")
    ]


@pytest.mark.parametrize("align", ["TOP", "MIDDLE"])
def test_a_table_keeps_wrapped_cells_in_their_rows_across_pages(align):
    rows = [
        [f"Plan {n}", "" if n == 3 else f"{n} days", "Paid back to the card that was used " * 2]
        for n in range(30)
    ]
    pdf = Pdf()
    pdf.paragraph("The plans differ.")
    with pdf.table(
        [["Plan", "Window", "Terms"], *rows],
        text_align="LEFT",
        v_align=align,
        line_height=12,
        padding=3,
    ):
        pass
    found = parsed("a.pdf", pdf.file())
    lines = [line for each in found.passages for line in each.text.split("\n")]
    assert [line for line in lines if "card" in line] == [
        f"| {plan} | {window} | {terms.strip()} |" for plan, window, terms in rows
    ]
    assert all(
        x.text.count("| Plan | Window | Terms |") == 1 for x in found.passages if "|" in x.text
    )
    assert found.passages[-1].page == found.pages > 1


def test_a_table_drawn_line_by_line_with_narrow_gaps_keeps_its_columns():
    pdf = Pdf()
    rows = [
        ("Plan", "Window", "Terms"),
        ("Free", "7 days", "Credit"),
        ("Pro with", "14 days", "Card"),
    ]
    for at, row in enumerate([*rows, ("support",), ("Trial", "1 day", "None")]):
        for x, text in zip((72, 130, 172), row, strict=False):
            pdf.lines(x, 100 + 12 * at, [text])
    assert sections("a.pdf", pdf.file())[0][1].split("\n")[2:] == [
        "| Free | 7 days | Credit |",
        "| Pro with support | 14 days | Card |",
        "| Trial | 1 day | None |",
    ]


def stream(text, keys=""):
    return f"<<{keys}/Length {len(text)}>>stream\n{text}\nendstream"


def pdf_of(*objects):
    body, places = "%PDF-1.7\n", ""
    for number, each in enumerate(objects, 1):
        places += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{each}\nendobj\n"
    table = f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n{places}"
    trailer = f"trailer<</Size {len(objects) + 1}/Root 1 0 R>>"
    return f"{body}{table}{trailer}\nstartxref\n{len(body)}\n%%EOF"


def test_what_was_filled_into_a_form_is_read():
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    objects = [
        "<</Type/Catalog/Pages 2 0 R/AcroForm<</Fields[5 0 R]>>>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]{font}/Contents 4 0 R/Annots[5 0 R]>>",
        stream("BT /F 10 Tf 72 700 Td (Name:) Tj ET"),
        "<</Subtype/Widget/FT/Tx/T(n)/V(Ana)/F 4/Rect[110 698 200 712]/AP<</N 6 0 R>>>>",
        stream("BT /F 10 Tf 0 2 Td (Ana) Tj ET", f"/Subtype/Form/BBox[0 0 90 14]{font}"),
    ]
    assert sections("a.pdf", pdf_of(*objects)) == [("", "Name: Ana")]


def drawn(lines, spacing):
    """Each line is drawn from the left, up to a common right edge, in a font of any letters."""
    codes = {char: code for code, char in enumerate(sorted(set("".join(lines))), 33)}
    pairs = " ".join(f"<{code:02x}> <{ord(char):04x}>" for char, code in codes.items())
    ranges = f"1 begincodespacerange <00> <ff> endcodespacerange {len(codes)} beginbfchar"
    shown = (
        f"BT /F 10 Tf {500 - 6 * len(line)} {700 - at * spacing} Td "
        f"<{bytes(map(codes.get, line)).hex()}> Tj ET"
        for at, line in enumerate(lines)
    )
    widths = f"/FirstChar 33/LastChar {32 + len(codes)}/Widths[{'600 ' * len(codes)}]"
    return pdf_of(
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]"
        "/Resources<</Font<</F 5 0 R>>>>/Contents 4 0 R>>",
        stream(" ".join(shown)),
        f"<</Type/Font/Subtype/Type1/BaseFont/Courier{widths}/ToUnicode 6 0 R>>",
        stream(f"begincmap {ranges} {pairs} endbfchar endcmap"),
    )


@pytest.mark.parametrize(
    "lines",
    [
        ["אפשר להחזיר כל מוצר בתוך 14 ימים מיום", "הקנייה, לאחר בדיקת המוצר."],
        ["يمكن إرجاع أي منتج خلال 14 يوما من تاريخ", "الشراء بعد فحص المنتج."],
    ],
)
def test_right_to_left_text_is_in_the_order_of_reading(lines):
    as_seen = [line[::-1].replace("41", "14") for line in lines]
    assert sections("a.pdf", drawn(as_seen, 12)) == [("", " ".join(lines))]


def test_widely_spaced_japanese_is_one_paragraph():
    text = "商品は到着から十四日以内であれば返品できますが、返品の送料はお客様の"
    text += "ご負担となり、高額な商品の場合は事前に担当者へご連絡ください。"
    lines = [text[:22], text[22:44], text[44:]]
    assert sections("a.pdf", drawn(lines, 20)) == [("", text)]


def test_code_and_lists_keep_their_lines():
    pdf = Pdf()
    pdf.lines(72, 100, ["Do this first:", "1. Open the order", "2. Run the script"])
    code = ["def refund(order):", "    if order.late:", "        return  None", "", "refund(x)"]
    pdf.lines(90, 150, code, "Courier")
    assert sections("a.pdf", pdf.file()) == [
        (
            "",
            "Do this first:\n\n1. Open the order\n2. Run the script\n\n```\n"
            + "\n".join(code)
            + "\n```",
        )
    ]


def test_a_table_of_contents_goes_but_a_price_list_stays():
    pdf = Pdf()
    pdf.lines(72, 100, [f"Topic {n} {'. ' * 30} 2" for n in range(5)])
    pdf.add_page()
    pdf.lines(72, 100, [f"Cake {n} {'.' * 30} {n + 5}" for n in range(5)])
    [(_, text)] = sections("a.pdf", pdf.file())
    assert text.split("\n") == [f"Cake {n} … {n + 5}" for n in range(5)]


def test_words_that_postscript_parted_by_spacing_letters_are_parted():
    pdf = Pdf()
    pdf.set_producer("GPL Ghostscript 10")
    pdf.lines(72, 100, ["Ask"])
    pdf._out("BT 72 730 Td (bu) Tj 2.5 Tc (tt) Tj 0 Tc [250 (he in)] TJ -2.78 Tw (v oice) Tj ET")
    assert sections("a.pdf", pdf.file()) == [("", "Ask but the invoice")]


def test_a_page_on_its_side_reads_and_a_watermark_does_not():
    pdf = Pdf()
    with pdf.rotation(90, 300, 400):
        pdf.lines(100, 300, textwrap.wrap(f"{LEFT} {RIGHT}", 70))
    with pdf.rotation(45, 300, 400):
        pdf.lines(200, 400, ["DRAFT"], size=60)
    assert sections("a.pdf", pdf.file()) == [("", f"{LEFT} {RIGHT}")]


def test_a_scan_is_refused_and_a_partial_one_names_its_pages():
    pdf = Pdf()
    pdf.scan()
    pdf.lines(400, 820, ["Scanned with an app"])
    with pytest.raises(Refusal, match="OCR") as refused:
        parsed("a.pdf", pdf.file())
    assert refused.value.code == "document_scanned"

    pdf = Pdf()
    pdf.paragraph("Typed.")
    for page in range(2, 7):
        pdf.add_page()
        if page != 5:
            pdf.scan()
    found = parsed("a.pdf", pdf.file())
    assert found.passages[0].text == "Typed."
    assert "pages 2–4, 6." in found.warnings[0]


def test_only_a_password_to_open_it_stops_a_pdf_from_being_read():
    restricted, locked = handbook(bookmarks=True), handbook(bookmarks=True)
    restricted.set_encryption("owner")
    locked.set_encryption("owner", "user")
    found = parsed("a.pdf", restricted.file())
    assert (found.passages[0].text, found.warnings) == (prose("Refunds", 2), [])
    with pytest.raises(Refusal, match="encrypted"):
        parsed("a.pdf", locked.file())


def test_damage_is_never_passed_over_in_silence():
    file = handbook(bookmarks=False).file()
    for broken in (file[: len(file) * 9 // 10], b"%PDF-1.7\nnothing\n%%EOF"):
        with pytest.raises(Refusal, match="damaged"):
            parsed("a.pdf", broken)
    at = file.index(b"endstream") - 60
    [warning] = parsed("a.pdf", file[:at] + bytes(40) + file[at + 40 :]).warnings
    assert "corrupt" in warning


def test_blank_and_overlong_files_are_refused(monkeypatch):
    with pytest.raises(Refusal, match="has no text"):
        parsed("a.pdf", Pdf().file())
    monkeypatch.setattr(document, "MAX_PAGES", 1)
    with pytest.raises(Refusal, match="has 2 pages, and the limit is 1"):
        parsed("a.pdf", handbook(bookmarks=False).file())


@pytest.mark.parametrize(
    ("stated", "title"), [("Terms", "Terms"), ("Microsoft Word - a.doc", None)]
)
def test_a_title_that_a_program_made_up_is_ignored(stated, title):
    pdf = handbook(bookmarks=False)
    pdf.set_title(stated)
    assert parsed("a.pdf", pdf.file()).title == title
