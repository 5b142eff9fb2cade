"""Whether facts survive later words that only sound like their ending.

    uv run python -m benchmarks.decoys CHANGES.json

The file lists users, each with `decoys`. A decoy has the messages `first`, which state a fact, the
messages `later`, and in `stays` words of that fact. Each `first` is posted on a day of its own, and
each `later` weeks on. If the user has `cases`, which are real changes, those are posted too.

A fact is a decoy's if it came from `first` and has one of `stays`. Since an extractor words a fact
its own way, the other facts from `first` are counted as well, in a column of their own.
"""

import argparse
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from benchmarks.costs import priced_server
from benchmarks.histories import dated, has_any, triple
from benchmarks.results import table
from benchmarks.server import Memshelf


def score(server: Memshelf, dataset: str, user: dict[str, Any]) -> list[tuple[str, bool, bool]]:
    """Each fact from a decoy's `first`, whether it has one of `stays`, and whether it survived."""
    items = [*user.get("cases", []), *user["decoys"]]

    def post(part: str, days_ago: int) -> list[list[str]]:
        start = datetime.now(UTC) - timedelta(days=days_ago)
        ids = [
            server.load(dataset, dated(item[part], start + timedelta(days=at)))
            for at, item in enumerate(items)
        ]
        server.flush(dataset)
        return ids

    sources = post("first", 3 * len(items) + 30)
    before = server.facts(dataset)
    post("later", len(items) + 1)
    after = {fact["factId"] for fact in server.facts(dataset)}
    return [
        (triple(fact), has_any(triple(fact), item["stays"]), fact["factId"] in after)
        for item, ids in zip(items, sources, strict=True)
        for fact in before
        if "stays" in item and set(ids) & set(fact["sourceMessageIds"])
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description="Count the facts that survive a decoy.")
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--show", action="store_true", help="list the facts that were ended")
    arguments = parser.parse_args()
    rows = []
    files = [json.loads(path.read_text()) for path in arguments.files]
    items = [i for users in files for u in users for i in (*u.get("cases", []), *u["decoys"])]
    with priced_server(item[part] for item in items for part in ("first", "later")) as server:
        for number, (path, users) in enumerate(zip(arguments.files, files, strict=True)):
            facts = [
                fact
                for at, user in enumerate(users)
                for fact in score(server, f"user-{number}-{at}", user)
            ]
            if arguments.show:
                print(*(f"ENDED {text}\n" for text, _, alive in facts if not alive), sep="")
            matching = [alive for _, matches, alive in facts if matches]
            every = [alive for *_, alive in facts]
            counts = (f"{sum(each)} of {len(each)}" for each in (matching, every))
            rows.append([path.name, sum(len(user["decoys"]) for user in users), *counts])
    print(table(["File", "Decoys", "Survived, of `stays`", "Survived, of all facts"], rows))


if __name__ == "__main__":
    main()
