"""Whether a block has the later word on something that has changed, and how much else it has.

    uv run python -m benchmarks.changes benchmarks/data/changes/held-out.json --filler CHATS.json

The file lists users, each with `cases`. A case has the messages `first`, the messages `later` that
change what those said, a `query`, and words of each in `old` and `new`. Each `first` is posted on a
day of its own, then eight chats of the filler, then each `later` weeks on. With `sameThread`,
`later` follows `first` in one thread, after four unrelated messages.

- Changes told: the share of blocks that have one of `new`.
- Old word alone: the share that have one of `old` and none of `new`.
- Other cases: how many of the user's other cases a block quotes, on average. That is noise.

`--one-user` posts all the users' cases to one dataset, where each has many more rivals.
"""

import argparse
import json
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import mean, median
from typing import Any, NamedTuple

from benchmarks.costs import priced_server
from benchmarks.histories import BUDGET, Chat, dated, has_any
from benchmarks.results import table
from benchmarks.server import Memshelf

_FILLER_CHATS = 8
_UNRELATED = [
    {"role": "user", "content": "What is the boiling point of water in Fahrenheit?"},
    {"role": "assistant", "content": "212 degrees at sea level."},
    {"role": "user", "content": "And how many feet are in a mile?"},
    {"role": "assistant", "content": "5,280."},
]

Case = dict[str, Any]


class Outcome(NamedTuple):
    has_new: bool
    has_old: bool
    other_cases: int
    tokens: int


def post(server: Memshelf, dataset: str, cases: Sequence[Case], filler: Sequence[Chat]) -> None:
    start = datetime.now(UTC) - timedelta(days=2 * len(cases) + 45)
    for day, case in enumerate(cases):
        same = [*_UNRELATED, *case["later"]] if case["sameThread"] else []
        server.load(dataset, dated([*case["first"], *same], start + timedelta(days=day)))
    start += timedelta(days=len(cases))
    for day, chat in enumerate(filler[:_FILLER_CHATS]):
        server.load(dataset, dated(chat, start + timedelta(days=day)))
    server.flush(dataset)
    for day, case in enumerate(cases, 40):
        if not case["sameThread"]:
            server.load(dataset, dated(case["later"], start + timedelta(days=day)))
    server.flush(dataset)


def ask(server: Memshelf, dataset: str, case: Case, cases: Sequence[Case]) -> Outcome:
    reply = server.recall(dataset, case["query"], maxTokens=BUDGET, include=["profile"])
    block = reply["context"]
    others = [each for each in cases if each is not case]
    return Outcome(
        has_any(block, case["new"]),
        has_any(block, case["old"]),
        sum(has_any(block, [*each["old"], *each["new"]]) for each in others),
        reply["tokenCount"],
    )


def figures(outcomes: Sequence[Outcome]) -> dict[str, object]:
    return {
        "Cases": len(outcomes),
        "Changes told": round(mean(each.has_new for each in outcomes), 3),
        "Old word alone": round(mean(each.has_old and not each.has_new for each in outcomes), 3),
        "Other cases": round(mean(each.other_cases for each in outcomes), 1),
        "Median tokens": median(each.tokens for each in outcomes),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="Count the blocks that have the later word.")
    parser.add_argument("file", type=Path)
    parser.add_argument("--filler", type=Path, required=True, help="chats of real tasks")
    parser.add_argument("--one-user", action="store_true")
    arguments = parser.parse_args()
    filler = json.loads(arguments.filler.read_text())
    users = [user["cases"] for user in json.loads(arguments.file.read_text())]
    if arguments.one_user:
        users = [[case for cases in users for case in cases]]
    outcomes = []
    threads = [case[part] for cases in users for case in cases for part in ("first", "later")]
    with priced_server(threads + filler[:_FILLER_CHATS] * len(users)) as server:
        for number, cases in enumerate(users):
            post(server, f"user-{number}", cases, filler)
            outcomes += [ask(server, f"user-{number}", case, cases) for case in cases]
    found = figures(outcomes)
    print(table(list(found), [list(found.values())]))


if __name__ == "__main__":
    main()
