"""How much of a manual each PDF reader gets right, judged by the same manual's HTML.

uv run --with liteparse python -m benchmarks.pdf_readers manuals

`benchmarks.manuals` says how to get the folder.
"""

import json
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

import pdf_inspector
from selectolax.lexbor import LexborHTMLParser

from app.memory.documents.parsing import markdown, pdf
from app.memory.documents.parsing.blocks import Block, Code, Heading, Table, flatten
from benchmarks.manuals import QUESTIONS, files_of
from benchmarks.results import table

_RUN = 6
_MARKUP = re.compile(r"</?(?:u|sup|sub)>|\]\([^)]*\)")
_NAVIGATION = "nav, .toc, .headerlink, .navheader, .navfooter, .sphinxsidebar, .header"


def _liteparse(body: bytes) -> list[Block]:
    parser = import_module("liteparse").LiteParse(
        ocr_enabled=False, quiet=True, output_format="markdown", extract_links=False
    )
    return markdown.parse("\n\n".join(page.markdown for page in parser.parse(body).pages)).blocks


READERS: dict[str, Callable[[bytes], list[Block]]] = {
    "Memshelf": lambda body: pdf.parse(body).blocks,
    "liteparse": _liteparse,
    "pdf-inspector": lambda body: (
        markdown.parse(pdf_inspector.process_pdf_bytes(body).markdown or "").blocks
    ),
}


def _words(text: str) -> tuple[str, ...]:
    plain = unicodedata.normalize("NFKC", _MARKUP.sub("", text)).lower()
    return tuple(re.findall(r"[^\W_]+", plain))


def _runs(words: tuple[str, ...]) -> set[tuple[str, ...]]:
    return {words[at : at + _RUN] for at in range(len(words) - _RUN + 1)}


def _unnumbered(heading: str) -> str:
    return re.sub(r"^(?:chapter |appendix )?(?:\d+ |[a-z] )*", "", " ".join(_words(heading)))


def outcomes(blocks: list[Block], page: LexborHTMLParser) -> dict[str, list[bool]]:
    read = _runs(_words(flatten(blocks)))
    sentences = (s for p in page.css("p") for s in re.split(r"(?<=[.!?])\s+", p.text()))
    headings = {_unnumbered(each.text()) for each in page.css("h1, h2, h3, h4, h5")}
    found = [_unnumbered(each.text) for each in blocks if isinstance(each, Heading)]
    rows = {
        tuple(filter(None, (_words(c.text()) for c in r.css("td, th")))) for r in page.css("tr")
    }
    tables = (each for each in blocks if isinstance(each, Table))
    read_rows = {tuple(filter(None, map(_words, row))) for each in tables for row in each.rows}
    code = {_words(line) for each in page.css("pre") for line in each.text().split("\n")}
    fenced = (each for each in blocks if isinstance(each, Code))
    read_code = {_words(line) for each in fenced for line in each.text.split("\n")}
    return {
        "Sentences whole": [runs <= read for s in sentences if (runs := _runs(_words(s)))],
        "Headings found": [each in found for each in headings],
        "Headings that are real": [each in headings for each in found],
        "Table rows": [row in read_rows for row in rows if len(row) > 1],
        "Lines of code": [line in read_code for line in code if len(line) > 1],
    }


def main() -> None:
    folder, right, total = Path(sys.argv[1]), Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for manual in json.loads(QUESTIONS.read_text()):
        [(_, body)] = files_of(folder, manual["files"]["pdf"])
        page = LexborHTMLParser(b"".join(x for _, x in files_of(folder, manual["files"]["html"])))
        for node in page.css(_NAVIGATION):
            node.decompose(recursive=False)
        for name, read in READERS.items():
            for measure, results in outcomes(read(body), page).items():
                right[name, measure] += sum(results)
                total[name, measure] += len(results)
    measures = list(dict.fromkeys(measure for _, measure in total))
    rows = [[name, *(right[name, m] / total[name, m] for m in measures)] for name in READERS]
    print(table(["Reader", *measures], rows))


if __name__ == "__main__":
    main()
