"""Recall, chat turns, commands and a large dataset, beside another installation.

uv run python -m benchmarks.turns locomo10.json --beside RELEASE/.venv/bin/memshelf
"""

import argparse
import asyncio
import os
import resource
import subprocess
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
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


def _recall_ms(servers: Sequence[Memshelf], sample: Sample, **options: Any) -> list[float]:
    """The servers take turns at each question, since the machine's speed drifts."""
    times = [
        [timed(partial(server.recall, sample.name, each.text, **options))[1] for server in servers]
        for each in sample.questions
    ]
    return [percentile(own, 50) for own in zip(*times, strict=True)]


def _family(server: Memshelf) -> list[psutil.Process]:
    serving = psutil.Process(server.memory.pid)
    return [serving, *(each for each in serving.children() if each.name() != "postgres")]


def _cpu_ms(server: Memshelf) -> float:
    return 1000 * sum(sum(each.cpu_times()[:2]) for each in _family(server))


def _store_ms(servers: Sequence[Memshelf], sample: Sample) -> list[float]:
    """CPU time for each message, until it is searchable and has been read for facts."""
    spent = [0.0] * len(servers)
    for server in servers:  # the models are loaded on first use
        server.load("warm", sample.sessions[0])
        server.flush("warm")
    for session in sample.sessions:
        for at, server in enumerate(servers):
            before = _cpu_ms(server)
            server.load(sample.name, session)
            server.flush(sample.name)
            spent[at] += _cpu_ms(server) - before
    return [each / len(sample.turns) for each in spent]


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


def _fill(server: Memshelf, sample: Sample) -> None:
    embedder, texts = load_embedder(), [turn["content"] for turn in sample.turns]
    with database_url(server.data_dir) as url:
        filler = Filler(url, texts, embed(embedder, texts), embedder.embedding_model)
        filler.fill({"large": 100_000, "medium": 1000})
        sql(url, "VACUUM")
    server.recall("medium", "warm up")


def _bare_ms(server: Memshelf) -> float:
    return percentile([timed(partial(server.http.get, "/health/live"))[1] for _ in range(200)], 50)


def _command_ms(program: str, server: Memshelf, *arguments: str) -> float:
    """Its CPU time, with what the server spends meanwhile. The least of five counts."""

    def used() -> float:
        ended = resource.getrusage(resource.RUSAGE_CHILDREN)
        return 1000 * (ended.ru_utime + ended.ru_stime) + _cpu_ms(server)

    def once() -> float:
        before, environment = used(), os.environ | server.environment
        subprocess.run([program, *arguments], env=environment, check=True, capture_output=True)
        return used() - before

    return min(once() for _ in range(5))


def measure(runs: Sequence[tuple[str, str]], sample: Sample) -> dict[str, list[float]]:
    """Each figure for each run, which is a program and its number of processes."""
    with ExitStack() as stack:
        servers = [
            stack.enter_context(
                memshelf(Path(stack.enter_context(TemporaryDirectory())), program, **settings)
            )
            for program, settings in ((program, _environment(count)) for program, count in runs)
        ]
        pairs = [(program, server) for (program, _), server in zip(runs, servers, strict=True)]
        recall = ["recall", sample.questions[0].text, "--dataset", sample.name]
        figures = {
            "CPU for a stored message, ms": _store_ms(servers, sample),
            # It comes first, so that no question has been asked before.
            f"Recall p50 into {_BUDGET} tokens, ms": _recall_ms(servers, sample, maxTokens=_BUDGET),
            "The same again, with the profile, ms": _recall_ms(
                servers, sample, maxTokens=_BUDGET, include=["profile"]
            ),
            "The same again, with no options, ms": _recall_ms(servers, sample),
            _BARE: list(map(_bare_ms, servers)),
            "Chat turns a second": [_turns_per_second(each, sample) for each in servers],
            "Memory after the turns, MB": [
                sum(process.memory_info().rss for process in _family(each)) / 1e6
                for each in servers
            ],
            "`memshelf --help`, CPU ms": [_command_ms(*pair, "--help") for pair in pairs],
            "`memshelf recall`, CPU ms": [_command_ms(*pair, *recall) for pair in pairs],
        }
        for server in servers:
            _fill(server, sample)
        figures["First recall of 100,000 messages, ms"] = [
            timed(partial(each.recall, "large", "tea"))[1] for each in servers
        ]
        for dataset, size in (("large", "100,000"), ("medium", "1,000")):
            figures[f"Append, then recall, among {size}: p95 ms"] = [
                _append_then_recall_ms(each, sample, dataset) for each in servers
            ]
        return figures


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
    rounds = [measure(runs, sample) for _ in range(arguments.rounds)]
    rows: list[list[str | float]] = []
    for name in rounds[0]:
        theirs, ours, several = map(median, zip(*(each[name] for each in rounds), strict=True))
        ratio = median(each[name][1] / each[name][0] for each in rounds)
        rows.append([name, theirs, ours, ratio, several])
    print(table(["Measure", "The other", "This one", "Ratio", "On every core"], rows))
    floor = asyncio.run(_embedding_ms(sample)) + median(each[_BARE][1] for each in rounds)
    print(f"The floor of a recall, one query's embedding and one bare request: {floor:.1f} ms")


if __name__ == "__main__":
    main()
