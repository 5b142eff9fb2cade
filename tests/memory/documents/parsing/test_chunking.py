from hypothesis import given
from hypothesis import strategies as st

from app.memory.documents.parsing.blocks import Code, Heading, Paragraph, Table
from app.memory.documents.parsing.chunking import PASSAGE_CHARS, passages_of


def texts(*blocks):
    return [passage.text for passage in passages_of(blocks)]


def test_a_passage_carries_the_headings_above_it_and_never_crosses_one():
    blocks = [
        *(Paragraph("Welcome."), Heading(1, "Refunds"), Heading(3, "Pro plan"), Paragraph("14.")),
        *(Heading(2, "Free plan"), Paragraph("None."), Heading(1, "Closed on Sundays")),
    ]
    assert [(each.headings, each.text) for each in passages_of(blocks)] == [
        ((), "Welcome."),
        (("Refunds", "Pro plan"), "14."),
        (("Refunds", "Free plan"), "None."),
        (("Closed on Sundays",), "Closed on Sundays"),
    ]


def test_a_long_paragraph_is_cut_between_sentences_and_each_part_has_its_own_page():
    first, second = ("This is on one page. " * 40, "That is on the next. " * 60)
    paragraph = Paragraph(first + second, 4, page_turns=[(len(first), 5)])
    found = list(passages_of([paragraph]))
    assert " ".join(each.text for each in found) == (first + second).strip()
    assert all(len(each.text) <= PASSAGE_CHARS and each.text.endswith(".") for each in found)
    assert [each.page for each in found] == [4 if x.text.startswith("This") else 5 for x in found]


@given(st.lists(st.sampled_from(["word", " ", "\n", ". ", "x" * 700, "。", "日本語" * 90])))
def test_no_text_is_lost_or_doubled(parts):
    text = "".join(parts)
    for block in (Paragraph(text), Code(text)):
        found = texts(block)
        assert "".join("".join(found).replace("```", "").split()) == "".join(text.split())
        assert all(len(each) <= PASSAGE_CHARS * 1.25 for each in found)


def test_a_lead_in_stays_with_what_it_introduces():
    filler = "A sentence. " * (PASSAGE_CHARS // 12 - 3)
    assert texts(Paragraph(filler), Paragraph("Run this:"), Code("make install clean all"))[1] == (
        "Run this:\n\n```\nmake install clean all\n```"
    )


def test_a_split_table_repeats_its_header_and_keeps_rows_whole():
    rows = [[f"Plan {n}", "a | b", "long " * (200 if n == 7 else 5)] for n in range(40)]
    found = [text.split("\n") for text in texts(Table([["Plan", "Code", "Terms"], *rows]))]
    assert len(found) > 3
    assert {tuple(lines[:2]) for lines in found} == {("| Plan | Code | Terms |", "|-|-|-|")}
    assert [line for lines in found for line in lines[2:]] == [
        f"| {plan} | a \\| b | {terms.strip()} |" for plan, _, terms in rows
    ]


def test_a_row_too_long_for_any_block_is_written_out_under_its_column_names():
    found = texts(Table([["Plan", "Terms"], ["Pro", "It goes on. " * 400], ["Free", "None"]]))
    assert found[0].startswith("Plan: Pro\n\nTerms: It goes on.")
    assert "".join(found).count("It goes on.") == 400
    assert found[-1].endswith("| Plan | Terms |\n|-|-|\n| Free | None |")


def test_split_code_keeps_its_lines_and_indentation_in_fences_that_it_cannot_close():
    lines = [f"{'    ' * (n % 3)}step({n})  # ```" for n in range(100)]
    found = [text.split("\n") for text in texts(Code("\n".join(lines), language="python"))]
    assert {(each[0], each[-1]) for each in found} == {("````python", "````")}
    assert [line for each in found for line in each[1:-1]] == lines


def test_an_insertion_in_a_long_section_leaves_most_of_its_passages_alone():
    paragraphs = [Paragraph(f"Rule {n:04} " + "applies here. " * 9) for n in range(500)]
    before, after = texts(*paragraphs), texts(Paragraph("New. " * 30), *paragraphs)
    assert len(set(after) - set(before)) < len(before) / 4


def test_text_is_made_safe_to_store_and_an_overlong_heading_is_not_lost():
    [passage] = passages_of([Heading(1, "A\x00\n" + "b " * 120 + "end"), Paragraph("re\xadfund")])
    assert len(passage.headings[0]) <= 200
    assert passage.headings[0].startswith("A b b")
    assert passage.text.endswith("b end\n\nrefund")
