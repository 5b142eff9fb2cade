"""Times recall with a large shared dataset and a filter, beside the same user's plain recall.

uv run python -m benchmarks.shared_recall
"""

import argparse
import random
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.baselines import BUDGET
from benchmarks.noise import said, sentence
from benchmarks.results import table
from benchmarks.server import Memshelf, memshelf, percentile, timed

_TEAMS = ("billing", "shipping", "legal", "support")
_SECTIONS = 50
_SHARED = {"sharedDatasets": ["handbook"]}
KINDS: dict[str, dict[str, Any]] = {
    "Plain": {},
    "Shared dataset": _SHARED,
    "Shared dataset, equality filter": _SHARED | {"where": {"team": "billing"}},
    "Shared dataset, any-of and range filter": _SHARED
    | {"where": {"team": {"in": ["billing", "legal"]}, "year": {"gte": 2022}}},
}


def _metadata(number: int) -> dict[str, Any]:
    return {"team": _TEAMS[number % len(_TEAMS)], "year": 2020 + number % 5}


def load(server: Memshelf, passages: int, messages: int) -> None:
    server.load("user", [said(sentence()) | {"metadata": _metadata(n)} for n in range(messages)])
    server.flush("user")
    for number in range(passages // _SECTIONS):
        sections = (
            f"## Rule {number}.{n}\n\n" + " ".join(sentence() for _ in range(4))
            for n in range(_SECTIONS)
        )
        body = "\n\n".join(sections).encode()
        server.put_document("handbook", f"part-{number}.md", body, **_metadata(number))
    server.wait_until_searchable("documents.index")


def measure(server: Memshelf, rounds: int) -> list[list[object]]:
    """The kinds take turns, each with a new query, so that none gains from a cached vector."""
    times: dict[str, list[float]] = {kind: [] for kind in KINDS}
    cited = dict.fromkeys(KINDS, 0)
    for _ in range(rounds):
        for kind in random.sample(list(KINDS), len(KINDS)):
            call = partial(server.recall, "user", sentence(), maxTokens=BUDGET, **KINDS[kind])
            reply, ms = timed(call)
            times[kind].append(ms)
            cited[kind] += reply["context"].count("- [handbook: ")
    plain = percentile(times["Plain"], 50)
    return [
        [
            *(kind, percentile(ms, 50), f"{percentile(ms, 50) / plain:.2f}×"),
            *(percentile(ms, 95), f"{cited[kind] / rounds:.1f}"),
        ]
        for kind, ms in times.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--passages", type=int, default=10_000)
    parser.add_argument("--messages", type=int, default=200, help="of the user's own")
    parser.add_argument("--rounds", type=int, default=100)
    given = parser.parse_args()
    with TemporaryDirectory() as folder, memshelf(Path(folder)) as server:
        load(server, given.passages, given.messages)
        rows = measure(server, given.rounds)
    print(table(["Recall", "p50 ms", "Against plain", "p95 ms", "Passages in a block"], rows))


if __name__ == "__main__":
    main()
