"""How truly months of messy chat are remembered, and whether the block can answer about them.

    uv run python -m benchmarks.histories benchmarks/data/histories/held-out

Matching is by substring, ignoring case.

- Blocks complete: the share of `checks` whose block has one alternative of every list in `needs`.
- True facts held: the share of `trueNow` lists of which one alternative is in a current fact.
- False facts absent: the share of `notTrueNow` words that are in no current fact.
"""

import argparse
import json
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.results import table
from benchmarks.server import Memshelf, memshelf

BUDGET = 1000


def _post(server: Memshelf, dataset: str, history: dict[str, Any]) -> dict[str, str]:
    """Shifted by whole days, so that its `now` is today. Returns our id for each thread."""
    shift = datetime.now(UTC).date() - datetime.fromisoformat(history["now"]).date()
    ids = {}
    for thread in history["threads"]:
        ids[thread["id"]] = server.post("/v1/threads", {"dataset": dataset})["threadId"]
        messages = [
            message
            | {"createdAt": (datetime.fromisoformat(message["createdAt"]) + shift).isoformat()}
            for message in thread["messages"]
        ]
        server.post(
            f"/v1/memory/working/threads/{ids[thread['id']]}/messages/batch", {"messages": messages}
        )
        server.flush(dataset)
    return ids


def _has(text: str, alternatives: list[str]) -> bool:
    return any(each.lower() in text.lower() for each in alternatives)


def score(server: Memshelf, path: Path, *, show: bool, profile: bool) -> dict[str, list[bool]]:
    history, dataset = json.loads(path.read_text()), f"{path.parent.name}-{path.stem}"
    threads = _post(server, dataset, history)
    facts = "\n".join(
        f"{f['subject']} {f['predicate']} {f['object']}" for f in server.facts(dataset)
    )
    outcomes: list[tuple[str, object, bool]] = []
    for check in history["checks"]:
        options = {
            "include": ["profile"] if profile else [],
            "threadId": threads.get(check.get("thread")),
        }
        block = server.recall(dataset, check["query"], maxTokens=BUDGET, **options)["context"]
        outcomes.append(
            ("Blocks complete", check, all(_has(block, each) for each in check["needs"]))
        )
    outcomes += [("True facts held", each, _has(facts, each)) for each in history["trueNow"]]
    outcomes += [
        ("False facts absent", each, not _has(facts, [each])) for each in history["notTrueNow"]
    ]
    scores = defaultdict(list)
    if show:
        print(f"\n{path}\n{facts}")
    for measure, item, passed in outcomes:
        scores[measure].append(passed)
        if show and not passed:
            print(f"MISSED {measure}: {item}")
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description="Score extraction and recall on histories.")
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--show", action="store_true", help="list the facts and each miss")
    parser.add_argument("--no-profile", action="store_true", help="for a release that has none")
    arguments = parser.parse_args()
    rows = []
    with TemporaryDirectory() as scratch, memshelf(Path(scratch)) as server:
        for folder in arguments.folders:
            scores = [
                score(server, path, show=arguments.show, profile=not arguments.no_profile)
                for path in sorted(folder.glob("*.json"))
            ]
            rows.append(
                [
                    folder.name,
                    *(float(mean(p for each in scores for p in each[m])) for m in scores[0]),
                ]
            )
    print(table(["Histories", *scores[0]], rows))


if __name__ == "__main__":
    main()
