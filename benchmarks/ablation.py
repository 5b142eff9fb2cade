"""What each signal adds to evidence recall@10, by running the real ranker without it.

    uv run python -m benchmarks.ablation locomo10.json beam benchmarks/data/assistant-chats.json

The first three conversations of a set are those tuned on; the rest confirm.
"""

import argparse
import asyncio
from collections import defaultdict
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from statistics import mean
from types import SimpleNamespace
from typing import Any

from pgvector import HalfVector

from app.database.models import Message
from app.memory.recall.ranking.messages import (
    WEIGHTS,
    Weights,
    named_speakers,
    rank_messages,
    without_names,
)
from app.memory.recall.ranking.token_matching import SHORT_LIST, refine
from app.memory.sources.messages import MESSAGES, message_columns
from app.providers.local.embedder import LocalEmbedder
from app.search.corpus import Corpus
from app.search.query import Hit, Query
from benchmarks.baselines import load_embedder
from benchmarks.conversations import Sample, read_samples, turn_id
from benchmarks.results import table

VARIANTS = {
    "Everything": WEIGHTS,
    "Without token matching": replace(WEIGHTS, tokens=0),
    "Without words": replace(WEIGHTS, words=0),
    "Without neighbouring turns": replace(WEIGHTS, neighbours=0),
    "Without the thread's best match": replace(WEIGHTS, thread=0),
    "Without named speakers and dates": replace(WEIGHTS, named=0),
    "Without the lifts for self-disclosure and dated turns": replace(
        WEIGHTS, self_disclosure=0, dated=0
    ),
    "Without the lifts for the user's own and for short turns": replace(WEIGHTS, user=0, length=0),
    "Without holding back turns that ask": replace(WEIGHTS, asking=0),
    "Without spreading a list over conversations": replace(WEIGHTS, coverage=False),
}


class Indexed:
    """A conversation as the search cache and the passages' table would hold it."""

    def __init__(self, sample: Sample, embedder: LocalEmbedder) -> None:
        self.corpus = Corpus(list(MESSAGES.corpus.numbers), list(MESSAGES.corpus.labels))
        self._tokens: dict[tuple[object, int], bytes] = {}
        for thread, session in enumerate(sample.sessions):
            self._add(thread, session, embedder)
        self.queries = [self._query(question.text, embedder) for question in sample.questions]

    def _add(self, thread: int, turns: list[dict[str, Any]], embedder: LocalEmbedder) -> None:
        messages = [Message(name=turn.get("name"), content=turn["content"]) for turn in turns]
        texts = [MESSAGES.passages_of(each, embedder.passage_chars) for each in messages]
        embedded = asyncio.run(embedder.embed([t for own in texts for t in own], query=False))
        places = [
            (turn_id(t), at) for t, own in zip(turns, texts, strict=True) for at in range(len(own))
        ]
        self._tokens.update(zip(places, embedded.stored_tokens, strict=False))
        vectors, rows = iter(embedded.vectors), []
        for sequence, (turn, own) in enumerate(zip(turns, texts, strict=True)):
            said = datetime.fromisoformat(turn["createdAt"]).timestamp()
            row = SimpleNamespace(
                id=_TurnId(turn_id(turn)),
                vectors=b"".join(HalfVector(next(vectors)).to_binary() for _ in own),
                thread=thread,
                sequence=sequence,
                said=said,
                received=said,
                offset=0,
                themes=0,
                speaker=turn.get("name"),
                model=None,
                asks="?" in turn["content"][-200:],
                is_user=turn["role"] == "user",
                **message_columns(turn["role"], turn["content"]),
            )
            rows.append(row)
        self.corpus.add(rows)

    def _query(self, text: str, embedder: LocalEmbedder) -> Query:
        topic = without_names(text, named_speakers(self.corpus, text))
        found = asyncio.run(embedder.embed([topic], query=True))
        tokens = next(iter(found.query_tokens), None)
        return Query(text, found.vectors[0], embedder.min_similarity, tokens)

    def ranked(self, query: Query, weights: Weights = WEIGHTS) -> list[Hit]:
        ranking = rank_messages(self.corpus, query, self.corpus.alive, SHORT_LIST, weights)
        stored = {hit.id: self._tokens.get((hit.id, hit.passage or 0)) for hit in ranking.hits}
        return refine(ranking, query, stored, weights)


class _TurnId(str):
    """A turn's name, which a corpus takes for a UUID."""

    @property
    def bytes(self) -> object:
        return self.encode().rjust(16)[-16:]


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure what each ranking signal adds.")
    parser.add_argument("files", nargs="+", type=Path)
    embedder = load_embedder()
    columns: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for path in parser.parse_args().files:
        for number, sample in enumerate(read_samples(path)):
            indexed = Indexed(sample, embedder)
            column = columns[f"{path.stem}, {'tuned' if number < 3 else 'held out'}"]
            for name, weights in VARIANTS.items():
                for question, query in zip(sample.questions, indexed.queries, strict=True):
                    found = indexed.ranked(query, weights)[:10]
                    column[name].append(question.share_in([str(hit.id) for hit in found]))
    rows = [[name, *(mean(column[name]) for column in columns.values())] for name in VARIANTS]
    print(table(["Ranker", *columns], rows))


if __name__ == "__main__":
    main()
