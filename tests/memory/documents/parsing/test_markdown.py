import pytest

from app.memory.documents.parsing.results import Refusal
from tests.support.files import parsed, sections


def test_structure_is_kept_and_what_a_reader_would_not_see_is_dropped():
    text = """
# The **Handbook** {#top}

Refunds
-------
<!-- stale: 30 days -->
Ask within
[14 days](https://example.com/terms). ![Logo](data:image/png;base64,AAAA)

1. Open `<!-- billing -->`
   - then *Orders*
2. Press Refund

### `Pro` plan

| Plan | Days |
|:-----|-----:|
| Pro  | 14   |

```sh
# not a heading
  refund --all
```

<details><summary>Why?</summary>Because.</details>
"""
    assert parsed("a.md", text).title == "The Handbook"
    assert sections("a.md", text) == [
        (
            "The Handbook > Refunds",
            "Ask within [14 days](https://example.com/terms). ![Logo]()\n\n"
            "1. Open `<!-- billing -->`\n  - then *Orders*\n2. Press Refund",
        ),
        (
            "The Handbook > Refunds > Pro plan",
            "| Plan | Days |\n|-|-|\n| Pro | 14 |\n\n"
            "```sh\n# not a heading\n  refund --all\n```\n\nWhy?\n\nBecause.",
        ),
    ]


@pytest.mark.parametrize(
    "front",
    [
        '---\ntitle: "Terms: 2025"\ntags:\n  - a\ndescription: >\n  What we\n  owe.\n---\n',
        "+++\ntitle = 'Terms: 2025'\ndescription = \"What we owe.\"\n[extra]\nx = 1\n+++\n",
    ],
)
def test_front_matter_gives_the_title_and_description(front):
    found = parsed("a.md", front + "Body.")
    assert (found.title, found.passages[0].text) == ("Terms: 2025", "What we owe.\n\nBody.")


def test_text_between_two_rules_is_not_front_matter():
    assert sections("a.md", "---\nKeep this.\n\n---\nAnd this.") == [
        ("", "Keep this.\n\nAnd this.")
    ]


@pytest.mark.parametrize(
    "line",
    [
        "<script> tags are refused.",
        "<script>",
        "<style>",
        "<script src=x",
        "<!-- opens a comment",
        "<nav> is for menus.",
    ],
)
def test_a_line_that_only_speaks_of_a_tag_loses_nothing(line):
    later = "End with `</script>`." if "script" in line else "The rest."
    assert sections("a.md", f"# A\n\n{line}\n\n# B\n\n{later}") == [("A", line), ("B", later)]


def test_a_real_script_is_dropped():
    assert sections("a.md", "<script>\nx()\n\ny()\n</script>\n\nKept.") == [("", "Kept.")]


def test_nuls_and_terminal_colours_leave_no_trace():
    text = "Some words of an ordinary log. " * 10
    assert sections("a.md", f"{text}\x1b[32mDone\x1b[0m.\x00") == [("", f"{text}Done.")]


def test_nesting_that_the_parser_would_drop_is_refused():
    with pytest.raises(Refusal, match="nested too deeply"):
        parsed("a.md", "Intro\n\n" + "> " * 150 + "deep")


def test_plain_text_keeps_its_layout_under_underlined_headings():
    text = "Terms\n=====\n\nRefunds\n-------\nPlan    Days\n------------\nPro     14\n\n# as is\n"
    assert sections("a.txt", text) == [
        ("Terms > Refunds", "Plan    Days\n------------\nPro     14\n\n# as is")
    ]
