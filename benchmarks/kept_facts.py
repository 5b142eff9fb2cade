"""What is kept of a language model's proposals, to be read beside the history that it was given.

    uv run python -m benchmarks.kept_facts HISTORY.json BASE_URL MODEL

The model is behind an OpenAI-compatible server. Each thread of the history is one window.
"""

import argparse
import json
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.server import memshelf

_DATASET = "history"


def main() -> None:
    parser = argparse.ArgumentParser(description="List the facts kept from a language model.")
    parser.add_argument("history", type=Path)
    parser.add_argument("base_url")
    parser.add_argument("model")
    parser.add_argument("--threads", type=int, help="read only so many")
    arguments = parser.parse_args()
    settings = {
        "MEMSHELF_LLM": "openai",
        "MEMSHELF_LLM_BASE_URL": arguments.base_url,
        "MEMSHELF_LLM_MODEL": arguments.model,
        "MEMSHELF_LLM_TEMPERATURE": "0",
        "MEMSHELF_LLM_TIMEOUT_MS": "600000",
    }
    with TemporaryDirectory() as scratch, memshelf(Path(scratch), **settings) as server:
        for thread in json.loads(arguments.history.read_text())["threads"][: arguments.threads]:
            server.load(_DATASET, thread["messages"])
            flush = f"/v1/memory/recall/datasets/{_DATASET}/flush"
            print(thread["id"], server.post(flush, {"timeoutMs": 3_600_000}), flush=True)
            listed = server.http.get(f"/v1/memory/episodic/datasets/{_DATASET}/episodes").json()
            counts: Counter[str] = Counter()
            for metadata in (episode["metadata"] for episode in listed["episodes"]):
                counts.update(metadata.get("rejected", {}), kept=metadata.get("claims", 0))
            print("So far:", dict(counts))
            for fact in server.facts(_DATASET):
                print("-", fact["subject"], fact["predicate"], fact["object"], flush=True)


if __name__ == "__main__":
    main()
