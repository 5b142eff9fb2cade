"""What is remembered of months of messy chat, rightly and wrongly, once real tasks are mixed in.

    uv run python -m benchmarks.histories benchmarks/data/histories/held-out --filler CHATS.json

The filler is a JSON list of chats, each a list of {role, content}. Each becomes a thread between
those of a history. Matching is by substring, ignoring case.

- Blocks complete: the share of `checks` whose block has one alternative of every list in `needs`.
- True facts held: the share of `trueNow` lists of which one alternative is in a current fact.
- False facts absent: the share of `notTrueNow` words that are in no current fact.
- Facts not from filler: the share of current facts that have a source outside the filler.

With `--tasks EXCHANGES.json`, each history is also asked real tasks and small talk, which need no
memory. The figure is the median and the mean of their blocks' tokens, without the profile.

`--profiles` writes each profile to a folder, for a reader who judges its lines by the history.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import cycle
from pathlib import Path
from statistics import mean, median
from typing import Any

from benchmarks.costs import priced_server
from benchmarks.results import table
from benchmarks.server import Memshelf

BUDGET = 1000
_QUERY_CHARS = 2000
_SMALL_TALK = Path(__file__).with_name("data") / "small-talk.json"

Chat = list[dict[str, Any]]


def dated(chat: Chat, start: datetime) -> Chat:
    return [
        message | {"createdAt": (start + timedelta(seconds=20 * at)).isoformat()}
        for at, message in enumerate(chat)
    ]


def triple(fact: dict[str, Any]) -> str:
    return f"{fact['subject']} {fact['predicate']} {fact['object']}"


def has_any(text: str, alternatives: Sequence[str]) -> bool:
    return any(each.lower() in text.lower() for each in alternatives)


def _post(
    server: Memshelf, dataset: str, history: dict[str, Any], filler: Sequence[Chat]
) -> tuple[dict[str, str], set[str]]:
    """Shifted by whole days, so that its `now` is today. Returns our id for each of its threads,
    and the ids of the filler's messages."""
    shift = datetime.now(UTC).date() - datetime.fromisoformat(history["now"]).date()
    ids, filled = {}, set()
    for place, thread in enumerate(history["threads"]):
        ids[thread["id"]] = server.post("/v1/threads", {"dataset": dataset})["threadId"]
        times = [datetime.fromisoformat(each["createdAt"]) + shift for each in thread["messages"]]
        messages = [
            message | {"createdAt": at.isoformat()}
            for message, at in zip(thread["messages"], times, strict=True)
        ]
        server.post(
            f"/v1/memory/working/threads/{ids[thread['id']]}/messages/batch", {"messages": messages}
        )
        for hours, chat in enumerate(filler[place :: len(history["threads"]) - 1], 1):
            if thread is not history["threads"][-1]:
                filled.update(server.load(dataset, dated(chat, times[-1] + timedelta(hours=hours))))
        server.flush(dataset)
    return ids, filled


def score(
    server: Memshelf, path: Path, filler: Sequence[Chat], *, show: bool, profiles: Path | None
) -> dict[str, list[bool]]:
    history, dataset = json.loads(path.read_text()), f"{path.parent.name}-{path.stem}"
    threads, filled = _post(server, dataset, history, filler)
    facts = server.facts(dataset)
    held = "\n".join(map(triple, facts))
    outcomes: list[tuple[str, object, bool]] = []
    for check in history["checks"]:
        options = {"include": ["profile"], "threadId": threads.get(check.get("thread"))}
        block = server.recall(dataset, check["query"], maxTokens=BUDGET, **options)["context"]
        outcomes.append(
            ("Blocks complete", check, all(has_any(block, each) for each in check["needs"]))
        )
    outcomes += [("True facts held", each, has_any(held, each)) for each in history["trueNow"]]
    outcomes += [
        ("False facts absent", each, not has_any(held, [each])) for each in history["notTrueNow"]
    ]
    outcomes += [
        ("Facts not from filler", triple(fact), not filled.issuperset(fact["sourceMessageIds"]))
        for fact in facts
    ]
    if profiles:
        (profiles / f"{dataset}.txt").write_text(_profile(server, dataset))
    scores = defaultdict(list)
    if show:
        print(f"\n{path}\n{held}")
    for measure, item, passed in outcomes:
        scores[measure].append(passed)
        if show and not passed:
            print(f"MISSED {measure}: {item}")
    return scores


def needless_tokens(server: Memshelf, datasets: Sequence[str], queries: Sequence[str]) -> str:
    """The queries are dealt out among the datasets."""
    tokens = [
        server.recall(dataset, query[:_QUERY_CHARS], maxTokens=BUDGET)["tokenCount"]
        for dataset, query in zip(cycle(datasets), queries, strict=False)
    ]
    return f"{median(tokens):.0f}, {mean(tokens):.0f}"


def _profile(server: Memshelf, dataset: str) -> str:
    block: str = server.recall(dataset, "thanks", maxTokens=BUDGET, include=["profile"])["context"]
    return block.partition("\n# FACTS")[0].partition("\n# EXCERPTS")[0]


def main() -> None:
    parser = argparse.ArgumentParser(description="Score extraction and recall on histories.")
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--filler", type=Path, required=True, help="chats of real tasks")
    parser.add_argument("--tasks", type=Path, help="exchanges whose prompts need no memory")
    parser.add_argument("--show", action="store_true", help="list the facts and each miss")
    parser.add_argument("--profiles", type=Path, help="a folder to write each profile to")
    arguments = parser.parse_args()
    filler = json.loads(arguments.filler.read_text())
    if arguments.profiles:
        arguments.profiles.mkdir(parents=True, exist_ok=True)
    rows = []
    paths = [path for folder in arguments.folders for path in folder.glob("*.json")]
    own = [each["messages"] for path in paths for each in json.loads(path.read_text())["threads"]]
    with priced_server(own + filler * len(paths)) as server:
        for folder in arguments.folders:
            scores = [
                score(server, path, filler, show=arguments.show, profiles=arguments.profiles)
                for path in sorted(folder.glob("*.json"))
            ]
            pooled = [[p for each in scores for p in each[measure]] for measure in scores[0]]
            rows.append([folder.name, *(f"{mean(each):.3f} of {len(each)}" for each in pooled)])
            if arguments.tasks:
                names = [f"{folder.name}-{path.stem}" for path in sorted(folder.glob("*.json"))]
                tasks = [chat[0]["content"] for chat in json.loads(arguments.tasks.read_text())]
                turns = (tasks, json.loads(_SMALL_TALK.read_text()))
                rows[-1] += [needless_tokens(server, names, each) for each in turns]
    needless = ["Tokens for a task", "For small talk"] if arguments.tasks else []
    print(table(["Histories", *scores[0], *needless], rows))


if __name__ == "__main__":
    main()
