"""How many facts are wrongly made of real tasks, which say next to nothing about their writers.

    uv run python -m benchmarks.tasks EXCHANGES.json

The file is a JSON list of chats, each a list of {role, content}. The first message of each is
posted in a thread of its own, all to one dataset, and the current facts are counted.
"""

import argparse
import json
from pathlib import Path

from app.text.predicates import REQUEST
from benchmarks.costs import priced_server
from benchmarks.histories import triple
from benchmarks.results import table

_DATASET = "tasks"


def main() -> None:
    parser = argparse.ArgumentParser(description="Count the facts that are made of tasks.")
    parser.add_argument("exchanges", type=Path)
    parser.add_argument("--show", action="store_true", help="list the facts")
    arguments = parser.parse_args()
    prompts = [chat[0] for chat in json.loads(arguments.exchanges.read_text())]
    with priced_server([prompt] for prompt in prompts) as server:
        for prompt in prompts:
            server.load(_DATASET, [prompt])
        server.flush(_DATASET)
        facts = server.facts(_DATASET)
    if arguments.show:
        print("\n".join(map(triple, facts)))
    requests = [fact for fact in facts if fact["predicate"] == REQUEST]
    print(
        table(["Tasks", "Facts", "Standing requests"], [[len(prompts), len(facts), len(requests)]])
    )


if __name__ == "__main__":
    main()
