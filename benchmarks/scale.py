"""Speed and memory at scale, each as a ratio to a baseline from the same run.

uv run python -m benchmarks.scale locomo10.json
"""

import argparse
import asyncio
import sys
import threading
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any
from uuid import UUID

import numpy as np
from sqlalchemy import select

from app.database.engine import Database
from app.database.models import Dataset
from app.memory.recall.ranking.messages import rank_messages
from app.memory.sources.messages import MESSAGES
from app.search.corpus import Corpus, Scores
from app.search.query import Query
from benchmarks.baselines import embed, load_embedder
from benchmarks.conversations import Sample, read_samples, spoken
from benchmarks.database import database_url
from benchmarks.filler import Filler
from benchmarks.results import table
from benchmarks.server import Memshelf, bare_insert, memshelf, percentile, timed

Row = tuple[str, object, object, object]


def ratio(measure: str, value: float, baseline: float) -> Row:
    print(measure, value, baseline, file=sys.stderr, flush=True)
    return measure, f"{value:.1f}", f"{baseline:.1f}", f"{value / baseline:.2f}"


def ask(server: Memshelf, dataset: str, questions: Sequence[str]) -> tuple[float, list[list[str]]]:
    """The p95 once the dataset is warm, and the ids returned."""
    server.recall(dataset, "warm up")
    replies = [
        timed(partial(server.recall, dataset, text, include=["messages"])) for text in questions
    ]
    found = [[message["messageId"] for message in reply["messages"]] for reply, _ in replies]
    return percentile([ms for _, ms in replies], 95), found


def appends(server: Memshelf, url: str, folder: Path, turns: list[dict[str, Any]]) -> Row:
    with bare_insert(url, folder) as http:
        bare = [timed(partial(http.post, "/messages", json=turn))[1] for turn in turns]
    thread = server.thread("appends")
    ours = [timed(partial(server.post, thread, turn))[1] for turn in turns]
    server.flush("appends")
    return ratio(
        "Append p50, ms; baseline: a bare INSERT", percentile(ours, 50), percentile(bare, 50)
    )


def bulk_import(server: Memshelf, samples: Sequence[Sample], dataset: str) -> float:
    """Messages a second, until all can be found by meaning."""
    started = time.perf_counter()
    count = sum(
        len(server.load(dataset, session)) for sample in samples for session in sample.sessions
    )
    server.wait_until_searchable()
    return count / (time.perf_counter() - started)


def during_import(server: Memshelf, samples: Sequence[Sample], questions: list[str]) -> float:
    importing = threading.Thread(target=bulk_import, args=(server, samples, "bulk 2"))
    importing.start()
    times: list[float] = []
    while importing.is_alive():
        times.append(
            timed(partial(server.recall, "small", questions[len(times) % len(questions)]))[1]
        )
        time.sleep(0.02)
    return percentile(times, 95)


class _ExactCorpus(Corpus):
    """Keeps the vectors at full precision, where the server rounds them to a byte."""

    exact: Any

    def similarities(self, vector: Any) -> Scores:
        return np.asarray(self.exact @ vector)


async def share_of_exact(url: str, embedding_model: str, queries: Sequence[Query]) -> float:
    """Of the top ten before token matching, which reads no vector."""
    database = Database(url, pool_size=1)
    async with database.read() as session:
        dataset_id = (await session.scalars(select(Dataset.id).filter_by(name="large"))).one()
        rows = (await session.execute(MESSAGES.corpus.rows(dataset_id, embedding_model))).all()
    await database.close()
    columns = list(MESSAGES.corpus.numbers), list(MESSAGES.corpus.labels)
    exact, rounded = _ExactCorpus(*columns), Corpus(*columns)
    exact.exact = np.array([np.frombuffer(row.vectors, ">f2")[2:] for row in rows], np.float32)

    def top_tens(corpus: Corpus) -> list[set[UUID]]:
        corpus.add(rows)
        rankings = (rank_messages(corpus, query, corpus.alive, 10) for query in queries)
        return [{hit.id for hit in ranking.hits} for ranking in rankings]

    pairs = zip(top_tens(exact), top_tens(rounded), strict=True)
    return mean(len(wanted & found) / len(wanted) for wanted, found in pairs if wanted)


def run(
    server: Memshelf, url: str, folder: Path, samples: Sequence[Sample], total: int
) -> list[Row]:
    embedder = load_embedder()
    turns = [turn for sample in samples for turn in sample.turns]
    questions = [question.text for question in samples[0].questions]
    vectors, ms = timed(partial(embed, embedder, [spoken(turn) for turn in turns]))
    rows = [appends(server, url, folder, turns[:400])]
    bulk_import(server, samples[:1], "small")
    server.flush("small")
    alone, expected = ask(server, "small", questions)
    rate = bulk_import(server, samples, "bulk 1")
    rows.append(ratio("Import, messages/s; baseline: the embedder", rate, 1000 * len(turns) / ms))
    server.http.delete("/v1/memory/recall/datasets/bulk 1")
    rows.append(
        ratio(
            "Recall p95 during an import, ms; baseline: idle",
            during_import(server, samples, questions),
            alone,
        )
    )
    server.http.delete("/v1/memory/recall/datasets/bulk 2")
    rows.append(("Peak memory so far, MB", round(server.memory.megabytes), None, None))

    others = total // 100 - 2
    # Fillers of 50 and 100 messages, mixed so that the whole comes to the total.
    longer = (total - total // 10 - 1000) // 50 - others
    sizes = {f"user {i}": 100 if i < longer else 50 for i in range(others)}
    sizes |= {"large": total // 10, "medium": 1000}
    Filler(url, [turn["content"] for turn in turns], vectors, embedder.embedding_model).fill(sizes)
    rows.append(
        (f"Filler: {len(sizes):,} datasets, messages", f"{sum(sizes.values()):,}", None, None)
    )
    crowded, found = ask(server, "small", questions)
    rows.append(ratio("Small dataset p95, ms; baseline: an empty store", crowded, alone))
    rows.append(("Its results are the same", found == expected, None, None))
    cold = [
        timed(partial(server.recall, f"user {i}", text))[1]
        for i, text in enumerate(questions[:others])
    ]
    rows.append(
        ratio(
            "First recall of a filler dataset p95, ms; baseline: warm",
            percentile(cold, 95),
            crowded,
        )
    )
    large, _ = ask(server, "large", questions)
    rows.append(
        ratio(
            "Large dataset p95, ms; baseline: 1,000 messages",
            large,
            ask(server, "medium", questions)[0],
        )
    )
    asked = zip(questions, embed(embedder, questions, query=True), strict=True)
    queries = [Query(text, vector, embedder.min_similarity) for text, vector in asked]
    overlap = asyncio.run(share_of_exact(url, embedder.embedding_model, queries))
    rows.append(("Its share of exact search's top 10", overlap, None, None))
    rows.append(("Peak memory, MB", round(server.memory.megabytes), None, None))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure speed and memory at scale.")
    parser.add_argument("file", type=Path, help="conversations in LoCoMo's layout")
    parser.add_argument("--messages", type=int, default=1_000_000)
    arguments = parser.parse_args()
    with (
        TemporaryDirectory() as name,
        memshelf(Path(name)) as server,
        database_url(server.data_dir) as url,
    ):
        rows = run(server, url, Path(name), read_samples(arguments.file), arguments.messages)
    print(table(["Measure", "Value", "Baseline", "Ratio"], rows))


if __name__ == "__main__":
    main()
