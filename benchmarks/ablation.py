"""What each signal adds to evidence recall@10, by running the real ranker without it.

    uv run python -m benchmarks.ablation locomo10.json benchmarks/data/assistant-chats.json

The first three conversations of a file are those tuned on; the rest confirm.
"""

import argparse
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from statistics import mean
from types import SimpleNamespace
from typing import Any

from pgvector import HalfVector

from app.database.models import Message
from app.memory.recall.message_ranking import WEIGHTS, named_speakers, rank_messages, without_names
from app.memory.sources.messages import MESSAGES, message_columns
from app.providers.local.embedder import LocalEmbedder
from app.search.corpus import Corpus
from app.search.query import Query
from benchmarks.baselines import embed, load_embedder
from benchmarks.conversations import Sample, read_samples, turn_id
from benchmarks.results import table

VARIANTS = {
    "Everything": WEIGHTS,
    "Without words": replace(WEIGHTS, words=0),
    "Without neighbouring turns": replace(WEIGHTS, neighbours=0),
    "Without the thread's best match": replace(WEIGHTS, thread=0),
    "Without named speakers and dates": replace(WEIGHTS, named=0),
    "Without the lift for self-disclosure": replace(WEIGHTS, self_disclosure=0),
}


def corpus_of(sample: Sample, embedder: LocalEmbedder) -> Corpus:
    texts = [
        MESSAGES.passages_of(
            Message(name=turn.get("name"), content=turn["content"]), embedder.passage_chars
        )
        for turn in sample.turns
    ]
    vectors = iter(embed(embedder, [text for passages in texts for text in passages]))
    blobs = iter([b"".join(HalfVector(next(vectors)).to_binary() for _ in own) for own in texts])
    rows = []
    for thread, session in enumerate(sample.sessions):
        for sequence, turn in enumerate(session):
            said = datetime.fromisoformat(turn["createdAt"]).timestamp()
            columns = message_columns(turn["role"], turn["content"])
            place = {
                "thread": thread,
                "sequence": sequence,
                "said": said,
                "received": said,
                "offset": 0,
            }
            about = {
                "speaker": turn.get("name"),
                "model": None,
                "asks": "?" in turn["content"][-200:],
            }
            rows.append(
                SimpleNamespace(id=turn_id(turn), vectors=next(blobs), **columns, **place, **about)
            )
    corpus = Corpus(list(MESSAGES.corpus.numbers), list(MESSAGES.corpus.labels))
    corpus.add(rows)
    return corpus


def queries_of(sample: Sample, corpus: Corpus, embedder: LocalEmbedder) -> list[Query]:
    texts = [question.text for question in sample.questions]
    topics = [without_names(text, named_speakers(corpus, text)) for text in texts]
    vectors = embed(embedder, topics, query=True)
    return [Query(t, v, embedder.min_similarity) for t, v in zip(texts, vectors, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure what each ranking signal adds.")
    parser.add_argument("files", nargs="+", type=Path)
    embedder = load_embedder()
    columns: dict[str, dict[str, Any]] = {}
    for path in parser.parse_args().files:
        for number, sample in enumerate(read_samples(path)):
            corpus = corpus_of(sample, embedder)
            queries = queries_of(sample, corpus, embedder)
            column = columns.setdefault(f"{path.stem}, {'tuned' if number < 3 else 'held out'}", {})
            for name, weights in VARIANTS.items():
                for question, query in zip(sample.questions, queries, strict=True):
                    found = rank_messages(corpus, query, corpus.alive, 10, weights)
                    column.setdefault(name, []).append(
                        question.share_in([str(h.id) for h in found])
                    )
    rows = [[name, *(mean(column[name]) for column in columns.values())] for name in VARIANTS]
    print(table(["Ranker", *columns], rows))


if __name__ == "__main__":
    main()
