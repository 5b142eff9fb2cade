import pytest

from tests.support.files import parsed, sections


def test_structure_is_kept_even_when_tags_are_left_open():
    page = """<title>Help &amp; terms</title><h1>Refunds<a class=headerlink href=#r>¶</a></h1>
    <p>Ask   with<b>in</b>
    14 days.<br>Or call.<h2>Steps</h2><ol start=3><li>Open it<ul><li>10<sup>2</sup> times</ul>
    <li><p>Close it</ol>
    <pre><code class=language-py>if a &lt; b:<br>    <span>go</span>()</code></pre>"""
    assert parsed("a.html", page).title == "Help & terms"
    assert sections("a.html", page) == [
        ("Refunds", "Ask within 14 days.\nOr call."),
        (
            "Refunds > Steps",
            "3. Open it\n  - 10^2 times\n4. Close it\n\n```py\nif a < b:\n    go()\n```",
        ),
    ]


@pytest.mark.parametrize(
    "noise",
    [
        "<script>x()</script><style>p {}</style><noscript>x</noscript><!-- x -->",
        "<nav>x</nav><div role=navigation>x</div><div class='top breadcrumbs'>x</div>",
        "<header>x</header><footer>x<nav>x</nav></footer><button>x</button>",
        "<p hidden>x<b hidden>x</b></p><p aria-hidden=true>x</p><template><p>x</p></template>",
        "<div style='color: red; DISPLAY : none'><p>x</p></div><del>x</del>",
        "<style>/* a */ .a, p#b { display: none }</style><p class=a>x</p><p id=b>x</p>",
        "<ul><li><a href=a.html>x</a><li><a href=#b>x</a></ul>",
        "<p>Next: <a rel=next href=a>Billing</a>, Up: <a rel=up href=b>Contents</a></p>",
    ],
)
def test_scripts_navigation_and_hidden_matter_are_dropped(noise):
    assert sections("a.html", f"<body>{noise}<p>Kept.</p>") == [("", "Kept.")]


@pytest.mark.parametrize(
    "page",
    [
        "<div>Menu</div><main><header>Kept.</header></main>",
        "<body style='display:none'><form>Kept.</form>",
        "<style>@media print { .a { display: none } }</style><p class=a>Kept.",
        "<style>.a { display: none } .open .a { display: block }</style><p class=a>Kept.",
        "<button aria-controls=a></button><div id=a hidden>Kept.</div>",
        "<aside>Kept.</aside>",
        "<table><tr><td><nav>x</nav><td><p>Kept.</table>",
    ],
)
def test_text_that_only_resembles_those_is_kept(page):
    assert sections("a.html", page) == [("", "Kept.")]


@pytest.mark.parametrize(
    ("page", "text"),
    [
        (
            "10<sup>-3</sup> and 2<sup>n+1</sup> on the 4<sup>th</sup>",
            "10^-3 and 2^(n+1) on the 4th",
        ),
        (
            "Give <math><mn>1</mn><mfrac><mn>1</mn><mn>2</mn></mfrac></math>tablets",
            "Give 1 1/2 tablets",
        ),
        ("<math><msqrt><msup><mi>x</mi><mn>2</mn></msup></msqrt></math>", "√(x^2)"),
        ("<span style='text-decoration: red line-through'><b>120</b></span> 95", "~~120~~ 95"),
        (
            "<style>.price .old { text-decoration: line-through }</style>"
            "<p class=price><i class=old>9</i> 7",
            "~~9~~ 7",
        ),
        ("<input type=checkbox checked> Wrap <input type=radio> Post", "☒ Wrap ☐ Post"),
        ("50 <font face=Symbol>m</font>g of 101<sub>2</sub>", "50 µg of 101₂"),
        ("<ul><li><svg class='icon-truck no-print'></svg>Free</ul>", "- Free"),
        ("<p><i class='fa fa-times'></i> Phone support", "✗ Phone support"),
        ("<button aria-controls=a>Why?</button><p id=a aria-hidden=true>So.", "Why?\n\nSo."),
        ("<div class=card><header>Pro</header><footer>$49</footer></div>", "Pro\n\n$49"),
        ("<p>Click <button>Save</button>.", "Click Save."),
        (
            "Not these:<ul><li><a href=#a>Food</a><li><a href=#b>Gifts</a></ul>",
            "Not these:\n\n- Food\n- Gifts",
        ),
        ("<ruby>東<rp>(</rp><rt>とう</rt><rp>)</rp></ruby>京", "東京"),
        (
            "<div><button>Can I return it?</button><p style=display:none>Yes.</div>",
            "Can I return it?\n\nYes.",
        ),
        (
            "<style>.answer { display: none }</style><p>Returns<p class=answer>Free.",
            "Returns\n\nFree.",
        ),
        (
            "<p>These are excluded:<ul><li><a href=/a>Food</a><li><a href=/b>Gifts</a></ul>",
            "These are excluded:\n\n- Food\n- Gifts",
        ),
    ],
)
def test_a_page_reads_as_a_person_sees_it(page, text):
    found = parsed("a.html", page, "text/html")
    assert ([each.text for each in found.passages], found.warnings) == ([text], [])


@pytest.mark.parametrize(
    ("icon", "text"),
    [
        ("<svg role=img aria-label=Included></svg>", "Included"),
        ("<svg><title>No</title><path/></svg>", "No"),
        ("<i class='fa fa-check' aria-hidden=true></i><span class=sr-only>Yes</span>", "Yes"),
        ("<i class='fa fa-check' aria-hidden=true></i>", "✓"),
        ("<span class=icon><i class='fa fa-check'></i></span>", "✓"),
        ("<img src=/icons/no.png>", "✗"),
        ("<span aria-hidden=true>✗</span>", "✗"),
        ("<svg><path/></svg>", "\ufffd"),
    ],
)
def test_an_icon_in_a_table_gives_its_meaning_or_a_warning(icon, text):
    found = parsed("a.html", f"<table><tr><th>Feature<th>Pro<tr><td>Export<td>{icon}</table>")
    assert found.passages[0].text.endswith(f"| Export | {text} |")
    assert len(found.warnings) == (text == "\ufffd")


def test_hidden_text_is_left_out_with_a_warning():
    found = parsed("a.html", "<p>Kept.</p><p hidden>Refunds take 90 days.</p>")
    assert (found.passages[0].text, found.warnings) == (
        "Kept.",
        ["Text that the page hides was not read."],
    )


def test_cells_that_span_hold_for_each_row_and_column():
    page = """<table><caption>Prices</caption>
    <tr><th rowspan=2>Plan<th colspan=2>Price<tr><th>Month<th>Year
    <tr><td rowspan=2>Pro<td>10<td><p>100<p>net<tr><td colspan=2>Ask</table>"""
    assert sections("a.html", page) == [
        (
            "",
            "Prices\n\n| Plan | Price Month | Price Year |\n|-|-|-|\n"
            "| Pro | 10 | 100 net |\n| Pro | Ask | Ask |",
        )
    ]
