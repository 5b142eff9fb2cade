"""Writes each question with its block, for a reader who answers from that block alone.

    uv run python -m benchmarks.blocks BEAM_FOLDER OUTPUT_FOLDER

`blocks.jsonl` is for the reader. `key.jsonl` has what each answer is marked against, and must be
kept from the reader. Use one reader and one marker for all the systems that you compare.
"""

import argparse
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.conversations import Sample, read_samples
from benchmarks.server import Memshelf, memshelf

_BUDGET = 1500


def write_blocks(server: Memshelf, samples: Sequence[Sample], folder: Path) -> None:
    blocks, key = [], []
    for sample in samples:
        for number, question in enumerate(sample.questions):
            reply = server.recall(
                sample.name, question.text, maxTokens=_BUDGET, include=["profile"]
            )
            asked = {"id": f"{sample.name}/{number}", "question": question.text}
            blocks.append(asked | {"block": reply["context"]})
            key.append(asked | {"kind": question.category, "answer": question.answer})
    folder.mkdir(parents=True, exist_ok=True)
    _write_lines(folder / "blocks.jsonl", blocks)
    _write_lines(folder / "key.jsonl", key)


def _write_lines(path: Path, rows: Iterable[dict[str, str]]) -> None:
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))


def main() -> None:
    parser = argparse.ArgumentParser(description="Write blocks for a reader to answer from.")
    parser.add_argument("file", type=Path, help="a file in LoCoMo's layout, or a folder in BEAM's")
    parser.add_argument("output", type=Path)
    parser.add_argument("--every", type=int, default=1, help="ask only every n-th question")
    arguments = parser.parse_args()
    samples = read_samples(arguments.file, arguments.every, without_evidence=True)
    with TemporaryDirectory() as scratch, memshelf(Path(scratch)) as server:
        for sample in samples:
            for session in sample.sessions:
                server.load(sample.name, session)
            server.flush(sample.name)
        write_blocks(server, samples, arguments.output)


if __name__ == "__main__":
    main()
