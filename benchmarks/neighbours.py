"""Times a bystander's appends and recalls while another project makes each kind of noise.

uv run python -m benchmarks.neighbours
"""

import argparse
import multiprocessing
import resource
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2

from benchmarks.database import database_url
from benchmarks.noise import DATASET, NOISES, Noisy, said, sentence
from benchmarks.results import table
from benchmarks.server import ADMIN, Memshelf, memshelf, percentile, timed

_PAUSE_SECONDS = 0.02
_EXPORT_EVERY = 100


@dataclass
class Observed:
    append_ms: list[float] = field(default_factory=list)
    recall_ms: list[float] = field(default_factory=list)
    errors: int = 0
    not_ready: int = 0
    # The replies that the noisy project got.
    statuses: Counter[int] = field(default_factory=Counter)


def bystander(server: Memshelf) -> httpx2.Client:
    """A client with the key of a project of its own."""
    http = httpx2.Client(base_url=server.http.base_url, timeout=120, trust_env=False)
    http.headers["Authorization"] = server.log_in()
    project = http.post("/dashboard/projects", json={"name": "quiet"}).json()["project"]["id"]
    key = http.post("/dashboard/api-keys", json={"name": "quiet", "projectId": project}).json()
    http.headers["Authorization"] = f"Bearer {key['key']}"
    return http


def _watch(
    quiet: Memshelf, name: str, until: Callable[[], bool], start: Callable[[], object]
) -> Observed:
    """In a new dataset each time, so that every noise is compared on equal terms."""
    seen, http, dataset = Observed(), quiet.http, f"beside {name}"
    quiet.load(dataset, [said(sentence()) for _ in range(200)])
    quiet.wait_until_searchable()
    thread, question = quiet.thread(dataset), {"dataset": dataset, "query": "What did I buy?"}
    quiet.post("/v1/memory/recall", question)
    start()
    while not until():
        for times, path, body in (
            (seen.append_ms, thread, said(sentence())),
            (seen.recall_ms, "/v1/memory/recall", question),
        ):
            reply, ms = timed(partial(http.post, path, json=body))
            times.append(ms)
            seen.errors += not reply.is_success
        seen.not_ready += http.get("/health/ready").status_code != 200
        if len(seen.recall_ms) % _EXPORT_EVERY == 0:
            seen.errors += not http.get("/v1/memory/recall/datasets/none/export").is_success
        time.sleep(_PAUSE_SECONDS)
    # Or its own extraction would run beside a later noise, as it did not when idle.
    http.delete(f"/v1/memory/recall/datasets/{dataset}").raise_for_status()
    return seen


def _make_noise(name: str, noisy: Noisy, pipe: Connection) -> None:
    """In a process of its own, so that it does not share the bystander's interpreter."""
    steps = NOISES[name](noisy)
    next(steps)
    pipe.send("ready")
    pipe.recv()
    next(steps, None)
    pipe.send(noisy.statuses)


def measure(names: Sequence[str], *, scale: float, seconds: float) -> dict[str, Observed]:
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 20_000), most_files))
    forking = multiprocessing.get_context("fork")
    with (
        TemporaryDirectory() as folder,
        memshelf(Path(folder), **ADMIN) as server,
        database_url(server.data_dir) as url,
    ):
        quiet = replace(server, http=bystander(server))
        # The first extraction loads the tagger, whoever asks for it.
        quiet.load("first", [said("I moved to Oslo"), said("I moved to Porto")])
        quiet.flush("first")
        deadline = time.monotonic() + seconds + 3
        found = {"idle": _watch(quiet, "idle", lambda: time.monotonic() > deadline, lambda: None)}
        for name in names:
            ours, theirs = forking.Pipe()
            noisy = Noisy(server, url, scale, seconds, Counter())
            process = forking.Process(target=_make_noise, args=(name, noisy, theirs))
            process.start()
            theirs.close()
            ours.recv()
            found[name] = _watch(quiet, name, ours.poll, partial(ours.send, "go"))
            found[name].statuses = ours.recv()
            process.join()
            server.http.delete(f"/v1/memory/recall/datasets/{DATASET}").raise_for_status()
    return found


def report(found: dict[str, Observed]) -> str:
    def p99(times: list[float], idle: list[float]) -> str:
        return f"{percentile(times, 99):.0f} ({percentile(times, 99) / percentile(idle, 99):.1f}×)"

    idle = found["idle"]
    header = [
        "Noise",
        "Rounds",
        "Append p99 ms",
        "Recall p99 ms",
        "Errors",
        "Not ready",
        "The noisy project got",
    ]
    rows = [
        [
            *(name, len(seen.recall_ms)),
            *(p99(seen.append_ms, idle.append_ms), p99(seen.recall_ms, idle.recall_ms)),
            *(seen.errors, seen.not_ready, dict(seen.statuses)),
        ]
        for name, seen in found.items()
    ]
    return table(header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--noise", action="append", choices=NOISES, help="by default, all")
    parser.add_argument("--scale", type=float, default=10)
    parser.add_argument("--seconds", type=float, default=20)
    given = parser.parse_args()
    print(report(measure(given.noise or list(NOISES), scale=given.scale, seconds=given.seconds)))


if __name__ == "__main__":
    main()
