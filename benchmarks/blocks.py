"""Writes each question with its block, for a reader who answers from that block alone.

    uv run python -m benchmarks.blocks BEAM_FOLDER OUTPUT_FOLDER

`blocks.jsonl` is for the reader. `key.jsonl` has what each answer is marked against, and must be
kept from the reader. Use one reader and one marker for all the systems that you compare.
"""

import argparse
import json
from collections.abc import Callable, Sequence
from pathlib import Path

from app.database.models.base import Json
from benchmarks.conversations import Sample, read_samples
from benchmarks.costs import priced_server
from benchmarks.server import Memshelf

_BUDGET = 1500


def read_arguments(description: str) -> tuple[list[Sample], Path]:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("file", type=Path, help="a file in LoCoMo's layout, or a folder in BEAM's")
    parser.add_argument("output", type=Path)
    parser.add_argument("--every", type=int, default=1, help="ask only every n-th question")
    arguments = parser.parse_args()
    return read_samples(arguments.file, arguments.every, without_evidence=True), arguments.output


def write_replies(
    server: Memshelf, samples: Sequence[Sample], path: Path, ask: Callable[[str, str], Json]
) -> None:
    """Loads the samples, and writes what `ask` gives for each question, with the key beside it."""
    for sample in samples:
        for session in sample.sessions:
            server.load(sample.name, session)
        server.flush(sample.name)
    path.parent.mkdir(parents=True, exist_ok=True)
    # A line at a time, so that a failure does not lose what was paid for.
    with (
        path.open("w", 1, "utf-8") as replies,
        path.with_name("key.jsonl").open("w", 1, "utf-8") as key,
    ):
        for sample in samples:
            for number, question in enumerate(sample.questions):
                asked = {"id": f"{sample.name}/{number}", "question": question.text}
                replies.write(_line(asked | ask(sample.name, question.text)))
                key.write(_line(asked | {"kind": question.category, "answer": question.answer}))


def _line(row: Json) -> str:
    return json.dumps(row, ensure_ascii=False) + "\n"


def main() -> None:
    samples, folder = read_arguments("Write blocks for a reader to answer from.")
    with priced_server(each for sample in samples for each in sample.sessions) as server:

        def ask(dataset: str, question: str) -> Json:
            reply = server.recall(dataset, question, maxTokens=_BUDGET, include=["profile"])
            return {"block": reply["context"]}

        write_replies(server, samples, folder / "blocks.jsonl", ask)


if __name__ == "__main__":
    main()
