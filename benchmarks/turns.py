"""Recall, chat turns, commands and a large dataset, beside another installation.

uv run python -m benchmarks.turns locomo10.json --beside RELEASE/.venv/bin/memshelf
"""

import argparse
import asyncio
import os
import resource
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

import httpx2
import psutil

from benchmarks.baselines import embed, load_embedder
from benchmarks.conversations import Sample, read_samples
from benchmarks.database import database_url, sql
from benchmarks.filler import Filler
from benchmarks.results import table
from benchmarks.server import MEMSHELF, Memshelf, memshelf, percentile, timed

_CLIENTS = 8
_TURNS_EACH = 25
_BUDGET = 1500
_BARE = "A bare request, ms"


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


def _append_then_recall_ms(server: Memshelf, sample: Sample, dataset: str) -> float:
    thread, times = server.thread(dataset), []
    for turn, question in zip(sample.turns, sample.questions, strict=False):
        started = time.perf_counter()
        server.post(thread, {"role": "user", "content": turn["content"]})
        server.recall(dataset, question.text)
        times.append((time.perf_counter() - started) * 1000)
    server.flush(dataset)
    return percentile(times, 95)


def _large(server: Memshelf, sample: Sample) -> dict[str, float]:
    embedder, texts = load_embedder(), [turn["content"] for turn in sample.turns]
    with database_url(server.data_dir) as url:
        filler = Filler(url, texts, embed(embedder, texts), embedder.embedding_model)
        filler.fill({"large": 100_000, "medium": 1000})
        sql(url, "VACUUM")
    server.recall("medium", "warm up")
    return {
        "First recall of 100,000 messages, ms": timed(partial(server.recall, "large", "tea"))[1],
        "Append, then recall: p95 of 100,000, ms": _append_then_recall_ms(server, sample, "large"),
        "The same of 1,000, ms": _append_then_recall_ms(server, sample, "medium"),
    }


def measure(program: str, sample: Sample, processes: str = "1") -> dict[str, float]:
    with (
        TemporaryDirectory() as folder,
        memshelf(Path(folder), program, **_environment(processes)) as server,
    ):
        for session in sample.sessions:
            server.load(sample.name, session)
        server.flush(sample.name)
        bare = [timed(partial(server.http.get, "/health/live"))[1] for _ in range(200)]
        figures = {
            "Recall p50, ms": _recall_ms(server, sample),
            f"Recall p50 with maxTokens {_BUDGET}, ms": _recall_ms(
                server, sample, maxTokens=_BUDGET
            ),
            _BARE: percentile(bare, 50),
            "Chat turns a second": _turns_per_second(server, sample),
        }
        command = psutil.Process(server.memory.pid)
        family = [command, *(each for each in command.children() if each.name() != "postgres")]
        resident = [round(each.memory_info().rss / 1e6) for each in family]
        print(f"{program} in {processes}: resident MB of each process {resident}", file=sys.stderr)
        figures |= {"MB after the turns": sum(resident)} | _commands(program, server, sample)
        return figures | _large(server, sample)


def _commands(program: str, server: Memshelf, sample: Sample) -> dict[str, float]:
    """Each command's CPU time, with what the server spends meanwhile. The least of five counts."""
    serving = psutil.Process(server.memory.pid)
    family = [serving, *(each for each in serving.children() if each.name() != "postgres")]

    def used() -> float:
        ended = resource.getrusage(resource.RUSAGE_CHILDREN)
        return ended.ru_utime + ended.ru_stime + sum(sum(each.cpu_times()[:2]) for each in family)

    def cpu_ms(*arguments: str) -> float:
        before, environment = used(), os.environ | server.environment
        subprocess.run([program, *arguments], env=environment, check=True, capture_output=True)
        return (used() - before) * 1000

    recall = ["recall", sample.questions[0].text, "--dataset", sample.name]
    return {
        "`memshelf --help`, CPU ms": min(cpu_ms("--help") for _ in range(5)),
        "`memshelf recall` with the server up, CPU ms": min(cpu_ms(*recall) for _ in range(5)),
    }


def _environment(processes: str) -> dict[str, str]:
    """The other installation may not know the setting."""
    return {} if processes == "1" else {"MEMSHELF_PROCESSES": processes}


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
    parser.add_argument("--rounds", type=int, default=3, help="the median of them counts")
    arguments = parser.parse_args()
    sample = read_samples(arguments.file)[0]
    runs = [(arguments.beside, "1"), (MEMSHELF, "1"), (MEMSHELF, "auto")]
    rounds = [
        [measure(program, sample, count) for program, count in runs]
        for _ in range(arguments.rounds)
    ]
    theirs, ours, several = (
        {name: median(each[name] for each in results) for name in results[0]}
        for results in zip(*rounds, strict=True)
    )
    rows = [[n, theirs[n], ours[n], ours[n] / theirs[n], several[n]] for n in ours]
    print(table(["Measure", "The other", "This one", "Ratio", "On every core"], rows))
    floor = asyncio.run(_embedding_ms(sample)) + ours[_BARE]
    print(f"The floor of a recall, one query's embedding and one bare request: {floor:.1f} ms")


if __name__ == "__main__":
    main()
