"""Puts a 500-page PDF: how soon it is searchable, in how much memory, and who else notices.

uv run python -m benchmarks.large_document manuals/usr/share/R/doc/manual/refman.pdf
"""

import argparse
import io
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pypdfium2 as pdfium

from app.memory.sources.documents import PASSAGES
from benchmarks.baselines import embed, load_embedder
from benchmarks.manuals import passages_in
from benchmarks.neighbours import bystander
from benchmarks.noise import said, sentence
from benchmarks.results import table
from benchmarks.server import ADMIN, Memshelf, memshelf, percentile, timed

_NAME = "manual.pdf"
_IDLE_SECONDS = 8


def first_pages(path: Path, count: int) -> bytes:
    pdf, written = pdfium.PdfDocument(path), io.BytesIO()
    if len(pdf) <= count:
        return path.read_bytes()
    cut = pdfium.PdfDocument.new()
    cut.import_pages(pdf, list(range(count)))
    cut.save(written)
    return written.getvalue()


def megabytes(server: psutil.Process) -> float:
    """Resident, of the server and its readers. Postgres is left out."""
    total = server.memory_info().rss
    for child in server.children():
        with suppress(psutil.Error):
            total += (
                child.memory_info().rss if "app.memory.documents.parsing" in child.cmdline() else 0
            )
    return total / 1e6


@contextmanager
def sampling(sample: Callable[[], float], pause: float) -> Iterator[list[float]]:
    samples: list[float] = []
    stop = threading.Event()

    def repeat() -> None:
        while not stop.wait(pause):
            samples.append(sample())

    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(repeat)
        try:
            yield samples
        finally:
            stop.set()
        running.result()


def ingest(server: Memshelf, dataset: str, body: bytes) -> tuple[float, float]:
    """The seconds until it is stored, and until every passage has its vector."""
    _, stored = timed(lambda: server.put_document(dataset, _NAME, body))
    _, embedded = timed(lambda: server.wait_until_searchable("documents.index"))
    return stored / 1000, (stored + embedded) / 1000


def measure(body: bytes) -> list[tuple[str, object]]:
    embedder = load_embedder()
    with (
        TemporaryDirectory() as folder,
        memshelf(Path(folder), **ADMIN) as server,
    ):
        quiet, process = replace(server, http=bystander(server)), psutil.Process(server.memory.pid)
        quiet.load("quiet", [said(sentence()) for _ in range(200)])
        quiet.flush("quiet")

        def recall() -> float:
            return timed(lambda: quiet.recall("quiet", f"What did I buy? {sentence()}"))[1]

        recall()
        with sampling(recall, 0.05) as idle:
            time.sleep(_IDLE_SECONDS)
        before = megabytes(process)
        with sampling(lambda: megabytes(process), 0.2) as memory:
            stored, searchable = ingest(server, "alone", body)
        passages = list(passages_in(server, "alone", _NAME))
        texts = [t for each in passages for t in PASSAGES.passages_of(each, embedder.passage_chars)]
        own_seconds = timed(lambda: embed(embedder, texts))[1] / 1000
        # Again, since the bystander's recalls take their share of the cores.
        with sampling(recall, 0.05) as beside:
            ingest(server, "watched", body)
    return [
        ("Passages", len(passages)),
        ("Seconds until stored, and searchable by words", stored),
        ("Seconds until searchable by meaning", searchable),
        ("Seconds for the embedder alone", own_seconds),
        ("Share of the embedder's rate", own_seconds / searchable),
        ("Extra MB at the peak, with the reader", max(memory) - before),
        *(
            (f"Another project's recall, p{share} ms", _against(beside, idle, share))
            for share in (50, 95, 99)
        ),
    ]


def _against(times: list[float], idle: list[float], share: int) -> str:
    busy, usual = percentile(times, share), percentile(idle, share)
    return f"{busy:.0f}, idle {usual:.0f} ({busy / usual:.1f}×)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pdf", type=Path)
    parser.add_argument("--pages", type=int, default=500, help="a longer file is cut to this")
    given = parser.parse_args()
    print(table(["Measure", "Result"], measure(first_pages(given.pdf, given.pages))))


if __name__ == "__main__":
    main()
