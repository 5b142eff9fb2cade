import io

import pytest

from app.tenancy.projects.settings import MAX_NOTE_CHARS
from app.transfer.importing.markdown import _LINES_PER_PARSE, read_notes
from app.transfer.importing.records import NoteRecord
from app.transfer.importing.times import TimeReader


def records(text):
    return list(read_notes(io.StringIO(text, newline=""), "notes.md", TimeReader()))


def notes(text):
    return [(r.body.title, r.body.content) for r in records(text) if isinstance(r, NoteRecord)]


def dates(text):
    return [r.body.created_at and f"{r.body.created_at:%F}" for r in records(text)]


# Version 0.1.0 makes the same notes of these. A file that it imported must add nothing now.
ORDINARY = {
    "sections": (
        "Intro\n\n# One\nfirst\n\nmore\n\n## Two ##\n- a\n  - b\n",
        [(None, "Intro"), ("One", "first\n\nmore"), ("Two", "- a\n  - b")],
    ),
    "paragraphs": ("one\nstill one\n\n\ntwo", [(None, "one\nstill one"), (None, "two")]),
    "crlf": ("# One\r\nfirst  \r\nsecond\r\n", [("One", "first\nsecond")]),
    "markup in a title": ("# The *new* `api`\ntext\n", [("The *new* `api`", "text")]),
    "no headings": (
        "# One\n#tag\n> # quoted\n\n    # indented\n####### seven\n",
        [("One", "#tag\n> # quoted\n\n    # indented\n####### seven")],
    ),
    "underlined": ("Title\n=====\ntext\n", [(None, "Title\n=====\ntext")]),
    "html": ("<div>\n# One\ntext\n", [(None, "<div>"), ("One", "text")]),
    "blank line in code": (
        "```\na\n\nb\n```\n\nafter",
        [(None, "```\na\n\nb\n```"), (None, "after")],
    ),
    "front matter": (
        "---\ntitle: 'Trip'\ntags:\n  - travel\n---\nPack boots.\n\n# Food\nBread.\n",
        [("Trip", "Pack boots."), ("Food", "Bread.")],
    ),
    "opening rule": ("---\nJust some text.\n", [(None, "Just some text.")]),
}


@pytest.mark.parametrize("name", ORDINARY)
def test_an_ordinary_file_gives_the_notes_that_it_always_has(name):
    text, expected = ORDINARY[name]
    assert notes(text) == expected


@pytest.mark.parametrize(
    "code",
    [
        "```sh\n# a comment\n```",
        "~~~\n# a comment\n~~~",
        "~~~\n```\n# a comment\n~~~",
        "````\n```\n# a comment\n```\n````",
    ],
)
def test_a_hash_in_a_fence_is_no_heading(code):
    assert notes(f"# Build\n{code}\n# Next\ntext\n") == [("Build", code), ("Next", "text")]


@pytest.mark.parametrize("fence", ["```", "~~~", "````"])
@pytest.mark.parametrize("in_first_batch", range(6))
def test_a_fence_holds_across_the_parser_s_batches(fence, in_first_batch):
    code = f"{fence}\n# one\n# two\n{fence}"
    opening = "\n" * (_LINES_PER_PARSE - 1 - in_first_batch) + "# Build\n"
    assert notes(f"{opening}{code}\n# Next\ntext\n") == [("Build", code), ("Next", "text")]


def test_a_fence_may_be_longer_than_a_batch():
    code = "```\n" + "# x\n" * (2 * _LINES_PER_PARSE) + "```"
    *pieces, last = notes(f"# Build\n{code}\n# Next\ntext\n")
    assert {title for title, _ in pieces} == {"Build"}
    assert last == ("Next", "text")


def test_a_heading_s_date_comes_before_that_of_the_front_matter():
    body = "# Plans\ntext\n# 2024-05-10 Friday\ntext\n"
    assert dates(f"---\ndate: 2023-01-02\n---\n{body}") == ["2023-01-02", "2024-05-10"]
    assert dates(body) == [None, "2024-05-10"]


def test_positions_count_the_front_matter_and_an_empty_section_is_reported():
    found = records("---\ntitle: Trip\n---\n# Empty\n# Full\ntext\n")
    assert [(type(r).__name__, r.position) for r in found] == [
        ("Skipped", "line 4"),
        ("NoteRecord", "line 5"),
    ]


@pytest.mark.parametrize("between", ["\n", "\n\n"])
def test_a_long_section_is_split_with_nothing_lost(between):
    words = [f"word{number}" for number in range(MAX_NOTE_CHARS // 3)]
    paragraphs = (" ".join(words[start : start + 50]) for start in range(0, len(words), 50))
    found = notes("# Long\n" + between.join(paragraphs))
    assert len(found) > 1
    assert {title for title, _ in found} == {"Long"}
    # Without a blank line to cut at, the cut may fall inside a word.
    assert "".join(word for _, content in found for word in content.split()) == "".join(words)


def test_a_fence_in_a_list_may_cross_a_batch_and_an_indented_hash_is_text():
    text = "\n" * 4996 + "# A\n- item\n  ```\n  code\n  more\n  ```\n# B\ntext\n\n  # kept\n"
    assert [(r.body.title, r.body.content[-6:]) for r in records(text)] == [
        ("A", "\n  ```"),
        ("B", "# kept"),
    ]
