"""How often a 1,500-token block holds the passage that answers a question about a real manual.

mkdir manuals && cd manuals
apt-get download bash-doc debian-faq debian-policy debian-reference-en developers-reference \
    r-doc-html r-doc-pdf
for package in *.deb; do dpkg -x $package .; done && cd ..
uv run python -m benchmarks.manuals manuals
"""

import argparse
import gzip
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any
from uuid import uuid4

import numpy as np

from app.memory.sources.documents import PASSAGES, passage_columns
from app.providers.local.embedder import LocalEmbedder
from app.search.corpus import Corpus
from app.text.recalled import CONTEXT_INTRO, DOCUMENTS
from app.text.terms import term_hashes
from app.text.tokens import count_tokens
from benchmarks.baselines import BUDGET, embed, load_embedder
from benchmarks.results import table
from benchmarks.server import Memshelf, memshelf

QUESTIONS = Path(__file__).with_name("data") / "manual-questions.json"
HALVES, FORMATS = ("development", "held-out"), ("pdf", "html")
SYSTEMS = ("Memshelf", "BM25 alone", "Vectors alone", "In any passage")


@dataclass(frozen=True)
class Manual:
    name: str
    half: str
    # A pattern for each format.
    files: dict[str, str]
    # Each with a few words of the passage that answers it.
    questions: list[tuple[str, str]]


def holds(text: str, answer: str) -> bool:
    """By letters and digits alone, since formats differ in their quotes, spaces and hyphens."""
    return re.sub(r"\W", "", answer.lower()) in re.sub(r"\W", "", text.lower())


def files_of(folder: Path, pattern: str) -> Iterator[tuple[str, bytes]]:
    if not (paths := sorted(folder.glob(pattern))):
        raise SystemExit(f"{folder} has no {pattern}. See --help for how to get it.")
    for path in paths:
        body = path.read_bytes()
        yield path.name.removesuffix(".gz"), gzip.decompress(body) if path.suffix == ".gz" else body


def passages_in(server: Memshelf, dataset: str, name: str) -> Iterator[Any]:
    """With the fields of a stored one, and its line as a block would have it."""
    more: dict[str, str] | None = {}
    while more is not None:
        reply = server.http.get(server.document(dataset, name), params={"limit": "500"} | more)
        page = reply.raise_for_status().json()
        for each in page["passages"]:
            title = page["document"]["title"] or name
            cited = " > ".join([f"{dataset}: {name}", *each["headings"]])
            cited += f", p. {each['page']}" if each["page"] else ""
            yield SimpleNamespace(**each, title=title, line=f"\n- [{cited}] {each['content']}")
        more = {"cursor": page["nextCursor"]} if page["nextCursor"] else None


class Baselines:
    """Each ranks the same passages, with their headings, by one of recall's two signals."""

    def __init__(self, passages: Sequence[Any], embedder: LocalEmbedder) -> None:
        self._lines = [passage.line for passage in passages]
        self._embedder = embedder
        self._corpus = Corpus([], [])
        terms = (passage_columns(p.title, p.headings, p.content)["terms"] for p in passages)
        self._corpus.add([SimpleNamespace(id=uuid4(), terms=each, vectors=None) for each in terms])
        texts = [PASSAGES.passages_of(passage, embedder.passage_chars) for passage in passages]
        self._starts = np.cumsum([0, *map(len, texts[:-1])])
        self._vectors = embed(embedder, [text for each in texts for text in each])

    def by_words(self, question: str) -> str:
        return self._block(self._corpus.bm25(term_hashes(question, query=True)))

    def by_meaning(self, question: str) -> str:
        cosines = self._vectors @ embed(self._embedder, [question], query=True)[0]
        return self._block(np.maximum.reduceat(cosines, self._starts))

    def _block(self, scores: Any) -> str:
        block = f"{CONTEXT_INTRO}\n\n{DOCUMENTS}"
        left = BUDGET - count_tokens(block)
        for row in np.argsort(-scores)[:50]:
            if (cost := count_tokens(self._lines[row])) <= left:
                block, left = block + self._lines[row], left - cost
        return block


def measure(
    folder: Path, manuals: Sequence[Manual], formats: Sequence[str]
) -> dict[tuple[str, str], list[tuple[bool, ...]]]:
    """By half and format, for each question, which of `SYSTEMS` had its answer.

    The manuals of one half and format share a dataset, so a question has to find its own.
    """
    found = defaultdict(list)
    embedder = load_embedder()
    with TemporaryDirectory() as scratch, memshelf(Path(scratch)) as server:
        for half, format_ in [(h, f) for h in HALVES for f in formats]:
            if not (chosen := [manual for manual in manuals if manual.half == half]):
                continue
            dataset = f"{half}-{format_}"
            passages: list[Any] = []
            for manual in chosen:
                for file, body in files_of(folder, manual.files[format_]):
                    server.put_document(dataset, f"{manual.name}/{file}", body)
                    passages += passages_in(server, dataset, f"{manual.name}/{file}")
            server.wait_until_searchable("documents.index")
            baselines = Baselines(passages, embedder)
            everything = "".join(passage.line for passage in passages)
            for question, answer in (each for manual in chosen for each in manual.questions):
                reply = server.recall("user", question, sharedDatasets=[dataset], maxTokens=BUDGET)
                blocks = (baselines.by_words(question), baselines.by_meaning(question), everything)
                found[half, format_].append(
                    tuple(holds(block, answer) for block in (reply["context"], *blocks))
                )
    return found


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="where the packages were unpacked")
    parser.add_argument("--half", choices=HALVES, help="by default, both")
    parser.add_argument("--format", choices=FORMATS, help="by default, both")
    given = parser.parse_args()
    manuals = [Manual(**each) for each in json.loads(QUESTIONS.read_text())]
    chosen = [manual for manual in manuals if given.half in (None, manual.half)]
    found = measure(given.folder, chosen, [given.format] if given.format else FORMATS)
    rows = [
        [*key, len(hits), *(float(mean(column)) for column in zip(*hits, strict=True))]
        for key, hits in found.items()
    ]
    print(table(["Half", "Format", "Questions", *SYSTEMS], rows))


if __name__ == "__main__":
    main()
