"""Recall alone, and whole chat turns with the SDKs' headers, beside another installation.

uv run python -m benchmarks.turns locomo10.json --beside RELEASE/.venv/bin/memshelf
"""

import argparse
import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

import httpx2

from benchmarks.baselines import load_embedder
from benchmarks.conversations import Sample, read_samples
from benchmarks.results import table
from benchmarks.server import MEMSHELF, Memshelf, memshelf, percentile, timed

_CLIENTS = 8
_TURNS_EACH = 25
_BUDGET = 1500


def _recall_ms(server: Memshelf, sample: Sample, **options: Any) -> float:
    ask = partial(server.recall, sample.name, **options)
    return percentile([timed(partial(ask, each.text))[1] for each in sample.questions], 50)


async def _chat(server: Memshelf, sample: Sample, dataset: str, thread: str) -> None:
    turns, questions = cycle(sample.turns), cycle(sample.questions)
    async with httpx2.AsyncClient(
        base_url=server.http.base_url, headers=server.http.headers, timeout=120, trust_env=False
    ) as http:

        async def post(path: str, body: dict[str, Any]) -> None:
            headers = {"Idempotency-Key": str(uuid4())}
            (await http.post(path, json=body, headers=headers)).raise_for_status()

        for _ in range(_TURNS_EACH):
            await post(thread, {"role": "user", "content": next(turns)["content"]})
            asked = {"dataset": dataset, "query": next(questions).text, "maxTokens": _BUDGET}
            await post("/v1/memory/recall", asked)
            await post(thread.replace("/messages", "/prepare"), {})
            await post(thread, {"role": "assistant", "content": next(turns)["content"]})


def _turns_per_second(server: Memshelf, sample: Sample) -> float:
    """Until all that was said has been read for facts."""
    threads = {f"user {number}": server.thread(f"user {number}") for number in range(_CLIENTS)}

    async def chat() -> None:
        await asyncio.gather(*(_chat(server, sample, *pair) for pair in threads.items()))

    started = time.perf_counter()
    asyncio.run(chat())
    with ThreadPoolExecutor(_CLIENTS) as clients:
        list(clients.map(server.flush, threads))
    return _CLIENTS * _TURNS_EACH / (time.perf_counter() - started)


def measure(program: str, sample: Sample) -> dict[str, float]:
    with TemporaryDirectory() as folder, memshelf(Path(folder), program) as server:
        for session in sample.sessions:
            server.load(sample.name, session)
        server.flush(sample.name)
        bare = [timed(partial(server.http.get, "/health/live"))[1] for _ in range(200)]
        return {
            "Recall p50, ms": _recall_ms(server, sample),
            f"Recall p50 with maxTokens {_BUDGET}, ms": _recall_ms(
                server, sample, maxTokens=_BUDGET
            ),
            "A bare request, ms": percentile(bare, 50),
            "Chat turns a second": _turns_per_second(server, sample),
            "Peak MB": server.memory.megabytes,
        }


async def _embedding_ms(sample: Sample) -> float:
    embedder, times = load_embedder(), []
    for question in sample.questions:
        started = time.perf_counter()
        await embedder.embed([question.text], query=True)
        times.append((time.perf_counter() - started) * 1000)
    return percentile(times, 50)


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure recall and chat turns.")
    parser.add_argument("file", type=Path, help="conversations in LoCoMo's layout")
    parser.add_argument("--beside", required=True, help="another installation's `memshelf`")
    arguments = parser.parse_args()
    sample = read_samples(arguments.file)[0]
    theirs, ours = (measure(program, sample) for program in (arguments.beside, MEMSHELF))
    rows = [[name, ours[name], theirs[name], ours[name] / theirs[name]] for name in ours]
    print(table(["Measure", "This one", "The other", "Ratio"], rows))
    floor = asyncio.run(_embedding_ms(sample)) + ours["A bare request, ms"]
    print(f"The floor of a recall, one query's embedding and one bare request: {floor:.1f} ms")


if __name__ == "__main__":
    main()
