"""How often a stated preference is in the block of a question that it bears on.

    uv run python -m benchmarks.preferences FOLDER

The folder has a JSON list of {preference, question} for each topic, as PrefEval's explicit
preferences do. A user states six of each topic, each in a thread of its own, among 200 messages of
unrelated chat. A preference counts if its block has a fact from it, or its own words.
"""

import argparse
import json
from pathlib import Path
from statistics import mean

from benchmarks.conversations import read_samples
from benchmarks.costs import priced_server
from benchmarks.histories import BUDGET, Chat
from benchmarks.server import Memshelf

_PER_TOPIC = 6
_UNRELATED = 200
_CHATS = Path(__file__).with_name("data") / "assistant-chats.json"


def _unrelated() -> list[Chat]:
    chat = [
        {"role": ("user", "assistant")[at % 2], "content": turn["content"]}
        for sample in read_samples(_CHATS)
        for session in sample.sessions
        for at, turn in enumerate(session)
    ][:_UNRELATED]
    return [chat[start : start + 20] for start in range(0, len(chat), 20)]


def score(
    server: Memshelf, dataset: str, items: list[dict[str, str]], *, profile: bool
) -> list[bool]:
    for thread in _unrelated():
        server.load(dataset, thread)
    ids = [
        server.load(dataset, [{"role": "user", "content": item["preference"]}])[0] for item in items
    ]
    server.flush(dataset)
    held = []
    for item, message_id in zip(items, ids, strict=True):
        reply = server.recall(
            dataset,
            item["question"],
            maxTokens=BUDGET,
            include=["raw", *(["profile"] if profile else [])],
        )
        shown = reply["facts"] + [
            fact
            for part in ("identity", "constraints", "requests")
            for fact in reply.get("profile", {}).get(part, [])
        ]
        held.append(
            item["preference"] in reply["context"]
            or any(message_id in fact["sourceMessageIds"] for fact in shown)
        )
    return held


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure how often a preference is recalled.")
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--users", type=int, default=4, help="each takes the next six of each topic"
    )
    parser.add_argument("--no-profile", action="store_true", help="for a release that has none")
    arguments = parser.parse_args()
    topics = [json.loads(path.read_text()) for path in sorted(arguments.folder.glob("*.json"))]
    held = []
    stated = [
        [{"content": item["preference"]}]
        for topic in topics
        for item in topic[: arguments.users * _PER_TOPIC]
    ]
    with priced_server(stated + _unrelated() * arguments.users) as server:
        for user in range(arguments.users):
            items = [item for topic in topics for item in topic[user * _PER_TOPIC :][:_PER_TOPIC]]
            held += score(server, f"user-{user}", items, profile=not arguments.no_profile)
    print(f"The preference was in {mean(held):.3f} of {len(held)} blocks")


if __name__ == "__main__":
    main()
