"""Evidence recall and speed through the HTTP API, beside baselines and peers.

uv run --group benchmark python -m benchmarks.recall locomo10.json --peers .peers
"""

import argparse
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.baselines import BUDGET, run_baselines
from benchmarks.conversations import Sample, read_samples, turn_id
from benchmarks.costs import Tokens, priced_server, usual_settings
from benchmarks.judge import judge
from benchmarks.peers.running import run_hindsight, run_mem0
from benchmarks.results import Result, plot, report
from benchmarks.server import Memshelf, timed

_TIMED_RERANKS = 50


def run_memshelf(
    server: Memshelf, samples: Sequence[Sample], *, rerank: bool
) -> tuple[list[Result], list[str]]:
    """The results, and each question's context block."""
    turns: dict[str, str] = {}
    started = time.perf_counter()
    for sample in samples:
        for session in sample.sessions:
            turns.update(zip(server.load(sample.name, session), map(turn_id, session), strict=True))
    server.wait_until_searchable()
    rate = len(turns) / (time.perf_counter() - started)
    for sample in samples:
        server.flush(sample.name)
    print(f"Memshelf: facts extracted after {time.perf_counter() - started:.0f} s in all")

    results, contexts = [], []
    for name, options in [("Memshelf", {}), ("Memshelf, rerank", {"rerank": True})][: 1 + rerank]:
        result = Result(name, messages_per_second=rate)
        server.recall(samples[0].name, "warm up", **options)
        for sample in samples:
            for question in sample.questions:
                ask = partial(server.recall, sample.name, question.text, **options)
                if not options or len(result.recall_ms) < _TIMED_RERANKS:
                    result.recall_ms.append(timed(ask)[1])
                reply = ask(include=["messages", "explain"], messageLimit=30, maxTokens=BUDGET)
                result.rankings.append([turns[m["messageId"]] for m in reply["messages"]])
                shown = [c["id"] for c in reply["explain"]["candidates"] if not c["leftOut"]]
                result.within_budget.append([turns[i] for i in shown if i in turns])
                contexts += [] if options else [reply["context"]]
        if not options:
            thread = server.thread("appends")
            result.append_ms = [
                timed(partial(server.post, thread, t))[1] for t in samples[0].turns[:200]
            ]
        result.peak_mb = server.memory.megabytes
        results.append(result)
    return results, contexts


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure recall quality and speed.")
    parser.add_argument("file", type=Path, help="a file in LoCoMo's layout, or a folder in BEAM's")
    parser.add_argument(
        "--peers", type=Path, help="run Mem0 and Hindsight, installed in this folder"
    )
    parser.add_argument("--every", type=int, default=1, help="ask only every n-th question")
    parser.add_argument("--no-rerank", action="store_true")
    parser.add_argument("--judge", action="store_true", help="also mark a language model's answers")
    parser.add_argument("--plot", type=Path, default=Path("recall.png"))
    arguments = parser.parse_args()
    samples = read_samples(arguments.file, arguments.every)
    questions = [question for sample in samples for question in sample.questions]
    # The judge answers from each block, and then marks that answer.
    judged = len(questions) * arguments.judge
    judging = Tokens(input=judged * (BUDGET + 300), output=judged * 100)
    with TemporaryDirectory() as folder:
        with priced_server((each for s in samples for each in s.sessions), judging) as server:
            results, contexts = run_memshelf(server, samples, rerank=not arguments.no_rerank)
        results += run_baselines(samples)
        for run_peer in (run_mem0, run_hindsight) if arguments.peers else ():
            try:
                results.append(run_peer(samples, arguments.peers.resolve(), Path(folder)))
            except Exception as error:
                print(f"{run_peer.__name__} could not run: {error!r}")
    print(report(results, questions))
    if arguments.judge:
        print(f"Answers marked correct: {judge(usual_settings(), questions, contexts):.3f}")
    plot(results, questions, arguments.plot)
    print(f"The plot is in {arguments.plot}")


if __name__ == "__main__":
    main()
